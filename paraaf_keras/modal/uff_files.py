"""Modes from data set 55 of a Universal File."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.uff import point_name, read_data_sets
from paraaf_keras.modal.types import BadCase, Modes


def read_uff_modes(path: Path) -> list[Modes | BadCase]:
    """A mode number that repeats starts a new case. Sensors are named like `12+Z`."""
    found = [data for data in read_data_sets(path, 55, "mode shapes") if "mode_n" in data]
    if not found:
        raise InputError(f"{path} holds responses but no modes: export normal or complex modes as data set 55")
    cases: list[list[dict[str, Any]]] = []
    for data in found:
        if not cases or (data["mode_n"] and any(data["mode_n"] == other["mode_n"] for other in cases[-1])):
            cases.append([])
        cases[-1].append(data)
    return [_case(path, str(number), modes) for number, modes in enumerate(cases, 1)]


def _case(path: Path, case: str, modes: list[dict[str, Any]]) -> Modes | BadCase:
    # A direction that is zero at every node of every mode was not measured.
    directions = [axis for axis in range(1, 7) if any(np.any(mode.get(f"r{axis}", 0)) for mode in modes)]
    entries = [
        {
            point_name(node, axis): mode[f"r{axis}"][row]
            for row, node in enumerate(mode["node_nums"])
            for axis in directions
            if f"r{axis}" in mode
        }
        for mode in modes
    ]
    sensors = tuple(dict.fromkeys(name for shape in entries for name in shape))
    shapes = np.array([[shape.get(name, np.nan) for name in sensors] for shape in entries])
    frequencies, damping = np.array([_frequency_and_damping(mode) for mode in modes]).T
    try:
        return Modes(frequencies, shapes, sensors, case, damping if damping.any() else None)
    except InputError as error:
        return BadCase(case, f"{path}, case {case}: {error}")


def _frequency_and_damping(mode: dict[str, Any]) -> tuple[float, float]:
    if "eig" not in mode:
        return mode["freq"], mode["modal_damp_vis"]
    pole = mode["eig"]  # rad/s
    return abs(pole) / math.tau, -pole.real / abs(pole) if pole else 0.0
