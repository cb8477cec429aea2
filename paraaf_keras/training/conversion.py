"""From a Keras model to a checked ONNX file."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper

from paraaf_keras.formats.onnx_files import METADATA_KEY, metadata_text
from paraaf_keras.outputs import DETECTOR, MODEL, atomic_path
from paraaf_keras.runtime.session import start_session

with mock.patch.dict(os.environ):  # its import sets TF_CPP_MIN_LOG_LEVEL
    import tf2onnx.convert

OPSET = 17  # runs on onnxruntime 1.15 and later
PARITY_TOLERANCE = 1e-3

Function = Callable[[dict[str, Any]], dict[str, Any]]  # from named inputs to named outputs


def write_onnx(
    model: Function, samples: Mapping[str, np.ndarray], metadata: Mapping[str, Any], path: str | Path
) -> None:
    """Convert a model, and write it once onnxruntime agrees with Keras on `samples`."""
    write_checked(convert(model, samples), samples, model(dict(samples)), metadata, path)


def convert(model: Function, samples: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """The graph for inputs like `samples`, in batches of any size."""
    signature = [tf.TensorSpec((None, *array.shape[1:]), array.dtype, name) for name, array in samples.items()]
    forward = tf.function(lambda *inputs: model(dict(zip(samples, inputs, strict=True))), autograph=False)
    # It warns on the root logger of what it leaves unfused, which would also give that logger a handler for good.
    with mock.patch.object(logging.root, "handlers", [logging.NullHandler()]):
        return tf2onnx.convert.from_function(forward, signature, opset=OPSET)[0]


def write_checked(
    graph: onnx.ModelProto,
    samples: Mapping[str, np.ndarray],
    expected: Mapping[str, Any],
    metadata: Mapping[str, Any],
    path: str | Path,
) -> None:
    """Write a graph with its metadata, unless onnxruntime's outputs for `samples` differ from the `expected` ones."""
    helper.set_model_props(graph, {METADATA_KEY: metadata_text(metadata).decode()})
    content = graph.SerializeToString()
    for name, output in zip(expected, start_session(content).run(list(expected), dict(samples)), strict=True):
        wanted = np.reshape(expected[name], (len(output), -1))
        scale = np.abs(wanted).max(axis=1, initial=1, keepdims=True)
        close = np.isclose(output.reshape(wanted.shape) / scale, wanted / scale, rtol=0, atol=PARITY_TOLERANCE)
        if np.count_nonzero(~close) > (wanted.dtype.kind == "i"):  # rounding may tip one case over a threshold
            raise RuntimeError(f"the ONNX graph's output {name} differs from Keras's; {path} was not written")
    with atomic_path(path, DETECTOR if metadata.get("kind") == "detector" else MODEL) as scratch:
        scratch.write_bytes(content)
