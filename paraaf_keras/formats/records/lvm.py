"""LabVIEW measurement files, through lvm_read."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.columns import Column, describe
from paraaf_keras.formats.guards import CUT_SHORT, check_file, parsing
from paraaf_keras.formats.records.clock import simplest_rate
from paraaf_keras.formats.records.series import Matrix, side_by_side
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.traces import Trace, gather, in_sequence, slices
from paraaf_keras.formats.signatures import LVM
from paraaf_keras.formats.stamps import to_datetime
from paraaf_keras.formats.text import read_text
from paraaf_keras.formats.units import Unit, stated_unit

MAX_LVM_BYTES = 1_000_000_000  # lvm_read holds each number as a Python object
_SPECIAL_BLOCK = re.compile(r"^\*\*\*Start_Special\*\*\*.*?^\*\*\*End_Special\*\*\*[^\n]*\n", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, eq=False)
class _Piece:
    """One channel of one segment. `times` is its column of X values, if it has one."""

    column: Column
    values: Floats
    times: Floats | None
    step: float
    offset: float
    moment: datetime | None


@contextmanager
def open_lvm(path: Path) -> Iterator[list[Source]]:
    """Every segment in its place in time."""
    require_extra("formats", "lvm_read")
    import lvm_read

    check_file(path, MAX_LVM_BYTES)
    with parsing(path, LVM):
        file = lvm_read.read_str(_SPECIAL_BLOCK.sub("", read_text(path)))  # `read` loads pickles
        segments = [_pieces(file[at], path) for at in range(file["Segments"]) if np.size(file[at].get("data", ()))]
        sources = _as_table(segments, path) or _as_traces([piece for pieces in segments for piece in pieces], path)
    yield sources


def _pieces(segment: dict[str, Any], path: Path) -> list[_Piece]:
    names, values = segment["Channel names"], segment["data"]
    if len(values) < (expected := int(np.nanmax(segment["Samples"]))):
        raise InputError(f"{path} is cut short, at {len(values)} of {expected} samples: {CUT_SHORT}")
    has_times = names[0] == "X_Value"
    pieces, times = [], None
    for index, name in enumerate(names[: values.shape[1]]):
        # The header's lists start at the second column, whether or not the first one holds times.
        at = index - has_times
        fields = {key: row[at] for key, row in segment.items() if isinstance(row, list) and 0 <= at < len(row)}
        if name == "X_Value":
            times = values[:, index]
        elif name != "Comment" and fields.get("Samples"):
            if (axis := fields.get("X_Dimension") or "Time") != "Time":
                raise InputError(f"{path} holds values by {axis}, no time history: save the time signals")
            column = describe([name], [stated_unit(fields.get("Y_Unit_Label", ""))])[0]
            own = values[: np.flatnonzero(~np.isnan(values[:, index])).max(initial=0) + 1, index]
            moment = to_datetime(f"{fields.get('Date', '')} {fields.get('Time', '')}")
            pieces.append(_Piece(column, own, times, fields["Delta_X"], fields.get("X0", 0.0), moment))
    return pieces


def _as_table(segments: list[list[_Piece]], path: Path) -> list[Source]:
    """The segments below each other, if they are alike and either a column of times or nothing tells their places."""
    first = segments[0]
    layouts = {tuple((piece.column, piece.step) for piece in pieces) for pieces in segments}
    if len(layouts) > 1 or any(
        len({(one.step, len(one.values), one.moment, one.offset) for one in ones}) > 1 for ones in segments
    ):
        return []
    series = [np.concatenate([pieces[at].values for pieces in segments]) for at in range(len(first))]
    columns = [piece.column for piece in first]
    clocks = [one.times[: len(one.values)] for one, *_ in segments if one.times is not None]
    if clocks and all(before[-1] < after[0] for before, after in pairwise(clocks)):
        series, columns = [np.concatenate(clocks), *series], [Column("time", Unit("time")), *columns]
    elif first[0].step != 1:  # which LabVIEW writes where no step was given
        return []
    return [side_by_side(list(map(Matrix, series)), columns, path, start=first[0].moment)]


def _as_traces(pieces: list[_Piece], path: Path) -> list[Source]:
    """A segment's place is told by X0 where that counts on, and else by its time stamp."""
    origin = min((piece.moment for piece in pieces if piece.moment), default=None)
    firsts: dict[Column, _Piece] = {}
    traces = []
    for piece in pieces:
        first = firsts.setdefault(piece.column, piece)
        moment = piece.moment if piece.offset == first.offset else first.moment
        start = piece.offset - pieces[0].offset + ((moment - origin).total_seconds() if moment and origin else 0.0)
        rate = _rate(piece.step)
        traces.append(Trace(piece.column, len(piece.values), slices(piece.values), rate, start))
    return gather(in_sequence(traces), path, origin)


def _rate(step: float) -> float:
    """A step such as 0.000488 is rounded to six decimals."""
    return simplest_rate(1 / step, 5e-7 / step if math.isclose(round(step, 6), step) else 1e-6)
