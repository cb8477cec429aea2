"""The largest eigenpairs of many small symmetric matrices that are nearly diagonal.

Each step corrects every eigenvector to first order, and costs one matrix product: a fraction of LAPACK's time.
"""

from collections.abc import Callable

import numpy as np

from paraaf_keras.arrays import Floats

MAX_STEPS = 12
STRAGGLERS = 0.05  # the share of matrices for which a further step costs more than solving them outright
LARGEST_TURN = 0.6  # of one axis towards another; past it, two vectors could settle on one eigenvector

Eigenpairs = tuple[Floats, Floats]  # descending values (batch, count), and unit vectors (batch, size, count)


def largest_eigenpairs(
    matrices: Floats, count: int, tolerance: float, outright: Callable[[Floats], Eigenpairs]
) -> Eigenpairs:
    """For `matrices` whose diagonals about descend. Those that do not settle to `tolerance` are solved `outright`."""
    first, diagonal = np.arange(count), np.diagonal(matrices, axis1=1, axis2=2)
    vectors = np.broadcast_to(
        np.eye(matrices.shape[1], count, dtype=matrices.dtype), (*matrices.shape[:2], count)
    ).copy()
    products = matrices[..., :count].copy()
    with np.errstate(all="ignore"):  # repeated values divide by zero, and so never settle
        gains = 1 / (diagonal[:, None, :count] - diagonal[..., None])
        gains[:, first, first] = 0
        # A mode's shape is the matrix times its vector, which magnifies errors along the larger eigenvalues.
        weights = np.maximum(diagonal[0, :, None] / diagonal[0, :count], 1)
        for step in range(MAX_STEPS):
            values = products[:, first, first]
            products -= vectors * values[:, None]
            products *= gains
            vectors += products
            flat = (products * weights).reshape(len(products), -1)
            moved = np.sqrt(np.vecdot(flat, flat))
            settled, converging = moved < tolerance, moved < weights.max() * 0.7**step
            if (converging & ~settled).mean() <= STRAGGLERS:
                break
            products = matrices @ vectors
        lengths = np.einsum("bij,bij->bj", vectors, vectors)
        values = (np.einsum("bij,bij->bj", vectors, matrices @ vectors) / lengths).astype(float)
        vectors = (vectors / np.sqrt(lengths)[:, None]).astype(float)
        in_order = np.diff(values, append=diagonal[:, count:].max(axis=1, initial=0)[:, None]) < 0
    settled &= (in_order & (lengths < 1 + LARGEST_TURN**2)).all(axis=1)
    if not settled.all():
        values[~settled], vectors[~settled] = outright(matrices[~settled])
    return values, vectors


def by_lapack(matrices: Floats, count: int) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrices)
    return values[:, : -count - 1 : -1], vectors[..., : -count - 1 : -1]
