"""Plane Euler-Bernoulli beams and truss bars. Columns are x, y and rotation at the start, then at the end."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.builders.frame_file import Section

ALONG, ACROSS, BENDING = np.ix_([0, 3], [0, 3]), np.ix_([1, 4], [1, 4]), np.ix_([1, 2, 4, 5], [1, 2, 4, 5])
LINEAR_MASS = np.array([[2, 1], [1, 2]]) / 6
CUBIC_MASS = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]) / 420

# Stretch, uniform bending and bending by shear force, on displacements and on rotations x length.
DEFORMATIONS = np.array([[-1, 0, 0, 1, 0, 0], [0, 0, -1, 0, 0, 1], [0, 2, 1, 0, -2, 1]])


def element_matrices(span: Floats, section: Section, is_bar: bool) -> tuple[Floats, Floats]:
    """Strain rows (3, 6), or (1, 6) for a bar, whose Gram matrix is the stiffness; and the consistent mass (6, 6)."""
    length = np.hypot(*span)
    cos, sin = span / length
    to_local = np.zeros((6, 6))
    to_local[:3, :3] = to_local[3:, 3:] = [[cos, sin, 0], [-sin, cos, 0], [0, 0, length]]
    area, inertia = section.area_and_inertia

    stiffnesses = section.youngs_modulus * np.array([area / length, inertia / length**3, 3 * inertia / length**3])
    strains = np.sqrt(stiffnesses)[:, None] * DEFORMATIONS @ to_local

    mass = np.zeros((6, 6))
    mass[ALONG] = LINEAR_MASS
    mass[ACROSS if is_bar else BENDING] = LINEAR_MASS if is_bar else CUBIC_MASS
    return strains[: 1 if is_bar else 3], section.density * area * length * to_local.T @ mass @ to_local
