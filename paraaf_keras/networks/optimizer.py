"""SOAP (Vyas et al., 2024): Adam, with each weight matrix seen along the principal axes of its gradients."""

from typing import Any

import keras
import numpy as np
from keras import ops

MOMENTUM, SQUARES_MEMORY, AXES_MEMORY = 0.9, 0.99, 0.98
WARM_UP = 1 / 30  # of the steps


class Soap(keras.optimizers.Optimizer):
    """Trains for `steps` steps. The rate rises to `learning_rate`, which callbacks may change, and falls to 0.

    Until `turn_axes` is first called it is AdamW, and without `turning` it stays so.
    """

    def __init__(self, learning_rate: float, steps: int, decay: float = 0.0, turning: bool = True) -> None:
        super().__init__(learning_rate, name="soap")
        self.steps, self.decay_rate, self.turning = steps, decay, turning

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.means, self.squares = ([self._state(np.zeros(v.shape)) for v in variables] for _ in range(2))
        sides = [v.shape if self.turning and len(v.shape) == 2 else () for v in variables]
        self.axes = [[self._state(np.eye(size)) for size in sizes] for sizes in sides]
        self.moments = [[self._state(np.zeros((size, size))) for size in sizes] for sizes in sides]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        mean, square, axes = self.means[index], self.squares[index], self.axes[index]
        gradient = ops.cast(gradient, "float32")
        if axes:
            gradient = ops.transpose(axes[0]) @ gradient @ axes[1]
            products = gradient @ ops.transpose(gradient), ops.transpose(gradient) @ gradient
            for moment, product in zip(self.moments[index], products, strict=True):
                self.assign(moment, AXES_MEMORY * moment + product)
        self.assign(mean, MOMENTUM * mean + (1 - MOMENTUM) * gradient)
        self.assign(square, SQUARES_MEMORY * square + (1 - SQUARES_MEMORY) * gradient * gradient)
        unbiased = ops.sqrt(1 - SQUARES_MEMORY**step) / (1 - MOMENTUM**step)
        update = unbiased * mean / (ops.sqrt(square) + 1e-8)
        if axes:
            update = axes[0] @ update @ ops.transpose(axes[1])
        rate = learning_rate * ops.minimum(step / (WARM_UP * self.steps), (1 - (step - 1) / self.steps) / (1 - WARM_UP))
        update += self.decay_rate * ops.cast(variable, "float32")
        self.assign_sub(variable, ops.cast(rate * update, variable.dtype))

    def turn_axes(self) -> None:
        """Move to the principal axes of the recent gradients. It runs in NumPy, between compiled steps."""
        for mean, square, axes, moments in zip(self.means, self.squares, self.axes, self.moments, strict=True):
            if not axes:
                continue
            turns = []
            for axis, moment in zip(axes, moments, strict=True):
                values, turn = np.linalg.eigh(moment.numpy())
                axis.assign(axis.numpy() @ turn)
                moment.assign(np.diag(values))
                turns.append(turn)
            mean.assign(turns[0].T @ mean.numpy() @ turns[1])
            square.assign(turns[0].T ** 2 @ square.numpy() @ turns[1] ** 2)

    def _state(self, values: np.ndarray) -> keras.Variable:
        return self.add_variable(values.shape, lambda shape, dtype: values.astype(dtype), "float32")
