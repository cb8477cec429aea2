"""What a model, or a part of it, makes of a data set."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.model import ParaAF

BATCH = 8192


def changes(model: ParaAF, data: Dataset) -> Floats:
    """The samples' change from the model's reference state. Unlike the modes, it is small enough for float32."""
    if data.mode_shapes.shape[1:] != model.reference.shapes.shape:
        raise InputError(
            f"the data set's (modes, sensors) are {data.mode_shapes.shape[1:]} and the model's "
            f"{model.reference.shapes.shape}"
        )
    result = np.empty((len(data), sum(model.input_widths.values())), np.float32)
    for start in range(0, len(data), 1024):
        part = slice(start, start + 1024)
        result[part] = modal_change(data.frequencies[part], data.mode_shapes[part], model.reference)
    return result


def activations(
    model: ParaAF, part: Callable[[Any], Any], data: Dataset, corruption: Corruption | None = None
) -> Floats:
    """The values of `part`, a function of modal changes such as `model.code`, on the samples."""
    values = []
    for batch in data.batches(BATCH):
        change = changes(model, batch)
        values.append(np.asarray(part(corruption(change, training=True) if corruption else change)))
    return np.concatenate(values)


def estimates(model: ParaAF, data: Dataset) -> dict[str, Floats]:
    """The five outputs of the model's ONNX graph by name, each (samples, elements)."""
    fields = model.head.estimate(activations(model, model.features, data))
    return {name: np.asarray(values) for name, values in fields.items()}
