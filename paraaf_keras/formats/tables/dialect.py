"""Which separator and decimal mark a text table uses."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.tables.cells import is_number

SPACES = " "
_SPACED_CELL = re.compile(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]](?!\S))?')  # a unit in brackets stays with its name


@dataclass(frozen=True)
class Dialect:
    """A separator, which is SPACES for any run of blanks, and a decimal mark."""

    separator: str
    decimal: str = "."

    def split(self, line: str) -> list[str]:
        """The cells of one line."""
        if self.separator == SPACES:
            quoted = '"' in line or "(" in line or "[" in line
            return [cell.strip('"') for cell in _SPACED_CELL.findall(line)] if quoted else line.split()
        if '"' in line:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return line.split(self.separator)


def find_dialect(lines: Sequence[str], path: Path) -> Dialect:
    """The dialect of a file that starts with `lines`. The last of them decide, since the first may be a preamble."""
    body = [line for line in lines if line.strip(" \t,;|")][-30:]
    separator = _find_separator(body)
    if separator == "," and _is_one_column(lines, body, path):
        separator = SPACES
    numbers = [cell for line in body for cell in Dialect(separator).split(line) if is_number(cell)]
    commas, points = (sum(mark in cell for cell in numbers) for mark in ",.")
    return Dialect(separator, "," if commas > points or (separator == ";" and not points) else ".")


def _find_separator(body: Sequence[str]) -> str:
    def rows_with_numbers(separator: str) -> int:
        return sum(len(cells) > 1 and any(map(is_number, cells)) for cells in map(Dialect(separator).split, body))

    counts = {separator: rows_with_numbers(separator) for separator in ("\t", ";", "|", ",", SPACES)}
    if not any(counts.values()):
        return max("\t;|,", key="".join(body).count) if re.search("[\t;|,]", "".join(body)) else SPACES
    separator = next(separator for separator, count in counts.items() if 2 * count > max(counts.values()))
    words = body[-1].split()
    spaced_decimal_commas = len(words) > 1 and all(is_number(word) and word.strip(",") == word for word in words)
    return SPACES if separator == "," and spaced_decimal_commas else separator


def _is_one_column(lines: Sequence[str], body: Sequence[str], path: Path) -> bool:
    """Whether lines such as `0,25` are one number each, or the only commas are in the preamble."""
    if all(is_number(line) and "," not in line for line in body[-3:]):
        return True
    first = next((index for index, line in enumerate(lines) if is_number(line) and "," in line), None)
    if first is None or not all(is_number(line) and "." not in line for line in body[-3:]):
        return False
    if any(re.search(r"^\s*-0,|,0\d|,\d+[eE]", line) for line in lines[first:]):
        return True
    if any("," in line for line in lines[:first]) or any(",-" in line for line in lines[first:]):
        return False
    raise InputError(
        f"{path}, line {first + 1}: {lines[first].strip()!r} may be one number or two; "
        "save the file with decimal points, or name both columns in a header"
    )
