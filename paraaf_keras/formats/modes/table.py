"""Modes from a table with one row a mode."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import to_celsius
from paraaf_keras.formats.modes.case import Case
from paraaf_keras.formats.modes.roles import Roles, find_roles, is_frequency
from paraaf_keras.formats.tables.blocks import Block
from paraaf_keras.formats.tables.cells import is_failed_reading, is_mostly_text, to_fraction, to_name
from paraaf_keras.formats.tables.reading import Table

TOTALS = ("total", "totals", "sum", "grand total")
Group = tuple[str, list[int]]  # a case's name and rows
SKIPPING_SHARE = 0.05  # of the cases


@dataclass
class _Rows:
    """The rows that hold a mode, gathered block by block.

    `errors` says what is wrong with a row, and `blanks` are those that only lack their frequency. `texts` has the cells
    that are no numbers, by column and row: whether they are junk is known only once the whole column is.
    """

    numbers: list[Floats] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    blanks: set[int] = field(default_factory=set)
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))


def read_rows(table: Table) -> list[Case]:
    """The cases of a table that has a frequency column."""
    path, rows = table.path, _Rows()
    roles = find_roles(table.header, path)
    labels = [column for column in (roles.case, roles.mode, *roles.dates) if column is not None]
    for block in table.blocks(as_text=[roles.frequency, *labels], is_real=False):
        _add_block(rows, block, table, roles)
    if not rows.lines:
        raise InputError(f"{path} has a header but no modes: add one row for each mode")
    numbers = np.concatenate(rows.numbers)
    rows.numbers.clear()
    sensors = _find_sensors(rows, numbers, roles, table.dialect.decimal)

    frequencies, shapes, names = numbers[:, roles.frequency], numbers[:, list(sensors)], tuple(sensors.values())
    groups = _group(rows, is_dated=bool(roles.dates))
    gaps = {row for row in rows.blanks if np.isnan(shapes[row]).all()}  # a tracked mode that was not found
    cases, kept = [], []
    for (case, members), temperatures in zip(groups, _temperatures(numbers, groups, roles), strict=True):
        members = [row for row in members if row not in gaps] or members
        bad = [row for row in members if row in rows.errors]
        error = f"{path}, line {rows.lines[bad[0]]}: {rows.errors[bad[0]]}" if bad else ""
        at = slice(members[0], members[-1] + 1) if members[-1] - members[0] < len(members) else members
        damping, shape_sd = (
            None if column is None else numbers[at, column] for column in (roles.damping, roles.shape_sd)
        )
        cases.append(Case(case, frequencies[at], shapes[at], names, damping, shape_sd, temperatures, error))
        kept.append(members)
    return _with_tracks(cases, [[rows.modes[row] for row in members] for members in kept])


def _with_tracks(cases: list[Case], labels: list[list[str]]) -> list[Case]:
    """Numbers that skip some show a file that follows its modes. Those of any other only count each case's modes."""
    if not all(label.isdecimal() and len(label) < 9 for own in labels for label in own):
        return cases
    tracks = [[int(label) for label in own] for own in labels]
    first = min(map(min, tracks))
    if sum(max(own) - first >= len(own) for own in tracks) < SKIPPING_SHARE * len(tracks):
        return cases
    return [case._replace(tracks=np.array(own)) for case, own in zip(cases, tracks, strict=True)]


def _temperatures(numbers: Floats, groups: list[Group], roles: Roles) -> list[dict[str, float]]:
    """Each thermometer's mean over each case's rows that have a reading."""
    temperatures: list[dict[str, float]] = [{} for _ in groups]
    order = [row for _, members in groups for row in members]
    starts = np.cumsum([0] + [len(members) for _, members in groups[:-1]])
    for column, thermometer in roles.thermometers.items():
        degrees = to_celsius(thermometer, numbers[order, column])
        lowest, highest = np.fmin.reduceat(degrees, starts), np.fmax.reduceat(degrees, starts)
        counts = np.add.reduceat(np.isfinite(degrees), starts, dtype=int).clip(1)
        means = np.clip(np.add.reduceat(np.nan_to_num(degrees), starts) / counts, lowest, highest)  # exact if all agree
        for own, mean in zip(temperatures, means.tolist(), strict=True):
            if not math.isnan(mean):
                own[thermometer.name] = mean
    return temperatures


