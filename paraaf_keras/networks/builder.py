"""Para-AF and its relatives as Keras functional models."""

from dataclasses import asdict
from typing import Any

import keras
import numpy as np
import orjson

from paraaf_keras.modal.types import Modes
from paraaf_keras.networks.preprocessing import Gaps, ModalChange, Scaling
from paraaf_keras.networks.presets import DEFAULT_PRESET, Preset, get_preset
from paraaf_keras.networks.regression import DamageHead, ResidualBlock
from paraaf_keras.networks.sparsity import KLSparsity


def build_model(reference: Modes, elements: int, preset: str | Preset = DEFAULT_PRESET) -> keras.Model:
    """A model from `frequencies` and `mode_1` ... `mode_N` to the stiffness loss (batch, elements).

    `reference` is the healthy state, with shapes of unit length. The model has a branch for the frequencies and one for
    each mode shape; a serial preset has one branch for all.
    """
    preset = get_preset(preset)
    modes, sensors = reference.shapes.shape
    widths = subset_widths(reference)
    inputs = {name: keras.Input((width,), dtype="float64", name=name) for name, width in widths.items()}
    settings = orjson.dumps(asdict(preset)).decode()
    change_layer = ModalChange(reference.frequencies.tolist(), reference.shapes.tolist(), settings, name="change")
    change = change_layer(list(inputs.values()))
    scaled = Scaling(name="scaling")(change)

    if preset.parallel:
        edges = np.cumsum(list(widths.values()))[:-1].tolist()
        subsets = keras.ops.split(scaled, edges, axis=1) if edges else [scaled]
        codes = [_branch(subset, name, preset) for name, subset in zip(widths, subsets, strict=True)]
    else:
        codes = [_branch(scaled, "serial", preset)]
    if preset.plus:
        codes += [Scaling(dtype="float32", name="shortcut")(scaled), Gaps(modes, sensors, name="gaps")(change)]
    features = keras.layers.Concatenate(name="merge")(codes)

    for level, units in enumerate(preset.stack, 1):
        features = _stack_layer(units, level, preset)(features)
    output = DamageHead(elements, linear=not preset.plus, name="stiffness_loss")(features)
    model = keras.Model(inputs, output, name=preset.name.replace("-", "_"))
    if not preset.plus:
        model.get_layer("stiffness_loss").linear.kernel.regularizer = weight_decay(preset)
    return model


def subset_widths(reference: Modes) -> dict[str, int]:
    """The name and width of each input, in the order of a modal change: equations 1 and 2."""
    modes, sensors = reference.shapes.shape
    return {"frequencies": modes} | {f"mode_{mode + 1}": sensors for mode in range(modes) if sensors}


def preset_of(model: keras.Model) -> Preset:
    """The preset that a model was built from."""
    settings = orjson.loads(model.get_layer("change").preset)
    return Preset(**settings | {name: tuple(value) for name, value in settings.items() if isinstance(value, list)})


def encoders(model: keras.Model) -> list[list[keras.layers.Dense]]:
    """The encoder layers, by level and then by branch."""
    levels = range(1, len(preset_of(model).shape_units) + 1)
    return [[layer for layer in model.layers if layer.name.endswith(f"_encoder_{level}")] for level in levels]


def stack(model: keras.Model) -> list[keras.layers.Layer]:
    """The layers of the regression stack, in order."""
    return [layer for layer in model.layers if layer.name.startswith("stack_")]


def weight_decay(preset: Preset) -> keras.regularizers.Regularizer:
    """Equation 9."""
    return keras.regularizers.L2(preset.weight_decay / 2)


def _branch(subset: Any, name: str, preset: Preset) -> Any:
    for level, units in enumerate(preset.frequency_units if name == "frequencies" else preset.shape_units, 1):
        subset = keras.layers.Dense(
            units,
            preset.activation,
            kernel_regularizer=weight_decay(preset),
            activity_regularizer=KLSparsity(preset.rho, preset.beta) if preset.beta else None,
            name=f"{name}_encoder_{level}",
        )(subset)
    return subset


def _stack_layer(units: int, level: int, preset: Preset) -> keras.layers.Layer:
    name = f"stack_{level}"
    if not preset.plus:
        return keras.layers.Dense(units, preset.activation, kernel_regularizer=weight_decay(preset), name=name)
    return keras.layers.Dense(units, name=name) if level == 1 else ResidualBlock(units, name=name)
