"""What calamine does not tell of a workbook: how much memory it will take, and which cells show percentages."""

import html
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_expansion, max_values

MAX_EXPANDED_BYTES = 1_000_000_000
MAX_CELLS = 30_000_000  # in the rectangle around a sheet's values, which is held whole
MAX_EMPTY_CELLS = 1_000_000  # in that rectangle, if they also outnumber the values by ten to one
_BUILT_IN_PERCENT = ("9", "10")
_CELL = re.compile(rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]+)(\d+)")(?:(?=[^>]*?\bs="(\d+)"))?[^>]*(?<!/)>(?!</)')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*)?>")


def survey(path: Path) -> dict[str, set[tuple[int, int]]]:
    """Refuse too large a workbook, and give each .xlsx or .ods sheet's percentage cells as (row, column) from 0."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()), MAX_EXPANDED_BYTES)
        if "content.xml" in archive.namelist():
            return _survey_open_document(archive, path)
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        styles = _percent_styles(archive)
        return {name: _survey_sheet(archive, member, styles, path) for name, member in _sheets(archive).items()}


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    return {
        sheet.get("name", ""): members[link]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and members.get(link) in archive.namelist()
    }


def _percent_styles(archive: zipfile.ZipFile) -> set[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {*_BUILT_IN_PERCENT} | {
        form.get("numFmtId")
        for form in styles.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|\\.', "", form.get("formatCode", ""))  # a quoted sign does not scale
    }
    return {b"%d" % at for at, style in enumerate(styles.iterfind("{*}cellXfs/*")) if style.get("numFmtId") in formats}


def _survey_sheet(archive: zipfile.ZipFile, member: str, styles: set[bytes], path: Path) -> set[tuple[int, int]]:
    rows = columns = values = 0
    percentages = set()
    for text in _pieces(archive, member):
        if cells := _CELL.findall(text):
            letters, numbers, _ = zip(*cells, strict=True)
            rows, columns = max(rows, *map(int, set(numbers))), max(columns, *map(_column_number, set(letters)))
            values += len(cells)
        if styles:
            percentages |= {(int(row) - 1, _column_number(at) - 1) for at, row, style in cells if style in styles}
    _check_extent(path, rows, columns, values)
    return percentages


def _survey_open_document(archive: zipfile.ZipFile, path: Path) -> dict[str, set[tuple[int, int]]]:
    """The same where rows and cells have no addresses, but say how often they repeat."""
    rows = columns = values = row = column = height = 0
    sheets: dict[str, set[tuple[int, int]]] = {}
    percentages: set[tuple[int, int]] = set()
    for text in _pieces(archive, "content.xml"):
        for tag, attributes in _ODS_TAG.findall(text):
            repeated = re.search(rb'-repeated="(\d+)"', attributes) if b"-repeated" in attributes else None
            count = int(repeated[1]) if repeated else 1
            if tag == b"table":
                _check_extent(path, rows, columns, values)
                rows = columns = values = row = 0
                name = re.search(rb'table:name="([^"]*)"', attributes)
                percentages = sheets.setdefault(html.unescape(name[1].decode()) if name else "", set())
            elif tag == b"table-row":
                row, column, height = row + count, 0, count
            else:
                column += count
                if b"value-type" in attributes:
                    rows, columns, values = row, max(columns, column), values + min(count * height, 10)
                if b'value-type="percentage"' in attributes and len(percentages) + count * height < MAX_EMPTY_CELLS:
                    percentages.update(product(range(row - height, row), range(column - count, column)))
    _check_extent(path, rows, columns, values)
    return sheets


def _check_extent(path: Path, rows: int, columns: int, values: int) -> None:
    if rows * columns > min(MAX_CELLS, max_values(), max(MAX_EMPTY_CELLS, 10 * values)):
        raise InputError(
            f"{path} has a sheet whose cells reach row {rows:,} and column {columns:,}, over the limit: "
            "clear any stray cell far from the table (Ctrl+End finds it), or save the table as CSV"
        )


def _pieces(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """A member's XML in pieces that end before a tag which opens something."""
    rest = b""
    with archive.open(member) as file:
        while piece := file.read(1 << 20):
            text = rest + piece
            end = max(text.rfind(b"<c "), text.rfind(b"<x:c "), text.rfind(b"<table:"), len(text) - 4096, 0)
            yield text[:end]
            rest = text[end:]
    yield rest


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
