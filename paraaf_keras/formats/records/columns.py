"""Telling a record's clock and sensors from its other columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.records.recording import Column
from paraaf_keras.formats.units import Unit, find_unit, split_suffix, split_unit

# Each is matched against the words of a name, in lower case.
_TIME = re.compile(r"(date|unix|epoch)?time(stamps?|s)?|elapsed|zeit|tijd|temps|tempo|tiempo|millis|micros")
_TIME_ALONE = re.compile(r"t|ts|s|ms|secs?|seconds?|epoch|unix|utc|x value")
_HOUSEKEEPING = re.compile(
    r"[a-z]?temp|tmp|temperat\w*|v?batt?|batt\w*|vcc|supply|\w*humid\w*|wind|rssi|counter|cnt|index|idx|seq\w*|"
    r"packet|status|flags?|comments?|notes?|remarks?|latitude|longitude|altitude|date|"
    r"unnamed|absolute|magnitude"
)
_HOUSEKEEPING_ALONE = re.compile(
    r"(sample|record|scan|row|frame|line)s?( n[or]| num(ber)?| id| count)?|count|id|no|nr|"
    r"year|month|day|hour|min|minute|sec(ond)?s?|ms|rh|trigger|marker|event|(air )?t( (c|f|air|amb\w*|ext|int))*"
)
_FIRST_ROWS = 2000


def describe(headings: Sequence[str], units: Sequence[Unit | None]) -> tuple[Column, ...]:
    """Columns from their headings, and from the units stated apart from these."""
    columns = []
    for heading, stated in zip(headings, units, strict=True):
        name, unit = split_unit(heading)
        if unit is None and _ends_in_unit(heading, headings):
            name, unit = split_suffix(heading)
        columns.append(Column(name, stated or unit, heading))
    names = [column.name for column in columns]
    # What tells `P1 (N)` from `P1 (S)` is part of their names.
    return tuple(
        column if names.count(column.name) == 1 or not column.name else _keep_heading(column, stated)
        for column, stated in zip(columns, units, strict=True)
    )


def _keep_heading(column: Column, stated: Unit | None) -> Column:
    is_motion = column.unit and column.unit.kind == "motion"
    return replace(column, name=column.heading, unit=column.unit if is_motion else stated)


def _ends_in_unit(heading: str, headings: Sequence[str]) -> bool:
    """`time_ms` and `acc_g` do; `pier_s` does not, nor `pier_g` beside `pier_f`."""
    name, unit = split_suffix(heading)
    if unit is None:
        return False
    ending = heading[len(name) :].lower()
    if unit.kind == "time":
        return is_time(Column(name))
    if ending[1:] == "g":
        return not any(re.fullmatch(re.escape(name) + ".[a-fh]", other, re.IGNORECASE) for other in headings)
    return unit.kind == "ambient" or (unit.kind == "motion" and re.search("g|2|/s|²", ending) is not None)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_time(column: Column) -> bool:
    """Whether the name is that of a time, and the unit does not deny it."""
    words = _words(column.name)
    if column.unit and column.unit.kind == "motion":
        return False
    return any(map(_TIME.fullmatch, words)) or _TIME_ALONE.fullmatch(" ".join(words)) is not None


def is_sensor(column: Column, values: np.ndarray) -> bool:
    """Whether the column may be a vibration sensor. One that is constant or empty may: it is then reported as dead."""
    words = _words(column.name)
    if column.unit and column.unit.kind == "motion":
        return not {"absolute", "magnitude", "wind", "altitude"} & set(words)
    if column.unit and column.unit.kind in ("ambient", "time"):
        return False
    if any(map(_TIME.fullmatch, words)):
        return False
    if any(map(_HOUSEKEEPING.fullmatch, words)) or _HOUSEKEEPING_ALONE.fullmatch(" ".join(words)):
        return False
    return not _counts(values[:_FIRST_ROWS].astype(float))


def _counts(values: Floats) -> bool:
    """Whether the values rise in equal steps, apart from skips and wrapping around, or rise throughout."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 3:
        return False
    is_stepping = steps[0] > 0 and (steps == steps[0]).mean() > 0.9
    return bool(is_stepping or (len(steps) >= 50 and (steps > 0).all()))


def find_clock(columns: Sequence[Column], values: np.ndarray) -> tuple[int, float | None] | None:
    """The column of times, judged by the first rows of `values`, and its unit in seconds if that is beyond doubt."""
    clocks = []
    for index, column in enumerate(columns):
        times = values[:_FIRST_ROWS, index].astype(float)
        times = times[np.isfinite(times)]
        steps = np.diff(times)
        if not steps.any():
            continue
        words = _words(column.name)
        if any(map(_TIME.fullmatch, words)):
            is_clock = max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
        elif is_time(column) or (column.unit and column.unit.kind == "time"):
            is_part = any(other.name.lower() in ("min", "minute") for other in columns)
            is_clock = (steps > 0).mean() > 0.9 and steps.min() > -np.ptp(times) / 10 and not is_part
        else:
            is_unnamed = not column.name or column.name.isdigit()
            is_clock = index == 0 and is_unnamed and len(columns) > 1 and len(steps) > 2 and (steps > 0).all()
        if is_clock:
            unit = _time_unit(column, times)
            clocks.append((round(float(np.mean(steps != 0)), 1), unit is not None, -index, unit))
    if not clocks:
        return None
    *_, index, unit = max(clocks)  # the finest, then one with a unit, then the first
    return -index, unit


def _time_unit(column: Column, times: Floats) -> float | None:
    if column.unit and column.unit.kind == "time":
        return column.unit.factor
    for word in _words(column.name):
        if (unit := find_unit(word)) and unit.kind == "time":
            return unit.factor
    start, step = abs(times[0]), np.ptp(times) / (len(times) - 1)
    for unit_in_seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if 1.4e9 < start * unit_in_seconds < 2.6e9 and 1e-6 < step * unit_in_seconds < 1:  # since 1970: 2014 to 2052
            return unit_in_seconds
    if start > 1e4 and step < 1e-5:  # a spreadsheet's or MATLAB's day number
        return 86400.0
    return 1.0 if step < 0.5 else None
