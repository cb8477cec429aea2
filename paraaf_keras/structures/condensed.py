"""Fast modes from a small flexibility matrix for each scenario.

Write the mass as P P', with a few inertia loads as the columns of P. Then F = P' inv(K) P has the eigenvalues
1 / omega^2, and the sensors read G y of the mode with eigenvector y, where G = C inv(K) P. A `Condensation` gives F
and G for a whole batch from one matrix product, because stiffness is linear in the scales, and flexibility in their
reciprocals.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.exact import hertz, rigid_shift
from paraaf_keras.structures.model import Structure

CHUNK_ENTRIES = 200_000  # a chunk's matrices stay in the processor's cache


class Condensation(Protocol):
    @property
    def table(self) -> Floats:
        """(elements + 1, rows, columns): a matrix for each element, then one for the rest."""

    def __call__(self, scales: Floats) -> Floats:
        """(batch, loads + sensors, loads): F above G."""


@dataclass(frozen=True, eq=False)
class ForceMethod:
    """Exact statics, for a structure with few redundant forces."""

    table: Floats
    redundants: int

    @classmethod
    def build(cls, structure: Structure, self_stress: Floats, forces: Floats, loads: Floats) -> "ForceMethod":
        """`self_stress` (rows, redundants) balances no load; `forces` (rows, dofs) balances a unit load on each dof."""
        columns = np.hstack([self_stress, forces @ loads])
        rows = np.hstack([columns, forces @ structure.sensor_rows.T])
        return cls(element_products(structure, rows, columns), self_stress.shape[1])

    def __call__(self, scales: Floats) -> Floats:
        whole, split = weighted_sum(self.table, 1 / scales), self.redundants
        redundant_forces = np.linalg.solve(whole[:, :split, :split], whole[:, :split, split:])
        return whole[:, split:, split:] - whole[:, split:, :split] @ redundant_forces


@dataclass(frozen=True, eq=False)
class ReducedBasis:
    """Statics within a basis of displacements, for a structure with few elements."""

    table: Floats
    loads: Floats  # (size,): the square root of the mass, which is diagonal in the basis
    readings: Floats  # (sensors, size)

    @classmethod
    def build(cls, structure: Structure, basis: Floats) -> "ReducedBasis":
        """`basis` (dofs, size) is orthonormal in the intact stiffness."""
        masses, turn = np.linalg.eigh(basis.T @ (structure.mass @ basis))
        masses, basis = masses[::-1].clip(0), basis @ turn[:, ::-1]
        table = element_products(structure, structure.strains @ basis, structure.stresses @ basis)
        table[-1] += rigid_shift(structure) * np.diag(masses)
        return cls(table, np.sqrt(masses), structure.sensor_rows @ basis)

    def __call__(self, scales: Floats) -> Floats:
        displacements = np.linalg.inv(weighted_sum(self.table, scales)) * self.loads
        return np.concatenate([self.loads[:, None] * displacements, self.readings @ displacements], axis=1)


@dataclass(frozen=True, eq=False)
class CondensedSolver:
    """Takes the modes from F, by `steps` of subspace iteration on `block` vectors if F is larger than that."""

    structure: Structure
    count: int
    condensation: Condensation
    block: int
    steps: int
    shift: float

    def __call__(self, scales: Floats) -> tuple[Floats, Floats]:
        scales = self.structure.checked_scales(scales)
        frequencies = np.empty((len(scales), self.count))
        shapes = np.empty((len(scales), self.count, len(self.structure.sensors)))
        size = max(8, CHUNK_ENTRIES // self.condensation.table[0].size)
        for start in range(0, len(scales), size):
            chunk = slice(start, start + size)
            frequencies[chunk], shapes[chunk] = self.solve_chunk(scales[chunk])
        return frequencies, shapes

    def solve_chunk(self, scales: Floats) -> tuple[Floats, Floats]:
        both = self.condensation(scales)
        flexibility, readings = np.split(both, [both.shape[2]], axis=1)
        if both.shape[2] > self.block:
            basis = orthonormal(flexibility[:, :, : self.block])
            for _ in range(self.steps - 1):
                basis = orthonormal(flexibility @ basis)
            flexibility, readings = basis.mT @ (flexibility @ basis), readings @ basis
        values, vectors = np.linalg.eigh(flexibility)
        wanted = -1 - self.structure.rigid_modes - np.arange(self.count)
        return hertz(1 / values[:, wanted] - self.shift), (readings @ vectors[:, :, wanted]).mT


def element_products(structure: Structure, left: Floats, right: Floats) -> Floats:
    """left' right over the rows of each element, then over the fixed rows."""
    groups = [structure.owners == owner for owner in (*range(len(structure.element_names)), -1)]
    return np.stack([left[rows].T @ right[rows] for rows in groups])


def weighted_sum(table: Floats, weights: Floats) -> Floats:
    return np.tensordot(np.column_stack([weights, np.ones(len(weights))]), table, axes=1)


def orthonormal(vectors: Floats) -> Floats:
    """Gram-Schmidt on each matrix of a batch, by Cholesky factors, which is several times quicker than QR."""
    return vectors @ np.linalg.inv(np.linalg.cholesky(vectors.mT @ vectors)).mT
