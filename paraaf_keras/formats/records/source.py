"""What a file offers, before its sensors are chosen and their samples read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.columns import Column

FIRST_ROWS = 2000  # what a column is, is judged from so many


@dataclass(frozen=True, eq=False)
class Samples:
    """`values` (time, columns) in the columns' own units, in an array that the caller may change.

    `rate` is the stated one in Hz. `times` (time,) are in units of `time_unit` seconds, or in an unknown one if None.
    `errors` says, by place among these columns, why one cannot be a channel.
    """

    values: np.ndarray
    rate: float | None = None
    times: Floats | None = None
    time_unit: float | None = 1.0
    start: datetime | None = None
    errors: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Source:
    """Columns on one clock, about `length` samples long.

    `head` gives the first values of a column, and `read` the samples of some columns; it is called at most once.
    `left_out` names what the file has beside them that could never be a channel, and why.
    """

    columns: tuple[Column, ...]
    length: int
    head: Callable[[int], np.ndarray]
    read: Callable[[Sequence[int]], Samples]
    left_out: Mapping[str, str] = field(default_factory=dict)
