"""A `ParaAF`'s training steps in fewer operations. At the paper's sizes each costs more than its sums."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from paraaf_keras.networks.model import ParaAF


class QuickSteps(keras.layers.Layer):
    """The steps of a compiled model, with what has no weights done once beforehand, and all branches as one layer.

    They compute in float32 throughout, whose rounding is far below the noise of a gradient.
    """

    def __init__(self, model: ParaAF) -> None:
        super().__init__(autocast=False, name="quick_steps")
        self.model, self.built = model, True

    @staticmethod
    def suit(model: keras.Model) -> bool:
        """Whether it is a `ParaAF` as it was built, whose branches all have the same activation and penalty."""
        return type(model) is ParaAF and all(
            len({str([layer.get_config()[key] for key in ("activation", "activity_regularizer")]) for layer in level})
            == 1
            for level in model.encoders
        )

    def prepared(self, inputs: Any) -> list[Any]:
        """The encoders' inputs, and the stack's further ones."""
        model = self.model
        change = model.change([inputs[name] for name in model.input_widths])
        scaled = model.scaling(change)
        return [
            _single(scaled),
            *([model.shortcut(scaled), model.gaps(change)] if model.shortcut and model.gaps else []),
        ]

    def call(self, prepared: list[Any]) -> Any:
        values, *further = prepared
        for level in self.model.encoders:
            values = _as_one(level, values)
            if penalty := level[0].activity_regularizer:
                level[0].add_loss(penalty(values) / ops.cast(ops.shape(values)[0], "float32"))  # as Keras divides it
        values = ops.concatenate([values, *further], axis=1)
        for layer in self.model.stack:
            values = layer(values) if layer.dtype == "float32" else _as_one([layer], values)
        return self.model.head(values)

    def train_step(self, data: tuple[Any, Any]) -> None:
        with tf.GradientTape() as tape:
            loss = self._loss(*data)
        weights = self.model.trainable_weights
        self.model.optimizer.apply(tape.gradient(loss, weights), weights)

    def test_step(self, data: tuple[Any, Any]) -> dict[str, Any]:
        self._loss(*data)
        return self.model.get_metrics_result()

    def _loss(self, x: Any, y: Any) -> Any:
        predicted = self(x)
        loss = self.model.compute_loss(x, y, predicted)
        self.model.metrics[0].update_state(loss)
        self.model.compute_metrics(x, y, predicted)
        return loss


def _as_one(layers: list[keras.layers.Dense], values: Any) -> Any:
    """Layers side by side, each on its own part of the values."""
    units, start, rows = sum(layer.units for layer in layers), 0, []
    for layer in layers:
        rows.append(ops.pad(_single(layer.kernel), [(0, 0), (start, units - start - layer.units)]))
        start += layer.units
    bias = ops.concatenate([_single(layer.bias) for layer in layers])
    return layers[0].activation(values @ ops.concatenate(rows, axis=0) + bias)


def _single(values: Any) -> Any:
    return ops.cast(values, "float32")
