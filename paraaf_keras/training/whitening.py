"""Whitening, and training a Dense layer in whitened coordinates.

What tells elements apart is thousands of times smaller than what their damages share. Gradient descent finds it only in
coordinates where both are of one size. The change of coordinates is linear, so it folds into the layer's own weights.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import keras
import numpy as np

from paraaf_keras.arrays import Floats


def inverse_root(rows: Floats, floor: float = 0.0) -> Floats:
    """The inverse square root of rows.T @ rows, with `floor` added to the deviation in every direction."""
    square = np.vstack([rows, floor * np.eye(rows.shape[1])])
    _, deviations, axes = np.linalg.svd(np.linalg.qr(square, mode="r"))
    return axes.T / deviations @ axes


@dataclass(frozen=True, eq=False)
class Coordinates:
    """(x - mean) @ matrix."""

    mean: Floats
    matrix: Floats

    @classmethod
    def whitened(cls, x: Floats, floor: float) -> "Coordinates":
        """Those in which `x` has unit covariance. Directions far below `floor` times its typical deviation fade out."""
        mean = x.mean(axis=0, dtype=float)
        variances, axes = np.linalg.eigh((x - mean).T @ (x - mean) / len(x))
        variances = np.maximum(variances, 0)
        least = floor**2 * variances.mean() or 1.0
        return cls(mean, axes * (np.sqrt(variances) / (variances + least)) @ axes.T)

    def unexplained(self, x: Floats, labels: Floats) -> float:
        """The share of the labels' variance that no linear function of `x` explains, for whitened coordinates."""
        centred = labels - labels.mean(axis=0)
        explained = np.sum((self(x).T @ centred / len(x)) ** 2) / np.sum(centred.var(axis=0))
        return float(np.clip((1 - explained) * len(x) / max(len(x) - x.shape[1], 1), 1e-6, 1))

    def weighted(self, x: Floats, labels: Floats, least: float) -> "Coordinates":
        """The same, with each direction scaled by `least` plus its correlation with the labels."""
        targets = Coordinates.whitened(labels, 1e-3)(labels)
        cross = self(x).T.astype(float) @ targets / len(x)
        squares, axes = np.linalg.eigh(cross @ cross.T)
        return Coordinates(self.mean, self.matrix @ axes * (np.sqrt(np.maximum(squares, 0)) + least))

    def __call__(self, x: Floats) -> Floats:
        return ((x - self.mean) @ self.matrix).astype(np.float32)


@contextmanager
def taking(layers: Sequence[keras.layers.Dense], coordinates: Sequence[Coordinates]) -> Iterator[None]:
    """Within the block, each layer computes the same function from its inputs in these coordinates."""
    for layer, new in zip(layers, coordinates, strict=True):
        kernel, bias = layer.get_weights()
        layer.set_weights([np.linalg.lstsq(new.matrix, kernel, rcond=1e-7)[0], bias + new.mean @ kernel])
    try:
        yield
    finally:
        for layer, new in zip(layers, coordinates, strict=True):
            kernel, bias = layer.get_weights()
            kernel = new.matrix @ kernel
            layer.set_weights([kernel, bias - new.mean @ kernel])
