"""Dataclasses of arrays as JSON values."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np


def packed(part: Any) -> dict[str, Any]:
    """The fields of a dataclass, each array as its shape and the Base64 of its little-endian float32 values."""
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return values | {
        name: {"shape": value.shape, "float32": base64.b64encode(value.astype("<f4").tobytes()).decode()}
        for name, value in values.items()
        if isinstance(value, np.ndarray)
    }


def unpacked(values: dict[str, Any]) -> dict[str, Any]:
    """The arguments that rebuild a `packed` dataclass."""
    return values | {
        name: np.frombuffer(base64.b64decode(value["float32"]), "<f4").reshape(value["shape"]).astype(float)
        for name, value in values.items()
        if isinstance(value, dict) and "float32" in value
    }
