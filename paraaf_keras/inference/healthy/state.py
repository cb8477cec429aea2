"""The healthy state of one structure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from types import MappingProxyType
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy.conditions import Climate, Conditions
from paraaf_keras.inference.healthy.frost import LEAST_FROST
from paraaf_keras.inference.healthy.storage import packed, unpacked
from paraaf_keras.modal.change import uniform_direction
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import close_groups
from paraaf_keras.modal.types import Modes

UNIFORM_LIMIT = 0.03  # a change of all stiffness that temperature may cause
LEAST_DEVIATION = 1e-5  # stands in for noise in a model that was trained without any
MOST_PATTERNS = 80
FAINT_PATTERN = 0.15  # deviations: such a factor adds 2% to the variance along it
SHOWS_WEATHER = 0.002  # a uniform spread of stiffness that a few degrees give, and noise alone does not
LABELS = ("turning", "tracks")
NO_TEMPERATURES: Mapping[str, float] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class HealthyState:
    """Which modes to expect under given conditions, and how they scatter. Factors are rows of modal changes."""

    reference: Modes  # in mild weather, with unit shapes
    cases: int  # 0 if assumed, with no baseline
    noise: Noise  # of one measurement's change from the reference
    kept: Integers  # which modes of the model these are
    deviations: Floats
    scatter: Floats
    hidden: Floats  # factors that no thermometer shows: sun, traffic, drift
    uniform_limit: float = UNIFORM_LIMIT
    uniform_spread: float = 0.0  # the standard deviation of the uniform change that the baseline shows
    tail: float = np.inf
    lasting: float = 0.0
    allowance: float | None = None  # the least standard deviation given to the uniform change, if not its limit
    climate: Climate = field(default_factory=Climate)

    @classmethod
    def assumed(cls, reference: Modes, noise: Noise, patterns: Floats | None = None) -> "HealthyState":
        """A structure that equals its model. Stiffness scatters along `patterns` (elements, entries)."""
        deviations = noise.with_rounding(reference).at_least(LEAST_DEVIATION).deviations(reference)
        none = np.empty((0, len(deviations)))
        scatter, rest = leading(none if patterns is None else noise.stiffness * patterns, deviations, reference)
        scatter = np.vstack([scatter, _repulsion(reference, scatter)])
        return cls(
            reference, 0, noise, np.arange(len(reference.frequencies)), np.hypot(deviations, rest), scatter, none
        )

    def expect(self, change: Floats | None = None, temperatures: Mapping[str, float] = NO_TEMPERATURES) -> Expectation:
        """The healthy change under these temperatures, or over all mild weather without any.

        A measured `change`, NaN in its gaps, shows how much frost there is and whether to believe the thermometers.
        """
        return self._conditions.expect(change, temperatures) if self.cases else self._conditions.usual

    def sample(self, count: int, rng: "np.random.Generator") -> Floats:
        """(count, entries): healthy changes, less their expected mean."""
        modes, sensors = self.reference.shapes.shape
        changes = self.deviations * rng.standard_normal((count, len(self.deviations)))
        if self.tail < np.inf:
            scales = np.sqrt(self.tail / rng.chisquare(self.tail, (count, modes)))
            changes *= np.hstack([scales, scales.repeat(sensors, axis=1)])
        for factors, share in ((self.scatter, 1.0), (self.hidden, 1.0), *self.climate.occasional_factors()):
            changes += (rng.random((count, 1)) < share) * rng.standard_normal((count, len(factors))) @ factors
        changes += np.outer(rng.uniform(-1, 1, count) * self.uniform_limit, uniform_direction(self.reference))
        free = np.linalg.qr(free_directions(self.reference).T)[0]
        return changes - changes @ free @ free.T

    @cached_property
    def _conditions(self) -> Conditions:
        uniform = max(self.allowance or self.uniform_limit, self.uniform_spread) * uniform_direction(self.reference)
        drift = np.vstack([uniform, self.hidden, free_directions(self.reference)])
        known = Expectation(
            np.zeros_like(uniform), self.deviations, self.scatter, drift, drift[:0], self.tail, lasting=self.lasting
        )
        stiffness = self.noise.stiffness if len(self.scatter) else 0.0
        # Where the baseline shows weather, a rise past it may be the onset of frost. Else the limit holds both ways.
        outdoors = self.climate.thermometers or self.uniform_spread > SHOWS_WEATHER
        frostlike = max(
            LEAST_FROST if outdoors else (self.allowance or self.uniform_limit) / 2, 2.8 * self.climate.mild_rise
        )
        return Conditions(
            known, self.climate, len(self.reference.frequencies), self.uniform_limit / 2, frostlike, stiffness
        )

    def to_metadata(self) -> dict[str, Any]:
        """Plain JSON values."""
        reference = self.reference
        return packed(self) | {
            "reference": {
                "frequencies": reference.frequencies.tolist(),
                "shapes": reference.shapes.tolist(),
                "sensors": reference.sensors,
            }
            | {name: labels.tolist() for name in LABELS if (labels := getattr(reference, name)) is not None},
            "noise": packed(self.noise),
            "kept": self.kept.tolist(),
            "tail": self.tail if self.tail < np.inf else None,
            "climate": self.climate.to_metadata(),
        }

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "HealthyState":
        reference = metadata["reference"]
        labels = {name: np.array(reference[name]) for name in LABELS if reference.get(name)}
        parts: dict[str, Any] = {
            "reference": Modes(**reference | labels, case="reference"),
            "noise": Noise(**unpacked(metadata["noise"])),
            "kept": np.array(metadata["kept"]),
            "tail": metadata["tail"] or np.inf,
            "climate": Climate.from_metadata(metadata["climate"]),
        }
        return cls(**unpacked(metadata) | parts)


def free_directions(reference: Modes) -> Floats:
    """The changes that carry nothing: each shape's length, and its turn towards a close mode."""
    count, sensors = reference.shapes.shape
    turns = [(mode, other) for group in close_groups(reference) for mode in group for other in group if other != mode]
    pairs = [(mode, mode) for mode in range(count) if reference.shapes[mode].any()] + turns
    shapes = np.zeros((len(pairs), count, sensors))
    for row, (mode, other) in enumerate(pairs):
        shapes[row, mode] = reference.shapes[other]
    return np.hstack([np.zeros((len(pairs), count)), shapes.reshape(len(pairs), count * sensors)])


