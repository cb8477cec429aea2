"""The paper's two penalties. Both are float32 for a layer of any precision, since Keras adds them up as they come."""

from typing import Any

import keras
from keras import ops

# The divergence is infinite at a mean activation of 0 or 1, and ReLU units reach both. Outside this range it continues
# along its tangent, which keeps a gradient where clipping would not.
EXACT_RANGE = (0.001, 0.95)


@keras.saving.register_keras_serializable("paraaf_keras")
class KLSparsity(keras.regularizers.Regularizer):
    """`beta` times the sum over units of KL(`rho` || the unit's mean activation in the batch): equations 3 to 7."""

    def __init__(self, rho: float, beta: float) -> None:
        if not 0 < rho < 1 or beta < 0:
            raise ValueError(f"expected 0 < rho < 1 and beta >= 0, got rho={rho} and beta={beta}")
        self.rho, self.beta = rho, beta

    def __call__(self, activations: Any) -> Any:
        activations = ops.cast(activations, "float32")
        rho, mean = self.rho, ops.mean(activations, axis=0)
        near = ops.stop_gradient(ops.clip(mean, *EXACT_RANGE))
        divergence = rho * ops.log(rho / near) + (1 - rho) * ops.log((1 - rho) / (1 - near))
        slope = (1 - rho) / (1 - near) - rho / near
        # Keras divides an activity penalty by the batch size, but this one is a batch mean already.
        batch = ops.cast(ops.shape(activations)[0], activations.dtype)
        return self.beta * batch * ops.sum(divergence + slope * (mean - near))

    def get_config(self) -> dict[str, float]:
        return {"rho": self.rho, "beta": self.beta}


@keras.saving.register_keras_serializable("paraaf_keras")
class WeightDecay(keras.regularizers.L2):
    """Equation 9, with `l2` half the paper's lambda."""

    def __call__(self, kernel: Any) -> Any:
        return super().__call__(ops.cast(kernel, "float32"))
