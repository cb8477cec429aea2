"""Which column holds the times, and in which unit."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.records.source import FIRST_ROWS
from paraaf_keras.formats.stamps import DAY
from paraaf_keras.formats.units import find_unit

_UNIX_SECONDS = (1e9, 2.6e9)  # 2001 to 2052
_SPREADSHEET_DAYS = (36_000, 56_000)  # the same years, counted from 30 December 1899
_MATLAB_DAY_ZERO = 693_960  # MATLAB's number for that day


def find_clock(columns: Sequence[Column], values: np.ndarray) -> tuple[int, float | None] | None:
    """The column of times, judged by the first rows of `values`, and its unit in seconds if that is beyond doubt."""
    clocks = []
    for index, column in enumerate(columns):
        times = values[:FIRST_ROWS, index].astype(float)
        times = times[np.isfinite(times)]
        steps = np.diff(times)
        if column.is_certain or not steps.any():
            continue
        if column.says_time:
            is_clock = max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
        elif column.may_be_time or column.kind == "time":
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


def start_of(times: Floats, unit: float | None) -> datetime | None:
    """The moment of the first time, if times count from 1970 or are a spreadsheet's or MATLAB's day numbers."""
    first = float(np.fmin.reduce(times))
    if unit == DAY:
        days = first - _MATLAB_DAY_ZERO * (first > _MATLAB_DAY_ZERO)
        is_date = _SPREADSHEET_DAYS[0] < days < _SPREADSHEET_DAYS[1]
        return datetime(1899, 12, 30) + timedelta(seconds=round(days * DAY, 3)) if is_date else None
    return datetime.fromtimestamp(first * unit, UTC) if unit and _is_unix(first * unit) else None


def _is_unix(seconds: float) -> bool:
    return _UNIX_SECONDS[0] < seconds < _UNIX_SECONDS[1]


def _time_unit(column: Column, times: Floats) -> float | None:
    if column.unit and column.kind == "time":
        return column.unit.factor
    for word in column.words.split():
        if (unit := find_unit(word)) and unit.kind == "time":
            return unit.factor
    start, step = abs(times[0]), np.ptp(times) / (len(times) - 1)
    for unit_in_seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if _is_unix(start * unit_in_seconds) and 1e-6 < step * unit_in_seconds < 1:
            return unit_in_seconds
    if start > 1e4 and step < 1e-5:
        return DAY
    return 1.0 if step < 0.5 else None
