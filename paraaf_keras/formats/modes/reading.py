"""Which files hold modes, and in which layout."""

import re
from pathlib import Path

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.modes.case import Case
from paraaf_keras.formats.modes.roles import CASE, is_date, is_frequency, is_tracked, parse
from paraaf_keras.formats.modes.table import read_rows
from paraaf_keras.formats.signatures import TABLE, UNIVERSAL, WORKBOOK, find_format
from paraaf_keras.formats.tables.cells import is_number
from paraaf_keras.formats.tables.reading import Table, open_table

MAX_MODES_COLUMNS = 20_000
_KEYS = (is_frequency, is_tracked, is_date)  # what marks the header, in order of preference


def read_cases(path: Path) -> list[Case]:
    """The cases of a table or a Universal File."""
    kind = find_format(path)
    if kind == UNIVERSAL:
        from paraaf_keras.formats.modes.uff import read_uff_modes

        return read_uff_modes(path)
    if kind not in (TABLE, WORKBOOK):
        raise InputError(
            f"{path} is {kind}, and modes are read from tables and Universal Files: save them as CSV with one row a "
            "mode and a frequency_hz column; or if it is an acceleration record, find its modes with `paraaf identify`"
        )
    with open_table(path, _KEYS, "frequency_hz") as table:
        if len(table.header.names) > MAX_MODES_COLUMNS:
            raise InputError(f"{path} has over {MAX_MODES_COLUMNS:,} columns: keep those of the model's sensors")
        if _is_transposed(table):
            raise InputError(
                f"{path}, line {table.header.lines}: the frequencies stand in a row, so each mode has a column; "
                "transpose the table, to one row a mode under the headings frequency_hz and the sensors' names"
            )
        if _is_record(table):
            raise InputError(f"{path} is a record, with no frequency_hz column: find its modes with `paraaf identify`")
        if any(map(is_frequency, table.header.names)):
            return read_rows(table)
        from paraaf_keras.formats.modes.tracked import read_tracked

        return read_tracked(table)


def has_modes(path: Path) -> bool:
    """Whether the file is one of modes, judged by its first rows."""
    from paraaf_keras.formats.modes.tracked import frequency_columns
    from paraaf_keras.formats.uff import open_universal

    kind = find_format(path)
    if kind == UNIVERSAL:
        return 55 in open_universal(path).get_set_types()
    if kind not in (TABLE, WORKBOOK):
        return False
    with open_table(path, _KEYS) as table:
        first = table.first_block()
        if first is None or _is_record(table):
            return False
        if _is_transposed(table):
            return len(first.lines) < 100  # else it is a setting above a record
        named = [at for at, name in enumerate(table.header.names) if is_frequency(name)]
        if named:  # a setting such as `Frequency,200` has a record's header below it, or samples of both signs
            return bool(not first.is_text[0].all() and len(np.unique(first.numbers[:, named[0]].clip(max=0))) < 10)
        return bool(frequency_columns(table, first))


def _is_transposed(table: Table) -> bool:
    first, *rest = [name for name in table.header.names if name]
    return is_frequency(first) and any(is_number(name) and not name.isdigit() for name in rest)


def _is_record(table: Table) -> bool:
    """Whether the rows name neither cases nor modes, and follow each other as fast as samples."""
    names = table.header.names
    spelled_out = [name for name in names if re.search("(?i)hz|freq|mod", name) and is_tracked(name)]  # unlike `F1`
    if len(spelled_out) > 1 or any(re.fullmatch(CASE, parse(name)[0]) for name in names):
        return False
    from paraaf_keras.formats.records.table import has_fast_clock

    return has_fast_clock(table)