def _repulsion(reference: Modes, scatter: Floats) -> Floats:
    """Factors that part close frequencies. Scatter couples their modes, and so pushes them apart in the second order.

    The push is far from normal, so each factor is sized to cover it at a coupling of three standard deviations.
    """
    rows = []
    for lower, upper in (pair for group in close_groups(reference) for pair in pairwise(group)):
        gap = np.log(reference.frequencies[upper] / reference.frequencies[lower])
        coupling = np.sqrt(2 * np.sum(scatter[:, [lower, upper]] ** 2))
        rows.append(np.zeros(scatter.shape[1]))
        rows[-1][[lower, upper]] = np.array([-0.5, 0.5]) * (np.hypot(gap, 3 * coupling) - gap) / 2.5
    return np.reshape(rows, (-1, scatter.shape[1]))


def leading(factors: Floats, deviations: Floats, reference: Modes) -> tuple[Floats, Floats]:
    """The few factors that stand out of the `deviations`, and each entry's standard deviation from the others."""
    free = np.linalg.qr(free_directions(reference).T)[0]
    whitened = (factors - factors @ free @ free.T) / deviations
    if min(whitened.shape) > 4 * MOST_PATTERNS:  # a random sketch finds the leading ones in linear time
        sketch = whitened @ np.random.default_rng(0).standard_normal((whitened.shape[1], 2 * MOST_PATTERNS))
        reduced = np.linalg.qr(whitened @ (whitened.T @ np.linalg.qr(sketch)[0]))[0].T @ whitened
    else:
        reduced = whitened
    _, singular, rows = np.linalg.svd(reduced, full_matrices=False)
    kept = (singular[:, None] * rows)[singular > FAINT_PATTERN][:MOST_PATTERNS]
    rest = np.maximum((whitened**2).sum(axis=0) - (kept**2).sum(axis=0), 0)
    return kept * deviations, np.sqrt(rest) * deviations
