"""The layers after the branches."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from scipy.sparse import coo_array, csr_array

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.inference.estimate import NORMAL_95

ERROR_WEIGHT = 10.0  # of the estimate's squared error against the cross-entropy, in units of the largest loss
SIZE_WEIGHT = 3.0
SPREAD_WEIGHT = 0.05
LEAST_SPREAD = 0.004
SIZE_UNIT, SPREAD_UNIT = 1 / 3, 1 / 6  # of the largest loss: they bring the raw outputs to order one


@keras.saving.register_keras_serializable("paraaf_keras")
class ResidualBlock(keras.layers.Layer):
    """x + Dense(silu(Dense(x))), with `units` in the middle."""

    def __init__(self, units: int, seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.seed = units, seed

    def build(self, shape: tuple[Any, int]) -> None:
        inner, outer = (
            keras.initializers.VarianceScaling(scale, seed=self.seed + index) for index, scale in enumerate((1.0, 0.1))
        )
        self.inner = keras.layers.Dense(self.units, "silu", kernel_initializer=inner, name="inner")
        self.outer = keras.layers.Dense(shape[1], kernel_initializer=outer, name="outer")
        self.inner.build(shape)
        self.outer.build((None, self.units))

    def call(self, x: Any) -> Any:
        return x + self.outer(self.inner(x))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "seed": self.seed}


@keras.saving.register_keras_serializable("paraaf_keras")
class DamageHead(keras.layers.Layer):
    """Each element's stiffness loss, from the stack's last layer.

    `detail` gives three raw outputs a region: whether it is damaged, by how much if so, and that size's spread.
    The estimate is the product of the first two. With `linear`, it is instead the paper's linear output, the
    stiffness parameter scaled to [-1, 1]; `detail` then only serves the verdicts and is trained by calibration.

    `regions` numbers each element's region from 0; without it, each element is a region. A region's elements share its
    probability equally.
    """

    def __init__(
        self, elements: int, linear: bool, regions: Sequence[int] | Integers | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.elements = elements
        self.regions = (
            None if regions is None or list(regions) == list(range(elements)) else np.array(regions, np.int32)
        )
        self.units = elements if self.regions is None else int(self.regions.max()) + 1
        self.detail = keras.layers.Dense(
            3 * self.units, kernel_initializer="zeros", trainable=not linear, name="detail"
        )
        self.linear = keras.layers.Dense(self.units, kernel_initializer="zeros", name="linear") if linear else None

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
        """The fields of `runtime.graph.Estimate`, each (batch, elements)."""
        logit, size, spread = self.details(features)
        probability, margin = ops.sigmoid(self.logit_slope * logit + self.logit_shift), self.interval * spread
        if self.linear is None:
            loss = probability * size
        else:
            loss = self.largest_loss - (self.linear(features) + 1) / 2 * (self.largest_loss - self.smallest_loss)
        return {
            "stiffness_loss": self._shared(loss),
            "probability": self._shared(probability),
            "loss_if_damaged": self._repeated(size),
            "low": self._repeated(ops.maximum(size - margin, 0.0)),
            "high": self._repeated(ops.minimum(size + margin, self.largest_loss)),
        }

    def details(self, features: Any) -> tuple[Any, Any, Any]:
        """Before calibration, a region: the logit of damage, and the loss's mean and standard deviation if damaged."""
        logit, size, spread = _unpack(self.detail(features))
        return logit, self.largest_loss * ops.clip(size, 0.0, 1.0), self.largest_loss * spread

    def region_losses(self, losses: Floats | csr_array) -> Floats:
        """Labels (samples, regions) from (samples, elements): the largest loss in each region."""
        if self.regions is None:
            return np.asarray(losses if isinstance(losses, np.ndarray) else losses.toarray(), np.float32)
        entries, labels = coo_array(losses), np.zeros((losses.shape[0], self.units), np.float32)
        np.maximum.at(labels, (entries.row, self.regions[entries.col]), entries.data)
        return labels

    @property
    def objective(self) -> "Objective":
        """What training fits to get the estimate."""
        if self.linear is None:
            return self.detail_objective
        smallest, largest = float(self.smallest_loss), float(self.largest_loss)
        return Objective(
            self.linear,
            lambda losses: 2 * (largest - self.region_losses(losses)) / (largest - smallest) - 1,
            squared_distance,
            squared_distance,
        )

    @property
    def detail_objective(self) -> "Objective":
        """What training fits to get probabilities and intervals."""
        largest = float(self.largest_loss)
        return Objective(self.detail, lambda losses: self.region_losses(losses) / largest, detail_loss, detail_error)

    def get_config(self) -> dict[str, Any]:
        regions = None if self.regions is None else self.regions.tolist()
        return super().get_config() | {"elements": self.elements, "linear": bool(self.linear), "regions": regions}

    def _repeated(self, values: Any) -> Any:
        return values if self.regions is None else ops.take(values, self.regions, axis=1)

    def _shared(self, values: Any) -> Any:
        return values if self.regions is None else self._repeated(values / np.bincount(self.regions).astype("float32"))

    def _constant(self, name: str, value: float) -> keras.Variable:
        return self.add_weight(shape=(), initializer=keras.initializers.Constant(value), trainable=False, name=name)


class Objective(NamedTuple):
    """An output layer, its labels for given stiffness losses, the loss that trains it, and the error that judges it."""

    layer: keras.layers.Dense
    labels: Callable[[Any], Floats]
    loss: Callable[[Any, Any], Any]
    error: Callable[[Any, Any], Any]
    weight: float = 1.0  # of the loss, against the penalties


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