def _add_block(rows: _Rows, block: Block, table: Table, roles: Roles) -> None:
    numbers, is_text = _real_numbers(block, roles, table.dialect.decimal), block.is_text
    frequency_cells = block.cells[roles.frequency]
    cases, modes = (_labels(block, column) for column in (roles.case, roles.mode))
    if roles.dates:
        cases = [" ".join(parts).strip() for parts in zip(*(_labels(block, at) for at in roles.dates), strict=True)]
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
    is_blank = np.isnan(frequencies) & ~is_text[:, roles.frequency] & (block.widths == width)
    rows.blanks.update(places[is_blank & kept].tolist())
    for column in roles.further:
        for row in np.flatnonzero((is_text[:, column] | np.isinf(numbers[:, column])) & kept).tolist():
            rows.texts[column][int(places[row])] = block.cells[column][row].strip() if is_text[row, column] else "inf"
    for column in block.cells.keys() & roles.thermometers:
        for row in np.flatnonzero(is_text[:, column] & kept).tolist():
            if not is_failed_reading(cell := block.cells[column][row].strip()):
                error = f"{roles.thermometers[column].name} is {cell!r}; give a plain number, or leave the cell empty"
                rows.errors.setdefault(int(places[row]), error)
    case = rows.cases[-1] if rows.cases else ""
    for label, mode, is_kept in zip(cases, modes, kept.tolist(), strict=True):
        case = label or case  # a name stands for the rows below it, as in merged cells
        if is_kept:
            rows.cases.append(case)
            rows.modes.append(mode)
    rows.lines += block.lines[kept].tolist()
    rows.numbers.append(numbers[kept])


def _labels(block: Block, column: int | None) -> list[str]:
    return [""] * len(block.lines) if column is None else list(map(cache(to_name), block.cells[column]))


def _real_numbers(block: Block, roles: Roles, decimal: str) -> Floats:
    """The block's numbers in SI, with complex shapes made real."""
    numbers = block.numbers * roles.factors
    if roles.damping in block.cells:  # `1.2%` says so itself, whatever the heading says
        for row in np.flatnonzero(block.is_text[:, roles.damping]).tolist():
            numbers[row, roles.damping] = to_fraction(block.cells[roles.damping][row], decimal) or np.nan
    if np.iscomplexobj(numbers):
        further = list(roles.further)
        shapes = numbers[:, further]
        # A column of other numbers has no part in the phase, which is found from the complex columns alone.
        turned = shapes[:, np.nan_to_num(shapes.imag).any(axis=0)]
        phase = np.angle(np.nansum(turned**2, axis=1, keepdims=True)) / 2
        numbers[:, further] = shapes * np.exp(-1j * phase)
    return numbers.real


def _find_sensors(rows: _Rows, numbers: Floats, roles: Roles, decimal: str) -> dict[int, str]:
    """The further columns that hold mostly numbers. Any text in them spoils its row."""
    sensors = {}
    for column, name in roles.further.items():
        texts = rows.texts[column]
        if not texts or not is_mostly_text(texts.values(), np.isfinite(numbers[:, column]).sum()):
            sensors[column] = name
            for row, text in texts.items():
                remedy = f"give a number like 0{decimal}5, or leave it empty if not measured"
                rows.errors.setdefault(row, f"{name} is {text!r}; {remedy}")
    return sensors


def _group(rows: _Rows, is_dated: bool) -> list[Group]:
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
        return list(groups.items())
    if is_dated:  # a day may have several measurements
        repeats: Counter[tuple[str, str]] = Counter()
        dated: dict[tuple[str, int], list[int]] = defaultdict(list)
        for row, (date, mode) in enumerate(zip(rows.cases, rows.modes, strict=True)):
            dated[date, repeats[date, mode]].append(row)
            repeats[date, mode] += mode in numbered
        return [(f"{date} ({repeat + 1})" if repeat else date, members) for (date, repeat), members in dated.items()]
    for row, case in enumerate(rows.cases):
        groups[case or "1"].append(row)
    for case, members in groups.items():
        seen = set()
        for row in members:
            if (mode := rows.modes[row]) in seen:
                rows.errors.setdefault(row, f"case {case!r} has mode {mode} twice; give each measurement its own name")
            elif mode in numbered:
                seen.add(mode)
    return list(groups.items())
