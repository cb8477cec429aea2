"""A calibrated Keras model as one ONNX file."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import apply_change, graph_inputs
from paraaf_keras.networks.builder import as_para_af, load_model
from paraaf_keras.outputs import MODEL, check_output
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.graph import Estimate
from paraaf_keras.training.conversion import write_onnx

PARITY_CASES = 64


def export_onnx(model: keras.Model | str | Path, out: str | Path) -> None:
    """Write a model, or the one in a .keras file, with its preprocessing and card inside, checked against Keras."""
    check_output(out, MODEL)
    model = as_para_af(model) if isinstance(model, keras.Model) else load_model(model)
    if not (metadata := model.metadata):
        raise InputError("the model has no thresholds for its verdicts yet: call `calibrate` before exporting it")

    def outputs(inputs: dict[str, Any]) -> dict[str, Any]:
        fields = model.head.estimate(model.features(model.change([inputs[name] for name in model.input_widths])))
        return fields | {"estimate": keras.ops.concatenate([fields[name] for name in Estimate._fields], axis=1)}

    write_onnx(outputs, _parity_inputs(Card.from_metadata(metadata)), metadata, out)


def _parity_inputs(card: Card) -> dict[str, np.ndarray]:
    """Single damages at any sign and scale of the shapes, one of them with a mode missing and one with a sensor."""
    rng = np.random.default_rng(0)
    elements = rng.integers(len(card.element_names), size=PARITY_CASES)
    change = rng.random((PARITY_CASES, 1)) * card.tables.changes[elements]
    frequencies, shapes = apply_change(change, card.reference)
    shapes *= rng.normal(size=(*frequencies.shape, 1))
    if card.trained_on_gaps:
        frequencies[0, -1] = shapes[0, -1] = shapes[1, :, :1] = np.nan
    return graph_inputs(frequencies, shapes)
