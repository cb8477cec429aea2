"""Modes from a table with one row a mode."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.tables.blocks import Block
from paraaf_keras.formats.tables.cells import to_complex, to_name
from paraaf_keras.formats.tables.reading import Table, open_table
from paraaf_keras.modal.column_roles import Roles, find_roles, is_frequency
from paraaf_keras.modal.types import BadCase, Modes

MAX_MODES_COLUMNS = 20_000
TOTALS = ("total", "totals", "sum", "grand total")


@dataclass
class _Rows:
    """The rows that hold a mode, gathered block by block.

    `errors` says what is wrong with a row. `texts` has the cells that are no numbers, by column and row: whether they
    are junk is known only once the whole column is.
    """

    numbers: list[Floats] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))


def read_table_modes(path: Path) -> list[Modes | BadCase]:
    """The cases of a CSV file or a spreadsheet."""
    rows = _Rows()
    with open_table(path, is_frequency, "frequency_hz") as table:
        if len(table.header.names) > MAX_MODES_COLUMNS:
            raise InputError(f"{path} has over {MAX_MODES_COLUMNS:,} columns: keep those of the model's sensors")
        roles = find_roles(table.header, path)
        labels = [column for column in (roles.case, roles.mode) if column is not None]
        for block in table.blocks(as_text=[roles.frequency, *labels]):
            _add_block(rows, block, table, roles)
    if not rows.lines:
        raise InputError(f"{path} has a header but no modes: add one row for each mode")
    numbers = np.concatenate(rows.numbers)
    rows.numbers.clear()
    sensors = _find_sensors(rows, numbers, roles)

    frequencies, shapes, names = numbers[:, roles.frequency], numbers[:, list(sensors)], tuple(sensors.values())
    cases: list[Modes | BadCase] = []
    for case, members in _group(rows).items():
        if bad := [row for row in members if row in rows.errors]:
            cases.append(BadCase(case, f"{path}, line {rows.lines[bad[0]]}: {rows.errors[bad[0]]}"))
        else:
            at = slice(members[0], members[-1] + 1) if members[-1] - members[0] < len(members) else members
            optional = (None if column is None else numbers[at, column] for column in (roles.damping, roles.shape_sd))
            cases.append(Modes(frequencies[at], shapes[at], names, case, *optional))
    return cases


def _add_block(rows: _Rows, block: Block, table: Table, roles: Roles) -> None:
    numbers, is_text = _real_numbers(block, roles, table.dialect.decimal)
    frequency_cells = block.cells[roles.frequency]
    cases, modes = (_labels(block, column) for column in (roles.case, roles.mode))
    frequencies, width = numbers[:, roles.frequency], len(table.header.names)
    is_sound = (frequencies > 0) & (frequencies < np.inf) & (block.widths == width)
    has_numbers = np.count_nonzero(np.isfinite(block.numbers), axis=1)

    kept = np.ones(len(numbers), bool)
    errors = {}
    for row in np.flatnonzero(~is_sound).tolist():
        cell = frequency_cells[row].strip()
        if not has_numbers[row] and (not cell or is_frequency(cell)):
            kept[row] = False  # an empty row, a remark or the header again
        elif block.widths[row] != width:
            errors[row] = (
                f"{block.widths[row]} cells stand under {width} headings; if the file is not cut short, give each "
                "column one cell, and with decimal commas separate the cells by semicolons"
            )
        else:
            hint = f", like 1234{table.dialect.decimal}5" if block.is_text[row, roles.frequency] else ""
            errors[row] = f"the frequency is {repr(cell) if cell else 'empty'}; give a positive number in Hz{hint}"
    is_lone_total = cases[-1].lower() in TOTALS and modes[-1] != "1" and cases[-1] not in cases[-2:-1] + rows.cases[-1:]
    if is_lone_total or modes[-1].lower() in TOTALS:
        kept[-1] = False

    places = len(rows.lines) + np.cumsum(kept) - 1
    rows.errors.update({int(places[row]): error for row, error in errors.items() if kept[row]})
    for column in roles.further:
        for row in np.flatnonzero((is_text[:, column] | np.isinf(numbers[:, column])) & kept).tolist():
            rows.texts[column][int(places[row])] = block.cells[column][row].strip() if is_text[row, column] else "inf"
    case = rows.cases[-1] if rows.cases else ""
    for label, mode, is_kept in zip(cases, modes, kept.tolist(), strict=True):
        case = label or case  # a name stands for the rows below it, as in merged cells
        if is_kept:
            rows.cases.append(case)
            rows.modes.append(mode)
    rows.lines += block.lines[kept].tolist()
    rows.numbers.append(numbers[kept])


def _labels(block: Block, column: int | None) -> list[str]:
    return [""] * len(block.lines) if column is None else list(map(to_name, block.cells[column]))


def _real_numbers(block: Block, roles: Roles, decimal: str) -> tuple[Floats, Flags]:
    """The block's numbers in SI, with complex shapes made real, and which cells are still text."""
    numbers, is_text = block.numbers * roles.factors, block.is_text.copy()
    entries = {
        (row, column): value
        for column in roles.further
        for row in np.flatnonzero(is_text[:, column]).tolist()
        if (value := to_complex(block.cells[column][row], decimal)) is not None
    }
    if entries:
        at = tuple(np.transpose(list(entries)))
        shapes = numbers.astype(complex)
        shapes[at], is_text[at] = np.array(list(entries.values())) * np.take(roles.factors, at[1]), False
        # A column such as a temperature has no part in the phase, which is found from the complex columns alone.
        turned = np.unique(at[1])
        phase = np.angle(np.nansum(shapes[:, turned] ** 2, axis=1, keepdims=True)) / 2
        further = list(roles.further)
        numbers[:, further] = (shapes[:, further] * np.exp(-1j * phase)).real
    return numbers, is_text


def _find_sensors(rows: _Rows, numbers: Floats, roles: Roles) -> dict[int, str]:
    """The further columns that hold mostly numbers. Any text in them spoils its row."""
    sensors = {}
    for column, name in roles.further.items():
        texts = rows.texts[column]
        if not texts or len(texts) <= np.isfinite(numbers[:, column]).sum():
            sensors[column] = name
            for row, text in texts.items():
                rows.errors.setdefault(row, f"{name} is {text!r}; give a number, or leave it empty if not measured")
    return sensors


def _group(rows: _Rows) -> dict[str, list[int]]:
    """The rows of each case. A mode's number may come once in a case; words such as `bending` may repeat."""
    groups: dict[str, list[int]] = defaultdict(list)
    numbered = {mode for mode in set(rows.modes) if any(map(str.isdigit, mode))}
    if not any(rows.cases):
        seen: set[str] = set()
        for row, mode in enumerate(rows.modes):
            if mode in seen:
                seen.clear()
                groups[str(len(groups) + 1)] = []
            if mode in numbered:
                seen.add(mode)
            groups[str(len(groups) or 1)].append(row)
        return groups
    for row, case in enumerate(rows.cases):
        groups[case or "1"].append(row)
    for case, members in groups.items():
        seen = set()
        for row in members:
            if (mode := rows.modes[row]) in seen:
                rows.errors.setdefault(row, f"case {case!r} has mode {mode} twice; give each measurement its own name")
            elif mode in numbered:
                seen.add(mode)
    return groups
