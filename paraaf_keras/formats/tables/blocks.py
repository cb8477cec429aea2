"""Turning a run of a table's lines into numbers.

NumPy's parser does it, but for rows of nothing but full-precision numbers. On those it takes over twice as long as
orjson, which makes the whole job of reading and identifying such a record take three quarters longer.
"""

import csv
import io
import struct
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import orjson

from paraaf_keras.arrays import Flags, Integers
from paraaf_keras.formats.tables.cells import SWAP_MARKS, to_complex, to_number
from paraaf_keras.formats.tables.dialect import SPACES, Dialect

LONG_CELL = 15  # characters: NumPy rounds longer numbers by a slow method


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a table.

    `numbers` (rows, columns) is NaN where a cell is empty or text, and `is_text` tells those two apart. `cells` has
    each column that holds any text or was asked for as text. `lines` and `widths` (rows,) are each row's line in the
    file and its number of cells, not counting empty ones past the last column.
    """

    numbers: np.ndarray
    is_text: Flags
    cells: dict[int, Sequence[str]]
    lines: Integers
    widths: Integers


Columns = list[Sequence[str] | np.ndarray]  # each as its cells, or as numbers already
Split = tuple[Columns, Integers, Integers]  # and each row's offset in lines, and its width


def parse_block(
    text: str, first_line: int, dialect: Dialect, width: int, as_text: Collection[int] = (), is_real: bool = True
) -> Block:
    """The rows of `text`, which is whole lines. Blank lines and comments are left out.

    Unless `is_real`, cells such as `0.1+0.2j` are numbers too, and make the block's numbers complex.
    """
    if not as_text and (plain := _long_numbers(text, dialect, width)) is not None:
        lines = first_line + np.arange(len(plain))
        return Block(plain, np.zeros(plain.shape, bool), {}, lines, np.full(len(plain), width))
    split = _split_evenly(text, dialect, width, as_text, is_real) or _split_rows(text, dialect, width)
    columns, offsets, widths = split
    numbers, is_text, cells = [], np.zeros((len(offsets), width), bool), {}
    for index, column in enumerate(columns):
        if not isinstance(column, np.ndarray):
            values, is_text[:, index] = _column_numbers(column, dialect.decimal, is_real or index in as_text)
            if index in as_text or is_text[:, index].any():
                cells[index] = column
            column = values
        numbers.append(column)
    return Block(np.array(numbers).T, is_text, cells, first_line + offsets, widths)


def _long_numbers(text: str, dialect: Dialect, width: int) -> np.ndarray | None:
    """The whole block, if it is full rows of long numbers that are also JSON. Packing checks lengths and types."""
    if dialect != Dialect(",") or text.find("\n") < LONG_CELL * width or any(sign in text for sign in "ul]"):
        return None  # true and false would pass as 1 and 0
    with suppress(ValueError, TypeError, struct.error):
        rows = orjson.loads("[[" + text.removesuffix("\n").replace("\n", "],[") + "]]")
        return np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows))).reshape(-1, width)
    return None


def _split_evenly(text: str, dialect: Dialect, width: int, as_text: Collection[int], is_real: bool) -> Split | None:
    """All rows in one pass of NumPy's parser, if each is full and has numbers wherever the first one has."""
    separator, has_commas = dialect.separator, dialect.decimal == ","
    if has_commas and separator == ",":
        return None
    lines = (text.translate(SWAP_MARKS) if has_commas else text).removesuffix("\n").split("\n")
    first = dialect.split(lines[0])
    if len(first) < width or not lines[0].strip() or (separator == SPACES and ("(" in text or "[" in text)):
        return None
    kinds = [object if index in as_text else _kind(cell, is_real) for index, cell in enumerate(first)]
    fields = np.dtype([("", kind) for kind in kinds])
    try:
        rows = np.loadtxt(lines, fields, None, None if separator == SPACES else separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    columns: Columns = [rows[name] for name in fields.names or ()]
    for index in (index for index, kind in enumerate(kinds) if kind is object):
        cells = list(columns[index])
        columns[index] = [cell.translate(SWAP_MARKS) for cell in cells] if has_commas else cells
        if '"' in text and any('"' in cell for cell in cells):  # a quotation mark after a blank
            return None
    if len(rows) != len(lines) or any(any(map(bool, column)) for column in columns[width:]):
        return None
    return columns[:width], np.arange(len(rows)), np.full(len(rows), width)


def _kind(cell: str, is_real: bool) -> type:
    for kind in (float,) if is_real or "j" not in cell else (complex,):
        with suppress(ValueError):
            kind(cell)
            return kind
    return object


def _split_rows(text: str, dialect: Dialect, width: int) -> Split:
    if dialect.separator == SPACES:
        numbered = list(enumerate(map(dialect.split, text.split("\n"))))
    else:
        reader = csv.reader(io.StringIO(text), delimiter=dialect.separator, skipinitialspace=True)
        numbered = [(reader.line_num - 1, row) for row in reader]
    rows, offsets, widths = [], [], []
    for offset, row in numbered:
        if not row or (len(row) == 1 and not row[0].strip()) or (len(row) != width and row[0].startswith("# ")):
            continue
        while len(row) > width and not row[-1].strip():
            row.pop()
        offsets.append(offset)
        widths.append(len(row))
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
    return list(zip(*rows, strict=True)) or [()] * width, np.array(offsets, int), np.array(widths, int)


def _column_numbers(cells: Sequence[str], decimal: str, is_real: bool) -> tuple[np.ndarray, Flags | bool]:
    """A column's numbers and which of its cells are text, by the fastest way that takes them all."""
    pointed = [cell or "nan" for cell in cells]
    if decimal == ",":
        pointed = [cell.translate(SWAP_MARKS) for cell in pointed]
    with suppress(ValueError):
        return np.array(pointed, dtype=float), False
    if all(":" in cell for cell in cells):  # time stamps, which all differ
        return np.full(len(cells), np.nan), True
    if not is_real and any(to_complex(cell, decimal) is not None for cell in cells[:20]):
        with suppress(ValueError):
            return np.array([complex(cell.replace("i", "j").replace(" ", "")) for cell in pointed]), False
    known: dict[str, complex | None] = {cell: to_number(cell, decimal) for cell in set(cells)}
    if not is_real:
        known |= {cell: to_complex(cell, decimal) for cell, number in known.items() if number is None}
    values = [known[cell] for cell in cells]
    is_text = np.array([value is None for value in values], bool)
    return np.array([np.nan if value is None else value for value in values]), is_text
