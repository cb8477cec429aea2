"""What one cell of a table holds."""

import math
import re
import unicodedata
from collections.abc import Collection

MISSING = frozenset(["", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"])
SWAP_MARKS = str.maketrans(",.", ".,")

STAMP = re.compile(r"\d:\d\d|^\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}$")  # a time of day anywhere, or a date alone
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def to_number(cell: str, decimal: str = ".") -> float | None:
    """The cell's number, NaN if it says that there is none, or None if it is text."""
    cell = cell.strip().lower()
    if cell in MISSING:
        return math.nan
    try:
        return float(_with_point(cell, decimal).replace("d", "e"))  # Fortran writes 1.0D-03
    except ValueError:
        return None


def to_complex(cell: str, decimal: str = ".") -> complex | None:
    """The cell's complex number, such as `0.1+0.2j` or `0.1 + 0.2i`, or None if it is text."""
    cell = re.sub(r"\s*([+-])\s*", r"\1", _with_point(cell.lower(), decimal))
    try:
        return complex(cell.replace("i", "j")) if re.search(r"[\d.][ij]", cell) else None
    except ValueError:
        return None


def to_fraction(cell: str, decimal: str = ".") -> float | None:
    """The fraction in a cell such as `1.2%`, or None if it is other text."""
    number = to_number(cell.strip()[:-1], decimal) if cell.strip().endswith("%") else None
    return None if number is None else number / 100


def is_failed_reading(text: str) -> bool:
    """Whether a cell's text, such as `ERR` or `#DIV/0!`, could not be a mistyped number."""
    return re.fullmatch(r"\s*#.*|\D*", text) is not None


def is_number(cell: str) -> bool:
    """Whether the cell holds a number, with either decimal mark."""
    number = to_number(cell.replace(",", "."))
    return number is not None and not math.isnan(number)


def is_mostly_text(texts: Collection[str], numbers: int) -> bool:
    """Whether a column with these `texts` and so many `numbers` holds remarks. The other decimal mark makes none."""
    mistyped = sum(map(is_number, texts))
    return len(texts) - mistyped > numbers + mistyped


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def to_name(cell: str) -> str:
    """The text of a cell, without spaces around it or the apostrophe of `protect`."""
    cell = cell.strip()
    if not cell.isascii():  # one spelling for what looks the same
        cell = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _with_point(cell: str, decimal: str) -> str:
    """The marks are swapped, so that the other one, which may group thousands, never passes for a decimal point."""
    return (cell.translate(SWAP_MARKS) if decimal == "," else cell).replace("\N{MINUS SIGN}", "-")
