"""Turning a run of a table's lines into numbers.

orjson does the conversion wherever the numbers are also valid JSON: on long decimals it is three times as fast as
NumPy's own parser, and it needs under half the memory of pandas, polars or pyarrow.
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

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.formats.tables.cells import SWAP_MARKS, to_number
from paraaf_keras.formats.tables.dialect import SPACES, Dialect


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a table.

    `numbers` (rows, columns) is NaN where a cell is empty or text, and `is_text` tells those two apart. `cells` has
    each column that holds any text or was asked for as text. `lines` and `widths` (rows,) are each row's line in the
    file and its number of cells, not counting empty ones past the last column.
    """

    numbers: Floats
    is_text: Flags
    cells: dict[int, Sequence[str]]
    lines: Integers
    widths: Integers


def parse_block(text: str, first_line: int, dialect: Dialect, width: int, as_text: Collection[int] = ()) -> Block:
    """The rows of `text`, which is whole lines. Blank lines and comments are left out."""
    numbers = None if as_text else _plain_numbers(text, dialect, width)
    if numbers is not None:
        lines = first_line + np.arange(len(numbers))
        return Block(numbers, np.zeros(numbers.shape, bool), {}, lines, np.full(len(numbers), width))

    columns, offsets, widths = _split_evenly(text, dialect, width) or _split_rows(text, dialect, width)
    numbers, is_text = np.empty((len(offsets), width)), np.zeros((len(offsets), width), bool)
    for column, cells in enumerate(columns):
        numbers[:, column], is_text[:, column] = _column_numbers(cells, dialect.decimal)
    kept = {column: cells for column, cells in enumerate(columns) if column in as_text or is_text[:, column].any()}
    return Block(numbers, is_text, kept, first_line + offsets, widths)


def _json_numbers(rows: str, width: int) -> Floats | None:
    """`rows` such as `1,2],[3,4` as (rows, width), if they are just that. Packing checks lengths and types."""
    if "u" not in rows and "l" not in rows:  # true and false would pass as 1 and 0
        with suppress(ValueError, TypeError, struct.error):
            packed = b"".join(starmap(struct.Struct(f"{width}d").pack, orjson.loads(f"[[{rows}]]")))
            return np.frombuffer(packed).reshape(-1, width)
    return None


def _plain_numbers(text: str, dialect: Dialect, width: int) -> Floats | None:
    """The whole block at once, if it is full rows of numbers and nothing else."""
    text = text.removesuffix("\n")
    if dialect.separator != ",":
        if ("." if dialect.decimal == "," else ",") in text:
            return None
        if dialect.separator == SPACES:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        text = text.replace(",", ".").replace(dialect.separator, ",")
    elif dialect.decimal == ",":
        return None
    if text.endswith(","):
        text = text[:-1].replace(",\n", "\n")
    return None if "]" in text else _json_numbers(text.replace("\n", "],["), width)


Split = tuple[list[Sequence[str]], Integers, Integers]  # the columns; each row's offset in lines, and its width


def _split_evenly(text: str, dialect: Dialect, width: int) -> Split | None:
    """All cells with one split, if every line is a full row and its quotes, if any, protect nothing."""
    parts = text.split('"')
    quoted = "".join(parts[1::2])
    if dialect.separator == SPACES or width == 1 or dialect.separator in quoted or "\n" in quoted or "" in parts[1:-1]:
        return None
    lines = "".join(parts).removesuffix("\n").split("\n")
    if any(line.count(dialect.separator) != width - 1 for line in lines):
        return None
    cells = dialect.separator.join(lines).split(dialect.separator)
    return [cells[column::width] for column in range(width)], np.arange(len(lines)), np.full(len(lines), width)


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


def _column_numbers(cells: Sequence[str], decimal: str) -> tuple[Floats, Flags | bool]:
    """A column's numbers and which of its cells are text, by the fastest way that takes them all."""
    pointed = cells if decimal == "." else "\0".join(cells).translate(SWAP_MARKS).split("\0")
    numbers = _json_numbers(",".join(pointed), len(cells))
    if numbers is not None:
        return numbers[0], False
    with suppress(ValueError):
        return np.array(pointed, dtype=float).reshape(len(cells)), False
    if all(":" in cell for cell in cells):  # time stamps, which all differ
        return np.full(len(cells), np.nan), True
    known = {cell: to_number(cell, decimal) for cell in set(cells)}
    values = [known[cell] for cell in cells]
    return np.array(values, dtype=float), np.array([value is None for value in values], bool)
