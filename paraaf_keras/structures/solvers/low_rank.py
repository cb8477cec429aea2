"""Modes of a large structure with a few damaged elements, from tables with a row an element.

A scenario costs the same however large the structure is. See `reanalysis` for the method. Elements that are far apart
act on each other through the lowest modes alone; the rare scenario with neighbours gets a static solution of its own.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.structures.model import Structure, block_diagonal
from paraaf_keras.structures.solvers.exact import definite_stiffness, factorise, hertz, rigid_shift, with_whole_elements
from paraaf_keras.structures.solvers.own_flexibility import own_flexibilities
from paraaf_keras.structures.solvers.perturbation import by_lapack, largest_eigenpairs
from paraaf_keras.structures.solvers.reanalysis import yielding

MAX_RANK = 24  # of an element's stiffness, which a four-noded shell stays under
FIELDS = 256  # of scattered stiffness, whose random mixes stand for all others
NEIGHBOURS = 24  # about how many elements count as near each one
HUB = 40  # a degree of freedom that more elements share, as of a rigid floor, couples no two of them strongly
FEW_ROWS = 2000  # of all elements together, for which a table of every coupling takes 32 MB
SETTLED = 1e-6  # the error left in an eigenvector
CHUNK_ENTRIES = 300_000  # a chunk's matrices stay in the processor's cache


@dataclass(frozen=True, eq=False)
class ElementTables:
    """What does not depend on the basis of modes. An element's stiffness is W'W, with `rank` rows in W."""

    stiffness: sparse.csc_array
    roots: sparse.csr_array  # (elements x rank, dofs): W, filled up with empty rows
    own: Floats  # (elements, rank, rank): W F W'
    readings: Floats  # (elements, rank, sensors): what the sensors read of F W'
    near: sparse.csr_array  # (elements, elements), with a few entries a row
    couplings: Floats | None  # (elements, elements, rank, rank): W F W' for every pair, if there are few

    @classmethod
    def of(cls, structure: Structure) -> "ElementTables | None":
        """None if an element is too large a part of the structure."""
        if (roots := element_roots(structure)) is None:
            return None
        stiffness, elements = (
            with_whole_elements(definite_stiffness(structure), structure),
            len(structure.element_names),
        )
        rank, sensors = roots.shape[0] // elements, structure.sensor_rows.T.toarray()
        factors = factorise(stiffness)
        readings = roots @ (factors.solve(sensors) if structure.sensors else sensors)
        own = own_flexibilities(factors, roots, rank)
        readings, couplings = readings.reshape(elements, rank, len(structure.sensors)), None
        if max(roots.shape) <= FEW_ROWS:
            couplings = (roots @ factors.solve(roots.T.toarray())).reshape(2 * (elements, rank)).swapaxes(1, 2).copy()
        return cls(stiffness, roots, own, readings, neighbours(roots, rank), couplings)

    @cached_property
    def factors(self) -> SuperLU:
        return factorise(self.stiffness)

    def __getstate__(self) -> dict[str, Any]:
        """Factors cannot be pickled, and are made again."""
        return {name: value for name, value in vars(self).items() if name != "factors"}

    def coupling(self, elements: Integers, through_modes: Floats) -> Floats:
        """W F W' for each case's `elements` (cases, damaged), given its part that acts `through_modes`."""
        rank, coupling = self.own.shape[1], through_modes
        if self.couplings is not None:
            return self.couplings[elements[:, :, None], elements[:, None]].swapaxes(2, 3).reshape(coupling.shape)
        for place, element in enumerate(elements.T):
            own = slice(place * rank, (place + 1) * rank)
            coupling[:, own, own] = self.own[element]
        for case in np.flatnonzero(self._any_near(elements)):
            roots = self.roots[(rank * elements[case, :, None] + np.arange(rank)).ravel()]
            coupling[case] = roots @ self.factors.solve(roots.toarray().T)
        return coupling

    def _any_near(self, elements: Integers) -> Flags:
        """(cases,): whether two of each case's `elements` (cases, damaged) are neighbours."""
        found = np.zeros(len(elements), dtype=bool)
        for one, other in combinations(elements.T, 2):
            found |= self.near[one, other]
            if found.all():
                break
        return found


