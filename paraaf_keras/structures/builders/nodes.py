"""Points whose motion is known, for placing sensors and drawing modes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.structures.builders.directions import DIRECTIONS, components
from paraaf_keras.structures.builders.schema import written
from paraaf_keras.structures.geometry import Point
from paraaf_keras.structures.model import Placement


@dataclass(frozen=True, eq=False)
class Nodes:
    points: Floats  # (nodes, 2 or 3)
    motion: sparse.csr_array  # (nodes x 6, dofs), in the order of DIRECTIONS

    @property
    def dimensions(self) -> int:
        return self.points.shape[1]

    def point(self, node: int) -> Point:
        return tuple(self.points[node].tolist())

    def weights(self, node: int, axis: int) -> dict[int, float]:
        """A node's motion in one of `DIRECTIONS`, as {degree of freedom: weight}. Empty if it has none."""
        row = slice(*self.motion.indptr[6 * node + axis : 6 * node + axis + 2])
        entries = zip(self.motion.indices[row].tolist(), self.motion.data[row].tolist(), strict=True)
        return {dof: weight for dof, weight in sorted(entries) if weight}

    def combined(self, node: int, shares: Floats) -> dict[int, float]:
        """As `weights`, for a direction that has these shares (6,) of `DIRECTIONS`."""
        weights: dict[int, float] = {}
        for axis in np.flatnonzero(shares).tolist():
            for dof, weight in self.weights(node, axis).items():
                weights[dof] = weights.get(dof, 0.0) + float(shares[axis]) * weight
        return weights

    def placement(self, name: str, node: int, direction: str | Point) -> Placement:
        shares = components(direction, self.dimensions, f"sensor {name}")
        drawn = DIRECTIONS[np.abs(shares).argmax()] if np.count_nonzero(shares) == 1 else direction
        typed = f'"{"-" * int(shares.sum() < 0)}{drawn}"' if isinstance(drawn, str) else written(drawn)
        keys = f"at = {written(self.point(node))}, direction = {typed}"
        return Placement(name, self.combined(node, shares), keys, self.point(node), drawn)

    def candidates(self) -> tuple[Placement, ...]:
        """A place for a sensor on each translation of each node."""
        return tuple(
            Placement(f"N{node + 1}{axis}", weights, f'at = {written(point)}, direction = "{axis}"', point, axis)
            for node, point in enumerate(map(tuple, self.points.tolist()))
            for index, axis in enumerate(DIRECTIONS[: self.dimensions])
            if (weights := self.weights(node, index))
        )

    def translations(self, nodes: Integers) -> sparse.csr_array:
        """(nodes x dimensions, dofs)."""
        return self.motion[(6 * nodes[..., None] + np.arange(self.dimensions)).ravel()]
