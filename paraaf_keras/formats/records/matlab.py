"""MATLAB files up to version 7, through SciPy. The fields of a struct count as variables."""

import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.formats.guards import check_expansion, parsing
from paraaf_keras.formats.records.hdf5 import open_hdf5
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.variables import from_variables
from paraaf_keras.formats.signatures import MATLAB

_VERSION_5, _VERSION_7_3 = 1, 2
_HEADER_BYTES, _COMPRESSED = 128, 15


@contextmanager
def open_matlab(path: Path) -> Iterator[list[Source]]:
    """A .mat file of any version. Objects, such as strings and tables, are passed over."""
    from scipy.io import matlab

    with parsing(path, MATLAB), path.open("rb") as file:
        version = matlab.matfile_version(file)[0]
        if version == _VERSION_7_3:
            with open_hdf5(path) as sources:
                yield sources
            return
        if version == _VERSION_5:
            check_expansion(path, sum(_expanded_sizes(path)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # SciPy calls every object "None", and warns of the second
            content = matlab.loadmat(file, simplify_cells=True)
        variables = {
            name: value for key, item in content.items() if key[:2] != "__" for name, value in _flatten(key, item)
        }
        yield from_variables(variables, path)


def _expanded_sizes(path: Path) -> Iterator[int]:
    """The bytes of each variable. A compressed one tells them in its first eight."""
    with path.open("rb") as file:
        tag = struct.Struct("<2I" if file.read(_HEADER_BYTES).endswith(b"IM") else ">2I")
        while len(head := file.read(tag.size)) == tag.size:
            kind, size = tag.unpack(head)
            end = file.tell() + size
            if kind == _COMPRESSED:
                size = tag.unpack(zlib.decompressobj().decompress(file.read(min(size, 1024)), tag.size))[1]
            yield size
            file.seek(end)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Structs as `run.data`, and the entries of struct and cell arrays as `ch.1.data`."""
    if isinstance(value, Mapping):
        for field, item in value.items():
            yield from _flatten(f"{name}.{field}", item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = value if isinstance(value, list) else value.ravel().tolist()
        if items and all(isinstance(item, str) for item in items):
            yield name, np.array(items)
        else:
            for number, item in enumerate(items, 1):
                yield from _flatten(f"{name}.{number}", item)
    else:
        yield name, np.asarray(value)
