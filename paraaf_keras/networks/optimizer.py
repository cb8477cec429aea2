"""SOAP (Vyas et al., 2024): Adam, with each weight matrix seen along the principal axes of its gradients."""

from typing import Any

import keras
import numpy as np
from keras import ops

MOMENTUM, SQUARES_MEMORY, AXES_MEMORY = 0.9, 0.99, 0.98
MOST_AXES = 600  # a longer side of a matrix stays as it is: turning it would cost more than it saves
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
        # For each variable: of each side that turns, its axes and the gradients' moments along them.
        self.sides = [
            [
                [self._state(np.eye(size)), self._state(np.zeros((size, size)))] if size <= MOST_AXES else []
                for size in (variable.shape if self.turning and len(variable.shape) == 2 else ())
            ]
            for variable in variables
        ]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        mean, square, (left, right) = self.means[index], self.squares[index], self.sides[index] or ([], [])
        gradient = ops.cast(gradient, "float32")
        gradient = ops.transpose(left[0]) @ gradient if left else gradient
        gradient = gradient @ right[0] if right else gradient
        if left:
            self.assign(left[1], AXES_MEMORY * left[1] + gradient @ ops.transpose(gradient))
        if right:
            self.assign(right[1], AXES_MEMORY * right[1] + ops.transpose(gradient) @ gradient)
        self.assign(mean, MOMENTUM * mean + (1 - MOMENTUM) * gradient)
        self.assign(square, SQUARES_MEMORY * square + (1 - SQUARES_MEMORY) * gradient * gradient)
        unbiased = ops.sqrt(1 - SQUARES_MEMORY**step) / (1 - MOMENTUM**step)
        update = ops.clip(unbiased * mean / (ops.sqrt(square) + 1e-8), -1.0, 1.0)  # `square` lags after a turn
        update = left[0] @ update if left else update
        update = update @ ops.transpose(right[0]) if right else update
        rate = learning_rate * ops.minimum(step / (WARM_UP * self.steps), (1 - (step - 1) / self.steps) / (1 - WARM_UP))
        update += self.decay_rate * ops.cast(variable, "float32")
        self.assign_sub(variable, ops.cast(rate * update, variable.dtype))

    def turn_axes(self) -> None:
        """Move to the principal axes of the recent gradients. It runs in NumPy, between compiled steps."""
        for mean, square, sides in zip(self.means, self.squares, self.sides, strict=True):
            for side, (axes, moments) in ((side, state) for side, state in enumerate(sides) if state):
                values, turn = np.linalg.eigh(moments.numpy())
                axes.assign(axes.numpy() @ turn)
                moments.assign(np.diag(values))
                for state, weights in ((mean, turn), (square, turn**2)):
                    state.assign(state.numpy() @ weights if side else weights.T @ state.numpy())

    def _state(self, values: np.ndarray) -> keras.Variable:
        return self.add_variable(values.shape, lambda shape, dtype: values.astype(dtype), "float32")
