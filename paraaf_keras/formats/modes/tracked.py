"""Tracked frequencies as owners keep them: one row a date and one column a mode."""

import math
import re

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column, describe, to_celsius
from paraaf_keras.formats.modes import roles
from paraaf_keras.formats.modes.case import Case
from paraaf_keras.formats.tables.blocks import Block
from paraaf_keras.formats.tables.cells import STAMP, is_failed_reading, is_mostly_text, to_name
from paraaf_keras.formats.tables.reading import Table

MAX_SPREAD = 0.5  # of a mode's median: the range of the middle half of its frequencies
_DAMPING = rf"(mode)?(\d*)(?:{roles.DAMPING}|d|z)(mode)?(\d*)"
_HOUSEKEEPING = r"\b(v?batt?\w*|record|index|id|count\w*|status|pressure|rh)\b"


def frequency_columns(table: Table, first: Block) -> list[int]:
    """The columns of tracked frequencies; none if their values could not be such."""
    columns = describe(table.header.names, table.header.units)
    found = [at for at, column in enumerate(columns) if roles.is_tracked(column.heading) or _in_hertz(column)]
    if not found and _stamp_columns(first):  # dated rows, and names such as `B1` and `Torsion`
        found = [
            at
            for at, column in enumerate(columns)
            if column.name
            and not (column.unit or column.is_thermometer or column.is_weather or column.is_vibration)
            and not re.search(_HOUSEKEEPING, column.words)
            and not re.fullmatch(f"{_DAMPING}|{roles.DATE}|{roles.DATE_PART}", roles.parse(column.heading)[0])
            and not is_mostly_text(_texts(first, at), np.isfinite(first.numbers[:, at]).sum())
        ]
    return found if all(_is_steady(first.numbers[:, at]) for at in found) else []


def read_tracked(table: Table) -> list[Case]:
    """One case a row, with the modes that it has, in the order of their columns."""
    path, names = table.path, table.header.names
    first = table.first_block()
    modes = frequency_columns(table, first) if first else []
    if not first or not modes:
        raise InputError(
            f"{path} has no frequency_hz column, nor columns of tracked frequencies such as `f1 (Hz)`: "
            "if it is an acceleration record, find its modes with `paraaf identify`"
        )
    columns, words = describe(names, table.header.units), [roles.parse(name)[0] for name in names]
    labels = [at for at, word in enumerate(words) if re.fullmatch(roles.CASE, word)] or sorted(
        {at for at, word in enumerate(words) if re.fullmatch(f"{roles.DATE}|{roles.DATE_PART}", word)}
        | set(_stamp_columns(first))
    )
    units = [stated or roles.parse(name)[1] for name, stated in zip(names, table.header.units, strict=True)]
    factors = np.array([unit.factor if unit else 1.0 for unit in units])
    damping = _damping_columns(words, modes)
    thermometers = {at: column for at, column in enumerate(columns) if column.is_thermometer}

    cases: list[Case] = []
    for block in table.blocks(as_text=labels):
        numbers = block.numbers * factors
        frequencies, ratios = numbers[:, modes], numbers[:, damping]
        is_found = (frequencies > 0) & (frequencies < np.inf)  # 0 and -999 mark gaps too
        degrees = {
            column.name: to_celsius(column, block.numbers[:, at]).tolist() for at, column in thermometers.items()
        }
        errors = _errors(block, table, [*modes, *thermometers])
        for row, found in enumerate(is_found):
            label = " ".join([to_name(block.cells[at][row]) for at in labels]).strip()
            if not found.any() and not any(map(str.isdigit, label)):
                continue  # an empty row, a remark or the header again
            if label.lower() in ("mean", "average", "median", "min", "max", "std", "sd", "total", "sum"):
                continue
            temperatures = {name: values[row] for name, values in degrees.items() if not math.isnan(values[row])}
            own = frequencies[row, found]
            cases.append(
                Case(
                    label or str(len(cases) + 1),
                    own,
                    np.empty((len(own), 0)),
                    (),
                    ratios[row, found] if damping else None,
                    None,
                    temperatures,
                    errors.get(row, ""),
                    np.flatnonzero(found) + 1,
                )
            )
    return cases


def _in_hertz(column: Column) -> bool:
    return column.kind == "frequency" and not re.search(roles.NO_MODE, Column(column.heading).words)


def _stamp_columns(block: Block) -> list[int]:
    return [at for at, cells in block.cells.items() if STAMP.search(cells[0].strip())]


def _texts(block: Block, column: int) -> list[str]:
    return [block.cells[column][row] for row in np.flatnonzero(block.is_text[:, column]).tolist()]


def _is_steady(values: Floats) -> bool:
    """Whether the values stay near one positive number, as neither samples nor the entries of a shape do."""
    positive, negative = values[(values > 0) & (values < np.inf)], values[values < 0]
    if len(np.unique(negative)) > 1:  # a single one may mark gaps
        return False
    low, middle, high = np.percentile(positive, [25, 50, 75]) if len(positive) else (0, 0, 0)
    return bool(high - low <= MAX_SPREAD * middle)


def _damping_columns(words: list[str], modes: list[int]) -> list[int]:
    """Each mode's column of damping, if all have one with their number."""
    matches = {at: re.fullmatch(_DAMPING, word) for at, word in enumerate(words)}
    by_number = {re.sub(r"\D", "", words[at]): at for at, match in matches.items() if match}
    numbers = [re.sub(r"\D", "", words[at]) for at in modes]
    return (
        [by_number[number] for number in numbers] if all(number and number in by_number for number in numbers) else []
    )


def _errors(block: Block, table: Table, columns: list[int]) -> dict[int, str]:
    """What is wrong with each bad row. A row may end early, since its last modes may be missing."""
    names, errors = table.header.names, {}
    for at in block.cells.keys() & columns:
        for row in np.flatnonzero(block.is_text[:, at]).tolist():
            if not is_failed_reading(cell := block.cells[at][row].strip()):
                errors[row] = (
                    f"{names[at]} is {cell!r}; give a number like 0{table.dialect.decimal}5, or leave the cell empty"
                )
    for row in np.flatnonzero(block.widths > len(names)).tolist():
        errors[row] = f"{block.widths[row]} cells stand under {len(names)} headings; give each column one cell"
    return {row: f"{table.path}, line {block.lines[row]}: {error}" for row, error in errors.items()}
