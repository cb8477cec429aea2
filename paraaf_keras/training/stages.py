"""The paper's training, stage by stage, on a model from `build_model`.

Each stage takes a training and a validation set, and returns the Keras history of every fit that it ran. A `corruption`
adds new noise to each training batch. `callbacks` get the train and epoch events of each fit; the learning rate that
they see and set is the peak of the fit's own rise and fall.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.model import ParaAF, weight_decay
from paraaf_keras.networks.regression import Objective
from paraaf_keras.training.activations import activations, changes
from paraaf_keras.training.descent import Callbacks, Descent, Histories
from paraaf_keras.training.scaling import fit_scaling
from paraaf_keras.training.sizing import schedule
from paraaf_keras.training.whitening import Coordinates, taking

PRETRAINING_SAMPLES = 20_000  # a starting point needs no more
FLOOR = 1e-4  # of a layer's typical input: smaller directions are not amplified
CODE_SPREAD = 0.2  # of a unit's first activations, over their mean: few samples then fall below ReLU's bend
STACK_SPREAD = 0.5
# With u the share of the labels' variance that a linear fit leaves, directions unrelated to the labels keep a weight of
# CLEAN_SHARE / u, at most 1, and the error counts 1 + (u / NOISY_SHARE)² times less against the weight decay.
CLEAN_SHARE, NOISY_SHARE = 0.03, 0.2


def run_stages(
    model: ParaAF,
    training: Dataset,
    validation: Dataset,
    *,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Every stage of training in turn, from scaling to fine-tuning."""
    fit_scaling(model, training, corruption)
    histories: Histories = {}
    for stage in (pretrain_encoders, pretrain_stack, fine_tune):
        histories |= stage(model, training, validation, corruption=corruption, callbacks=callbacks)
    return histories


