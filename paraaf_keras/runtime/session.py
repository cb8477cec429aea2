"""Opening the product's ONNX files."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
import orjson

from paraaf_keras.errors import InputError
from paraaf_keras.formats.onnx_files import split_metadata

SWITCH = "whole_graph"  # a constant in a model's graph: see `training/switch.py`
SWITCH_ON, SWITCH_OFF = (SWITCH.encode() + b"J\x01" + value for value in (b"\x01", b"\x00"))  # as protobuf stores it
MAX_MODEL_BYTES = 500_000_000

onnxruntime.disable_telemetry_events()


@dataclass(frozen=True)
class OnnxFile:
    """A loaded graph, its metadata, and a short digest of the file's bytes that identifies it."""

    session: onnxruntime.InferenceSession
    metadata: dict[str, Any]
    digest: str
    takes_changes: bool = False  # its switch is off: the inputs carry a modal change, and `verdict` is not computed


def start_session(content: bytes) -> onnxruntime.InferenceSession:
    """A quiet CPU session. One thread: the graphs are too small to gain from more."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def open_onnx(path: str | Path, kind: str, newest_version: int) -> OnnxFile:
    """Load a file whose metadata has this `kind` ("model" or "detector") and a `format_version` that we can read."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_MODEL_BYTES // 10**6} MB for a {kind}")
    content = path.read_bytes()
    digest, takes_changes = hashlib.sha256(content).hexdigest()[:12], SWITCH_ON in content
    try:
        graph, stored = split_metadata(content)  # onnxruntime would hold several copies of those megabytes
        session = start_session(graph.replace(SWITCH_ON, SWITCH_OFF))
    except Exception as error:  # onnxruntime's errors share no base class
        raise InputError(f"{path}: truncated, corrupt or not an ONNX file; copy or export it again") from error
    try:
        metadata = orjson.loads(stored)
        found, version = metadata["kind"], int(metadata["format_version"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: no paraaf metadata; use a file from `paraaf train` or `paraaf learn`") from error
    if found != kind:
        raise InputError(f"{path} is a {found}, not a {kind}: `predict` takes a model and `detect` a detector")
    if version > newest_version:
        raise InputError(f"{path} has format version {version}, newer than this release reads: upgrade paraaf-keras")
    return OnnxFile(session, metadata, digest, takes_changes)
