"""From a Keras model to a checked ONNX file."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import orjson
import tensorflow as tf

from paraaf_keras.outputs import DETECTOR, MODEL, atomic_path
from paraaf_keras.runtime.session import METADATA_KEY, start_session

with mock.patch.dict(os.environ):  # its import sets TF_CPP_MIN_LOG_LEVEL
    import tf2onnx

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
    onnx.helper.set_model_props(
        graph, {METADATA_KEY: orjson.dumps(metadata, option=orjson.OPT_SERIALIZE_NUMPY).decode()}
    )
    content = graph.SerializeToString()

    expected = model(dict(samples))
    for name, output in zip(expected, start_session(content).run(list(expected), dict(samples)), strict=True):
        wanted = np.reshape(expected[name], (len(output), -1))
        scale = np.abs(wanted).max(axis=1, initial=1, keepdims=True)
        if not np.allclose(output.reshape(wanted.shape) / scale, wanted / scale, rtol=0, atol=PARITY_TOLERANCE):
            raise RuntimeError(f"the ONNX graph's output {name} differs from Keras's; {path} was not written")
    with atomic_path(path, DETECTOR if metadata.get("kind") == "detector" else MODEL) as scratch:
        scratch.write_bytes(content)
