"""Records in text tables and spreadsheets: one row a sample, one column a channel."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column, describe
from paraaf_keras.formats.guards import CUT_SHORT, check_size
from paraaf_keras.formats.records.clock_column import find_clock, start_of
from paraaf_keras.formats.records.preamble import shared_unit, stated_rate, stated_start
from paraaf_keras.formats.records.sensors import is_other_quantity, why_no_sensor
from paraaf_keras.formats.records.source import FIRST_ROWS, Samples, Source
from paraaf_keras.formats.stamps import DAY, TIME_OF_DAY, clock_period, seconds_of_day, to_datetime
from paraaf_keras.formats.tables.blocks import Block
from paraaf_keras.formats.tables.cells import STAMP, is_failed_reading
from paraaf_keras.formats.tables.reading import Table, open_table
from paraaf_keras.formats.units import Unit

SINGLE_PRECISION_BYTES = 200_000_000  # larger files are held in float32, if their offsets allow it
MAX_OFFSET_IN_SINGLE = 1e4  # standard deviations: rounding then stays under 0.1% of the signal
_MEANT_AS_NUMBER = re.compile(r"\s*(#|err|ov|[-+(]?[\d\s.,']*[.,]\d+[^\d:]*$)", re.IGNORECASE)


@dataclass(frozen=True)
class _Clock:
    """The column of times and its unit in seconds. `stamps` are all columns of dates or times of day."""

    column: int | None
    unit: float | None
    stamps: list[int]

    def times(self, block: Block) -> Floats:
        assert self.column is not None
        cells = block.cells.get(self.column)
        return seconds_of_day(cells) if cells and self.column in self.stamps else block.numbers[:, self.column]

    def stamp(self, block: Block, row: int) -> str:
        """A row's date and time, which may stand in two columns."""
        dates = [
            at for at in self.stamps if at != self.column and at in block.cells and ":" not in block.cells[at][row]
        ]
        return " ".join(block.cells[at][row].strip() for at in [*dates[:1], self.column] if at in block.cells)


@contextmanager
def open_record_table(path: Path) -> Iterator[list[Source]]:
    """The table's columns of numbers, and its clock if it has one."""
    with open_table(path) as table:
        check_size(path, 1, len(table.header.names))
        first = table.first_block()
        if first is None:
            raise InputError(f"{path} has a header but no samples: {CUT_SHORT}")
        columns = describe(table.header.names, table.header.units)
        clock = _find_clock(first, columns)
        if clock.column is None and any(re.match(r"freq(uenc[yi](es)?)?\b", column.words) for column in columns):
            raise InputError(f"{path} holds modes or a spectrum but no time history: give the acceleration record")
        others = [at for at in range(len(columns)) if at != clock.column and at not in clock.stamps]
        kept = [at for at in _number_columns(first, columns) if at in others]
        unit = shared_unit(table.preamble)
        yield [
            Source(
                tuple(_with_unit(columns[at], unit, first.numbers[:FIRST_ROWS, at]) for at in kept),
                len(first.lines),
                lambda index: first.numbers[:FIRST_ROWS, kept[index]],
                partial(_read, table, first, clock, kept),
                {columns[at].name: "text" for at in others if at not in kept and columns[at].name},
            )
        ]


def has_fast_clock(table: Table) -> bool:
    """Whether a clock shows the table's first rows to be samples: a second apart at most."""
    first = table.first_block()
    clock = first and _find_clock(first, describe(table.header.names, table.header.units))
    if not first or not clock or clock.column is None or not clock.unit:
        return False
    times = clock.times(first)
    if clock.unit == 1 and clock.column not in clock.stamps and start_of(times, DAY):
        return False  # day numbers, minutes or hours apart
    times = np.unwrap(times[np.isfinite(times)] * clock.unit, period=DAY)
    days = {re.sub(TIME_OF_DAY, "", clock.stamp(first, row)) for row in range(min(len(first.lines), FIRST_ROWS))}
    return len(times) > 2 and 0 < float(np.ptp(times)) <= len(times) and len(days - {""}) <= 2


