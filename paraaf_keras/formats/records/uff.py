"""Time histories in data set 58 of a Universal File, through pyuff."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import CUT_SHORT, check_rate, parsing
from paraaf_keras.formats.records.clock import simplest_rate
from paraaf_keras.formats.records.series import Matrix, side_by_side
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.traces import Trace, gather
from paraaf_keras.formats.signatures import UNIVERSAL
from paraaf_keras.formats.stamps import to_datetime
from paraaf_keras.formats.uff import find_data_sets, open_universal, point_name
from paraaf_keras.formats.units import CELSIUS, Unit, find_unit, stated_unit

Header = dict[str, Any]
_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_REAL = (2, 4)  # ordinate data types
# Specific data types
_UNSTATED, _MOTIONS, _TEMPERATURE, _TIME = (0, 1), (8, 11, 12), 5, 17


@contextmanager
def open_uff(path: Path) -> Iterator[list[Source]]:
    """Every time history. Spectra beside them are left out."""
    universal = open_universal(path)
    with parsing(path, UNIVERSAL):
        places = find_data_sets(universal, 58, "time history")
        headers = {at: universal.read_sets(at, header_only=True) for at in places}
        headers = {at: header for at, header in headers.items() if _is_history(header)}
        if not headers:
            raise InputError(f"{path} holds spectra or other functions but no time history: export the time signals")
        named = dict(zip(headers, _names(list(headers.values())), strict=True))

        @lru_cache(1)
        def load(at: int) -> tuple[np.ndarray, np.ndarray]:
            """Abscissa and ordinate, without the padding after the declared number of samples."""
            data, count = universal.read_sets(at), headers[at]["num_pts"]
            if len(data["data"]) < count:
                raise InputError(f"{path} is cut short, at {len(data['data'])} of {count} samples: {CUT_SHORT}")
            # A name such as `2-Z` keeps its direction. Any other channel is turned to the positive axis.
            sign = -1 if data["rsp_dir"] < 0 and not named[at][0].startswith(_point(data) or "\0") else 1
            return data["x"][:count], sign * data["data"][:count]

        def read(at: int, first: int, stop: int) -> np.ndarray:
            return load(at)[1][first:stop]

        traces, metre = [], _metre(universal)
        uneven: dict[bytes, list[tuple[Column, np.ndarray]]] = defaultdict(list)
        for at, header in headers.items():
            name, run = named[at]
            column = Column(name, _unit(header, metre))
            axis = find_unit(header["abscissa_axis_units_lab"])
            seconds = axis.factor if axis else 1.0
            if header["abscissa_spacing"]:
                check_rate(path, header["abscissa_inc"] and 1 / header["abscissa_inc"])
                rate = simplest_rate(1 / (header["abscissa_inc"] * seconds), 5e-6)  # the step has six digits
                start = header["abscissa_min"] * seconds
                traces.append(Trace(column, header["num_pts"], partial(read, at), rate, start, run))
            else:
                times, values = load(at)
                uneven[(times.astype(float) * seconds).tobytes()].append((column, values))
        origin = to_datetime(next(iter(headers.values()))["id3"])
        sources = gather(traces, path, origin)
        for clock, group in uneven.items():
            columns, series = zip(*[(Column("time", Unit("time")), np.frombuffer(clock)), *group], strict=True)
            sources.append(side_by_side(list(map(Matrix, series)), columns, path, start=origin))
        yield sources


def _is_history(header: Header) -> bool:
    axis = find_unit(header["abscissa_axis_units_lab"])
    is_by_time = header["abscissa_spec_data_type"] in (*_UNSTATED, _TIME) and (not axis or axis.kind in ("time", "raw"))
    return header["func_type"] in (_GENERAL, _TIME_RESPONSE) and is_by_time and header["ord_data_type"] in _REAL


def _metre(universal: Any) -> float:
    """The file's unit of length in metres, from data set 164."""
    types = universal.get_set_types().tolist()
    return 1 / universal.read_sets(types.index(164))["length"] if 164 in types else 1.0


def _unit(header: Header, metre: float) -> Unit | None:
    """The unit that the label spells, or else what the ordinate's type implies."""
    kind, unit = header["ordinate_spec_data_type"], stated_unit(header["ordinate_axis_units_lab"])
    if kind in _UNSTATED or (unit and unit.kind != "raw"):
        return unit
    if kind in _MOTIONS:
        return replace(unit, kind="motion") if unit else Unit("motion", metre)
    return CELSIUS if kind == _TEMPERATURE and not unit else Unit("other")


def _point(header: Header) -> str:
    return point_name(header["rsp_node"], header["rsp_dir"]) if header["rsp_node"] else ""


def _names(headers: list[Header]) -> list[tuple[str, int]]:
    """Each history's name and run. Names are the first of entity, point and title that tells all apart.

    Failing that, points that come again are later pieces if they start later, and else further runs.
    """
    kinds = [header["ordinate_spec_data_type"] for header in headers]
    uses = Counter(map(_point, headers))
    points = [
        f"{point} type {kind}" if point and uses[point] > 1 and kind not in _MOTIONS + _UNSTATED else point
        for point, kind in zip(map(_point, headers), kinds, strict=True)
    ]
    entities, titles = ([header[key].strip() for header in headers] for key in ("rsp_ent_name", "id1"))
    for names in (entities, points, titles):
        is_repeat = names is titles and 1 < len(set(points)) <= len(points) / 2
        if len(set(names) - {"", "NONE"}) == len(names) and not is_repeat:
            return [(name, 0) for name in names]
    starts = [header["abscissa_min"] for header in headers]
    if not all(points) or len(set(zip(points, starts, strict=True))) == 1:
        return [(str(number), 0) for number in range(1, len(headers) + 1)]
    seen: Counter[tuple[str, float]] = Counter()
    named = []
    for point, start in zip(points, starts, strict=True):
        run = seen[point, start]
        named.append((f"{point} run {run + 1}" if run else point, run))
        seen[point, start] += 1
    return named
