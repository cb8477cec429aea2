"""From a Keras model to a checked ONNX file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import orjson
import tensorflow as tf
import tf2onnx

from paraaf_keras.outputs import atomic_path
from paraaf_keras.runtime.session import METADATA_KEY, start_session

OPSET = 17  # runs on onnxruntime 1.15 and later
PARITY_TOLERANCE = 1e-3


def write_onnx(
    model: Callable[[dict[str, Any]], dict[str, Any]],
    samples: Mapping[str, np.ndarray],
    metadata: Mapping[str, Any],
    path: str | Path,
) -> None:
    """Convert a model with named inputs and outputs, and write it once onnxruntime agrees with Keras on `samples`."""
    signature = [tf.TensorSpec((None, *array.shape[1:]), array.dtype, name) for name, array in samples.items()]
    forward = tf.function(lambda *inputs: model(dict(zip(samples, inputs, strict=True))), autograph=False)
    graph, _ = tf2onnx.convert.from_function(forward, signature, opset=OPSET)
    onnx.helper.set_model_props(graph, {METADATA_KEY: orjson.dumps(metadata).decode()})
    content = graph.SerializeToString()

    expected = model(dict(samples))
    for name, output in zip(expected, start_session(content).run(list(expected), dict(samples)), strict=True):
        if not np.allclose(output, expected[name], rtol=PARITY_TOLERANCE, atol=PARITY_TOLERANCE):
            raise RuntimeError(f"the ONNX graph's output {name} differs from Keras's; {path} was not written")
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
