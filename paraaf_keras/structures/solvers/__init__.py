"""Choose the quickest way to solve many damage scenarios of one structure to a given accuracy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.bases import snapshot_basis
from paraaf_keras.structures.solvers.checking import hard_losses, hard_scenarios, worst_error
from paraaf_keras.structures.solvers.condensed import Condensation, CondensedSolver, ForceMethod, ReducedBasis
from paraaf_keras.structures.solvers.exact import available_modes, eigenpairs, rigid_shift, solve_exact
from paraaf_keras.structures.solvers.low_rank import ElementTables, LowRankSolver
from paraaf_keras.structures.solvers.reanalysis import basis_size
from paraaf_keras.structures.solvers.subspace import SubspaceSolver

__all__ = ["Solver", "make_low_rank_solver", "make_solver", "solve_exact"]

# Past these sizes, factorising each scenario is quicker than condensing it.
MAX_REDUNDANTS = 150
MAX_FORCE_DOFS = 1_500
MAX_REDUCED_ELEMENTS = 150
MAX_TABLE_ENTRIES = 12_000_000
FEW_ELEMENTS = 100  # up to here a reduced basis is as quick as a low-rank update, and needs no approximate scatter
MOST_FACTORISED = 2_000  # elements, past which factorising each scenario would take days to train on
NEAR_MISS = 3  # times the tolerance, on the hardest case, is not worth a solver that is tens of times slower
SINGLE_PRECISION = 3e-5  # from this tolerance up, large tables may be float32, which is twice as quick
CHUNK_ENTRIES = 300_000  # a chunk's matrices stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Solver:
    """From scales (batch, elements) to ascending frequencies (batch, count) and shapes (batch, count, sensors).

    Shapes are mass-normalised, with any sign. A solver can be pickled, and shared between threads.
    """

    structure: Structure
    count: int
    name: str
    method: Callable[[Floats], tuple[Floats, Floats]]
    chunk: int | None = None  # scenarios that `method` takes at once; None for a lone one, without a batch axis

    def __call__(self, scales: Floats) -> tuple[Floats, Floats]:
        scales = self.structure.checked_scales(scales)
        frequencies = np.empty((len(scales), self.count))
        shapes = np.empty((len(scales), self.count, len(self.structure.sensors)))
        for start in range(0, len(scales), self.chunk or 1):
            part = slice(start, start + self.chunk) if self.chunk else start
            frequencies[part], shapes[part] = self.method(scales[part])
        return frequencies, shapes


@threadpool_limits.wrap(limits=1)  # the choice must not hang on how threads share a sum
def make_solver(structure: Structure, count: int, tolerance: float) -> Solver:
    """The quickest solver for `count` modes that passes a check against the exact ones.

    On seeded scenarios of the heaviest damage, the first `structure.modes` must be within `tolerance` in unit-length
    shapes, and within a tenth of it in relative frequency. Any further modes are rougher.
    """
    scales = hard_scenarios(structure, 48 if structure.dofs <= MAX_FORCE_DOFS else 8, seed=1)
    truth = exact_solver(structure, min(structure.modes + 1, available_modes(structure)))(scales)
    for solver in candidates(structure, count, tolerance):
        try:
            if worst_error(solver(scales), truth, min(count, structure.modes)) <= tolerance:
                return solver
        except np.linalg.LinAlgError:
            continue
    return exact_solver(structure, count)


@threadpool_limits.wrap(limits=1)
def make_low_rank_solver(structure: Structure, count: int, tolerance: float) -> LowRankSolver | None:
    """A solver for a few losses in a large structure, checked as in `make_solver`; None where that one is better.

    For a structure that is too large for anything else, it is the most accurate one, whatever the `tolerance`.
    """
    elements, available = len(structure.element_names), available_modes(structure)
    if elements <= FEW_ELEMENTS or suits_force_method(structure) or not (tables := ElementTables.of(structure)):
        return None
    losses = hard_losses(structure, 24 if structure.dofs <= MAX_FORCE_DOFS else 6, np.random.default_rng(1))
    truth = exact_solver(structure, min(structure.modes + 1, available))(1 - losses)
    for size in np.unique(np.minimum([2 * count + 4, basis_size(2 * count)], available)).tolist():
        solver = LowRankSolver.build(structure, tables, count, *eigenpairs(structure, None, size))
        error = worst_error(solver(sparse.csr_array(losses)), truth, min(count, structure.modes))
        if error <= tolerance:
            break
    return solver if error <= NEAR_MISS * tolerance or elements > MOST_FACTORISED else None


def suits_force_method(structure: Structure) -> bool:
    has_forces = not (structure.rigid_modes or (structure.strains != structure.stresses).nnz)
    return has_forces and len(structure.owners) - structure.dofs <= MAX_REDUNDANTS and structure.dofs <= MAX_FORCE_DOFS


def exact_solver(structure: Structure, count: int) -> Solver:
    return Solver(structure, count, "exact", partial(solve_exact, structure, count=count))


def candidates(structure: Structure, count: int, tolerance: float) -> Iterator[Solver]:
    """Solvers from the quickest to the slowest."""
    eigenvalues, intact = eigenpairs(structure, None, max(count, min(2 * count + 8, available_modes(structure))))
    wanted = range(structure.rigid_modes, structure.rigid_modes + count)
    block, steps = plan_iteration(eigenvalues, structure.rigid_modes + min(count, structure.modes), wanted, tolerance)
    for name, condensation in condensations(structure, intact[:, :block], eigenvalues[wanted[-1]]):
        if tolerance >= SINGLE_PRECISION and condensation.table[0].size > 500:
            condensation = replace(condensation, table=condensation.table.astype(np.float32))
        method = CondensedSolver(condensation, wanted, block, steps, rigid_shift(structure), tolerance)
        yield Solver(structure, count, name, method, max(24, CHUNK_ENTRIES // condensation.table[0].size))
    for margin in 1, 10:
        iteration = SubspaceSolver.build(structure, count, tolerance / margin, intact[:, : block + 1])
        yield Solver(structure, count, f"subspace iteration, {block + 1} vectors", iteration)


def plan_iteration(eigenvalues: Floats, accurate: int, wanted: range, tolerance: float) -> tuple[int, int]:
    """The block size and steps of least work. A step divides a mode's error by its gap to the first one left out."""
    blocks = np.arange(wanted.stop, len(eigenvalues) + 1)
    left_out = np.append(eigenvalues, eigenvalues[-1])[blocks]
    steps = np.maximum(
        np.log(0.1 / tolerance) / np.log((left_out / eigenvalues[accurate - 1]).clip(1.1)),
        np.log(10) / np.log((left_out / eigenvalues[wanted[-1]]).clip(1.1)),
    )
    best = np.argmin(blocks * (np.ceil(steps) + 2))
    return int(blocks[best]), int(np.ceil(steps[best]))


