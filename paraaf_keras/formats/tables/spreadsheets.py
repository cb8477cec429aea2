"""Excel and OpenDocument workbooks, as the CSV that they would export."""

import csv
import io
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import check_file, parsing
from paraaf_keras.formats.tables.workbook_xml import survey

MAX_SPREADSHEET_BYTES = 200_000_000
HEADING_ROWS = 50


def sheet_as_csv(path: Path, keys: Sequence[Callable[[str], bool]]) -> str:
    """The one sheet with a heading that the first possible of `keys` accepts; or without keys, the longest sheet."""
    require_extra("formats", "python_calamine")
    from python_calamine import CalamineWorkbook

    check_file(path, MAX_SPREADSHEET_BYTES)
    text = io.StringIO()
    with parsing(path, "a workbook"), path.open("rb") as file:
        percentages = survey(path)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        sheets = [sheet for sheet in sheets if sheet.end]
        if sheets := _with_heading(sheets, keys, path) if keys else sheets:
            sheet = max(sheets, key=lambda sheet: sheet.height)
            in_percent = percentages.get(sheet.name, set())
            rows = enumerate(sheet.to_python(skip_empty_area=False))
            csv.writer(text, lineterminator="\n").writerows(_row_text(*row, in_percent) for row in rows)
    return text.getvalue()


def _with_heading(sheets: list[Any], keys: Sequence[Callable[[str], bool]], path: Path) -> list[Any]:
    texts = [
        [cell for row in sheet.to_python(nrows=HEADING_ROWS) for cell in row if isinstance(cell, str)]
        for sheet in sheets
    ]
    for is_key in keys:
        found = [sheet for sheet, cells in zip(sheets, texts, strict=True) if any(map(is_key, cells))]
        if len(found) > 1:
            names = ", ".join(sheet.name for sheet in found)
            raise InputError(f"{path} has a table on each of the sheets {names}: put them all on one")
        if found:
            return found
    return []


def _row_text(row: int, values: Sequence[object], in_percent: Collection[tuple[int, int]]) -> list[str]:
    return [
        str(value).replace("\n", " ")
        if not isinstance(value, float)
        else f"{100 * value:.15g}%"
        if (row, column) in in_percent
        else str(value).removesuffix(".0")
        for column, value in enumerate(values)
    ]