def _with_unit(column: Column, unit: Unit | None, head: Floats) -> Column:
    """A unit stated above the table is that of the sensors alone."""
    is_sensor = unit and not column.unit and not why_no_sensor(column, lambda: head) and not is_other_quantity(column)
    return replace(column, unit=unit) if is_sensor else column


def _read(table: Table, first: Block, clock: _Clock, kept: list[int], indices: Sequence[int]) -> Samples:
    path, chosen = table.path, [kept[index] for index in indices]
    dtype = _precision(path, first.numbers[:, chosen])
    # A bytearray grows in place, so the samples are never held twice.
    values, times, errors, count, ends = bytearray(), bytearray(), dict[int, str](), 0, list[str]()
    for block, rows in _sample_rows(table.blocks(), table, max(kept), clock.column):
        values += block.numbers[:, chosen][rows].astype(dtype, copy=False).tobytes()
        if clock.column is not None:
            own = clock.times(block)
            times += own[rows].tobytes()
            timed = np.flatnonzero(rows & np.isfinite(own))
            if len(timed) and clock.column in clock.stamps:
                ends = [ends[0] if ends else clock.stamp(block, timed[0]), clock.stamp(block, timed[-1])]
            rows = rows & (np.isfinite(own) | ~block.is_text[:, clock.column])  # a footer's text is no junk
        errors = _junk(block, rows, chosen, table) | errors
        count = len(values) // (len(chosen) * np.dtype(dtype).itemsize)
        check_size(path, count, len(chosen))

    moments, start = np.frombuffer(times) if times else None, stated_start(table.preamble)
    if moments is None:
        _check_not_wrapped(table, count, len(kept))
    elif ends:
        start = _join_days(moments, ends, path) or stated_start(table.preamble, ends[0])
    else:
        start = start_of(moments, clock.unit) or start
    samples = np.frombuffer(values, dtype).reshape(count, len(chosen))
    rate = stated_rate(table.preamble, table.dialect.decimal)
    return Samples(samples, rate, moments, clock.unit, start, {chosen.index(at): error for at, error in errors.items()})


def _join_days(seconds: Floats, ends: list[str], path: Path) -> datetime | None:
    """Make times of day count on past midnight, in place, and give the start if the first and last stamp tell it."""
    is_timed = np.isfinite(seconds)
    timed = seconds[is_timed] = np.unwrap(seconds[is_timed], period=clock_period(ends[0]))
    first, last = map(to_datetime, ends)
    if not first or not last or bool(first.tzinfo) != bool(last.tzinfo):
        return first if timed[0] <= timed[-1] else last
    if abs((last - first).total_seconds() - (timed[-1] - timed[0])) > 1:
        raise InputError(
            f"{path}: its clock jumps by days between {ends[0]} and {ends[1]}; "
            "save each unbroken stretch as a file of its own"
        )
    return min(first, last)


def _check_not_wrapped(table: Table, rows: int, width: int) -> None:
    """Refuse unnamed columns whose cells, all together, are as many as a count stated above them."""
    counts = [int(count) for line in table.preamble for count in re.findall(r"(?<![\d.])\d{3,9}(?![\d.])", line)]
    is_wrapped = any((rows - 1) * width < count <= rows * width for count in counts) and rows not in counts
    if width > 1 and not any(table.header.names) and is_wrapped:
        raise InputError(
            f"{table.path} seems to hold one channel, whose samples run on from line to line: put each sample on a "
            f"row of its own; or if it has {width} channels, name them in a row above the numbers"
        )


