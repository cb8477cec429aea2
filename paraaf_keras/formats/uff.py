"""The data sets of a Universal File."""

import os
from pathlib import Path
from typing import Any

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import CUT_SHORT, parsing

_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def open_universal(path: Path) -> Any:
    """The file as pyuff indexes it."""
    require_extra("formats", "pyuff")
    import pyuff

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1000, 0), os.SEEK_SET)
        if not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise InputError(f"{path} is cut short or not a Universal File, as no -1 closes it: {CUT_SHORT}")
    with parsing(path, "a Universal File"):
        return pyuff.UFF(str(path))


def find_data_sets(universal: Any, number: int, content: str) -> list[int]:
    """The place of every data set of type `number`. `content` says what that type holds."""
    types = universal.get_set_types().tolist()
    if number not in types:
        found = ", ".join(map(str, sorted(set(types)))) or "none"
        raise InputError(
            f"{universal.get_file_name()} holds no {content} (its data sets: {found}): export them as data set {number}"
        )
    return [index for index, kind in enumerate(types) if kind == number]


def point_name(node: int, direction: int) -> str:
    """A node and a direction code as test systems write them, such as `12+Z`."""
    return f"{node}{'-' if direction < 0 else '+'}{_DIRECTIONS[abs(direction)]}" if direction else str(node)
