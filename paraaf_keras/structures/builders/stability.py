"""Refuse a structure that cannot vibrate as its file says."""

import numpy as np
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import available_modes, definite_stiffness, eigenpairs, factorise

SINGULAR = 1e-14  # an eigenvalue of the stiffness, scaled to a unit diagonal, that rounding alone could give
SMALL = 250  # degrees of freedom up to which it costs nothing to try the modes
RIGID = 1e-5  # a rigid mode's eigenvalue is below this share of the first elastic one's


def check_stable(structure: Structure) -> None:
    if not all(np.isfinite(matrix.data).all() for matrix in (structure.mass, structure.stiffness())):
        raise InputError("the mass or stiffness is not finite: check the values and their units")
    if not structure.mass.count_nonzero():
        raise InputError("nothing that can move has mass: give a density or masses, or more elements between supports")
    check_no_mechanism(structure)
    if structure.modes > (available := available_modes(structure)):
        raise InputError(f"modes = {structure.modes}, but this model has only {available}: lower it, or add elements")
    if rigid := structure.rigid_modes:
        eigenvalues = eigenpairs(structure, None, 1)[0]
        if not np.abs(eigenvalues[:rigid]).max() < RIGID * eigenvalues[rigid]:
            raise InputError(f"the structure does not have exactly {rigid} rigid modes: correct `rigid_modes`")
    if structure.dofs <= SMALL:
        with np.errstate(all="ignore"):
            eigenvalues, vectors = eigenpairs(structure, None, structure.modes)
        if not ((SINGULAR * eigenvalues[rigid:] < eigenvalues[rigid]).all() and np.isfinite(vectors).all()):
            raise InputError(f"not all of the {structure.modes} modes have mass: lower `modes`, and check the masses")


def check_no_mechanism(structure: Structure) -> None:
    """Find the softest motion by inverse iteration, and see whether it strains anything."""
    stiffness = definite_stiffness(structure)
    diagonal = stiffness.diagonal()
    if diagonal.min() <= 0:
        loose = int(diagonal.argmin())
    else:
        unit = sparse.diags_array(diagonal**-0.5)
        scaled = unit @ stiffness @ unit
        factors = factorise(sparse.csc_array(scaled + SINGULAR * sparse.eye_array(structure.dofs)))
        if factors.U.diagonal().min() < -1e-6:
            raise InputError("the stiffness is not positive definite: check the matrices' signs and what each holds")
        motion = np.random.default_rng(0).standard_normal(structure.dofs)
        for _ in range(4):
            motion = factors.solve(motion)
            motion /= np.linalg.norm(motion)
        if motion @ (scaled @ motion) > SINGULAR:
            return
        loose = int(np.abs(motion).argmax())
    raise InputError(
        f"the structure is a mechanism: {structure.dof_names[loose]} can move without straining anything. "
        "Add a support or a member, check that members meet at nodes, or set `rigid_modes` if it is meant to float"
    )