def _find_clock(block: Block, columns: tuple[Column, ...]) -> _Clock:
    stamps = [
        at for at, cells in block.cells.items() if any(STAMP.search(cells[row].strip()) for row in (0, len(cells) // 2))
    ]
    numbers, named = block.numbers[:FIRST_ROWS].copy(), list(columns)
    for at in stamps:
        numbers[:, at], named[at] = seconds_of_day(block.cells[at][:FIRST_ROWS]), Column("time", Unit("time"))
    column, unit = find_clock(named, numbers) or (None, 1.0)
    return _Clock(column, unit, stamps)


def _number_columns(block: Block, columns: tuple[Column, ...]) -> list[int]:
    """Those that are neither text nor blank. A sensor that gives nothing, or only error codes, is among them."""
    counts, is_named = np.isfinite(block.numbers).sum(axis=0), any(column.name for column in columns)
    found: list[int] = []
    for index, column in enumerate(columns):
        texts = np.flatnonzero(block.is_text[:, index])
        is_text = len(texts) > counts[index] and not _MEANT_AS_NUMBER.match(block.cells[index][texts[0]])
        is_blank = not counts[index] and not column.name and is_named
        if not is_text and not is_blank:
            found.append(index)
    return found


def _precision(path: Path, numbers: Floats) -> type[np.floating]:
    if path.stat().st_size < SINGLE_PRECISION_BYTES:
        return np.float64
    first = np.ma.masked_invalid(numbers)
    spread = np.where(first.std(axis=0) > 1e-9, first.std(axis=0), 0.1)  # a column at rest may yet move
    is_small = np.abs(first.mean(axis=0)) <= MAX_OFFSET_IN_SINGLE * spread
    return np.float32 if np.ma.filled(is_small, True).all() else np.float64


def _sample_rows(blocks: Iterator[Block], table: Table, last: int, clock: int | None) -> Iterator[tuple[Block, Flags]]:
    """Each block, and which of its rows are samples rather than empty rows, remarks or the header again."""
    width = len(table.header.names)
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        rows: Flags = np.count_nonzero(~np.isnan(block.numbers), axis=1) > 0
        end = len(rows) if following else len(np.trim_zeros(rows, "b"))
        for row in np.flatnonzero(~rows[:end]).tolist():
            rows[row] = _is_lost_sample(block, row, table, clock)
        misfits = np.flatnonzero(rows & ((block.widths > width) | (block.widths <= max(last, clock or 0))))
        if len(misfits):
            row = misfits[0]
            place = f"{table.path}, line {block.lines[row]}: {block.widths[row]} cells where {width} are expected"
            if not following and row == end - 1 and block.widths[row] < width:
                raise InputError(f"{place}, so the file is cut short; remove that line, or {CUT_SHORT}")
            raise InputError(f"{place}; give each column one cell, which is empty where there is no value")
        yield block, rows


def _is_lost_sample(block: Block, row: int, table: Table, clock: int | None) -> bool:
    """Whether a row without numbers takes a sample's place. With a clock, the times show the gaps."""
    texts = [block.cells[index][row].strip() for index in np.flatnonzero(block.is_text[row]).tolist()]
    if clock is not None or set(texts) & set(table.header.names) or block.widths[row] < len(table.header.names):
        return False
    neighbours = block.numbers[max(row - 1, 0) : row + 2]
    is_in_run = np.isnan(neighbours).all(axis=1).sum() > 1
    return len(texts) == len(table.header.names) or (not texts and bool(is_in_run))


def _junk(block: Block, rows: Flags, kept: list[int], table: Table) -> dict[int, str]:
    """What to say of the first cell of each kept column that may be a mistyped number. Other text is a gap."""
    return {
        index: f"{table.path}, line {block.lines[row]}: {table.header.names[index] or f'column {index + 1}'} is "
        f"{block.cells[index][row].strip()!r}; give a plain number like 0{table.dialect.decimal}5, "
        "or leave the cell empty if there is none"
        for index in block.cells.keys() & kept
        for row in np.flatnonzero(block.is_text[:, index] & rows)[::-1]
        if not is_failed_reading(block.cells[index][row])
    }
