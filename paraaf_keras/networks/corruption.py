"""New measurement noise for every training batch."""

from typing import Any

import keras
import numpy as np
from keras import ops

from paraaf_keras.modal.change import uniform_direction
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes

DRIFT_SHARE = 0.4
GAP_SHARE = 0.08
GAP_PATTERNS = 2048


class Corruption(keras.layers.Layer):
    """Adds noise to modal changes, a uniform change of stiffness to some, and with `gaps` blanks parts of some."""

    def __init__(self, reference: Modes, noise: Noise, uniform_limit: float, gaps: bool, seed: int = 0) -> None:
        super().__init__(dtype="float64")
        self.deviations = noise.with_rounding(reference).deviations(reference)
        self.drift = uniform_limit * uniform_direction(reference)
        self.patterns = draw_gaps(reference, GAP_PATTERNS, np.random.default_rng(seed)) if gaps else None
        self.seeds = keras.random.SeedGenerator(seed)

    def call(self, change: Any, training: bool = False) -> Any:
        if not training:
            return change
        normal = keras.random.normal(ops.shape(change), dtype="float32", seed=self.seeds)
        drifts, size, pattern = ops.split(keras.random.uniform((ops.shape(change)[0], 3), seed=self.seeds), 3, axis=1)
        drift = ops.where(drifts < DRIFT_SHARE, 2.2 * size - 1.1, 0.0)  # a tenth past the limit, so that it is no edge
        change += ops.cast(normal, "float64") * self.deviations + ops.cast(drift, "float64") * self.drift
        if self.patterns is None:
            return change
        return ops.where(
            ops.take(self.patterns, ops.cast(pattern[:, 0] * GAP_PATTERNS, "int32"), axis=0), np.nan, change
        )

    def compute_output_shape(self, shape: tuple[Any, int]) -> tuple[Any, int]:
        return shape


def draw_gaps(reference: Modes, count: int, rng: np.random.Generator) -> np.ndarray:
    """Masks (count, entries), most empty. The rest lack one or two modes or sensors, a shape, or single entries."""
    modes, sensors = reference.shapes.shape
    frequencies, shapes = np.zeros((count, modes), bool), np.zeros((count, modes, sensors), bool)
    for case in range(round(GAP_SHARE * count)):
        for kind in rng.choice(
            ["mode", "sensor", "shape", "entry"], 1 + (rng.random() < 0.35), p=[0.55, 0.35, 0.05, 0.05]
        ):
            mode, sensor = rng.integers(modes), rng.integers(max(sensors, 1))
            if kind == "mode" or not sensors:
                frequencies[case, mode] = shapes[case, mode] = True
            else:
                shapes[case, slice(None) if kind == "sensor" else mode, slice(None) if kind == "shape" else sensor] = (
                    True
                )
    return np.hstack([frequencies, shapes.reshape(count, -1)])
