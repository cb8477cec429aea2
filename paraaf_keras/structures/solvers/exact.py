"""Modes of one state of a structure, to working precision."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, eigsh, splu

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import Structure

DENSE_DOFS = 250  # above this the sparse solver is quicker
ORDERED_DOFS = 5000  # above this a better ordering repays the search for it
ELEMENT_DOFS = 48
REPEATED = 1e-7  # eigenvalues that differ by less are one, and any mix of their shapes is a mode
FAINT = 0.01  # a mode that the sensors read at this share of a typical one drowns in their noise


def solve_exact(structure: Structure, scale: Floats | None = None, count: int | None = None) -> tuple[Floats, Floats]:
    """Ascending frequencies (count,) in Hz and mass-normalised shapes (count, sensors), without rigid modes.

    Each shape's largest entry is positive.
    """
    eigenvalues, vectors = eigenpairs(structure, scale, count or structure.modes)
    elastic = slice(structure.rigid_modes, None)
    return hertz(eigenvalues[elastic]), read_shapes(structure, vectors[:, elastic])


def read_shapes(structure: Structure, vectors: Floats) -> Floats:
    """(modes, sensors) from vectors (dofs, modes). A shape that is only rounding error becomes zero."""
    readings = (structure.sensor_rows @ vectors).T
    moves = np.abs(readings).max(axis=1, initial=0) > 1e-8 * np.abs(vectors).max(axis=0)
    return readings * moves[:, None]


def available_modes(structure: Structure) -> int:
    """How many elastic modes the structure has: a degree of freedom without mass adds none."""
    return int(np.count_nonzero(structure.mass.diagonal())) - structure.rigid_modes


def seen_modes(readings: Floats) -> Flags:
    """(modes,): in which of these mass-normalised shapes (modes, sensors) a sensor moves. All, without sensors."""
    lengths = np.linalg.norm(readings, axis=1)
    if not lengths.any():
        return np.full(len(lengths), not readings.size)
    return lengths > FAINT * np.median(lengths[lengths > FAINT**2 * lengths.max()])


def eigenpairs(structure: Structure, scale: Floats | None, count: int) -> tuple[Floats, Floats]:
    """Squared circular frequencies and mass-normalised vectors (dofs, modes): the rigid modes, then `count` more.

    The problem is solved for 1 / eigenvalue, where massless degrees of freedom and stiff springs do no harm.
    """
    available = available_modes(structure)
    if not 0 < count <= available:
        raise InputError(f"{count} modes were asked for, but the model has {available}: ask for fewer, or refine it")
    total = min(count + 1, available) + structure.rigid_modes  # the last mode may be one of a repeated pair
    dofs, mass = structure.dofs, structure.mass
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
    # Energy summed row by row keeps the digits that the assembled matrix of a fine mesh cancels.
    eigenvalues = structure.row_scale(scale) @ ((structure.strains @ vectors) * (structure.stresses @ vectors))
    order, wanted = np.argsort(eigenvalues), count + structure.rigid_modes
    return eigenvalues[order[:wanted]], oriented(structure, eigenvalues[order], vectors[:, order])[:, :wanted]


def oriented(structure: Structure, eigenvalues: Floats, vectors: Floats) -> Floats:
    """Settles what an eigen-solver leaves to chance: signs, and the mix of repeated modes.

    Of repeated modes, the first takes all the motion of one sensor, the second all that is left at another, and so on.
    """
    readings = structure.sensor_rows @ vectors if structure.sensors else vectors.copy()
    for same in np.split(
        np.arange(len(eigenvalues)), 1 + np.flatnonzero(np.diff(eigenvalues) > REPEATED * eigenvalues[1:])
    ):
        if len(same) > 1:
            first_of_equals = 1 - 1e-6 * np.linspace(0, 1, len(readings))
            turn = linalg.qr(readings[:, same].T * first_of_equals, pivoting=True, check_finite=False)[0]
            vectors[:, same], readings[:, same] = vectors[:, same] @ turn, readings[:, same] @ turn
    return vectors * np.copysign(1, readings[np.abs(readings).argmax(axis=0), np.arange(len(eigenvalues))])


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
    if structure.rigid_modes:
        stiffness = stiffness + rigid_shift(structure) * structure.mass
    return with_whole_elements(stiffness, structure) if structure.dofs > ORDERED_DOFS else stiffness


def with_whole_elements(stiffness: sparse.csc_array, structure: Structure) -> sparse.csc_array:
    """The same matrix, with zeros stored wherever two degrees of freedom share a small element.

    A node's degrees of freedom then look alike to the ordering, which halves the factors of a space frame.
    """
    touched = structure.element_sums @ abs(structure.strains)
    touched = touched[np.flatnonzero(np.diff(touched.indptr) <= ELEMENT_DOFS)]
    entries, links = stiffness.tocoo(), (touched.T @ touched).tocoo()
    places = np.append(entries.row, links.row), np.append(entries.col, links.col)
    return sparse.csc_array((np.append(entries.data, np.zeros(links.nnz)), places), shape=stiffness.shape)


def factorise(matrix: sparse.csc_array, ordering: str = "MMD_AT_PLUS_A") -> SuperLU:
    """Sparse factors of a symmetric positive definite matrix, which needs no pivoting."""
    return splu(
        matrix, permc_spec=ordering, diag_pivot_thresh=0, relax=3, panel_size=3, options={"SymmetricMode": True}
    )


def hertz(eigenvalues: Floats) -> Floats:
    return np.sqrt(eigenvalues) / (2 * np.pi)
