"""From a structure's coordinates to a flat view of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from paraaf_keras.arrays import Floats

THINNEST = 0.14  # a direction with less than this share of the largest extent is drawn stretched
MOST_STRETCH = 4
SAMPLED_NODES = 1000


@dataclass(frozen=True, eq=False)
class View:
    """An elevation, with any depth receding up and to the right. Lengths and heights are true in the nearest face."""

    matrix: Floats  # (axes, 2)
    lowest: Floats  # (axes,): the corner of the structure's box that is the view's origin
    along: int  # the axis that runs to the right
    away: int | None  # the axis that recedes
    stretch: Floats  # (axes,)

    @classmethod
    def of(cls, points: Floats) -> "View":
        """The view of these (points, axes) in which they hide each other least."""
        extent, lowest = np.ptp(points, axis=0), points.min(axis=0)
        thin = (extent > 0) & (extent < THINNEST * extent.max())
        factor = min(round(THINNEST * extent.max() / extent[thin].max()), MOST_STRETCH) if thin.any() else 1
        stretch = np.where(thin, float(factor), 1.0)
        if len(extent) == 2:
            return cls(np.diag(stretch), lowest, 0, None, stretch)
        along, away = (1, 0) if extent[1] > 1.2 * extent[0] else (0, 1)
        # Turning the structure to face us must not mirror it: seen from +x, y runs to the right.
        sign = 1 if along == 0 else -1
        lowest[away] += extent[away] * (sign < 0)
        # A tower's depth rises unstretched, so that its levels stay at their heights on the scale.
        rise = 1.0 if extent[2] >= extent.max() else stretch[away]
        tilts = (0.16, 0.2, 0.24, 0.29) if extent[2] > extent[away] / 3 else (0.45, 0.55)
        matrices = np.zeros((6 * len(tilts), 3, 2))
        matrices[:, along, 0], matrices[:, 2, 1] = stretch[along], stretch[2]
        matrices[:, away] = list(product((0.2, 0.27, 0.33, 0.4, 0.5, 0.6), tilts))
        matrices[:, away] *= sign * np.array([stretch[away], rise])
        nodes = np.unique(points, axis=0)[:SAMPLED_NODES]
        plan = np.unique(nodes * [1, 1, 0], axis=0)
        best = max(matrices, key=lambda matrix: _spacing(nodes @ matrix) * _spacing(plan @ matrix[:, :1]))
        return cls(best, lowest, along, away if extent[away] else None, stretch)

    def __call__(self, points: Floats) -> Floats:
        return (points - self.lowest) @ self.matrix

    def farness(self, points: Floats) -> Floats:
        """From 0 in the nearest face to 1 for the farthest of the points."""
        if self.away is None:
            return np.zeros(points.shape[:-1])
        depth = np.abs(points - self.lowest)[..., self.away]
        return depth / (depth.max() or 1)


def _spacing(points: Floats) -> float:
    """A mean of the distances to nearest neighbours in which the small ones count most."""
    return float(np.sqrt(KDTree(points).query(points, [2])[0]).mean()) if len(points) > 1 else 1.0
