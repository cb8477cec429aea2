"""Fast modes from a small flexibility matrix for each scenario.

Write the mass as P P', with a few inertia loads as the columns of P. Then F = P' inv(K) P has the eigenvalues
1 / omega^2, and its eigenvector y belongs to the mode inv(K) P y. A `Condensation` gets F for a whole batch from one
matrix product, because stiffness is linear in the scales, and flexibility in their reciprocals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import hertz, rigid_shift
from paraaf_keras.structures.solvers.perturbation import Eigenpairs, by_lapack, largest_eigenpairs

# F (batch, size, size), and the map from vectors y (batch, size, any) to what the sensors read of inv(K) P y.
Flexibility = tuple[Floats, Callable[[Floats], Floats]]


@dataclass(frozen=True, eq=False)
class ForceMethod:
    """Exact statics, for a structure with few redundant forces."""

    table: Floats  # (elements + 1, redundants + loads + sensors, redundants + loads)
    redundants: int
    size: int  # the number of loads

    @classmethod
    def build(cls, structure: Structure, self_stress: Floats, forces: Floats, loads: Floats) -> "ForceMethod":
        """`self_stress` (rows, redundants) balances no load; `forces` (rows, dofs) balances a unit load on each dof."""
        columns = np.hstack([self_stress, forces @ loads])
        rows = np.hstack([columns, forces @ structure.sensor_rows.T])
        return cls(element_products(structure, rows, columns), self_stress.shape[1], loads.shape[1])

    def __call__(self, scales: Floats) -> Flexibility:
        whole, split = weighted_sum(self.table, 1 / scales), self.redundants
        redundant_forces = inverse(whole[:, :split, :split]) @ whole[:, :split, split:]
        both = whole[:, split:, split:] - whole[:, split:, :split] @ redundant_forces
        flexibility, readings = np.split(both, [self.size], axis=1)
        return flexibility, partial(product, readings)


@dataclass(frozen=True, eq=False)
class ReducedBasis:
    """Statics within a basis of displacements, for a structure with few elements."""

    table: Floats  # (elements + 1, size, size)
    loads: Floats  # (size, 1): the square root of the mass, which is diagonal in the basis
    readings: Floats  # (sensors, size)
    size: int

    @classmethod
    def build(cls, structure: Structure, basis: Floats) -> "ReducedBasis":
        """`basis` is (dofs, size). It is turned to make the intact stiffness the identity, so rounding does little."""
        table = element_products(structure, structure.strains @ basis, structure.stresses @ basis)
        mass = basis.T @ (structure.mass @ basis)
        table[-1] += rigid_shift(structure) * mass
        masses, turn = (lowest_first[..., ::-1] for lowest_first in linalg.eigh(mass, table.sum(axis=0)))
        loads, readings = np.sqrt(masses.clip(0))[:, None], structure.sensor_rows @ basis @ turn
        return cls(turn.T @ table @ turn, loads, readings, len(loads))

    def __call__(self, scales: Floats) -> Flexibility:
        compliance, loads = inverse(weighted_sum(self.table, scales)), self.loads
        flexibility = compliance * (loads * loads.T).astype(compliance.dtype)
        return flexibility, lambda vectors: self.readings @ product(compliance, loads * vectors)


Condensation = ForceMethod | ReducedBasis


@dataclass(frozen=True, eq=False)
class CondensedSolver:
    """Takes the modes from F by perturbation, or else by `steps` of subspace iteration on `block` vectors."""

    condensation: Condensation
    wanted: range  # of the ascending modes, rigid ones included
    block: int
    steps: int
    shift: float
    tolerance: float

    def __call__(self, scales: Floats) -> tuple[Floats, Floats]:
        flexibility, read = self.condensation(scales)
        values, vectors = largest_eigenpairs(flexibility, self.wanted.stop, self.tolerance, self.iterated)
        eigenvalues, vectors = 1 / values[:, self.wanted.start :], vectors[..., self.wanted.start :]
        return hertz(eigenvalues - self.shift), read(vectors).mT * eigenvalues[..., None]

    def iterated(self, flexibility: Floats) -> Eigenpairs:
        if self.condensation.size < 2 * self.block:
            return by_lapack(flexibility.astype(float), self.wanted.stop)
        basis: Floats = np.eye(self.condensation.size, self.block)
        for _ in range(self.steps):
            basis = orthonormal(product(flexibility, basis))
        values, mixes = by_lapack(basis.mT @ product(flexibility, basis), self.wanted.stop)
        return values, basis @ mixes


def element_products(structure: Structure, left: Floats, right: Floats) -> Floats:
    """left' right over the rows of each element, then over the fixed rows."""
    groups = [structure.owners == owner for owner in (*range(len(structure.element_names)), -1)]
    return np.stack([left[rows].T @ right[rows] for rows in groups])


def weighted_sum(table: Floats, weights: Floats) -> Floats:
    return np.tensordot(np.column_stack([weights, np.ones(len(weights))]).astype(table.dtype), table, axes=1)


def product(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply in the precision of `matrices`, which spares converting them, and answer in float64."""
    return (matrices @ vectors.astype(matrices.dtype, copy=False)).astype(float, copy=False)


def inverse(matrices: Floats) -> Floats:
    """Invert a batch of symmetric positive definite matrices by halves, which is twice as quick as LAPACK's way."""
    if matrices.shape[1] <= 12:
        return np.linalg.inv(matrices)
    top, rest = slice(matrices.shape[1] // 2), slice(matrices.shape[1] // 2, None)
    result = np.empty_like(matrices)
    first = inverse(matrices[:, top, top])
    coupling = first @ matrices[:, top, rest]
    result[:, rest, rest] = last = inverse(matrices[:, rest, rest] - matrices[:, rest, top] @ coupling)
    result[:, top, rest] = corner = coupling @ -last
    result[:, rest, top] = corner.mT
    result[:, top, top] = first - corner @ coupling.mT
    return result


def orthonormal(vectors: Floats) -> Floats:
    """Gram-Schmidt on each matrix of a batch, by Cholesky factors, which is several times quicker than QR."""
    return vectors @ np.linalg.inv(np.linalg.cholesky(vectors.mT @ vectors)).mT
