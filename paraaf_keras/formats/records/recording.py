"""What a file holds, before its sensors are chosen and its clock is read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_size
from paraaf_keras.formats.units import Unit


@dataclass(frozen=True)
class Column:
    """A column's name ("" if none), its stated unit and its heading in full. `error` counts only if it is chosen."""

    name: str = ""
    unit: Unit | None = None
    heading: str = ""
    error: str = ""


@dataclass(frozen=True, eq=False)
class Recording:
    """`values` (time, columns) on one clock, in the columns' own units.

    `rate` is the stated one in Hz. `times` (time,) are in units of `time_unit` seconds, or in an unknown one if None.
    """

    values: np.ndarray
    columns: tuple[Column, ...]
    rate: float | None = None
    times: Floats | None = None
    time_unit: float | None = 1.0


@dataclass(frozen=True, eq=False)
class Trace:
    """One channel of a format that stores each on its own, starting at `start` seconds."""

    column: Column
    values: np.ndarray
    rate: float
    start: float = 0.0


def gather(traces: Iterable[Trace], path: Path) -> list[Recording]:
    """One recording for each rate. Traces of one column are pieces of it; what no trace covers is a gap."""
    by_rate: dict[float, list[Trace]] = defaultdict(list)
    for trace in traces:
        by_rate[float(f"{trace.rate:.10g}")].append(trace)
    recordings = []
    for rate, group in by_rate.items():
        columns = tuple(dict.fromkeys(trace.column for trace in group))
        first = min(trace.start for trace in group)
        starts = [round((trace.start - first) * rate) for trace in group]
        length = max(start + len(trace.values) for start, trace in zip(starts, group, strict=True))
        check_size(path, length, len(columns))
        check_coverage(path, max(sum(len(t.values) for t in group if t.column == column) for column in columns), length)
        values = np.full((length, len(columns)), np.nan, np.result_type(np.float32, *(t.values.dtype for t in group)))
        for start, trace in zip(starts, group, strict=True):
            values[start : start + len(trace.values), columns.index(trace.column)] = trace.values
        recordings.append(Recording(values, columns, rate))
    return recordings


def check_coverage(path: Path, measured: int, length: float) -> None:
    """Refuse a record that is nearly all gap, as after a clock was set."""
    if length > 5 * measured:
        raise InputError(
            f"{path}: its clock jumps, so that gaps fill {1 - measured / length:.0%} of the time; "
            "save each unbroken stretch as a file of its own"
        )
