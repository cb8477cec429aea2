"""Modes of a damaged structure, as its sensors would measure them."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import align, apply_change, modal_change
from paraaf_keras.modal.noise import NOISE_NAMES, Noise
from paraaf_keras.modal.pairing import pair_batch
from paraaf_keras.modal.types import Modes
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.sensitivity import sensitivities
from paraaf_keras.structures.solvers import Solver, make_solver
from paraaf_keras.structures.solvers.exact import available_modes, solve_exact

STIFFNESS_SCATTER = 0.01
SPARE_MODES = 2  # solved beyond the last, if damage could bring them below it
SOLVER_SHARE = 0.05  # the solver's worst error over the noise
CLEAN_TOLERANCE = 1e-7
PAPER_REFERENCE_CASES = 2000
CASES_PER_BUILD = 25  # share one draw of model error


@dataclass(frozen=True)
class Simulator:
    """A structure's solver, with modes that keep the identity they have in `reference`, the intact state."""

    reference: Modes
    solver: Solver

    @classmethod
    def of(cls, structure: Structure, noise: Noise) -> "Simulator":
        """A simulator whose solver's error is well under `noise`."""
        reference = compute_modes(structure)
        # The tolerance is on the length of a shape's error, and ten times that of a frequency's.
        deviations = noise.deviations(reference)
        typical = np.median(deviations) * np.sqrt(max(len(structure.sensors), 1))
        tolerance = np.clip(min(SOLVER_SHARE * typical, noise.frequency.min()), CLEAN_TOLERANCE, 1e-3)
        return cls(reference, make_solver(structure, _modes_to_solve(structure), float(tolerance)))

    def solve(self, scales: Floats) -> tuple[Floats, Floats]:
        """Frequencies and unit shapes for element stiffnesses `scales` (cases, elements), 1 being intact."""
        frequencies, shapes = pair_batch(*self.solver(scales), self.reference)
        return frequencies, align(shapes, self.reference.shapes)

    def respond(
        self, losses: Floats, scatter: float, model_error: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Modes after `losses`, with element stiffnesses scattered anew for each case.

        With a `model_error`, each case happens to a structure whose elements differ that much from the model's, and is
        seen as a change from that structure's own healthy state, as it is through a baseline.
        """
        scales = (1 - losses) * np.maximum(1 + scatter * rng.standard_normal(losses.shape), 0.1)
        if not model_error:
            return self.solve(scales)
        builds = np.exp(model_error * rng.standard_normal((len(losses) // CASES_PER_BUILD + 1, losses.shape[1])))
        build_of = np.arange(len(losses)) // CASES_PER_BUILD
        healthy = modal_change(*self.solve(builds), self.reference)[build_of]
        damaged = modal_change(*self.solve(scales * builds[build_of]), self.reference)
        return apply_change(damaged - healthy, self.reference)


def change_per_loss(structure: Structure, reference: Modes) -> Floats:
    """(elements, entries): the slope of the modal change at no loss, for shapes with the signs of `reference`."""
    frequencies, shapes = sensitivities(structure)
    signs = np.copysign(1, np.vecdot(solve_exact(structure)[1], reference.shapes))
    return np.hstack([frequencies, (shapes * signs[:, None]).reshape(len(shapes), -1)])


def named_noise(structure: Structure, name: str) -> Noise:
    """The levels of the noise model `name` on this structure."""
    if name not in NOISE_NAMES:
        raise InputError(f"unknown noise {name!r}: use one of {', '.join(NOISE_NAMES)}")
    per_mode, per_entry = np.ones(structure.modes), np.ones((structure.modes, len(structure.sensors)))
    if name == "clean":
        return Noise(name, 0 * per_mode, 0 * per_entry, 0.0)
    if name == "relative":
        return Noise(name, 0.01 * per_mode, 0 * per_entry, STIFFNESS_SCATTER, shape_fraction=0.05)

    stated = structure.noise
    shape_rms = 1 / np.sqrt(max(len(structure.sensors), 1))
    field = Noise(
        "field",
        (0.001 if stated.frequency is None else stated.frequency) * per_mode,
        (0.005 if stated.shape is None else stated.shape) * shape_rms * per_entry,
        STIFFNESS_SCATTER if stated.stiffness is None else stated.stiffness,
    )
    if name == "field":
        return field

    rng = np.random.default_rng(0)
    simulator = Simulator.of(structure, field)
    losses = draw_losses(structure, "random", PAPER_REFERENCE_CASES, 0, rng)
    frequencies, shapes = simulator.respond(losses, STIFFNESS_SCATTER, 0, rng)
    return Noise(name, 0.01 * frequencies.std(0) / frequencies.mean(0), 0.05 * shapes.std(0), STIFFNESS_SCATTER)


def _modes_to_solve(structure: Structure) -> int:
    """The model's modes, and the next ones if they could cross the last and the sensors could tell."""
    if len(structure.sensors) < 2:
        return structure.modes
    frequencies, _ = solve_exact(structure, count=min(structure.modes + SPARE_MODES, available_modes(structure)))
    return int((frequencies * np.sqrt(1 - structure.max_loss) < frequencies[structure.modes - 1]).sum())
