"""A few displacement shapes that span a structure's modes in all its damaged states."""

import numpy as np
from scipy import linalg, sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.checking import hard_scenarios
from paraaf_keras.structures.solvers.exact import eigenpairs

MAX_BASIS = 240
SNAPSHOTS = 1_000  # damaged modes that a basis is distilled from


def snapshot_basis(structure: Structure, intact: Floats, metric: sparse.sparray) -> Floats:
    """(dofs, size), orthonormal in `metric`: the `intact` modes, then what damaged modes add, the most first."""

    def gram(vectors: Floats) -> Floats:
        return vectors.T @ (metric @ vectors)

    def orthonormal(vectors: Floats) -> Floats:
        return linalg.solve_triangular(np.linalg.cholesky(gram(vectors)), vectors.T, lower=True).T

    scenarios = hard_scenarios(structure, min(200, SNAPSHOTS // structure.modes), seed=0)
    rest = np.hstack([eigenpairs(structure, scale, structure.modes)[1] for scale in scenarios])
    rest /= np.sqrt(gram(rest).diagonal())
    basis = orthonormal(intact)
    for floor in 1e-10, 1e-20:  # in two rounds, as a Gram matrix holds only half of the digits
        for _ in range(2):
            rest -= basis @ (basis.T @ (metric @ rest))
        weights, mixes = np.linalg.eigh(gram(rest))
        kept = np.flatnonzero(weights > floor)[::-1]
        basis = orthonormal(np.hstack([basis, rest @ mixes[:, kept]])[:, : max(MAX_BASIS, intact.shape[1])])
    return basis
