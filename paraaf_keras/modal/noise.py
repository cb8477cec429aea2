"""How measurements scatter."""

from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Modes

NOISE_NAMES = ("field", "clean", "paper", "relative")


@dataclass(frozen=True, eq=False)
class Noise:
    """Standard deviations of Gaussian noise that is independent for each entry and case."""

    name: str  # one of NOISE_NAMES, or "measured"
    frequency: Floats  # (modes,), as a fraction of the value
    shape: Floats  # (modes, sensors), added to shapes of unit length
    stiffness: float  # of each element, as a fraction
    shape_fraction: float = 0.0  # further noise on shapes, as a fraction of each entry

    @classmethod
    def none(cls, reference: Modes) -> "Noise":
        return cls("clean", np.zeros_like(reference.frequencies), np.zeros_like(reference.shapes), 0.0)

    def add(self, frequencies: Floats, shapes: Floats, rng: "np.random.Generator") -> tuple[Floats, Floats]:
        """Measurements of these modes. The scatter of stiffness belongs before the eigen-solver, not here."""
        return (
            frequencies * (1 + self.frequency * rng.standard_normal(frequencies.shape)),
            shapes + self.shape_deviations(shapes) * rng.standard_normal(shapes.shape),
        )

    def deviations(self, reference: Modes) -> Floats:
        """The standard deviation that measuring adds to each entry of a modal change."""
        return np.concatenate([self.frequency, self.shape_deviations(reference.shapes).ravel()])

    def scaled(self, factor: float) -> "Noise":
        """Every level times `factor`."""
        levels = ("frequency", "shape", "stiffness", "shape_fraction")
        return replace(self, **{level: factor * getattr(self, level) for level in levels})

    def at_least(self, floor: float) -> "Noise":
        """The same noise, with no measurement better than `floor`."""
        return replace(self, frequency=np.maximum(self.frequency, floor), shape=np.maximum(self.shape, floor))

    def with_rounding(self, reference: Modes) -> "Noise":
        """The same noise, at least as large as the differences between eigen-solvers.

        Beside stiff supports, dense solvers err equally in every eigenvalue: up to 2e-4 in the first frequency.
        """
        rounding = np.maximum(2e-4 * (reference.frequencies.min() / reference.frequencies) ** 2, 1e-6)
        return replace(self, frequency=np.maximum(self.frequency, rounding), shape=np.maximum(self.shape, 1e-7))

    def shape_deviations(self, shapes: Floats) -> Floats:
        """The standard deviation of each entry of these unit-length shapes."""
        return np.hypot(self.shape, self.shape_fraction * shapes) if self.shape_fraction else self.shape
