"""Records in NumPy and MATLAB files: a matrix or a vector for each channel, with a rate, times and names beside it."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import check_size, parsing
from paraaf_keras.formats.records.columns import describe, find_clock, is_time
from paraaf_keras.formats.records.recording import Column, Recording
from paraaf_keras.formats.units import Unit, find_unit

FORMAT_VERSION = 1

# Each is matched against a variable's name in lower case, without underscores.
_SAMPLES = r"samples|data|acc(el(erations?)?)?|signals?"
_RATE = r"(fs|sr|rate|sampl(e|ing)(rate|freq(uency)?))(hz)?"
_STEP = r"dt|deltat|timestep"
_NAMES = r"(channel|sensor|column)s|(channel|sensor|column|ch)?(names|labels)"
_UNITS = r"units?"


def read_numpy(path: Path) -> list[Recording]:
    """A .npy or .npz file. Pickles are never loaded."""
    with parsing(path, "a NumPy file of plain arrays"):
        if not zipfile.is_zipfile(path):
            array = np.lib.format.open_memmap(path, mode="r")  # so that its size is known before it is read
            check_size(path, array.size, 1)
            array = np.load(path, allow_pickle=False)
            variables = {name: array[name] for name in array.dtype.names} if array.dtype.names else {"data": array}
        else:
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()) // 8, 1)
            with np.load(path, allow_pickle=False) as file:
                variables = dict(file)
        if variables.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later version of paraaf-keras: upgrade to read it")
        if variables.keys() == {"samples", "rate", "channels", "format_version"}:  # our own: all columns are sensors
            columns = tuple(Column(str(name), Unit("motion")) for name in variables["channels"])
            return [Recording(variables["samples"], columns, float(variables["rate"]))]
    return [_from_variables(variables, path)]


def read_matlab(path: Path) -> list[Recording]:
    """A .mat file. The fields of a struct count as variables."""
    from scipy.io import matlab

    with parsing(path, "a MATLAB file"):
        if matlab.matfile_version(path)[0] == 2:
            variables = _read_hdf5(path)
        else:
            check_size(path, sum(int(np.prod(shape)) for _, shape, _ in matlab.whosmat(path)), 1)
            variables = dict(_flatten(matlab.loadmat(path, simplify_cells=True)))
    return [_from_variables(variables, path)]


def _flatten(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            array = np.asarray(value)
            is_text = array.dtype == object and all(isinstance(item, str) for item in array.flat)
            yield prefix + name, array.astype(str) if is_text else array


def _read_hdf5(path: Path) -> dict[str, np.ndarray]:
    """MATLAB 7.3 stores text as character codes, and a cell array as references."""
    require_extra("formats", "h5py")
    import h5py

    def content(item: Any) -> np.ndarray:
        check_size(path, item.size, 1)
        kind = item.attrs.get("MATLAB_class")
        if kind == b"cell":
            return np.array([str(np.squeeze(content(item.file[reference]))) for reference in item[()].flat])
        return np.array(["".join(map(chr, codes)) for codes in item[()].T]) if kind == b"char" else item[()].T

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        arrays = (name for name in names if isinstance(file[name], h5py.Dataset) and not name.startswith("#"))
        return {name.replace("/", "."): content(file[name]) for name in arrays}


def _from_variables(variables: Mapping[str, np.ndarray], path: Path) -> Recording:
    variables = {name: np.squeeze(value) for name, value in variables.items()}

    def named(pattern: str, kinds: str) -> list[str]:
        matches = (name for name in variables if re.fullmatch(pattern, _short(name).lower().replace("_", "")))
        return [name for name in matches if variables[name].dtype.kind in kinds]

    def number(pattern: str) -> float | None:
        return next((float(variables[name]) for name in named(pattern, "fiu") if variables[name].ndim == 0), None)

    def texts(pattern: str, count: int, is_shared: bool = False) -> list[str]:
        for name in named(pattern, "SUiu"):
            found = [text.strip() for text in variables[name].astype(str).ravel().tolist()]
            if len(found) != count and not (is_shared and len(found) == 1):
                raise InputError(f"{path}: {name} has {len(found)} entries for {count} columns; give one for each")
            return found * (count // len(found))
        return [""] * count

    series = {
        name: value if value.shape[0] >= value.shape[-1] else value.T  # time is the longer axis
        for name, value in variables.items()
        if value.dtype.kind in "fiu" and value.ndim in (1, 2) and value.size and name not in named(_NAMES, "iu")
    }
    if not series or "mode_shapes" in variables:
        listing = ", ".join(f"{name} {value.dtype} {value.shape}" for name, value in variables.items())
        raise InputError(f"{path} holds no time history ({listing}): save real samples as (time, channels)")
    length = max(map(len, series.values()))
    series = {name: value for name, value in series.items() if len(value) == length}
    clocks = [name for name, value in series.items() if value.ndim == 1 and is_time(Column(_short(name)))]
    matrices = [name for name in named(_SAMPLES, "fiu") if name in series] or [
        name for name, value in series.items() if value.ndim == 2
    ]
    if len(matrices) > 1:
        raise InputError(f"{path} holds the matrices {', '.join(matrices)}: call the one with the record `samples`")
    if matrices:
        values = series[matrices[0]].reshape(length, -1)
        headings = texts(_NAMES, values.shape[1])
    else:
        vectors = [name for name in series if name not in clocks] or clocks
        values = np.column_stack([series[name] for name in vectors])
        headings = [_short(name) for name in vectors]
        headings = headings if len(set(headings)) == len(vectors) else vectors
    check_size(path, *values.shape)
    columns = describe(headings, list(map(find_unit, texts(_UNITS, len(headings), is_shared=True))))

    step = number(_STEP)
    rate = number(_RATE) or (1 / step if step else None)
    for name in clocks:
        if clock := find_clock(describe([_short(name)], [None]), series[name][:, None]):
            return Recording(values, columns, rate, series[name].astype(float), clock[1])
    return with_clock(values, columns, rate)


def with_clock(values: np.ndarray, columns: tuple[Column, ...], rate: float | None = None) -> Recording:
    """A recording of a matrix, one of whose columns may hold the times."""
    if clock := find_clock(columns, values):
        index, unit = clock
        rest = values[:, 1:] if index == 0 else np.delete(values, index, axis=1)
        return Recording(rest, columns[:index] + columns[index + 1 :], rate, values[:, index].astype(float), unit)
    return Recording(values, columns, rate)


def _short(name: str) -> str:
    return "" if re.fullmatch(r"arr_\d+", name) else name.rpartition(".")[2]
