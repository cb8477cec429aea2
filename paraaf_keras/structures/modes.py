"""The modes of a structure in one stated condition."""

from collections.abc import Mapping

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import unit_shapes
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import solve_exact


def compute_modes(structure: Structure, loss: Mapping[int, float] | None = None) -> Modes:
    """Ascending modes with shapes of unit length. `loss` maps element numbers, from 1, to fractions lost."""
    case = "loss " + " ".join(f"{number}={fraction:g}" for number, fraction in loss.items()) if loss else "intact"
    frequencies, shapes = solve_exact(structure, scale_after(structure, loss or {}))
    return Modes(frequencies, unit_shapes(shapes), structure.sensors, case)


def scale_after(structure: Structure, loss: Mapping[int, float]) -> Floats:
    """(elements,): the share of its stiffness that each element keeps."""
    scale = np.ones(len(structure.element_names))
    for number, fraction in loss.items():
        if not 1 <= number <= len(scale):
            raise InputError(f"{structure.name} has no element {number}: they are numbered 1 to {len(scale)}")
        if not 0 <= fraction < 1:
            raise InputError(
                f"element {number}: a loss is a fraction from 0 to below 1, such as 0.25; got {fraction:g}"
            )
        scale[number - 1] = 1 - fraction
    return scale
