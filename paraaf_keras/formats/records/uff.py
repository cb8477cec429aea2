"""Time histories in data set 58 of a Universal File, through pyuff."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import CUT_SHORT, check_rate
from paraaf_keras.formats.records.clock import simplest_rate
from paraaf_keras.formats.records.recording import Column, Recording, Trace, gather
from paraaf_keras.formats.uff import point_name, read_data_sets
from paraaf_keras.formats.units import find_unit

_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_FREQUENCY_AXIS = 18


def read_uff(path: Path) -> list[Recording]:
    """Every time history. Spectra beside them are left out."""
    histories = list(filter(_is_history, read_data_sets(path, 58, "time history")))
    if not histories:
        raise InputError(f"{path} holds spectra or other functions but no time history: export the time signals")
    traces = []
    uneven: dict[bytes, list[tuple[Column, np.ndarray]]] = defaultdict(list)
    for name, data in zip(_names(histories), histories, strict=True):
        if len(data["data"]) < data["num_pts"]:
            raise InputError(f"{path} is cut short, at {len(data['data'])} of {data['num_pts']} samples: {CUT_SHORT}")
        column = Column(name, find_unit(data["ordinate_axis_units_lab"]))
        axis = find_unit(data["abscissa_axis_units_lab"])
        seconds = axis.factor if axis else 1.0
        if data["abscissa_spacing"]:
            check_rate(path, data["abscissa_inc"] and 1 / data["abscissa_inc"])
            rate = simplest_rate(1 / (data["abscissa_inc"] * seconds), 5e-6)  # the step has six digits
            traces.append(Trace(column, data["data"], rate, data["abscissa_min"] * seconds))
        else:
            uneven[(data["x"].astype(float) * seconds).tobytes()].append((column, data["data"]))
    recordings = gather(traces, path)
    for times, group in uneven.items():
        columns, values = zip(*group, strict=True)
        recordings.append(Recording(np.column_stack(values), columns, times=np.frombuffer(times)))
    return recordings


def _is_history(data: dict[str, Any]) -> bool:
    axis = find_unit(data["abscissa_axis_units_lab"])
    is_spectrum = data["abscissa_spec_data_type"] == _FREQUENCY_AXIS or (axis and axis.kind != "time")
    return data["func_type"] in (_GENERAL, _TIME_RESPONSE) and not is_spectrum and not np.iscomplexobj(data["data"])


def _names(histories: list[dict[str, Any]]) -> list[str]:
    """The first of entity name, node and direction, and title that tells all channels apart; else their numbers."""
    for names in (
        [data["rsp_ent_name"].strip() for data in histories],
        [point_name(data["rsp_node"], data["rsp_dir"]) if data["rsp_node"] else "" for data in histories],
        [data["id1"].strip() for data in histories],
    ):
        if len(set(names) - {"", "NONE"}) == len(names):
            return names
    return [str(number) for number in range(1, len(histories) + 1)]
