"""A calibrated Keras model as one ONNX file."""

import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import orjson

from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import apply_change, graph_inputs
from paraaf_keras.networks import builder  # noqa: F401  (registers the layers that a saved model names)
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.graph import Estimate
from paraaf_keras.training.conversion import write_onnx

PARITY_CASES = 64


def load_model(path: str | Path) -> keras.Model:
    """Open a model.keras file."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: truncated, or not a .keras file; give the model.keras that training wrote")
    try:
        model = keras.saving.load_model(path, compile=False)
        model.get_layer("change")
    except (KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: corrupt, or not a Para-AF model; give the model.keras that training wrote"
        ) from error
    return model


def export_onnx(model: keras.Model | str | Path, out: str | Path) -> None:
    """Write a model, or the one in a .keras file, with its preprocessing and card inside, checked against Keras."""
    model = model if isinstance(model, keras.Model) else load_model(model)
    if not (stored := model.get_layer("change").card):
        raise InputError("the model has no thresholds for its verdicts yet: call `calibrate` before exporting it")
    metadata, head = orjson.loads(stored), model.get_layer("stiffness_loss")
    trunk = keras.Model(model.input, head.input)

    def outputs(inputs: dict[str, Any]) -> dict[str, Any]:
        fields = head.estimate(trunk(inputs))
        return fields | {"estimate": keras.ops.concatenate([fields[name] for name in Estimate._fields], axis=1)}

    write_onnx(outputs, _parity_inputs(Card.from_metadata(metadata)), metadata, out)


def _parity_inputs(card: Card) -> dict[str, np.ndarray]:
    """Single damages at any sign and scale of the shapes, one of them with a mode missing and one with a sensor."""
    rng, evidence = np.random.default_rng(0), card.evidence
    elements = rng.integers(len(card.element_names), size=PARITY_CASES)
    losses = rng.uniform(0, evidence.max_loss, (PARITY_CASES, 1))
    change = np.linalg.solve(evidence.whitening.T, (losses * evidence.linear[elements]).T).T
    frequencies, shapes = apply_change(change, card.reference)
    shapes *= rng.normal(size=(*frequencies.shape, 1))
    frequencies[0, -1] = shapes[0, -1] = shapes[1, :, :1] = np.nan
    return graph_inputs(frequencies, shapes)
