"""Reading and writing modes files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_file
from paraaf_keras.formats.tables.header import Header
from paraaf_keras.formats.tables.spreadsheets import SPREADSHEETS
from paraaf_keras.formats.tables.writing import number_rows, text_cells
from paraaf_keras.formats.uff import UNIVERSAL_FILES
from paraaf_keras.modal.column_roles import find_roles
from paraaf_keras.modal.table_files import read_table_modes
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.modal.uff_files import read_uff_modes
from paraaf_keras.outputs import MODES, atomic_path

MAX_MODES_BYTES = 4_000_000_000


def read_modes(path: str | Path) -> list[Modes | BadCase]:
    """The cases of a CSV file, a spreadsheet or a Universal File, in the file's order.

    A case with a bad row is a `BadCase`, and the others still count. Every further column of numbers is a sensor.
    """
    path = Path(path)
    check_file(path, MAX_MODES_BYTES)
    return read_uff_modes(path) if path.suffix.lower() in UNIVERSAL_FILES else read_table_modes(path)


def write_modes(
    path: str | Path, cases: Sequence[Modes], extra: Sequence[Mapping[str, ArrayLike]] | None = None
) -> None:
    """Write `cases` as CSV at full precision. `extra` holds, for each case, further columns of one value a mode.

    Cases of the same name are told apart by a number. A case without modes gets one row of NaN, so that it is not lost.
    """
    path = Path(path)
    if path.suffix.lower() in SPREADSHEETS + UNIVERSAL_FILES:
        raise InputError(f"{path}: modes are written as CSV; end the name with .csv")
    extra = extra or [{}] * len(cases)
    sensors = list(dict.fromkeys(name for case in cases for name in case.sensors))
    extra = [
        {
            name: values
            for name, values in {"damping": case.damping, "shape_sd": case.shape_sd, **columns}.items()
            if values is not None
        }
        for case, columns in zip(cases, extra, strict=True)
    ]
    further = list(dict.fromkeys(name for columns in extra for name in columns))
    names = ("case", "mode", "frequency_hz", *further, *sensors)
    readable = find_roles(Header(names, (None,) * len(names), 1), path).further
    if lost := [name for column, name in enumerate(sensors, 3 + len(further)) if column not in readable]:
        raise InputError(f"{path}: a sensor called {lost[0]!r} would be read as another kind of column; rename it")

    place = {name: column for column, name in enumerate(names[2:])}
    with atomic_path(path, MODES) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        file.write(text_cells(names) + "\n")
        for case, label, columns in zip(cases, _distinct_labels(cases), extra, strict=True):
            numbers = np.full((len(case.frequencies) or 1, len(place)), np.nan)
            modes = numbers[: len(case.frequencies)]
            modes[:, [place[name] for name in case.sensors]] = case.shapes
            for name, values in {"frequency_hz": case.frequencies, **columns}.items():
                modes[:, place[name]] = values
            cell = text_cells([label])
            file.writelines(f"{cell},{mode},{row}\n" for mode, row in enumerate(number_rows(numbers), 1))


def _distinct_labels(cases: Sequence[Modes]) -> Iterator[str]:
    used: set[str] = set()
    for number, case in enumerate(cases, 1):
        label = case.case.strip() or str(number)
        while label in used:
            label = f"{label} ({number})"
        used.add(label)
        yield label
