"""The paper's training, stage by stage, on a model from `build_model`.

Each stage takes a training and a validation set, and returns the Keras history of every fit that it ran. A `corruption`
adds new noise to each training batch. `callbacks` get the train and epoch events of each fit.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.builder import encoders, preset_of, stack, weight_decay
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.fitting import fit
from paraaf_keras.networks.regression import detail_error, detail_loss, squared_distance
from paraaf_keras.progress import progress

Callbacks = Sequence[keras.callbacks.Callback]
Histories = dict[str, dict[str, list[float]]]  # fit -> "loss", "error", "val_loss", "val_error" -> a value an epoch

PRETRAINING_SAMPLES = 60_000  # a starting point needs no more
BATCH = 16_384


def pretrain_encoders(
    model: keras.Model,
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
    preset = preset_of(model)
    histories: Histories = {}
    for level, layers in enumerate(encoders(model), 1):
        inputs = [layer.input for layer in layers]
        decoded = [
            keras.layers.Dense(x.shape[1], kernel_regularizer=weight_decay(preset))(layer.output)
            for x, layer in zip(inputs, layers, strict=True)
        ]
        x = activations(model, inputs, training[:PRETRAINING_SAMPLES], corruption)
        held_out = activations(model, inputs, validation)
        autoencoder = keras.Model(inputs, keras.ops.concatenate(decoded, axis=1))
        histories |= _Fit(f"encoders {level}", epochs or preset.encoder_epochs, callbacks).run(
            model, autoencoder, (x, np.hstack(x)), (held_out, np.hstack(held_out))
        )
    return histories


def pretrain_stack(
    model: keras.Model,
    training: Dataset,
    validation: Dataset,
    *,
    epochs: int | None = None,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Train each layer of the stack, with a linear output, against the labels: equations 10 and 11."""
    preset, head = preset_of(model), model.get_layer("stiffness_loss")
    histories: Histories = {}
    training, layers = training[:PRETRAINING_SAMPLES], stack(model)
    (x,), (held_out,) = (activations(model, [layers[0].input], *of) for of in ((training, corruption), (validation,)))
    for level, layer in enumerate(layers, 1):
        output = head.detail if preset.plus else head.linear
        if not preset.plus and level < len(layers):
            output = keras.layers.Dense(head.elements, kernel_regularizer=weight_decay(preset))
        network = keras.Sequential([keras.Input(x.shape[1:]), layer, output])
        histories |= _Fit(f"stack {level}", epochs or preset.stack_epochs, callbacks, preset.plus).run(
            model,
            network,
            (x, _targets(model, training, preset.plus)),
            (held_out, _targets(model, validation, preset.plus)),
        )
        x, held_out = np.asarray(layer(x)), np.asarray(layer(held_out))
    return histories


