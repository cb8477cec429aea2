"""How a structure's modes change with a small loss of stiffness in each element."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.change import unit_shapes
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import eigenpairs

BLUR = 1e-4  # modes whose eigenvalues are nearer than this count as one, which keeps their derivatives finite
SENSORS_AT_ONCE = 128


def sensitivities(structure: Structure) -> tuple[Floats, Floats]:
    """d log(frequency) / d loss as (elements, modes), and d unit-length shape / d loss as (elements, modes, sensors).

    The shapes have the signs that `solve_exact(structure)` gives them. Those of a mode that no sensor sees stay zero.
    """
    eigenvalues, vectors = (part[..., structure.rigid_modes :] for part in eigenpairs(structure, None, structure.modes))
    stiffness, sensors = structure.stiffness(), structure.sensor_rows
    units = unit_shapes((sensors @ vectors).T)
    frequencies = np.empty((len(structure.element_names), structure.modes))
    shapes = np.zeros((*frequencies.shape, len(structure.sensors)))
    for mode, (eigenvalue, vector) in enumerate(zip(eigenvalues, vectors.T, strict=True)):
        # (elements, dofs): the forces that each element exerts in this mode, and that its loss lets go.
        forces = structure.element_sums @ sparse.diags_array(structure.stresses @ vector) @ structure.strains
        frequencies[:, mode] = -(forces @ vector) / (2 * eigenvalue)
        if not units[mode].any():
            continue
        # Off the real axis the dynamic stiffness is regular, and the real part of the response leaves this mode out.
        dynamic = splu(sparse.csc_array(stiffness - eigenvalue * (1 + BLUR * 1j) * structure.mass))
        for start in range(0, len(structure.sensors), SENSORS_AT_ONCE):
            some = slice(start, start + SENSORS_AT_ONCE)
            shapes[:, mode, some] = forces @ dynamic.solve(sensors[some].toarray().T).real
        shapes[:, mode] -= np.outer(shapes[:, mode] @ units[mode], units[mode])
        shapes[:, mode] /= np.linalg.norm(sensors @ vector)
    return frequencies, shapes
