"""Reading and writing modes files."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.outputs import atomic_path

NOT_SENSORS = ("case", "mode", "frequency_hz", "damping", "frequency_sd_hz", "damping_sd", "shape_sd")


def read_modes(path: str | Path) -> list[Modes | BadCase]:
    """The cases of a modes file, in the file's order."""
    groups: dict[str, list[dict[str, str]]] = {}
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if "frequency_hz" not in row:
                raise InputError(f"{path} has no frequency_hz column")
            groups.setdefault(row.get("case", "1"), []).append(row)
    cases: list[Modes | BadCase] = []
    for case, rows in groups.items():
        sensors = tuple(name for name in rows[0] if name not in NOT_SENSORS)
        try:
            shapes = np.array([[float(row[name] or "nan") for name in sensors] for row in rows])
            cases.append(Modes(np.array([float(row["frequency_hz"]) for row in rows]), shapes, sensors, case))
        except ValueError as error:
            cases.append(BadCase(case, f"{path}: {error}"))
    return cases


def write_modes(path: str | Path, cases: Sequence[Modes], extra: Sequence[Mapping[str, Floats]] | None = None) -> None:
    """Write `cases` as CSV at full precision. `extra` holds, for each case, further columns of one value a mode."""
    sensors = list(dict.fromkeys(name for case in cases for name in case.sensors))
    extra = extra or [{}] * len(cases)
    further = ["damping"] * any(case.damping is not None for case in cases)
    further += dict.fromkeys(name for columns in extra for name in columns)
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["case", "mode", "frequency_hz", *further, *sensors])
        writer.writeheader()
        for case, more in zip(cases, extra, strict=True):
            columns = {"frequency_hz": case.frequencies, **dict(zip(case.sensors, case.shapes.T, strict=True)), **more}
            if case.damping is not None:
                columns["damping"] = case.damping
            for mode in range(len(case.frequencies)):
                numbers = {name: float(values[mode]) for name, values in columns.items()}
                writer.writerow({"case": case.case, "mode": mode + 1, **numbers})