def fine_tune(
    model: keras.Model,
    training: Dataset,
    validation: Dataset,
    *,
    epochs: int | None = None,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Train the whole stack against the labels, without the sparsity penalty: equations 12 and 13.

    The paper's presets leave the encoders as they are; `para-af-plus` trains them too.
    """
    preset, head = preset_of(model), model.get_layer("stiffness_loss")
    labels = [_targets(model, data, preset.plus) for data in (training, validation)]
    job = _Fit("fine-tuning", epochs or preset.fine_tune_epochs, callbacks, preset.plus)
    if not preset.plus:
        merged = [stack(model)[0].input]
        (x,), (held_out,) = activations(model, merged, training, corruption), activations(model, merged, validation)
        network = keras.Sequential([keras.Input(x.shape[1:]), *stack(model), head.linear])
        return job.run(model, network, (x, labels[0]), (held_out, labels[1])) | _train_details(
            model, training, validation
        )

    with _without_sparsity(model):
        trunk = _from_change(model, head.input)
        network = keras.Sequential(
            [keras.Input(trunk.input_shape[1:]), *filter(None, [corruption]), trunk, head.detail]
        )
        return job.run(model, network, (changes(model, training), labels[0]), (changes(model, validation), labels[1]))


def _train_details(model: keras.Model, training: Dataset, validation: Dataset) -> Histories:
    """Give one of the paper's networks probabilities and intervals. Its estimate stays as it is."""
    head = model.get_layer("stiffness_loss")
    x, held_out = (
        (activations(model, [head.input], data)[0], _targets(model, data, True)) for data in (training, validation)
    )
    head.detail.trainable = True
    try:
        network = keras.Sequential([keras.Input(head.input.shape[1:]), head.detail])
        return _Fit("probabilities", preset_of(model).stack_epochs, (), True).run(model, network, x, held_out)
    finally:
        head.detail.trainable = False


def changes(model: keras.Model, data: Dataset) -> Floats:
    """The samples' change from the model's reference state. Unlike the modes, it is small enough for float32."""
    reference = model.get_layer("change").reference
    parts = [modal_change(part.frequencies, part.mode_shapes, reference).astype(np.float32) for part in data.batches()]
    return np.concatenate(parts)


def activations(
    model: keras.Model, tensors: list[Any], data: Dataset, corruption: Corruption | None = None
) -> list[Floats]:
    """The values that inner `tensors` of the model take on the samples."""
    network, parts = _from_change(model, tensors), []
    for batch in data.batches(BATCH):
        change = changes(model, batch)
        parts.append(keras.tree.flatten(network(corruption(change, training=True) if corruption else change)))
    return [np.concatenate(values) for values in zip(*parts, strict=True)]


@dataclass(frozen=True)
class _Fit:
    """One fit, with warm-up and cosine decay. It ends on the weights of its best epoch on the validation set."""

    label: str
    epochs: int
    callbacks: Callbacks
    detailed: bool = False

    def run(
        self, model: keras.Model, network: keras.Model, training: tuple[Any, Any], validation: tuple[Any, Any]
    ) -> Histories:
        preset = preset_of(model)
        steps = self.epochs * max(len(training[1]) // preset.batch_size, 1)
        warm_up = steps // 30
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warm_up, warmup_target=preset.learning_rate, warmup_steps=warm_up
        )
        loss, error = (detail_loss, detail_error) if self.detailed else (squared_distance, squared_distance)
        network.compile(
            keras.optimizers.Adam(rate, beta_2=0.99, weight_decay=preset.decoupled_decay or None),
            loss,
            metrics=[keras.metrics.MeanMetricWrapper(error, name="error")],
        )
        # Penalties enter the loss, so the best epoch is judged on the error itself.
        best = keras.callbacks.EarlyStopping("val_error", mode="min", patience=self.epochs, restore_best_weights=True)
        with progress(None, self.label, self.epochs) as bar:
            tick = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: bar.update())
            history = fit(
                network,
                *training,
                epochs=self.epochs,
                batch_size=preset.batch_size,
                validation_data=validation,
                callbacks=[best, tick, *self.callbacks],
            )
        return {self.label: history.history}


def _targets(model: keras.Model, data: Dataset, detailed: bool) -> Floats:
    """Losses as fractions of the largest; or the paper's labels, the stiffness parameters scaled to [-1, 1]."""
    head = model.get_layer("stiffness_loss")
    smallest, largest, loss = (
        float(head.smallest_loss),
        float(head.largest_loss),
        np.asarray(data.stiffness_loss, np.float32),
    )
    return loss / largest if detailed else 2 * (largest - loss) / (largest - smallest) - 1


def _from_change(model: keras.Model, outputs: Any) -> keras.Model:
    return keras.Model(model.get_layer("change").output, outputs)


@contextmanager
def _without_sparsity(model: keras.Model) -> Iterator[None]:
    penalties = {layer: layer.activity_regularizer for level in encoders(model) for layer in level}
    for layer in penalties:
        layer.activity_regularizer = None
    try:
        yield
    finally:
        for layer, penalty in penalties.items():
            layer.activity_regularizer = penalty
