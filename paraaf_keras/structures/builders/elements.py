"""Euler-Bernoulli beams and truss bars, many at once, in their own axes: along, in depth and sideways.

An element's 12 columns are the three displacements and three rotations at its start, then at its end.
"""

import numpy as np

from paraaf_keras.arrays import Flags, Floats

LINEAR_MASS = np.array([[2, 1], [1, 2]]) / 6
CUBIC_MASS = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]) / 420

# On displacements, and on rotations x length. A plane frame has the first three, and a bar the first.
DEFORMATIONS = np.array(
    [
        [-1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0],  # stretch
        [0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 1],  # uniform bending
        [0, 2, 0, 0, 0, 1, 0, -2, 0, 0, 0, 1],  # bending by shear force
        [0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0],  # the same two, sideways
        [0, 0, 2, 0, -1, 0, 0, 0, -2, 0, -1, 0],
        [0, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0],  # twist
    ]
)
IS_ROTATION = np.arange(12) % 6 >= 3


def local_axes(spans: Floats, depths: Floats) -> Floats:
    """(elements, 3, 3): unit vectors along each span, towards its depth, and sideways."""
    along = spans / np.linalg.norm(spans, axis=1, keepdims=True)
    sideways = np.cross(along, depths)
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    return np.stack([along, np.cross(sideways, along), sideways], axis=1)


def strain_rows(lengths: Floats, rigidities: Floats) -> Floats:
    """(elements, 6, 12), whose Gram matrices are the stiffnesses. `rigidities` are EA, EI, lateral EI and GJ."""
    stiffnesses = rigidities[:, [0, 1, 1, 2, 2, 3]] * [1, 1, 3, 1, 3, 1] / lengths[:, None] ** [1, 3, 3, 3, 3, 3]
    return np.sqrt(stiffnesses)[..., None] * DEFORMATIONS * levers(lengths)[:, None]


def consistent_masses(lengths: Floats, masses: Floats, twist_inertias: Floats, is_bar: Flags) -> Floats:
    """(elements, 12, 12), from each element's whole mass and its inertia about its own axis."""
    bar = np.kron(LINEAR_MASS, np.diag([1, 1, 1, 0, 0, 0]))
    beam = np.kron(LINEAR_MASS, np.diag([1, 0, 0, 0, 0, 0]))
    beam[np.ix_([1, 5, 7, 11], [1, 5, 7, 11])] = CUBIC_MASS
    beam[np.ix_([2, 4, 8, 10], [2, 4, 8, 10])] = CUBIC_MASS * np.outer([1, -1, 1, -1], [1, -1, 1, -1])
    matrices = masses[:, None, None] * np.where(is_bar[:, None, None], bar, beam)
    matrices *= levers(lengths)[:, None] * levers(lengths)[..., None]
    matrices[:, 3::6, 3::6] = (twist_inertias * ~is_bar)[:, None, None] * LINEAR_MASS
    return matrices


def levers(lengths: Floats) -> Floats:
    return np.where(IS_ROTATION, lengths[:, None], 1.0)