def condensations(structure: Structure, intact: Floats, eigenvalue: float) -> Iterator[tuple[str, Condensation]]:
    """The kind that suits the structure, if one does, in growing sizes. `eigenvalue` is the highest one wanted."""
    dofs, elements = structure.dofs, len(structure.element_names)
    redundants = len(structure.owners) - dofs

    def sizes(basis: Floats, extra_rows: int, extra_columns: int) -> list[int]:
        growing = np.unique(np.round(intact.shape[1] * 1.06 ** np.arange(100)).clip(max=basis.shape[1])).astype(int)
        return growing[elements * (growing + extra_rows) * (growing + extra_columns) <= MAX_TABLE_ENTRIES].tolist()

    if suits_force_method(structure):
        orthogonal, triangle = linalg.qr(structure.strains.toarray())
        self_stress, forces = orthogonal[:, dofs:], linalg.solve_triangular(triangle[:dofs], orthogonal[:, :dofs].T).T
        loads = structure.mass @ snapshot_basis(structure, intact, structure.mass)
        for size in sizes(loads, redundants + len(structure.sensors), redundants):
            yield f"force method, {size} loads", ForceMethod.build(structure, self_stress, forces, loads[:, :size])
    elif elements <= MAX_REDUCED_ELEMENTS:
        # A little stiffness in the metric lets the basis see degrees of freedom without mass.
        basis = snapshot_basis(structure, intact, structure.mass + structure.stiffness() / (200 * eigenvalue))
        for size in sizes(basis, 0, 0):
            yield f"reduced basis, {size} vectors", ReducedBasis.build(structure, basis[:, :size])
