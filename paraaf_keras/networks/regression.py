"""The layers after the branches."""

from typing import Any

import keras
from keras import ops

from paraaf_keras.modal.evidence import NORMAL_95

ERROR_WEIGHT = 10.0  # of the estimate's squared error against the cross-entropy, in units of the largest loss
SIZE_WEIGHT = 3.0
SPREAD_WEIGHT = 0.05
LEAST_SPREAD = 0.004
SIZE_UNIT, SPREAD_UNIT = 1 / 3, 1 / 6  # of the largest loss: they bring the raw outputs to order one


@keras.saving.register_keras_serializable("paraaf_keras")
class ResidualBlock(keras.layers.Layer):
    """x + Dense(silu(Dense(x))), with `units` in the middle."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, shape: tuple[Any, int]) -> None:
        self.inner = keras.layers.Dense(self.units, "silu", kernel_initializer="lecun_normal", name="inner")
        self.outer = keras.layers.Dense(
            shape[1], kernel_initializer=keras.initializers.VarianceScaling(0.1), name="outer"
        )
        self.inner.build(shape)
        self.outer.build((None, self.units))

    def call(self, x: Any) -> Any:
        return x + self.outer(self.inner(x))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable("paraaf_keras")
class DamageHead(keras.layers.Layer):
    """Each element's stiffness loss, from the stack's last layer.

    `detail` gives three raw outputs an element: whether it is damaged, by how much if so, and that size's spread.
    The estimate is the product of the first two. With `linear`, it is instead the paper's linear output, the
    stiffness parameter scaled to [-1, 1]; `detail` then only serves the verdicts and is trained last.
    """

    def __init__(self, elements: int, linear: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.elements = elements
        self.detail = keras.layers.Dense(3 * elements, kernel_initializer="zeros", trainable=not linear, name="detail")
        self.linear = keras.layers.Dense(elements, name="linear") if linear else None

    def build(self, shape: tuple[Any, int]) -> None:
        for layer in filter(None, (self.detail, self.linear)):
            layer.build(shape)
        self.smallest_loss, self.largest_loss = self._constant("smallest_loss", 0), self._constant("largest_loss", 1)
        # Set by calibration.
        self.logit_slope, self.logit_shift = self._constant("logit_slope", 1), self._constant("logit_shift", 0)
        self.interval = self._constant("interval", NORMAL_95)

    def call(self, features: Any) -> Any:
        return self.estimate(features)["stiffness_loss"]

    def estimate(self, features: Any) -> dict[str, Any]:
        """The fields of `runtime.graph.Estimate`."""
        logit, size, spread = self.details(features)
        probability, margin = ops.sigmoid(self.logit_slope * logit + self.logit_shift), self.interval * spread
        if self.linear is None:
            loss = probability * size
        else:
            loss = self.largest_loss - (self.linear(features) + 1) / 2 * (self.largest_loss - self.smallest_loss)
        return {
            "stiffness_loss": loss,
            "probability": probability,
            "loss_if_damaged": size,
            "low": ops.maximum(size - margin, 0.0),
            "high": ops.minimum(size + margin, self.largest_loss),
        }

    def details(self, features: Any) -> tuple[Any, Any, Any]:
        """Before calibration: the logit of damage, and the loss's mean and standard deviation if damaged."""
        logit, size, spread = _unpack(self.detail(features))
        return logit, self.largest_loss * ops.clip(size, 0.0, 1.0), self.largest_loss * spread

    def _constant(self, name: str, value: float) -> keras.Variable:
        return self.add_weight(shape=(), initializer=keras.initializers.Constant(value), trainable=False, name=name)


def squared_distance(target: Any, output: Any) -> Any:
    """The paper's error term, equations 8, 11 and 13, for one sample."""
    return ops.sum(ops.square(target - output), axis=1)


def detail_loss(target: Any, raw: Any) -> Any:
    """Trains `DamageHead.detail` against stiffness losses given as fractions of the largest one."""
    logit, size, spread = _unpack(raw)
    damaged = ops.cast(target > 0, raw.dtype)
    cross_entropy = ops.relu(logit) + ops.log(1 + ops.exp(-ops.abs(logit))) - damaged * logit
    misses = ops.square(ops.stop_gradient(size - target) / spread)
    if_damaged = SIZE_WEIGHT * ops.square(size - target) + SPREAD_WEIGHT * (ops.log(spread) + misses / 2)
    return ops.sum(cross_entropy + damaged * if_damaged, axis=1) + ERROR_WEIGHT * detail_error(target, raw)


def detail_error(target: Any, raw: Any) -> Any:
    """The squared distance of the estimate that `DamageHead.detail` gives."""
    logit, size, _ = _unpack(raw)
    return squared_distance(target, ops.sigmoid(logit) * size)


def _unpack(raw: Any) -> tuple[Any, Any, Any]:
    logit, size, log_spread = ops.split(raw, 3, axis=1)
    return logit, 0.5 + SIZE_UNIT * size, LEAST_SPREAD + SPREAD_UNIT * ops.exp(ops.minimum(log_spread, 2.0))
