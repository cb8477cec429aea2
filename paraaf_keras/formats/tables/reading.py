"""Opening a text table or a spreadsheet, to read it block by block."""

import csv
import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from paraaf_keras.errors import InputError
from paraaf_keras.formats.signatures import WORKBOOK, find_format
from paraaf_keras.formats.tables.blocks import Block, parse_block
from paraaf_keras.formats.tables.dialect import SPACES, Dialect, find_dialect
from paraaf_keras.formats.tables.header import Header, header_above_numbers, header_with
from paraaf_keras.formats.text import open_text

BLOCK_CHARACTERS = 1 << 18
MAX_LINE_CHARACTERS = 1 << 22
HEAD_LINES = 600  # the header must be among these


@dataclass(frozen=True)
class Table:
    """An open table. `preamble` is every line above the data, and `head` the data that was read with it."""

    path: Path
    dialect: Dialect
    header: Header
    preamble: list[str]
    head: str
    file: TextIO

    def first_block(self) -> Block | None:
        """The first rows, which `blocks` gives again."""
        block = parse_block(self.head, self.header.lines + 1, self.dialect, len(self.header.names))
        return block if len(block.lines) else None

    def blocks(self, as_text: Collection[int] = (), is_real: bool = True) -> Iterator[Block]:
        """The rows below the header, once. The columns `as_text` keep their cells even if these are numbers."""
        line, text = self.header.lines + 1, self.head
        while text:
            block = parse_block(text, line, self.dialect, len(self.header.names), as_text, is_real)
            if len(block.lines):
                yield block
            line, text = line + text.count("\n"), _read_lines(self.file, self.path)


@contextmanager
def open_table(path: Path, keys: Sequence[Callable[[str], bool]] = (), key: str = "") -> Iterator[Table]:
    """Open a table whose header has a name that one of `keys` accepts, such as `key`; without them, any of numbers."""
    is_sheet = find_format(path) == WORKBOOK
    if is_sheet:
        from paraaf_keras.formats.tables.spreadsheets import sheet_as_csv
    with io.StringIO(sheet_as_csv(path, keys)) if is_sheet else open_text(path) as file:
        try:
            text = _read_lines(file, path)
            if "\0" in text[:100]:
                raise InputError(f"{path} is neither text nor in a known format: save it as CSV (UTF-8)")
            lines = text.split("\n", HEAD_LINES)[:HEAD_LINES]
            dialect = Dialect(",") if is_sheet else find_dialect(lines, path)
            rows = [dialect.split(line.lstrip("#% ") if dialect.separator == SPACES else line) for line in lines]
            headers = (header_with(rows, is_key) for is_key in keys)
            header = next(filter(None, headers), None) if keys else header_above_numbers(rows, path)
            if header is None:
                raise InputError(f"{path} has no {key} column: name the columns in a row above the numbers")
            head = "".join(text.split("\n", header.lines)[header.lines :]) or _read_lines(file, path)
            yield Table(path, dialect, header, lines[: header.lines], head, file)
        except csv.Error as error:
            raise InputError(f"{path} is not a table ({error}): look for a quotation mark left open") from error


def _read_lines(file: TextIO, path: Path) -> str:
    """About a block of text, up to the end of a row."""
    text = file.read(BLOCK_CHARACTERS)
    rest = file.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise InputError(
            f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters: put each sample on its own row"
        )
    text += rest
    for _ in range(20):  # a quoted cell may hold line breaks
        if '"' not in text or text.count('"') % 2 == 0:
            break
        text += file.readline(MAX_LINE_CHARACTERS)
    return text
