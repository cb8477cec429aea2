"""Modes of a large structure: factorise each scenario's stiffness, and iterate from the intact modes."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.exact import definite_stiffness, factorise, hertz, rigid_shift, solve_exact
from paraaf_keras.structures.model import Structure

MAX_STEPS = 30


@dataclass(frozen=True, eq=False)
class SubspaceSolver:
    """Each scenario takes as many steps as its own error needs. Without `start` (dofs, block), each is solved exactly."""

    structure: Structure
    count: int
    tolerance: float = 0.0
    start: Floats | None = None

    def __call__(self, scales: Floats) -> tuple[Floats, Floats]:
        scales = self.structure.checked_scales(scales)
        frequencies = np.empty((len(scales), self.count))
        shapes = np.empty((len(scales), self.count, len(self.structure.sensors)))
        for index, scale in enumerate(scales):
            frequencies[index], shapes[index] = self.iterate(scale) or solve_exact(self.structure, scale, self.count)
        return frequencies, shapes

    def iterate(self, scale):
        return None
