"""Reading and writing modes files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import thermometer_heading
from paraaf_keras.formats.guards import check_file
from paraaf_keras.formats.modes.case import Case
from paraaf_keras.formats.modes.reading import has_modes, read_cases
from paraaf_keras.formats.modes.roles import find_roles
from paraaf_keras.formats.signatures import SPREADSHEETS, UNIVERSAL_FILES
from paraaf_keras.formats.tables.header import Header
from paraaf_keras.formats.tables.writing import number_rows, text_cells
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.outputs import MODES, atomic_path

MAX_MODES_BYTES = 4_000_000_000


def read_modes(path: str | Path) -> list[Modes | BadCase]:
    """The cases of a CSV file, a spreadsheet or a Universal File, in the file's order.

    A case with a bad row is a `BadCase`, and the others still count. A table has one row a mode, with its
    shape and temperatures beside it, or tracked frequencies with one row a date and one column a mode.
    """
    path = Path(path)
    check_file(path, MAX_MODES_BYTES)
    return [_modes(case, path) for case in read_cases(path)]


def holds_modes(path: str | Path) -> bool:
    """Whether a file is for `read_modes` rather than `read_record`, by its first rows. An unreadable one is not."""
    try:
        return Path(path).is_file() and has_modes(Path(path))
    except (InputError, OSError):
        return False


def _modes(case: Case, path: Path) -> Modes | BadCase:
    if case.error:
        return BadCase(case.name, case.error)
    try:
        measured = case.frequencies, case.shapes, case.sensors, case.name, case.damping, case.shape_sd
        return Modes(*measured, case.temperatures, tracks=case.tracks)
    except InputError as error:
        return BadCase(case.name, f"{path}, case {case.name}: {error}")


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
    thermometers = {name: thermometer_heading(name) for case in cases for name in case.temperatures}
    further = [*dict.fromkeys(name for columns in extra for name in columns), *thermometers.values()]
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
            for name, degrees in case.temperatures.items():
                numbers[:, place[thermometers[name]]] = degrees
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
