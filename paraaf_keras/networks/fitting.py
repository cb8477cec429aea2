"""Keras's `fit`, with many steps compiled as one XLA function."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from paraaf_keras.networks.backend import require_tensorflow
from paraaf_keras.networks.steps import QuickSteps

Arrays = Any  # an array, or a list or dict of arrays, samples first

FEW_EPOCHS = 20  # too few to repay compiling the validation


def fit(
    model: keras.Model,
    x: Arrays,
    y: Arrays,
    *,
    epochs: int,
    batch_size: int,
    validation_data: tuple[Arrays, Arrays] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    seed: int | None = None,
    every: tuple[int, Callable[[], None]] | None = None,
    jit_compile: bool = True,
) -> keras.callbacks.History:
    """Train a compiled model on batches shuffled by `seed`, or else by `keras.utils.set_random_seed`.

    Callbacks get the train and epoch events, but none for batches. `every` is a number of batches, and a function to
    call after each so many. Samples that do not fill a batch sit that epoch out.
    """
    require_tensorflow()
    training, validation = _tensors((x, y)), validation_data and _tensors(validation_data)
    stepper = model
    if QuickSteps.suit(model) and isinstance(x, dict):
        stepper = QuickSteps(model)
        training, validation = (data and (stepper.prepared(data[0]), data[1]) for data in (training, validation))
    samples = len(keras.tree.flatten(y)[0])
    batch_size = min(batch_size, samples)
    steps = samples // batch_size

    @tf.function(jit_compile=jit_compile, autograph=False)
    def run(data: Arrays, order: tf.Tensor, first: tf.Tensor, end: tf.Tensor) -> None:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            stepper.train_step(keras.tree.map_structure(lambda array: tf.gather(array, order[index]), data))
            return [index + 1]

        tf.while_loop(lambda index: index < end, step, [first])

    @tf.function(jit_compile=jit_compile and epochs > FEW_EPOCHS, autograph=False)
    def end_epoch(held_out: Arrays) -> dict[str, tf.Tensor]:
        logs = model.get_metrics_result()
        model.reset_metrics()
        if held_out is not None:
            logs |= {f"val_{name}": value for name, value in stepper.test_step(held_out).items()}
            model.reset_metrics()
        return logs

    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    index = tf.TensorSpec((), tf.int32)
    run_steps = run.get_concrete_function(training, tf.TensorSpec((steps, batch_size), tf.int32), index, index)
    summarise = end_epoch.get_concrete_function(validation)

    rng = np.random.default_rng(random.getrandbits(32) if seed is None else seed)
    history = keras.callbacks.History()
    events = keras.callbacks.CallbackList([*callbacks, history], model=model, epochs=epochs, steps=steps, verbose=0)
    model.stop_training, logs = False, {}
    stride, interlude = every or (steps, lambda: None)
    model.reset_metrics()
    events.on_train_begin()
    for epoch in range(epochs):
        events.on_epoch_begin(epoch)
        order = tf.constant(rng.permutation(samples)[: steps * batch_size].reshape(steps, batch_size), tf.int32)
        for first in range(0, steps, stride):
            end = min(first + stride, steps)
            run_steps(training, order, tf.constant(first), tf.constant(end))
            interlude()
        logs = {name: float(value) for name, value in summarise(validation).items()}
        events.on_epoch_end(epoch, logs)
        if model.stop_training:
            break
    events.on_train_end(logs)
    return history


def _tensors(arrays: Arrays) -> Arrays:
    return keras.tree.map_structure(tf.convert_to_tensor, arrays)
