"""Choose the quickest way to solve many damage scenarios of one structure to a given accuracy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.condensed import Condensation, CondensedSolver, ForceMethod, ReducedBasis
from paraaf_keras.structures.exact import (
    available_modes,
    definite_stiffness,
    eigenpairs,
    rigid_shift,
    solve_exact,
)
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.subspace import SubspaceSolver

__all__ = ["Solver", "make_solver", "solve_exact"]

Solver = Callable[[Floats], tuple[Floats, Floats]]

MAX_REDUNDANTS = 150
MAX_FORCE_DOFS = 1_500
MAX_REDUCED_ELEMENTS = 100
MAX_BASIS = 220
MAX_TABLE_ENTRIES = 12_000_000
SCATTER = 0.05  # of every element's stiffness, in the scenarios that a solver is built from and checked on
CLOSE = 0.02  # modes nearer than this in frequency mix at the slightest cause
FAINT = 0.01  # the sensors hardly see a mode that they read at this share of the strongest one


def make_solver(structure: Structure, count: int, tolerance: float) -> Solver:
    """A picklable function from scales (batch, elements) to frequencies (batch, count) and shapes (batch, count, sensors).

    Modes ascend, and shapes have any sign and scale. On seeded scenarios of the heaviest damage, the first
    `structure.modes` are within `tolerance` in unit-length shapes and a tenth of it in relative frequency.
    """
    search = Search(structure, count, tolerance)
    for solver in search.candidates():
        if search.error(solver) <= tolerance:
            return solver
    return SubspaceSolver(structure, count)


@dataclass(frozen=True)
class Search:
    structure: Structure
    count: int
    tolerance: float

    def candidates(self) -> Iterator[Solver]:
        """Solvers from the quickest to the slowest."""
        structure = self.structure
        redundants = len(structure.owners) - structure.dofs
        has_forces = not (structure.rigid_modes or (structure.strains != structure.stresses).nnz)
        if has_forces and redundants <= MAX_REDUNDANTS and structure.dofs <= MAX_FORCE_DOFS:
            yield from self.force_methods()
        elif len(structure.element_names) <= MAX_REDUCED_ELEMENTS:
            basis = self.basis(definite_stiffness(structure))
            for size in self.sizes(basis, 0):
                yield self.condensed(ReducedBasis.build(structure, basis[:, :size]))

    def force_methods(self) -> Iterator[Solver]:
        structure, dofs = self.structure, self.structure.dofs
        orthogonal, triangle = linalg.qr(structure.strains.toarray())
        self_stress, forces = orthogonal[:, dofs:], linalg.solve_triangular(triangle[:dofs], orthogonal[:, :dofs].T).T
        loads = structure.mass @ self.basis(structure.mass)
        for size in self.sizes(loads, self_stress.shape[1]):
            yield self.condensed(ForceMethod.build(structure, self_stress, forces, loads[:, :size]))

    def sizes(self, basis: Floats, redundants: int) -> Iterator[int]:
        """Growing numbers of the basis's vectors, while their table fits in memory."""
        steps = np.minimum(np.round(self.block * 1.2 ** np.arange(30)), basis.shape[1])
        for size in np.unique(steps).astype(int).tolist():
            entries = (size + redundants) * (size + redundants + len(self.structure.sensors))
            if entries * len(self.structure.element_names) <= MAX_TABLE_ENTRIES:
                yield size

    def condensed(self, condensation: Condensation) -> Solver:
        steps = int(self.steps_needed[self.block])
        return CondensedSolver(self.structure, self.count, condensation, self.block, steps, rigid_shift(self.structure))

    @cached_property
    def intact(self) -> tuple[Floats, Floats]:
        return eigenpairs(self.structure, None, max(self.count, min(3 * self.count + 8, available_modes(self.structure))))

    @cached_property
    def steps_needed(self) -> Floats:
        """Steps of subspace iteration for each size of block. A step divides the error by the gap above the block."""
        eigenvalues = self.intact[0]
        last = eigenvalues[self.structure.rigid_modes + self.structure.modes - 1]
        gaps = np.append(eigenvalues, eigenvalues[-1]) / last
        return np.ceil(np.log(0.1 / self.tolerance) / np.log(gaps.clip(1.1))).clip(1)

    @cached_property
    def block(self) -> int:
        """How many vectors to iterate on: the number that needs the least work."""
        blocks = np.arange(self.count + self.structure.rigid_modes, len(self.steps_needed))
        return int(blocks[np.argmin(blocks * (self.steps_needed[blocks] + 2))])

    def basis(self, metric: sparse.sparray) -> Floats:
        """(dofs, size), orthonormal in `metric`: intact modes, then what damaged modes add to them, the most first."""
        structure = self.structure
        basis = self.intact[1][:, : self.block]
        basis = basis / np.sqrt(np.sum(basis * (metric @ basis), axis=0))
        scenarios = hard_scenarios(structure, max(48, 3 * MAX_BASIS // structure.modes), seed=0)
        rest = np.hstack([eigenpairs(structure, scale, structure.modes)[1] for scale in scenarios[:96]])
        rest /= np.sqrt(np.sum(rest * (metric @ rest), axis=0))
        for floor in 1e-10, 1e-20:  # in two rounds, as a Gram matrix holds only half of the digits
            for _ in range(2):
                rest -= basis @ (basis.T @ (metric @ rest))
            weights, mixes = np.linalg.eigh(rest.T @ (metric @ rest))
            kept = np.flatnonzero(weights > floor)[::-1]
            basis = np.hstack([basis, rest @ mixes[:, kept]])[:, : max(MAX_BASIS, self.block)]
            basis = linalg.solve_triangular(np.linalg.cholesky(basis.T @ (metric @ basis)), basis.T, lower=True).T
        return basis

    @cached_property
    def truth(self) -> tuple[Floats, Floats, Floats]:
        """Scales, and their exact frequencies and shapes with one mode to spare if there is one."""
        scales = hard_scenarios(self.structure, 48 if self.structure.dofs <= MAX_FORCE_DOFS else 8, seed=1)
        count = min(self.structure.modes + 1, available_modes(self.structure))
        return scales, *SubspaceSolver(self.structure, count)(scales)

    def error(self, solver: Solver) -> float:
        scales, *exact = self.truth
        try:
            return worst_error(solver(scales), exact, min(self.count, self.structure.modes))
        except np.linalg.LinAlgError:
            return np.inf


def hard_scenarios(structure: Structure, count: int, seed: int) -> Floats:
    """Scales (count, elements) that take the elements in turn, as many at once and as heavily as the structure allows."""
    random, elements = np.random.default_rng(seed), len(structure.element_names)
    scales = np.exp(SCATTER * random.standard_normal((count, elements)))
    rounds = [random.permutation(elements) for _ in range(count * structure.max_elements // elements + 1)]
    damaged = np.concatenate(rounds)[: count * structure.max_elements].reshape(count, -1)
    scales[np.arange(count)[:, None], damaged] *= 1 - structure.max_loss * random.uniform(0.8, 1, damaged.shape)
    return scales


def worst_error(found: tuple[Floats, Floats], exact: list[Floats], modes: int) -> float:
    """The largest distance between unit-length shapes, or ten times the relative error of a frequency."""
    (frequencies, shapes), (true_frequencies, true_shapes) = found, exact
    error = 10 * np.abs(frequencies[:, :modes] / true_frequencies[:, :modes] - 1)
    if shapes.size:
        shapes, true_shapes = shapes[:, :modes], true_shapes[:, :modes]
        fit = np.vecdot(shapes, true_shapes) / np.vecdot(shapes, shapes).clip(1e-300)
        lengths = np.linalg.norm(true_shapes, axis=-1)
        distance = np.linalg.norm(fit[..., None] * shapes - true_shapes, axis=-1)
        gaps = np.diff(np.log(true_frequencies), prepend=-np.inf, append=np.inf)
        apart = (np.minimum(gaps[:, :-1], gaps[:, 1:])[:, :modes] / CLOSE).clip(max=1)
        error = np.maximum(error, apart * distance / lengths.clip(FAINT * lengths.max() + 1e-300))
    return float(error.max())
