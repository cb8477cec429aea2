"""The autoencoders of Giglioni et al. (2023): one multi-layer perceptron for each sensor."""

import keras


def build_autoencoders(sensors: int, window: int, seed: int = 0) -> keras.Model:
    """Maps `windows` (batch, sensors, window) to their `reconstruction`. The sensors share no weights."""
    signal = windows = keras.Input((sensors, window), name="windows")
    for depth, width in enumerate((window // 2, window // 4, window // 2, window)):
        signal = keras.layers.EinsumDense(
            "bsi,sio->bso",
            (sensors, width),
            activation=None if width == window else "tanh",
            bias_axes="so",
            kernel_initializer=keras.initializers.RandomNormal(stddev=signal.shape[-1] ** -0.5, seed=seed + depth),
        )(signal)
    return keras.Model({"windows": windows}, {"reconstruction": signal}, name="orsr")