@dataclass(frozen=True, eq=False)
class LowRankSolver:
    """From losses (batch, elements) to ascending frequencies (batch, count) and shapes (batch, count, sensors)."""

    tables: ElementTables
    wanted: range  # of the ascending modes, rigid ones included
    shift: float
    eigenvalues: Floats  # (basis,), of the shifted stiffness
    mode_readings: Floats  # (sensors, basis)
    modal: Floats  # (elements, rank, basis): W F M Φ
    readings: Floats  # (elements, rank, sensors): of the share of F W' that the basis lacks
    fields: Floats  # (FIELDS, basis + sensors, modes): what unit scatter adds to the flexibility and the readings

    @classmethod
    def build(
        cls, structure: Structure, tables: ElementTables, count: int, eigenvalues: Floats, vectors: Floats
    ) -> "LowRankSolver":
        """The basis is the intact modes `eigenvalues` and `vectors`, well past `count`."""
        shift, wanted = rigid_shift(structure), range(structure.rigid_modes, structure.rigid_modes + count)
        eigenvalues, mode_readings = eigenvalues + shift, structure.sensor_rows @ vectors
        modal = (tables.roots @ vectors / eigenvalues).reshape(*tables.own.shape[:2], -1)
        readings = tables.readings - modal @ mode_readings.T
        rng, fields = np.random.default_rng(0), np.zeros((FIELDS, len(eigenvalues) + len(mode_readings), wanted.stop))
        for start in range(0, len(modal), 1000):
            some = slice(start, start + 1000)
            slopes = np.concatenate([modal[some], readings[some]], axis=2).mT @ modal[some, :, : wanted.stop]
            fields += np.tensordot(rng.standard_normal((FIELDS, len(slopes))), slopes, axes=1) / np.sqrt(FIELDS)
        return cls(tables, wanted, shift, eigenvalues, mode_readings, modal, readings, fields)

    @property
    def name(self) -> str:
        return f"low-rank update, {len(self.eigenvalues)} modes"

    def __call__(
        self,
        losses: sparse.csr_array,
        scatter: Floats | None = None,
        error: float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> tuple[Floats, Floats]:
        """All elements vary, to first order, as if by the standard deviation that `scatter` (batch, FIELDS) has.

        The forces of the damaged ones are off by a random share `error`, as they would be among such elements.
        """
        rng, counts = rng or np.random.default_rng(0), np.diff(losses.indptr)
        frequencies = np.empty((len(counts), len(self.wanted)))
        shapes = np.empty((*frequencies.shape, len(self.mode_readings)))
        at_once = CHUNK_ENTRIES // (len(self.eigenvalues) * (len(self.eigenvalues) + len(self.mode_readings))) + 16
        for count in np.unique(counts):
            alike = np.flatnonzero(counts == count)
            for cases in np.array_split(alike, len(alike) // at_once + 1):
                entries = losses.indptr[cases, None] + np.arange(count)
                flexibility, readings = self._added(losses.indices[entries], losses.data[entries], error, rng)
                if scatter is not None:
                    self._add_field(flexibility, readings, scatter[cases])
                frequencies[cases], shapes[cases] = self._modes(flexibility, readings)
        return frequencies, shapes

    def _add_field(self, flexibility: Floats, readings: Floats, mixes: Floats) -> None:
        field, beyond = np.split(np.tensordot(mixes, self.fields, axes=1), [len(self.eigenvalues)], axis=1)
        low = self.wanted.stop
        flexibility[..., :low] += field
        flexibility[:, :low, low:] += field[:, low:].mT
        readings[..., :low] += beyond

    def _modes(self, added: Floats, readings: Floats) -> tuple[Floats, Floats]:
        flexibility, count = added + np.diag(1 / self.eigenvalues), self.wanted.stop
        values, vectors = largest_eigenpairs(flexibility, count, SETTLED, partial(by_lapack, count=count))
        values, vectors = values[:, self.wanted.start :], vectors[..., self.wanted.start :]
        shapes = self.mode_readings @ vectors + readings @ (vectors / values[:, None])
        return hertz(1 / values - self.shift), shapes.mT

    def _added(
        self, elements: Integers, losses: Floats, error: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """What the `losses` of `elements`, both (cases, damaged), add to the flexibility and to the readings."""
        (cases, damaged), rank = elements.shape, self.modal.shape[1]
        modal = self.modal[elements].reshape(cases, damaged * rank, len(self.eigenvalues))
        readings = self.readings[elements].reshape(cases, damaged * rank, len(self.mode_readings))
        coupling = self.tables.coupling(elements, (modal * self.eigenvalues) @ modal.mT)
        if error:
            modal *= 1 + error * rng.standard_normal(modal.shape)
        return yielding(losses.repeat(rank, axis=1), coupling, modal, readings.mT)[:2]


def element_roots(structure: Structure) -> sparse.csr_array | None:
    """(elements x rank, dofs): W for each element, or None if one has more than MAX_RANK rows."""
    sums = structure.element_sums
    counts = np.diff(sums.indptr)
    if counts.max() > MAX_RANK:
        return None
    rank, owners = int(counts.max()), np.repeat(np.arange(len(counts)), counts)
    places = rank * owners + np.arange(len(owners)) - sums.indptr[owners]
    padding = sparse.csr_array((sums.data, (places, sums.indices)), shape=(rank * len(counts), sums.shape[1]))
    strains, stresses = padding @ structure.strains, padding @ structure.stresses
    if not (strains != stresses).nnz:
        return strains

    # With stresses = C strains in each element, W is the root of C times the strains.
    def blocks(matrix: sparse.csr_array) -> Floats:
        rows = [matrix[row::rank] for row in range(rank)]
        products = [[one.multiply(strains[row::rank]).sum(axis=1) for row in range(rank)] for one in rows]
        return np.moveaxis(np.array(products), 2, 0)

    moduli = blocks(stresses) @ np.linalg.pinv(blocks(strains), hermitian=True)
    scale = np.sqrt(np.einsum("eii->ei", moduli).clip(1e-300))[:, None]  # rotations and translations on one footing
    energies, shapes = np.linalg.eigh(moduli / scale / scale.mT)
    return block_diagonal(np.sqrt(energies.clip(0))[..., None] * shapes.mT * scale) @ strains


def neighbours(roots: sparse.csr_array, rank: int) -> sparse.csr_array:
    """(elements, elements): those that few steps over shared degrees of freedom link."""
    entries = roots.tocoo()
    shape = roots.shape[0] // rank, roots.shape[1]
    touched = sparse.csr_array((np.ones(entries.nnz, dtype=bool), (entries.row // rank, entries.col)), shape=shape)
    touched = touched[:, np.flatnonzero(touched.sum(axis=0) <= HUB)]
    near = step = touched @ touched.T
    while near.nnz < NEIGHBOURS * shape[0] and (further := near @ step).nnz > near.nnz:
        near = further
    near.sort_indices()
    return near
