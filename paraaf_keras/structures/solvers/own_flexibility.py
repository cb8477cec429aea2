"""How a structure yields to each element's own forces, for about the work of one factorisation.

Takahashi's recurrence gives the inverse of a matrix on the pattern of its factor, from the last column to the first.
An element's degrees of freedom are all coupled, so their block of the inverse lies within that pattern.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import SuperLU

from paraaf_keras.arrays import Floats, Integers


def own_flexibilities(factors: SuperLU, roots: sparse.csr_array, rank: int) -> Floats:
    """(elements, rank, rank): W inv(K) W', where W is each run of `rank` rows of `roots`, and K has these `factors`."""
    elements = roots.shape[0] // rank
    lower, pivots = sparse.csc_array(factors.L), factors.U.diagonal()
    entries = roots.tocoo()
    owners, rows, dofs = entries.row // rank, entries.row % rank, factors.perm_c[entries.col]
    touched = sparse.csr_array((np.ones(len(dofs)), (owners, dofs)), shape=(elements, len(pivots)))
    fronts = _fronts(sparse.csc_array(sparse.tril(abs(lower) + touched.T @ touched)))

    # An element is served by the front of its first degree of freedom.
    first = np.full(elements, len(pivots))
    np.minimum.at(first, owners, dofs)
    order = np.argsort(first[owners], kind="stable")
    served_at = first[owners][order]
    front_of = np.repeat(np.arange(len(fronts)), [width for width, _ in fronts])
    parents = [int(front_of[front[width]]) if width < len(front) else -1 for width, front in fronts]
    waiting = np.bincount(np.add(parents, 1), minlength=len(fronts) + 1)[1:]

    result = np.zeros((elements, rank, rank))
    inverses: dict[int, Floats] = {}
    for index in reversed(range(len(fronts))):
        (width, front), parent = fronts[index], parents[index]
        rest: Floats = np.empty((0, 0))
        if parent >= 0:
            within = np.searchsorted(fronts[parent][1], front[width:])
            rest = inverses[parent][np.ix_(within, within)]
            waiting[parent] -= 1
            if not waiting[parent]:
                del inverses[parent]
        inverse = _extended(rest, _columns(lower, front, width), pivots[front[:width]])
        if waiting[index]:
            inverses[index] = inverse
        own = order[slice(*np.searchsorted(served_at, [front[0], front[0] + width]))]
        served, which = np.unique(owners[own], return_inverse=True)
        places, where = np.unique(np.searchsorted(front, dofs[own]), return_inverse=True)
        dense = np.zeros((len(served), rank, len(places)))
        dense[which, rows[own], where] = entries.data[own]
        result[served] = dense @ inverse[np.ix_(places, places)] @ dense.mT
    return result


def _fronts(pattern: sparse.csc_array) -> list[tuple[int, Integers]]:
    """Runs of the factor's columns that share their rows: how many, and the rows, which start with them."""
    fronts: list[tuple[int, Integers]] = []
    inherited: dict[int, list[Integers]] = {}
    for column in range(pattern.shape[0]):
        own = pattern.indices[pattern.indptr[column] : pattern.indptr[column + 1]]
        rows = np.unique(np.concatenate([own, *inherited.pop(column, [])]))
        if len(rows) > 1:
            inherited.setdefault(int(rows[1]), []).append(rows[1:])
        if fronts and np.array_equal(fronts[-1][1][fronts[-1][0] :], rows):
            fronts[-1] = fronts[-1][0] + 1, fronts[-1][1]
        else:
            fronts.append((1, rows))
    return fronts


def _columns(lower: sparse.csc_array, front: Integers, width: int) -> Floats:
    """The factor's entries in a front's rows and first `width` columns."""
    starts = lower.indptr[front[0] : front[0] + width + 1]
    own, dense = slice(starts[0], starts[-1]), np.zeros((len(front) + 1, width))
    rows = np.where(lower.data[own] != 0, np.searchsorted(front, lower.indices[own]), -1)
    dense[rows, np.repeat(np.arange(width), np.diff(starts))] = lower.data[own]
    return dense[:-1]


def _extended(rest: Floats, columns: Floats, pivots: Floats) -> Floats:
    """The inverse on a whole front, from that on its `rest` and the factor's `columns` (front, width)."""
    width = len(pivots)
    undone = linalg.solve_triangular(columns[:width], np.eye(width), lower=True, check_finite=False)
    links = columns[width:] @ undone
    corner = -rest @ links
    return np.block([[undone.T @ (undone / pivots[:, None]) - links.T @ corner, corner.T], [corner, rest]])
