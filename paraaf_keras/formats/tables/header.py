"""Where a table's header and data start, below whatever a logger or a person put above them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.tables.cells import MISSING, STAMP, is_number, to_name
from paraaf_keras.formats.units import Unit, find_unit, stated_unit

Row = Sequence[str]
COMMENT_MARKS = "#%; "
_LABEL = re.compile(r"(headers?|columns?|fields?|names)\W*", re.IGNORECASE)  # before the names in a logger's header


@dataclass(frozen=True)
class Header:
    """Each column's name ("" if none) and its unit from a units row, and the number of lines above the data."""

    names: tuple[str, ...]
    units: tuple[Unit | None, ...]
    lines: int


def header_with(rows: Sequence[Row], is_key: Callable[[str], bool]) -> Header | None:
    """The header of a table that has a known column: the fullest row that names it."""
    found = [index for index, row in enumerate(rows) if any(map(is_key, _names(row)))]
    if not found:
        return None
    index = max(found, key=lambda index: (sum(map(bool, _names(rows[index]))), not any(map(STAMP.search, rows[index]))))
    below = rows[index + 1] if index + 1 < len(rows) else []
    has_units = any(find_unit(cell) for cell in below if cell.strip() != "-") and not any(map(is_number, below))
    names = _names(rows[index])
    if len(below) == len(names) + 1 and all(map(STAMP.search, below[:2])):
        names = ["date", *names]  # blanks separate the cells, and so split the time stamp
    return _header(names, below if has_units else [], _width(names), index + 1 + has_units)


def header_above_numbers(rows: Sequence[Row], path: Path) -> Header:
    """The header, if any, of a table whose columns can have any names."""
    last_rows = [row for row in rows if any(map(str.strip, row))][-10:]
    model = max(reversed(last_rows), key=_fullness, default=[])
    kinds = {column: "number" if _is_nan(cell) else _kind(cell) for column, cell in enumerate(model)}
    kinds = {column: kind for column, kind in kinds.items() if kind in ("number", "stamp")}
    if not any(map(is_number, model)):
        raise InputError(f"{path} has no rows of plain numbers: expected one row a sample and one column a channel")
    start = next(index for index, row in enumerate(rows) if row is model or _is_data(row, kinds))
    if _counts_columns(rows[start]) and not all(cell.strip().lstrip("-").isdigit() for cell in model):
        start += 1  # pandas calls unnamed columns 0, 1, 2, ...

    above = [_names(row) for row in rows[:start] if any(map(str.strip, row))]
    above = [row[1:] if _width(row) == _width(model) + 1 and _LABEL.fullmatch(row[0]) else row for row in above]
    if above and len(above[-1]) == len(model) - 1 and kinds.get(0) == kinds.get(1) == "stamp":
        above[-1] = ["date", *above[-1]]  # blanks separate the cells, and so split the time stamp
    candidates = [row for row in above if _can_name(row, kinds, len(model))]
    units = next((row for row in reversed(above) if _is_units(row, kinds)), [])
    if candidates == [units] and len(set(units)) == len(units) and all(map(str.isupper, units[1:] or units)):
        units = []  # a lone row such as `E,N,V` holds names
    names = max(
        (row for row in reversed(candidates) if row is not units),
        key=lambda row: len({row[column] for column in kinds if _kind(row[column]) == "word"}),
        default=[],
    )
    if not names and above and _splits_decimals(above[-1], model):
        raise InputError(
            f"{path}, line {start + 1}: {len(model)} cells stand under {len(above[-1])} headings; "
            "if the numbers have decimal commas, separate the columns with semicolons"
        )
    return _header(names, units, max(_width(names), *map(_width, [model, *rows[start : start + 10]])), start)


def _header(names: Row, units: Row, width: int, lines: int) -> Header:
    blanks = [""] * width
    return Header(tuple([*names, *blanks][:width]), tuple(map(stated_unit, [*units, *blanks][:width])), lines)


def _names(row: Row) -> list[str]:
    """A row's cells as names, without the comment mark that NumPy and others put before a header."""
    if len(row) > 1 and row[0].strip() in ("#", "%"):
        return ["#", *map(to_name, row[1:])]
    return [to_name(cell if column else cell.lstrip(COMMENT_MARKS)) for column, cell in enumerate(row)]


def _width(row: Row) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell.strip()), default=0)


def _fullness(row: Row) -> tuple[bool, int, int]:
    """Ranks rows as models of the data. `nan` counts, or a header such as `t,1,2` would outrank dead sensors."""
    numbers = sum(map(is_number, row))
    return numbers > 0, numbers + sum(map(_is_nan, row)), numbers


def _is_nan(cell: str) -> bool:
    return cell.strip().lower() == "nan"


def _kind(cell: str) -> str:
    cell = cell.strip()
    if cell.lower() in MISSING:
        return "missing"
    return "number" if is_number(cell) else "stamp" if STAMP.search(cell) else "word"


def _is_data(row: Row, kinds: dict[int, str]) -> bool:
    if len(row) <= max(kinds):
        return False
    if not row[min(kinds)].strip() and not any(is_number(cell) and not cell.strip().isdigit() for cell in row):
        return False  # an empty row, or column numbers beside an unnamed index
    fits = [_kind(row[column]) in (kind, "missing") for column, kind in kinds.items()]
    return fits[0] and 2 * sum(fits) >= len(fits)


def _counts_columns(row: Row) -> bool:
    cells = [cell.strip() for cell in row]
    return len(cells) > 1 and any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def _is_units(row: Row, kinds: dict[int, str]) -> bool:
    cells = [row[column] for column in kinds if column < len(row) and row[column]]
    return len(row) > max(kinds) and 2 * sum(find_unit(cell) is not None for cell in cells) > len(cells)


def _can_name(row: Row, kinds: dict[int, str], width: int) -> bool:
    """Whether `row` has a name for each column of data. The first, an index, may go without."""
    if len(row) <= max(kinds) or _width(row) > width + 1 or (len(kinds) == 1 and re.search("[:=]", row[min(kinds)])):
        return False
    cells = [row[column] for column in kinds]
    numbers = [cell for cell in cells if is_number(cell)]
    is_setting = len(cells) == 2 and len(numbers) == 1 and numbers[0] not in ("0", "1")  # such as "Rate,200"
    return all(cells[1:] or cells) and all(map(str.isdigit, numbers)) and not is_setting


def _splits_decimals(heading: Row, data: Row) -> bool:
    all_whole = all(re.fullmatch(r"\s*-?\d+([eE][-+]?\d+)?\s*", cell) for cell in data[1:])
    return all_whole and 1 < len(heading) < len(data) and not any(map(is_number, heading))
