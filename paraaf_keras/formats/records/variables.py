"""A record among named arrays: a matrix or a vector for each channel, with a rate, times and names beside it.

Such files hold anything, so arrays pass for a record only if a name, a rate or a clock says so, or their length does.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column, describe
from paraaf_keras.formats.records.clock_column import find_clock
from paraaf_keras.formats.records.series import Matrix, side_by_side
from paraaf_keras.formats.records.source import FIRST_ROWS, Source
from paraaf_keras.formats.stamps import to_datetime
from paraaf_keras.formats.units import stated_unit

MIN_UNMARKED_SAMPLES = 256  # without a rate or a clock; and ten for each column
MIN_SAMPLES = 16

# Each is matched against a variable's name in lower case, without underscores.
_SAMPLES = r"samples|data|acc(el(erations?)?)?|signals?|values"
_RATE = r"(time)?(fs|sr|rate|fsamp|sampl(e|ing)(rate|freq(uency)?))(hz)?"
_STEP = r"dt|deltat|timestep|sampl(e|ing)(interval|period)"
_NAMES = r"(channel|sensor|column)s?|(channel|sensor|column|ch)?(names?|labels?)"
_UNITS = r"units?"
_START = r"start(time|date)?|t0|timestamp|date(time)?"
# And these against its words.
_FREQUENCY = r"\b(freq\w*|omega)\b|^[fw]$"
_NO_HISTORY = (
    r"\b(psd|fft|frf|spec|spectr\w*|coh|coherence|correlation|shapes?|phi|psi|eig\w*|stiffness|mass|nodes?|"
    r"elements?|coord\w*|dofs?|geometry|image|img)\b"
)


@dataclass(frozen=True)
class _Scope:
    """The variables that a struct's fields see: its own, and then those around it."""

    variables: Mapping[str, Any]
    struct: str

    def find(self, pattern: str, kinds: str) -> list[tuple[str, np.ndarray]]:
        found = [
            (name, value.ravel())
            for name, value in self.variables.items()
            if isinstance(value, np.ndarray) and value.dtype.kind in kinds and value.size and _is(pattern, name)
            if f"{self.struct}.".startswith(f"{_struct(name)}.") or not re.search(r"(^|\.)\d+\.", name)
        ]
        return sorted(
            found, key=lambda one: (_struct(one[0]) != self.struct, not self.struct.startswith(_struct(one[0])))
        )

    def number(self, pattern: str) -> float | None:
        return next((float(value[0]) for _, value in self.find(pattern, "fiu") if np.ptp(value) == 0), None)

    def texts(self, pattern: str, count: int, is_shared: bool = False) -> list[str] | None:
        for _, value in self.find(pattern, "SUiu"):
            if len(value) == count or (is_shared and len(value) == 1):
                return [text.strip() for text in value.astype(str).tolist()] * (count // len(value))
        return None

    @property
    def rate(self) -> float | None:
        step = self.number(_STEP)
        return self.number(_RATE) or (1 / step if step else None)


def from_variables(variables: Mapping[str, Any], path: Path) -> list[Source]:
    """The record, and thermometers beside it. Values are arrays, in memory or on disk."""
    variables = {
        name: np.squeeze(value) if isinstance(value, np.ndarray) else value for name, value in variables.items()
    }
    series = {name: matrix for name, value in variables.items() if (matrix := _series(name, value))}
    clocks = {name: matrix for name, matrix in series.items() if _is_clock(name, matrix)}
    thermometers = {name: _column(name) for name, matrix in series.items() if matrix.shape[1] == 1}
    thermometers = {name: column for name, column in thermometers.items() if column.is_thermometer}
    spectra = {matrix.shape[0] for name, matrix in series.items() if _is_frequency_axis(name, matrix)}
    timed = {matrix.shape[0] for matrix in clocks.values()}
    candidates = {
        name: matrix
        for name, matrix in series.items()
        if name not in clocks and name not in thermometers and matrix.shape[0] not in spectra - timed
        if not re.search(_NO_HISTORY, _column(name).words) and _is_long_enough(name, matrix, timed, variables)
    }
    is_marked = timed or any(_is(f"{_SAMPLES}|{_RATE}|{_STEP}", name) for name in variables)
    if not is_marked and len({matrix.shape[0] for matrix in candidates.values()}) > 1:
        candidates = {}  # long arrays of several lengths, and nothing to say that one is a record
    if not candidates or "mode_shapes" in variables:
        listing = ", ".join(f"{name} {value.dtype} {value.shape}" for name, value in list(variables.items())[:12])
        raise InputError(
            f"{path} holds no time history ({listing or 'no plain arrays'}): save real samples (time, channels) in a "
            "plain array called `samples`, with their `rate` in Hz"
        )
    chosen = _choose(candidates, timed, path)
    by_rate: dict[float | None, list[str]] = defaultdict(list)
    for name in chosen:
        by_rate[_Scope(variables, _struct(name)).rate].append(name)
    left_out = {name: "another variable" for name in series if name not in {*chosen, *clocks, *thermometers}}
    left_out = {name: reason for name, reason in left_out.items() if series[name].shape[0] >= MIN_SAMPLES}
    sources = [_source(names, series, clocks, variables, left_out, path) for names in by_rate.values()]
    return sources + [side_by_side([series[name]], [column], path) for name, column in thermometers.items()]


def _series(name: str, value: Any) -> Matrix | None:
    """The array with time along its longer axis, if it could be a series."""
    if value.dtype.kind not in "fiu" or len(value.shape) > 2 or 0 in value.shape:
        return None
    if _is(f"{_RATE}|{_STEP}", name) or (_is(_NAMES, name) and value.dtype.kind != "f"):
        return None
    value = value if value.shape else value.reshape(1)
    return Matrix(value, value.shape[0] < value.shape[-1])


def _is_clock(name: str, matrix: Matrix) -> bool:
    column = _column(name)
    return matrix.shape[1] == 1 and column.may_be_time and bool(find_clock([column], matrix.rows(0, FIRST_ROWS)))


def _is_frequency_axis(name: str, matrix: Matrix) -> bool:
    is_named = matrix.shape[1] == 1 and re.search(_FREQUENCY, _column(name).words)
    return bool(is_named and (np.diff(matrix.rows(0, FIRST_ROWS)[:, 0]) > 0).all())


def _is_long_enough(name: str, matrix: Matrix, timed: set[int], variables: Mapping[str, Any]) -> bool:
    length, width = matrix.shape
    if _short(name) == "samples":
        return length > width
    if length in timed or (length >= MIN_SAMPLES and _Scope(variables, _struct(name)).rate):
        return length >= max(MIN_SAMPLES, 2 * width)
    if length < max(MIN_UNMARKED_SAMPLES, 10 * width):
        return False
    steps = np.diff(matrix.rows(0, FIRST_ROWS).astype(float), axis=0)
    return bool((np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) > 0.05).any())  # something swings


