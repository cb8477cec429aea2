"""How a structure's modes change with a small loss of stiffness in each element."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import (
    available_modes,
    definite_stiffness,
    eigenpairs,
    factorise,
    read_shapes,
    rigid_shift,
    seen_modes,
)

BLUR = 1e-4  # modes whose eigenvalues are nearer than this count as one, which keeps their derivatives finite
CONVERGENCE = 0.5  # the highest wanted eigenvalue over the first that is left to the series, at most


def sensitivities(structure: Structure) -> tuple[Floats, Floats]:
    """d log(frequency) / d loss as (elements, modes), and d unit-length shape / d loss as (elements, modes, sensors).

    The shapes have the signs that `solve_exact(structure)` gives them. Those of a mode that no sensor sees stay zero.
    """
    return Expansion.of(structure, tolerance=1e-7).slopes(np.eye(structure.modes))


@dataclass(frozen=True, eq=False)
class Expansion:
    """What the sensors read under a harmonic load: the lowest modes, and a power series in the eigenvalue for the rest.

    One factorisation serves all modes, and the work grows with the number of sensors, not of elements.
    """

    structure: Structure
    eigenvalues: Floats  # (kept,), with the rigid modes and well past the structure's `modes`
    vectors: Floats  # (dofs, kept)
    series: Floats  # (terms, dofs, sensors), for the powers of an eigenvalue over the last one kept

    @classmethod
    def of(cls, structure: Structure, tolerance: float) -> "Expansion":
        """`tolerance` is the share of the higher modes' part that the series may leave out."""
        count, available, shift = structure.modes + 4, available_modes(structure), rigid_shift(structure)
        while True:
            count = min(2 * count, available)
            eigenvalues, vectors = eigenpairs(structure, None, count)
            ratio = (eigenvalues[structure.rigid_modes + structure.modes - 1] + shift) / (eigenvalues[-1] + shift)
            if ratio < CONVERGENCE or count == available:
                break
        terms = 1 if count == available else int(np.ceil(np.log(tolerance) / np.log(ratio)))
        factors, inertia = factorise(definite_stiffness(structure)), structure.mass @ vectors
        series = np.empty((terms, structure.dofs, len(structure.sensors)))
        loads = structure.sensor_rows.T.toarray()
        for term in series if structure.sensors else ():
            term[:] = factors.solve(loads - inertia @ (vectors.T @ loads))
            term -= vectors @ (inertia.T @ term)
            loads = eigenvalues[-1] * (structure.mass @ term)
        return cls(structure, eigenvalues, vectors, series)

    @property
    def elastic(self) -> slice:
        """Where the structure's own `modes` are among those kept."""
        return slice(self.structure.rigid_modes, self.structure.rigid_modes + self.structure.modes)

    @property
    def readings(self) -> Floats:
        """(modes, sensors): the mass-normalised shapes."""
        return read_shapes(self.structure, self.vectors[:, self.elastic])

    def forces(self, mix: Floats) -> sparse.csr_array:
        """(elements, dofs): the forces that each element exerts in this mix of modes, and that its loss lets go."""
        structure = self.structure
        stresses = structure.stresses @ (self.vectors[:, self.elastic] @ mix)
        return structure.element_sums @ sparse.diags_array(stresses) @ structure.strains

    def slopes(self, mixes: Floats, groups: Sequence[Sequence[int]] = ()) -> tuple[Floats, Floats]:
        """As `sensitivities`, for the unit mixes (any, modes) of close modes. Turns within `groups` are left out."""
        structure, shift = self.structure, rigid_shift(self.structure)
        kept_readings, shapes = (structure.sensor_rows @ self.vectors).T, mixes @ self.readings
        frequency_slopes = np.empty((len(structure.element_names), len(mixes)))
        shape_slopes = np.zeros((*frequency_slopes.shape, len(structure.sensors)))
        seen, powers = seen_modes(self.readings), np.arange(len(self.series))
        for row, (mix, shape) in enumerate(zip(mixes, shapes, strict=True)):
            mode, eigenvalue = int(np.abs(mix).argmax()), mix**2 @ self.eigenvalues[self.elastic]
            forces = self.forces(mix)
            couplings = forces @ self.vectors
            frequency_slopes[:, row] = -(couplings[:, self.elastic] @ mix) / (2 * eigenvalue)
            if not (structure.sensors and seen[mode]):
                continue
            gaps = self.eigenvalues - eigenvalue
            weights = gaps / (gaps**2 + (BLUR * eigenvalue) ** 2)
            weights[self.elastic][list(next((group for group in groups if mode in group), [mode]))] = 0
            higher = np.tensordot(((eigenvalue + shift) / self.eigenvalues[-1]) ** powers, self.series, axes=1)
            moved = (couplings @ (weights[:, None] * kept_readings) + forces @ higher) / np.linalg.norm(shape)
            shape_slopes[:, row] = moved - np.outer(moved @ shape, shape) / (shape @ shape)
        return frequency_slopes, shape_slopes
