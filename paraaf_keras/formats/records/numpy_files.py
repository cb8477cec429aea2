"""NumPy's .npy and .npz files, the package's own among them. Pickles are never loaded."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import check_expansion, parsing
from paraaf_keras.formats.records.series import Matrix, side_by_side
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.variables import from_variables
from paraaf_keras.formats.units import CELSIUS, Unit

FORMAT_VERSION = 2
_OWN = {"samples", "rate", "channels", "format_version"}
_ADDED_IN_2 = {"start", "thermometers", "temperatures"}


@dataclass(frozen=True)
class _OnDisk:
    """The array of a .npy file. Each piece is mapped anew, so that those already read take no memory."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, where: Any) -> np.ndarray:
        return np.array(np.lib.format.open_memmap(self.path, mode="r")[where])


@contextmanager
def open_numpy(path: Path) -> Iterator[list[Source]]:
    """A .npy or .npz file."""
    with parsing(path, "a NumPy file of plain arrays"):
        variables = _archive(path) if zipfile.is_zipfile(path) else _array(path)
        if variables.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later version of paraaf-keras: upgrade to read it")
        yield _own(variables, path) if variables.keys() - _ADDED_IN_2 == _OWN else from_variables(variables, path)


def _array(path: Path) -> dict[str, Any]:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    return {"samples": _OnDisk(path, array.shape, array.dtype) if array.ndim in (1, 2) else array}


def _archive(path: Path) -> dict[str, Any]:
    """The members, but for pickled ones, such as a dictionary of settings."""
    variables = {}
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                if b"'|O'" not in member.read(256).partition(b"\n")[0]:
                    member.seek(0)
                    variables[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    return variables


def _own(variables: Mapping[str, np.ndarray], path: Path) -> list[Source]:
    """What `write_record` wrote: all columns are sensors, whatever their names."""
    columns = [Column(str(name), Unit("motion"), is_certain=True) for name in variables["channels"]]
    samples = Matrix(variables["samples"])
    if samples.shape[1] != len(columns):
        raise InputError(f"{path} has {len(columns)} channel names for {samples.shape[1]} columns: give one for each")
    start = str(variables.get("start", ""))
    sources = [
        side_by_side(
            [samples], columns, path, float(variables["rate"]), datetime.fromisoformat(start) if start else None
        )
    ]
    if thermometers := [Column(str(name), CELSIUS) for name in variables.get("thermometers", ())]:
        sources.append(side_by_side([Matrix(variables["temperatures"][None])], thermometers, path))
    return sources
