"""The outer layer of an ONNX file, read and written by hand so that the base install needs no `onnx` package."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from paraaf_keras.arrays import Floats

METADATA_KEY = "paraaf"
IR_VERSION, OPSET, DOUBLE, TENSOR, METADATA_FIELD = 8, 17, 11, 4, 14  # numbers of onnx.proto


def split_metadata(content: bytes) -> tuple[bytes, memoryview]:
    """A file without its metadata, and the JSON text of the package's entry there, which is empty if it has none."""
    others, text = [], memoryview(b"")
    for number, whole, value in _fields(memoryview(content)):
        if number != METADATA_FIELD:
            others.append(whole)
            continue
        entry = {part: own for part, _, own in _fields(value)}
        if entry.get(1) == METADATA_KEY.encode():
            text = entry.get(2, text)
    return b"".join(others), text


def metadata_text(metadata: Mapping[str, Any]) -> bytes:
    return orjson.dumps(metadata, option=orjson.OPT_SERIALIZE_NUMPY)


def model_of_constants(name: str, tables: Mapping[str, Floats], metadata: Mapping[str, Any]) -> bytes:
    """A file whose graph has no inputs, and puts out the `tables`."""
    nodes, outputs = b"", b""
    for key, values in tables.items():
        tensor = _message(*((1, size) for size in values.shape), (2, DOUBLE), (9, values.astype("<f8").tobytes()))
        attribute = _message((1, b"value"), (5, tensor), (20, TENSOR))
        nodes += _message((1, _message((2, key.encode()), (4, b"Constant"), (5, attribute))))
        shape = _message(*((1, _message((1, size))) for size in values.shape))
        outputs += _message((12, _message((1, key.encode()), (2, _message((1, _message((1, DOUBLE), (2, shape))))))))
    graph = nodes + _message((2, name.encode())) + outputs
    entry = _message((1, METADATA_KEY.encode()), (2, metadata_text(metadata)))
    return _message((1, IR_VERSION), (7, graph), (8, _message((1, b""), (2, OPSET))), (METADATA_FIELD, entry))


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each field's number, all its bytes, and its value. A model's own fields are integers or have a length."""
    end = 0
    while (start := end) < len(message):
        tag, at = _read_varint(message, start)
        length, at = _read_varint(message, at)
        if tag & 7 not in (0, 2) or (end := at + (length if tag & 7 else 0)) > len(message):
            raise ValueError("not a whole ONNX file")
        yield tag >> 3, message[start:end], message[at:end]


def _message(*numbered: tuple[int, int | bytes]) -> bytes:
    """Protocol Buffers' encoding of integers and byte strings, each under its field's number."""
    return b"".join(
        _varint(number << 3 | 2) + _varint(len(value)) + value
        if isinstance(value, bytes)
        else _varint(number << 3) + _varint(value)
        for number, value in numbered
    )


def _read_varint(message: memoryview, at: int) -> tuple[int, int]:
    """The value, and where it ends."""
    value = 0
    for place, byte in enumerate(message[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("not a whole ONNX file")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
