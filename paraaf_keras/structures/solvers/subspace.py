"""Modes of a large structure: factorise each scenario's stiffness, and iterate from the intact modes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import FAINT, definite_stiffness, factorise, hertz, rigid_shift, solve_exact

MAX_STEPS = 25


@dataclass(frozen=True, eq=False)
class SubspaceSolver:
    """Solves one scenario, in as many steps as its own error needs."""

    structure: Structure
    count: int
    tolerance: float
    start: Floats  # (dofs, block)

    @classmethod
    def build(cls, structure: Structure, count: int, tolerance: float, start: Floats) -> "SubspaceSolver":
        """Numbers the degrees of freedom once in the order that factorises best."""
        numbers = factorise(definite_stiffness(structure)).perm_c
        order = np.argsort(numbers)
        renumbered = replace(
            structure,
            mass=structure.mass[order][:, order],
            strains=structure.strains[:, order],
            stresses=structure.stresses[:, order],
            placements=tuple(
                replace(sensor, weights={numbers[dof]: weight for dof, weight in sensor.weights.items()})
                for sensor in structure.placements
            ),
        )
        return cls(renumbered, count, tolerance, start[order])

    def __call__(self, scale: Floats) -> tuple[Floats, Floats]:
        structure, basis = self.structure, self.start
        factors = factorise(definite_stiffness(structure, scale), "NATURAL")
        loads = structure.mass @ basis
        wanted = slice(structure.rigid_modes, structure.rigid_modes + self.count)
        for _ in range(MAX_STEPS):
            moved = np.ascontiguousarray(factors.solve(loads))
            moved_loads = structure.mass @ moved
            values, mixes = linalg.eigh(moved.T @ loads, moved.T @ moved_loads, check_finite=False)
            vectors, before = moved @ mixes, basis @ (mixes / values)
            if self.error(values, vectors, before) < self.tolerance:
                return hertz(values[wanted] - rigid_shift(structure)), (structure.sensor_rows @ vectors[:, wanted]).T
            # Centring the unwanted part of the spectrum on zero halves what the next step leaves of it.
            basis = vectors - before * (values / (2 * values[-1]))
            loads = structure.mass @ basis
        return solve_exact(structure, scale, self.count)

    def error(self, values: Floats, vectors: Floats, before: Floats) -> float:
        """What is left, from how far the last step moved each mode, as a whole and at the sensors."""
        structure = self.structure
        held = slice(structure.rigid_modes, structure.rigid_modes + min(self.count, structure.modes))
        step = vectors[:, held] - before[:, held]
        moved = np.sqrt(np.abs(np.einsum("ij,ij->j", step, structure.mass @ step)))
        if structure.sensors:
            lengths = np.linalg.norm((structure.sensor_rows @ vectors)[:, held], axis=0)
            seen = np.linalg.norm(structure.sensor_rows @ step, axis=0) / lengths.clip(FAINT * lengths.max() + 1e-300)
            moved = np.maximum(moved, seen)
        return float(np.max(moved * values[held] / (1.001 * values[-1] - values[held])))
