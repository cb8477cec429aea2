"""The layers before the branches. They work in float64: mirror elements differ in the fifth digit of a shape."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.linalg import block_diag

from paraaf_keras.modal.change import TINY
from paraaf_keras.modal.types import Modes

FEATURE_LIMIT = 30.0  # keeps a wild measurement from driving the network to infinity
MOST_DENSE = 256  # inputs for which one product is quicker than one for each block


def blockwise(values: Any, matrix: Any, blocks: Sequence[int]) -> Any:
    """values @ matrix, for a block diagonal matrix."""
    if sum(blocks) <= MOST_DENSE:
        return ops.matmul(values, matrix)
    parts = [slice(start, end) for start, end in pairwise(accumulate(blocks, initial=0))]
    return ops.concatenate([ops.matmul(values[:, part], matrix[part, part]) for part in parts], axis=1)


@keras.saving.register_keras_serializable("paraaf_keras", "ModalChangeV2")
class ModalChange(keras.layers.Layer):
    """`modal.change.modal_change` as a layer: from frequencies and shapes to their change from a reference state."""

    def __init__(self, frequencies: Sequence[float], shapes: Sequence[Sequence[float]], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float64"})
        self.reference = Modes(np.array(frequencies), np.array(shapes), tuple(map(str, range(len(shapes[0])))))

    def call(self, inputs: list[Any]) -> Any:
        frequencies, *shapes = inputs
        ratios = ops.log(frequencies / self.reference.frequencies)
        if not shapes:
            return ratios
        reference = self.reference.shapes
        measured = ops.reshape(ops.concatenate(shapes, axis=1), (-1, *reference.shape))
        gaps = ops.isnan(measured)
        known, like = ops.where(gaps, np.float64(0), measured), ops.where(gaps, np.float64(0), reference)
        own, other, overlap = (
            ops.sum(product, -1, keepdims=True) for product in (known * known, like * like, known * like)
        )
        aligned = measured * (ops.sign(overlap) * ops.sqrt(other / (own + np.float64(TINY))))
        return ops.concatenate([ratios, ops.reshape(aligned - reference, (-1, reference.size))], axis=1)

    def compute_output_shape(self, shapes: list[tuple[Any, ...]]) -> tuple[Any, int]:
        return shapes[0][0], self.reference.frequencies.size + self.reference.shapes.size

    def get_config(self) -> dict[str, Any]:
        reference = {"frequencies": self.reference.frequencies.tolist(), "shapes": self.reference.shapes.tolist()}
        return super().get_config() | reference


@keras.saving.register_keras_serializable("paraaf_keras")
class Scaling(keras.layers.Layer):
    """(x - offset) @ matrix, as `output_dtype`. Both are fitted to the data, not trained. NaN counts as the offset.

    `blocks` are the widths of the blocks on the matrix's diagonal, if it is known to hold nothing else.
    """

    def __init__(self, output_dtype: str = "float32", blocks: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float64"} | kwargs)
        self.output_dtype, self.blocks = output_dtype, tuple(blocks)

    def build(self, shape: tuple[Any, int]) -> None:
        self.offset = self.add_weight(shape=shape[1:], initializer="zeros", trainable=False, name="offset")
        self.matrix = self.add_weight(shape=2 * shape[1:], initializer="identity", trainable=False, name="matrix")

    def call(self, values: Any) -> Any:
        centred = ops.where(ops.isnan(values), ops.zeros((), self.dtype), values - self.offset)
        return ops.clip(
            ops.cast(blockwise(centred, self.matrix, self.blocks), self.output_dtype), -FEATURE_LIMIT, FEATURE_LIMIT
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"output_dtype": self.output_dtype, "blocks": self.blocks}


@keras.saving.register_keras_serializable("paraaf_keras")
class Gaps(keras.layers.Layer):
    """What a modal change lacks: each frequency, the share of each shape, and the share of each sensor's entries."""

    def __init__(self, modes: int, sensors: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.modes, self.sensors = modes, sensors

    def call(self, change: Any) -> Any:
        return self.shares(ops.isnan(change))

    def shares(self, gaps: Any) -> Any:
        modes, sensors = np.eye(self.modes), np.eye(self.sensors)
        shares = np.hstack(
            [modes.repeat(self.sensors, axis=0) / max(self.sensors, 1), np.tile(sensors, (self.modes, 1)) / self.modes]
        )
        return ops.matmul(ops.cast(gaps, "float32"), block_diag(modes, shares).astype(np.float32))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"modes": self.modes, "sensors": self.sensors}
