"""Records in text tables and spreadsheets: one row a sample, one column a channel."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import CUT_SHORT, check_size
from paraaf_keras.formats.records.columns import describe, find_clock
from paraaf_keras.formats.records.preamble import stated_rate, stated_unit
from paraaf_keras.formats.records.recording import Column, Recording
from paraaf_keras.formats.stamps import clock_period, seconds_of_day
from paraaf_keras.formats.tables.blocks import Block
from paraaf_keras.formats.tables.reading import Table, open_table
from paraaf_keras.formats.units import Unit

SINGLE_PRECISION_BYTES = 200_000_000  # larger files are held in float32, if their offsets allow it
MAX_OFFSET_IN_SINGLE = 1e4  # standard deviations: rounding then stays under 0.1% of the signal
_FAILED_READING = re.compile(r"\s*(#|err|ov|[-+]?\d*[.,]\d+[^\d:]*$)", re.IGNORECASE)


def read_text(path: Path) -> list[Recording]:
    """The table's columns of numbers, and its clock if it has one."""
    with open_table(path) as table:
        check_size(path, 1, len(table.header.names))
        blocks = table.blocks()
        first = next(blocks, None)
        if first is None:
            raise InputError(f"{path} has a header but no samples: {CUT_SHORT}")
        columns = describe(table.header.names, table.header.units)
        stamps = _stamp_columns(first)
        clock, time_unit = _choose_clock(first, columns, stamps)
        if clock is None and any(re.match(r"freq(uency)?(\b|_)", column.name.lower()) for column in columns):
            raise InputError(f"{path} holds modes or a spectrum but no time history: give the acceleration record")
        kept = [index for index in _number_columns(first, columns) if index != clock and index not in stamps]
        dtype = _precision(path, first.numbers[:, kept])

        # A bytearray grows in place, so the samples are never held twice.
        values, times, errors, count = bytearray(), bytearray(), dict[int, str](), 0
        for block, rows in _sample_rows(chain([first], blocks), table, max(kept, default=0), clock):
            values += block.numbers[rows][:, kept].astype(dtype).tobytes()
            if clock is not None:
                times += _times(block, rows, clock, clock in stamps, path).tobytes()
            errors = _junk(block, rows, kept, table) | errors
            count += int(rows.sum())
            check_size(path, count, len(kept))

    moments = np.frombuffer(times) if times else None
    if moments is not None and clock in stamps:
        moments = np.unwrap(moments, period=clock_period(first.cells[clock][0]))
    unit = stated_unit(table.preamble)
    described = tuple(replace(columns[at], unit=columns[at].unit or unit, error=errors.get(at, "")) for at in kept)
    rate = stated_rate(table.preamble, table.dialect.decimal)
    return [Recording(np.frombuffer(values, dtype).reshape(count, len(kept)), described, rate, moments, time_unit)]


def _stamp_columns(block: Block) -> list[int]:
    return [index for index, cells in block.cells.items() if re.search(r"\d:\d\d", cells[0] + cells[len(cells) // 2])]


def _choose_clock(block: Block, columns: tuple[Column, ...], stamps: list[int]) -> tuple[int | None, float | None]:
    numbers, named = block.numbers.copy(), list(columns)
    for index in stamps:
        numbers[:, index], named[index] = seconds_of_day(block.cells[index]), Column("time", Unit("time"))
    return find_clock(named, numbers) or (None, 1.0)


def _number_columns(block: Block, columns: tuple[Column, ...]) -> list[int]:
    """Those that are neither text nor blank. A sensor that gives nothing, or only error codes, is among them."""
    counts, is_named = np.isfinite(block.numbers).sum(axis=0), any(column.name for column in columns)
    found: list[int] = []
    for index, column in enumerate(columns):
        texts = np.flatnonzero(block.is_text[:, index])
        is_text = len(texts) > counts[index] and not _FAILED_READING.match(block.cells[index][texts[0]])
        is_blank = not counts[index] and not column.name and is_named
        if not is_text and not is_blank:
            found.append(index)
    return found


def _precision(path: Path, numbers: Floats) -> type[np.floating]:
    if path.stat().st_size < SINGLE_PRECISION_BYTES:
        return np.float64
    first = np.ma.masked_invalid(numbers)
    is_small = np.abs(first.mean(axis=0)) <= MAX_OFFSET_IN_SINGLE * first.std(axis=0)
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


def _times(block: Block, rows: Flags, clock: int, is_stamp: bool, path: Path) -> Floats:
    cells = block.cells.get(clock)
    times = seconds_of_day(cells) if is_stamp and cells else block.numbers[:, clock]
    for row in np.flatnonzero(rows & ~np.isfinite(times))[:1]:
        fault = f"{cells[row].strip()!r} is not a time" if cells else "the time is missing"
        raise InputError(f"{path}, line {block.lines[row]}: {fault}; correct it or remove the row")
    return times[rows]


def _junk(block: Block, rows: Flags, kept: list[int], table: Table) -> dict[int, str]:
    """What to say of the first cell of each kept column that is not a number."""
    return {
        index: f"{table.path}, line {block.lines[row]}: {table.header.names[index] or f'column {index + 1}'} is "
        f"{block.cells[index][row].strip()!r}; give a plain number, or leave the cell empty if there is none"
        for index in block.cells.keys() & kept
        for row in np.flatnonzero(block.is_text[:, index] & rows)[:1]
    }
