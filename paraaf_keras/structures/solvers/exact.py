"""Modes of one state of a structure, to working precision."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, eigsh, splu

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import Structure

DENSE_DOFS = 250  # above this the sparse solver is quicker


def solve_exact(structure: Structure, scale: Floats | None = None, count: int | None = None) -> tuple[Floats, Floats]:
    """Ascending frequencies (count,) in Hz and mass-normalised shapes (count, sensors), without rigid modes.

    Each shape's largest entry is positive.
    """
    eigenvalues, vectors = eigenpairs(structure, scale, count or structure.modes)
    elastic = slice(structure.rigid_modes, None)
    return hertz(eigenvalues[elastic]), (structure.sensor_rows @ vectors[:, elastic]).T


def available_modes(structure: Structure) -> int:
    """How many elastic modes the structure has: a degree of freedom without mass adds none."""
    return int(np.count_nonzero(structure.mass.diagonal())) - structure.rigid_modes


def eigenpairs(structure: Structure, scale: Floats | None, count: int) -> tuple[Floats, Floats]:
    """Squared circular frequencies and mass-normalised vectors (dofs, modes): the rigid modes, then `count` more.

    The problem is solved for 1 / eigenvalue, where massless degrees of freedom and stiff springs do no harm.
    """
    available = available_modes(structure)
    if not 0 < count <= available:
        raise InputError(f"{count} modes were asked for, but the model has {available}: ask for fewer, or refine it")
    total, dofs, mass = count + structure.rigid_modes, structure.dofs, structure.mass
    stiffness = definite_stiffness(structure, scale)
    if dofs <= DENSE_DOFS:
        vectors = linalg.eigh(mass.toarray(), stiffness.toarray(), subset_by_index=(dofs - total, dofs - 1))[1]
    elif 3 * total > available:
        vectors = modes_of_few_masses(mass, stiffness)[:, -total:]
    else:
        inverse = LinearOperator(mass.shape, factorise(stiffness).solve, dtype=float)
        start = np.random.default_rng(0).standard_normal(dofs)
        vectors = eigsh(stiffness, total, mass, sigma=0, OPinv=inverse, v0=start, ncv=min(available, 2 * total + 15))[1]
    vectors /= np.sqrt(np.sum(vectors * (mass @ vectors), axis=0))
    readings = structure.sensor_rows @ vectors if structure.sensors else vectors
    vectors *= np.copysign(1, readings[np.abs(readings).argmax(axis=0), np.arange(total)])
    # Energy summed row by row keeps the digits that the assembled matrix of a fine mesh cancels.
    eigenvalues = structure.row_scale(scale) @ ((structure.strains @ vectors) * (structure.stresses @ vectors))
    order = np.argsort(eigenvalues)
    return eigenvalues[order], vectors[:, order]


def modes_of_few_masses(mass: sparse.csr_array, stiffness: sparse.csc_array) -> Floats:
    """All modes, the lowest last, from the flexibility at the degrees of freedom that have mass."""
    heavy = np.flatnonzero(mass.diagonal())
    masses, directions = np.linalg.eigh(mass[heavy][:, heavy].toarray())
    loads = np.zeros((mass.shape[0], len(heavy)))
    loads[heavy] = directions * np.sqrt(masses.clip(0))
    displacements = factorise(stiffness).solve(loads)
    return displacements @ np.linalg.eigh(loads.T @ displacements)[1]


def rigid_shift(structure: Structure) -> float:
    """A multiple of the mass that, added to the stiffness, lifts rigid modes off zero and changes no shape."""
    if not structure.rigid_modes:
        return 0.0
    mass = structure.mass.diagonal()
    return 1e-6 * float(np.median(structure.stiffness().diagonal()[mass > 0] / mass[mass > 0]))


def definite_stiffness(structure: Structure, scale: Floats | None = None) -> sparse.csc_array:
    stiffness = structure.stiffness(scale)
    return stiffness + rigid_shift(structure) * structure.mass if structure.rigid_modes else stiffness


def factorise(matrix: sparse.csc_array, ordering: str = "MMD_AT_PLUS_A") -> SuperLU:
    """Sparse factors of a symmetric positive definite matrix, which needs no pivoting."""
    return splu(
        matrix, permc_spec=ordering, diag_pivot_thresh=0, relax=3, panel_size=3, options={"SymmetricMode": True}
    )


def hertz(eigenvalues: Floats) -> Floats:
    return np.sqrt(eigenvalues) / (2 * np.pi)