def _choose(candidates: dict[str, Matrix], timed: set[int], path: Path) -> list[str]:
    """One matrix, or vectors of one length. A telling name comes first, then a clock that fits, then length."""

    def rank(name: str) -> tuple[bool, bool, int]:
        length = candidates[name].shape[0]
        is_long = length >= min(MIN_UNMARKED_SAMPLES, max(matrix.shape[0] for matrix in candidates.values()))
        return _short(name) == "samples" or (is_long and _is(_SAMPLES, name)), is_long and length in timed, length

    best = max(map(rank, candidates))
    names = [name for name in candidates if rank(name) == best]
    if (
        best[0]
        and len({re.sub(r"\d+", "", name) for name in names}) == 1
        and all(candidates[one].shape[1] == 1 for one in names)
    ):
        names = [
            name for name in candidates if re.sub(r"\d+", "", name) == re.sub(r"\d+", "", names[0])
        ]  # a struct array
    matrices = [name for name in names if candidates[name].shape[1] > 1]
    if len(matrices) > 1:
        raise InputError(f"{path} holds the matrices {', '.join(matrices)}: call the one with the record `samples`")
    return matrices or names


def _source(
    names: list[str],
    series: Mapping[str, Matrix],
    clocks: Mapping[str, Matrix],
    variables: Mapping[str, Any],
    left_out: Mapping[str, str],
    path: Path,
) -> Source:
    matrices, scope = [series[name] for name in names], _Scope(variables, _struct(names[0]))
    if len(names) == 1 and (matrices[0].shape[1] > 1 or _is(_SAMPLES, names[0])):
        width = matrices[0].shape[1]
        headings = scope.texts(_NAMES, width) or [""] * width
        units = scope.texts(_UNITS, width, is_shared=True) or [""] * width
        for pattern, found in ((r"(channel|sensor|column|ch)?(names|labels)|channels", headings), ("units", units)):
            for name, value in scope.find(pattern, "SU") if not any(found) else ():
                raise InputError(f"{path}: {name} has {len(value)} entries for {width} columns; give one for each")
    else:
        scopes = [_Scope(variables, _struct(name)) for name in names]
        own = [
            (one.texts(_NAMES, 1) or [_short(one.struct)])[0] if _is(_SAMPLES, name) else _short(name)
            for name, one in zip(names, scopes, strict=True)
        ]
        headings = own if len(set(own)) == len(own) or not any(own) else names
        units = scope.texts("units", len(names)) or [(one.texts(_UNITS, 1) or [""])[0] for one in scopes]
    columns = list(describe(headings, list(map(stated_unit, units))))
    fitting = [name for name, clock in clocks.items() if clock.shape[0] == matrices[0].shape[0]]
    for name in sorted(fitting, key=lambda name: _struct(name) != scope.struct)[:1]:
        matrices.insert(0, clocks[name])
        columns.insert(0, _column(name))
    start = next(filter(None, (to_datetime(str(value[0])) for _, value in scope.find(_START, "UM"))), None)
    return side_by_side(matrices, columns, path, scope.rate, start, left_out)


def _is(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, _short(name).lower().replace("_", "")) is not None


def _column(name: str) -> Column:
    return describe([_short(name)], [None])[0]


def _struct(name: str) -> str:
    return name.rpartition(".")[0]


def _short(name: str) -> str:
    return "" if re.fullmatch(r"arr_\d+", name) else name.rpartition(".")[2]
