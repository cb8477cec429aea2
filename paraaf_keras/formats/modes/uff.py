"""Modes from data set 55 of a Universal File."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import parsing
from paraaf_keras.formats.modes.case import Case
from paraaf_keras.formats.uff import find_data_sets, open_universal, point_name

_VECTORS = (2, 3)  # data characteristics: translations, or these and rotations
_MOTIONS = (0, 1, 8, 11, 12)  # data types: unknown, general, displacement, velocity, acceleration


def read_uff_modes(path: Path) -> list[Case]:
    """A mode number that repeats starts a new case. Sensors are named like `12+Z`."""
    universal = open_universal(path)
    with parsing(path, "a Universal File"):
        found = list(filter(_is_shape, map(universal.read_sets, find_data_sets(universal, 55, "mode shapes"))))
    poles = {data["eig"] for data in found if "eig" in data}
    found = [data for data in found if data.get("eig", 0).imag >= 0 or data["eig"].conjugate() not in poles]
    if not found:
        raise InputError(
            f"{path} holds responses or stresses but no mode shapes: export normal or complex modes as data set 55"
        )
    cases: list[list[dict[str, Any]]] = []
    for data in found:
        if not cases or (data["mode_n"] and any(data["mode_n"] == other["mode_n"] for other in cases[-1])):
            cases.append([])
        cases[-1].append(data)
    return [_case(str(number), modes) for number, modes in enumerate(cases, 1)]


def _is_shape(data: dict[str, Any]) -> bool:
    is_vector = data["data_ch"] in (0, *_VECTORS) and data["n_data_per_node"] in (3, 6)
    return "mode_n" in data and is_vector and data["spec_data_type"] in _MOTIONS


def _case(case: str, modes: list[dict[str, Any]]) -> Case:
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
    return Case(case, frequencies, shapes, sensors, damping if damping.any() else None, None, {})


def _frequency_and_damping(mode: dict[str, Any]) -> tuple[float, float]:
    if "eig" not in mode:
        return mode["freq"], mode["modal_damp_vis"]
    pole = mode["eig"]  # rad/s
    return abs(pole) / math.tau, -pole.real / abs(pole) if pole else 0.0
