"""Keras's `fit`, with each epoch compiled as one XLA function."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

Arrays = Any  # an array, or a list or dict of arrays, samples first


def fit(
    model: keras.Model,
    x: Arrays,
    y: Arrays,
    *,
    epochs: int,
    batch_size: int,
    validation_data: tuple[Arrays, Arrays] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    seed: int = 0,
) -> keras.callbacks.History:
    """Train a compiled model on shuffled batches. Callbacks get the train and epoch events, but none for batches.

    Samples that do not fill a batch sit that epoch out.
    """
    training, validation = _tensors((x, y)), validation_data and _tensors(validation_data)
    samples = len(keras.tree.flatten(y)[0])
    batch_size = min(batch_size, samples)
    steps = samples // batch_size

    def epoch_of(data: Arrays, order: tf.Tensor, held_out: Arrays) -> dict[str, tf.Tensor]:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            model.train_step(keras.tree.map_structure(lambda array: tf.gather(array, order[index]), data))
            return [index + 1]

        model.reset_metrics()
        tf.while_loop(lambda index: index < steps, step, [0])
        logs = model.get_metrics_result()
        if held_out is not None:
            model.reset_metrics()
            logs |= {f"val_{name}": value for name, value in model.test_step(held_out).items()}
        return logs

    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    compiled = tf.function(epoch_of, jit_compile=True, autograph=False)
    run_epoch = compiled.get_concrete_function(training, tf.TensorSpec((steps, batch_size), tf.int32), validation)

    rng = np.random.default_rng(seed)
    history = keras.callbacks.History()
    events = keras.callbacks.CallbackList([*callbacks, history], model=model, epochs=epochs, steps=steps, verbose=0)
    model.stop_training, logs = False, {}
    events.on_train_begin()
    for epoch in range(epochs):
        events.on_epoch_begin(epoch)
        order = tf.constant(rng.permutation(samples)[: steps * batch_size].reshape(steps, batch_size), tf.int32)
        logs = {name: float(value) for name, value in run_epoch(training, order, validation).items()}
        events.on_epoch_end(epoch, logs)
        if model.stop_training:
            break
    events.on_train_end(logs)
    return history


def _tensors(arrays: Arrays) -> Arrays:
    return keras.tree.map_structure(tf.convert_to_tensor, arrays)