def pretrain_encoders(
    model: ParaAF,
    training: Dataset,
    validation: Dataset,
    *,
    epochs: int | None = None,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Train each encoder, with a linear decoder, to reconstruct its own input: equations 7 to 9.

    A level's branches share no weights, so one fit on the sum of their costs trains each as if alone.
    """
    preset, rng = model.preset, np.random.default_rng([model.seed, 0])
    descent = Descent.of(model, training, corruption, epochs or preset.encoder_epochs, callbacks)
    scaled = [
        activations(model, model.scaling, *of) for of in ((training[:PRETRAINING_SAMPLES], corruption), (validation,))
    ]
    histories: Histories = {}
    for level, layers in enumerate(model.encoders):
        x, held_out = ([np.asarray(branch) for branch in model.branches(values, level)] for values in scaled)
        coordinates = [_coordinates(model, branch) for branch in x]
        x, held_out = ([new(branch) for new, branch in zip(coordinates, of, strict=True)] for of in (x, held_out))
        with taking(layers, coordinates):
            inputs = [keras.Input(branch.shape[1:]) for branch in x]
            decoded = [_with_decoder(layer, branch, model, rng) for layer, branch in zip(layers, inputs, strict=True)]
            histories |= descent.run(
                f"encoders {level + 1}",
                keras.Model(inputs, keras.ops.concatenate(decoded, axis=1)),
                (x, np.hstack(x)),
                (held_out, np.hstack(held_out)),
            )
    return histories


def pretrain_stack(
    model: ParaAF,
    training: Dataset,
    validation: Dataset,
    *,
    epochs: int | None = None,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Train each layer of the stack, with a linear output, against the labels: equations 10 and 11."""
    if not (epochs := epochs or model.preset.stack_epochs):
        return {}
    descent = Descent.of(model, training, corruption, epochs, callbacks)
    histories: Histories = {}
    with _coded(model, training[:PRETRAINING_SAMPLES], validation, corruption) as coded:
        (x, y), (held_out, labels), objective = coded
        for level, layer in enumerate(model.stack, 1):
            if not model.preset.residual:
                _start(layer, x, np.random.default_rng([model.seed, level]))
            output = objective.layer
            if layer.output.shape[1] != output.kernel.shape[0] or (
                level < len(model.stack) and not model.preset.residual
            ):
                output = keras.layers.Dense.from_config(output.get_config())
                output.build((None, layer.output.shape[1]))
                output.bias.assign(y.mean(axis=0))
            network = keras.Sequential([keras.Input(x.shape[1:]), layer, output])
            histories |= descent.run(f"stack {level}", network, (x, y), (held_out, labels), objective)
            x, held_out = np.asarray(layer(x)), np.asarray(layer(held_out))
    return histories


def fine_tune(
    model: ParaAF,
    training: Dataset,
    validation: Dataset,
    *,
    epochs: int | None = None,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Train the whole stack against the labels, without the sparsity penalty: equations 12 and 13.

    The paper's presets leave the encoders as they are; one with `tune_encoders` trains them too.
    """
    objective = model.head.objective
    epochs = epochs or schedule(model.preset, training, corruption is not None).fine_tune_epochs
    descent = Descent.of(model, training, corruption, epochs, callbacks, turning=True)
    if not model.preset.tune_encoders:
        with _coded(model, training, validation, corruption) as (samples, held_out, objective):
            network = keras.Sequential([keras.Input(samples[0].shape[1:]), *model.stack, objective.layer])
            return descent.run("fine-tuning", network, samples, held_out, objective)

    samples, held_out = (
        (changes(model, data), objective.labels(data.stiffness_loss)) for data in (training, validation)
    )
    with _without_sparsity(model):
        change = keras.Input(samples[0].shape[1:])
        network = keras.Model(change, objective.layer(model.features(corruption(change) if corruption else change)))
        return descent.run("fine-tuning", network, samples, held_out, objective)


def _coordinates(model: ParaAF, x: Floats) -> Coordinates:
    """Those in which to train a layer on inputs `x`. With a shortcut, the model has whitened them itself."""
    if model.shortcut:
        return Coordinates(np.zeros(x.shape[1], np.float32), np.eye(x.shape[1], dtype=np.float32))
    return Coordinates.whitened(x, FLOOR)


def _rotation(inputs: int, units: int, rng: np.random.Generator) -> Floats:
    """A random kernel whose rows or columns, whichever are fewer, are orthonormal."""
    return np.linalg.qr(rng.standard_normal((max(inputs, units),) * 2))[0][:inputs, :units]


def _start(layer: keras.layers.Dense, x: Floats, rng: np.random.Generator) -> None:
    """Start a layer of the stack so that it hands its inputs on, with most of its units active."""
    kernel = _rotation(x.shape[1], layer.units, rng)
    kernel *= STACK_SPREAD / (x @ kernel).std(axis=0).mean()
    centre = STACK_SPREAD if layer.activation is keras.activations.relu else 0.0
    layer.set_weights([kernel, centre - x.mean(axis=0) @ kernel])


def _with_decoder(encoder: keras.layers.Dense, whitened: Any, model: ParaAF, rng: np.random.Generator) -> Any:
    """Start an autoencoder that loses nothing: small orthogonal weights, and units active at the mean that KL asks."""
    width, rho = whitened.shape[1], model.preset.rho
    turn = _rotation(width, encoder.units, rng)
    gain = 1.0 if model.shortcut else CODE_SPREAD * rho  # a shortcut carries what the code loses
    encoder.set_weights([gain * turn, np.full(encoder.units, rho)])
    decoder = keras.layers.Dense(width, kernel_initializer="zeros", kernel_regularizer=weight_decay(model.preset))
    decoded = decoder(encoder(whitened))
    decoder.set_weights([turn.T / gain, -rho / gain * turn.sum(axis=1)])
    return decoded


@contextmanager
def _coded(
    model: ParaAF, training: Dataset, validation: Dataset, corruption: Corruption | None
) -> Iterator[tuple[tuple[Floats, Floats], tuple[Floats, Floats], Objective]]:
    """The stack's inputs and labels for both sets, in the coordinates that its first layer takes within the block.

    Whitening amplifies noise too, so the noisier the data, the more the objective is held back from fitting it.
    """
    objective = model.head.objective
    x, held_out = activations(model, model.code, training, corruption), activations(model, model.code, validation)
    y, labels = (objective.labels(data.stiffness_loss) for data in (training, validation))
    coordinates = _coordinates(model, x)
    if not model.shortcut:
        unexplained = coordinates.unexplained(x, y)
        coordinates = coordinates.weighted(x, y, min(CLEAN_SHARE / unexplained, 1))
        objective = objective._replace(weight=1 / (1 + (unexplained / NOISY_SHARE) ** 2))
    with taking(model.stack[:1], [coordinates]):
        yield (coordinates(x), y), (coordinates(held_out), labels), objective


@contextmanager
def _without_sparsity(model: ParaAF) -> Iterator[None]:
    penalties = {layer: layer.activity_regularizer for level in model.encoders for layer in level}
    for layer in penalties:
        layer.activity_regularizer = None
    try:
        yield
    finally:
        for layer, penalty in penalties.items():
            layer.activity_regularizer = penalty
