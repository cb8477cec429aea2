"""Columns that stand side by side in arrays, one of which may hold the times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import check_size
from paraaf_keras.formats.records.clock_column import find_clock, start_of
from paraaf_keras.formats.records.source import FIRST_ROWS, Samples, Source

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Matrix:
    """An array of one or two axes, in memory or on disk, seen as (time, columns)."""

    array: Any
    is_transposed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (*self.array.shape, 1)[:2]
        return (columns, rows) if self.is_transposed else (rows, columns)

    def rows(self, start: int, stop: int) -> np.ndarray:
        if self.is_transposed:
            return self.array[:, start:stop].T
        return self.array[start:stop].reshape(-1, self.shape[1])


def side_by_side(
    matrices: Sequence[Matrix],
    columns: Sequence[Column],
    path: Path,
    rate: float | None = None,
    start: datetime | None = None,
    left_out: Mapping[str, str] | None = None,
) -> Source:
    """A source of the `columns` of all `matrices`, but for the one that is their clock. Short ones end in a gap."""
    places = [(matrix, at) for matrix in matrices for at in range(matrix.shape[1])]
    length = max(matrix.shape[0] for matrix in matrices)
    check_size(path, 1, len(places) - 1)
    head = _take(places, min(length, FIRST_ROWS), float)
    clock, time_unit = find_clock(columns, head) or (None, 1.0)
    kept = [index for index in range(len(places)) if index != clock]

    def read(indices: Sequence[int]) -> Samples:
        chosen = [places[kept[index]] for index in indices]
        check_size(path, length, len(chosen))
        is_single = all(matrix.array.dtype == np.float32 for matrix, _ in chosen)
        values = _take(chosen, length, np.float32 if is_single else float)
        if clock is None:
            return Samples(values, rate, start=start)
        times = _take([places[clock]], length, float)[:, 0]
        return Samples(values, rate, times, time_unit, start_of(times, time_unit) or start)

    return Source(tuple(columns[at] for at in kept), length, lambda index: head[:, kept[index]], read, left_out or {})


def _take(places: Sequence[tuple[Matrix, int]], length: int, dtype: type) -> np.ndarray:
    """The first rows of some columns, read a piece at a time. A whole array in memory is not copied."""
    first = places[0][0]
    is_whole = list(places) == [(first, at) for at in range(first.shape[1])] and length == first.shape[0]
    if is_whole and isinstance(first.array, np.ndarray) and first.array.dtype == dtype and length > FIRST_ROWS:
        return first.rows(0, length)
    values: np.ndarray = np.full((length, len(places)), np.nan, dtype)
    for matrix in dict.fromkeys(matrix for matrix, _ in places):
        targets, sources = zip(*((to, at) for to, (own, at) in enumerate(places) if own is matrix), strict=True)
        step, end = max(_VALUES_AT_ONCE // matrix.shape[1], 1), min(length, matrix.shape[0])
        for start in range(0, end, step):
            stop = min(start + step, end)
            values[start:stop, targets] = matrix.rows(start, stop)[:, sources]
    return values
