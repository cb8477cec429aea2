"""Excel and OpenDocument workbooks, as the CSV that they would export."""

import csv
import io
from collections.abc import Callable
from pathlib import Path

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import check_file, parsing

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_SPREADSHEET_BYTES = 200_000_000


def sheet_as_csv(path: Path, is_key: Callable[[str], bool] | None) -> str:
    """The one sheet that has a heading which `is_key` accepts; or without it, the longest sheet."""
    require_extra("formats", "python_calamine")
    from python_calamine import CalamineWorkbook

    check_file(path, MAX_SPREADSHEET_BYTES)
    with parsing(path, "a workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    if is_key:
        sheets = {
            name: rows for name, rows in sheets.items() if any(is_key(str(cell)) for row in rows[:50] for cell in row)
        }
        if len(sheets) > 1:
            raise InputError(f"{path} has a table on each of the sheets {', '.join(sheets)}: put them all on one")
    text = io.StringIO()
    rows = max(sheets.values(), key=len, default=[])
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    return text.getvalue()


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).replace("\n", " ")
