"""A trained model as the few operations that give the same estimate. On a gateway each costs more than its sums."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops
from scipy.linalg import block_diag

from paraaf_keras.networks.model import ParaAF
from paraaf_keras.networks.preprocessing import FEATURE_LIMIT, blockwise


def folded(model: ParaAF) -> Callable[[Any], dict[str, Any]]:
    """The function from modal changes to the head's estimate, with all branches as one layer."""
    offset, matrix = model.scaling.get_weights()
    shift, mixing = model.shortcut.get_weights() if model.shortcut else np.zeros((2, 0))
    levels = [[layer.get_weights() for layer in level] for level in model.encoders]
    encoders = [(block_diag(*(k for k, _ in level)), np.concatenate([b for _, b in level])) for level in levels]

    def estimate(change: Any) -> dict[str, Any]:
        gaps = ops.isnan(change)
        centred = ops.where(gaps, np.float64(0), change - offset)
        values = scaled = _limited(
            ops.cast(blockwise(centred, matrix, model.scaling.blocks), model.scaling.output_dtype)
        )
        for kernel, bias in encoders:
            values = model.encoders[0][0].activation(ops.matmul(values, kernel) + bias)
        if model.shortcut and model.gaps:
            direct = _limited(ops.matmul(scaled, mixing) - shift @ mixing)
            values = ops.concatenate([values, direct, model.gaps.shares(gaps)], axis=1)
        for layer in model.stack:
            values = layer(values)
        return model.head.estimate(values)

    return estimate


def _limited(values: Any) -> Any:
    return ops.clip(values, -FEATURE_LIMIT, FEATURE_LIMIT)
