"""Stiffness matrices of parts, as the rows that a `Structure` holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers

ROUNDING = 1e-13  # an eigenvalue, at a unit diagonal, that rounding gives to a part's rigid motion


class Factors(NamedTuple):
    """A part's stiffness as strains.T @ stresses, over its `dofs`."""

    dofs: Integers
    strains: sparse.coo_array
    stresses: sparse.coo_array


def factored(dofs: Integers, stiffness: Floats, noise: float = ROUNDING) -> Factors:
    """A row for each independent deformation, and at least one. The factors are equal unless it can lose stability."""
    root = diagonal_roots(stiffness)
    values, vectors = np.linalg.eigh(stiffness / root / root[:, None])
    kept = np.abs(values) > noise
    kept[-1] = True
    rows = np.sqrt(np.abs(values[kept, None])) * vectors.T[kept] * root * stiffness.any(axis=0)
    return Factors(dofs, sparse.coo_array(rows), sparse.coo_array(np.sign(values[kept, None]) * rows))


def diagonal_roots(stiffness: Floats) -> Floats:
    """What scales a stiffness to a unit diagonal, so that forces and moments compare. Never zero."""
    diagonal = np.abs(stiffness.diagonal())
    return np.sqrt(np.maximum(diagonal, ROUNDING * diagonal.max()) + np.finfo(float).tiny)


def stacked(parts: Sequence[tuple[Integers, sparse.coo_array]], dofs: int) -> sparse.csr_array:
    """The rows of all parts, each given with the degrees of freedom that its columns stand for."""
    starts = np.cumsum([0, *(rows.shape[0] for _, rows in parts)])
    row = np.concatenate([start + rows.row for start, (_, rows) in zip(starts, parts, strict=False)])
    column = np.concatenate([own[rows.col] for own, rows in parts])
    return sparse.csr_array((np.concatenate([rows.data for _, rows in parts]), (row, column)), shape=(starts[-1], dofs))


def joined(parts: Sequence[Factors], dofs: int) -> tuple[sparse.csr_array, sparse.csr_array, Integers]:
    """The strains and stresses of all parts, and the part of each row."""
    return (
        stacked([(part.dofs, part.strains) for part in parts], dofs),
        stacked([(part.dofs, part.stresses) for part in parts], dofs),
        np.repeat(np.arange(len(parts)), [part.strains.shape[0] for part in parts]),
    )
