"""A calibrated Keras model as one ONNX file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.modal.change import apply_change, graph_inputs
from paraaf_keras.modal.pairing import close_groups
from paraaf_keras.networks.builder import as_para_af, load_model
from paraaf_keras.networks.folding import folded
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.outputs import MODEL, check_output
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.training.conversion import convert, write_checked
from paraaf_keras.training.switch import add_switch

PARITY_CASES = 64


def export_onnx(model: keras.Model | str | Path, out: str | Path) -> None:
    """Write a model, or the one in a .keras file, with its preprocessing and verdict inside, checked against Keras."""
    check_output(out, MODEL)
    network = as_para_af(model) if isinstance(model, keras.Model) else load_model(model)
    if not network.metadata:
        raise InputError("the model has no thresholds for its verdicts yet: call `calibrate` before exporting it")
    card = ModelCard.from_metadata(network.metadata)
    estimate, verdict = folded(network), _verdict(network, card)

    def change_of(inputs: dict[str, Any]) -> Any:
        return network.change([inputs[name] for name in network.input_widths])

    def outputs(inputs: dict[str, Any]) -> dict[str, Any]:
        fields = estimate(change := change_of(inputs))
        return fields | {
            "estimate": ops.concatenate([fields[name] for name in Estimate._fields], axis=1),
            "verdict": ops.cast(verdict(ops, change, fields), "int64"),
            "change": change,
        }

    samples = _parity_inputs(card)
    graph = convert(outputs, samples)
    add_switch(graph.graph, inner="change", last="verdict")

    change = np.asarray(change_of(samples))
    expected = {name: np.asarray(field) for name, field in network.head.estimate(network.features(change)).items()}
    expected["verdict"] = verdict(np, change, expected)
    write_checked(graph, samples, expected, network.metadata | {"close_modes": close_groups(card.reference)}, out)


def _verdict(model: ParaAF, card: ModelCard) -> Callable[[Any, Any, dict[str, Any]], Any]:
    """The quick test, as a function of an array namespace, modal changes and the network's estimate."""
    mean = card.healthy.expect().mean
    regions = np.arange(model.elements) if model.regions is None else model.regions
    screen = card.screen if card.names_elements else card.regional_screen(regions)
    answer = ("probability", "loss_if_damaged") if card.names_elements else ()

    def verdict(xp: Any, change: Any, estimate: dict[str, Any]) -> Any:
        # Runtimes differ in what they make of NaN, so the test sees none. Gaps change its thresholds: it cannot tell.
        known = abs(change) < np.inf
        change = xp.where(known, change - mean, np.float64(0))
        found = screen.verdict(xp, change, *(xp.array(estimate[name], "float64") for name in answer))
        return xp.where(xp.all(known, -1), found, 2)

    return verdict


def _parity_inputs(card: ModelCard) -> dict[str, Floats]:
    """Single damages at any sign and scale of the shapes, one of them with a mode missing and one with a sensor."""
    rng = np.random.default_rng(0)
    elements = rng.integers(len(card.element_names), size=PARITY_CASES)
    change = rng.random((PARITY_CASES, 1)) * card.tables.changes[elements]
    frequencies, shapes = apply_change(change, card.reference)
    shapes *= rng.normal(size=(*frequencies.shape, 1))
    if card.trained_on_gaps:
        frequencies[0, -1] = shapes[0, -1] = shapes[1, :, :1] = np.nan
    return graph_inputs(frequencies, shapes)
