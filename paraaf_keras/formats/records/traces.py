"""Formats that store each channel on its own, with its own rate and start."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import check_rate, check_size
from paraaf_keras.formats.records.clock import EVEN, check_coverage, simplest_rate
from paraaf_keras.formats.records.source import FIRST_ROWS, Samples, Source

SAME_RATE = 2e-4  # loggers that state rates so close share a nominal one
_AT_ONCE = 1 << 20
_SPLINE_MARGIN = 40  # samples beyond which a quintic spline's weights are under 1e-14


@dataclass(frozen=True, eq=False)
class Trace:
    """A channel, or a piece of one: `length` samples from `start` seconds. `read(first, stop)` gives some of them.

    Traces of different `run` were not measured together, whatever their starts say.
    """

    column: Column
    length: int
    read: Callable[[int, int], np.ndarray]
    rate: float
    start: float = 0.0
    run: int = 0

    @property
    def end(self) -> float:
        return self.start + self.length / self.rate


def slices(values: np.ndarray) -> Callable[[int, int], np.ndarray]:
    """The `read` of a trace that is in memory."""
    return lambda first, stop: values[first:stop]


def in_sequence(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Each piece right after the last of its channel, unless a gap lies between. Stamps may jitter or repeat."""
    latest: dict[Column, Trace] = {}
    for trace in traces:
        before = latest.get(trace.column)
        is_next = before and trace.start < before.end + 0.75 / trace.rate
        latest[trace.column] = replace(trace, start=before.end) if before and is_next else trace
        yield latest[trace.column]


def gather(traces: Iterable[Trace], path: Path, origin: datetime | None = None) -> list[Source]:
    """One source for each run and rate. Starts count from `origin`, if that is known."""
    groups: list[list[Trace]] = []
    for trace in (trace for trace in traces if trace.length):
        check_rate(path, trace.rate)
        fitting = (one for one in groups if one[0].run == trace.run and abs(one[0].rate / trace.rate - 1) < SAME_RATE)
        if group := next(fitting, None):
            group.append(trace)
        else:
            groups.append([trace])
    for one, other in combinations(groups, 2):
        shared = {trace.column for trace in one} & {trace.column for trace in other}
        if shared and one[0].run == other[0].run and not _share_time(one, other):
            raise InputError(
                f"{path}: the rate of {shared.pop().name} changes from {one[0].rate:g} to {other[0].rate:g} Hz; "
                "save each stretch as a file of its own"
            )
    return [_source(group, path, origin) for group in groups]


def _source(traces: list[Trace], path: Path, origin: datetime | None) -> Source:
    pieces: dict[Column, list[Trace]] = defaultdict(list)
    for trace in traces:
        pieces[trace.column].append(trace)
    columns = tuple(pieces)

    def head(index: int) -> np.ndarray:
        first = pieces[columns[index]][0]
        return first.read(0, min(first.length, FIRST_ROWS))

    def read(indices: Sequence[int]) -> Samples:
        return _align([pieces[columns[index]] for index in indices], path, origin)

    return Source(columns, max(map(_length, pieces.values())), head, read)


def _length(pieces: Sequence[Trace]) -> int:
    return sum(piece.length for piece in pieces)


def _share_time(one: Sequence[Trace], other: Sequence[Trace]) -> bool:
    """Whether at least half of the shorter lies within the longer."""
    starts = [min(piece.start for piece in pieces) for pieces in (one, other)]
    ends = [max(piece.end for piece in pieces) for pieces in (one, other)]
    return min(ends) - max(starts) >= min(ends[0] - starts[0], ends[1] - starts[1]) / 2


def _align(channels: list[list[Trace]], path: Path, origin: datetime | None) -> Samples:
    """The channels on one clock, over the time that they share. What no trace covers is a gap."""
    longest = max(channels, key=_length)
    vibrating = [pieces for pieces in channels if not pieces[0].column.is_thermometer]
    if apart := [pieces[0] for pieces in vibrating if not _share_time(pieces, longest)]:
        raise InputError(
            f"{path} holds runs that were not measured together: {', '.join(one.column.name for one in apart)} "
            f"start {abs(apart[0].start - longest[0].start):,.6g} s from {longest[0].column.name}; "
            "choose the channels of one run with --channels"
        )
    traces = sorted(
        ((trace, at) for at, pieces in enumerate(channels) for trace in pieces), key=lambda one: one[0].start
    )
    rates = [trace.rate for trace, _ in traces]
    rate = simplest_rate(float(np.median(rates)), np.ptp(rates) / rates[0])
    first = anchor = traces[0][0].start
    places, covered = [], first
    for trace, _ in traces:
        if trace.start >= covered - 0.5 / rate:  # after a gap in all channels, only their shift from each other counts
            anchor = trace.start
        covered = max(covered, trace.end)
        places.append(round((anchor - first) * rate) + (trace.start - anchor) * rate)
    length = max(
        round(place + trace.length * rate / trace.rate) for place, (trace, _) in zip(places, traces, strict=True)
    )
    check_coverage(path, _length(longest), length)
    check_size(path, length, len(channels))
    dtype = np.result_type(np.float32, *(pieces[0].read(0, 1).dtype for pieces in channels))
    values = np.full((length, len(channels)), np.nan, dtype)
    for place, (trace, at) in zip(places, traces, strict=True):
        _fill(values[:, at], trace, place, trace.rate / rate)
    shared = _shared_rows(values[:, : max(len(vibrating), 1)])
    return Samples(values[shared], rate, start=origin and origin + timedelta(seconds=first + shared.start / rate))


def _shared_rows(values: np.ndarray) -> slice:
    """From the last channel's start to the first one's end. A channel that lasts under half as long has no say."""
    known = (~np.isnan(column) for column in values.T)
    spans = [(int(one.argmax()), len(one) - int(one[::-1].argmax())) for one in known if one.any()] or [
        (0, len(values))
    ]
    longest = max(stop - start for start, stop in spans)
    starts, stops = zip(*((start, stop) for start, stop in spans if 2 * (stop - start) >= longest), strict=True)
    return slice(max(starts), min(stops)) if 4 * (min(stops) - max(starts)) >= longest else slice(0, len(values))


def _fill(column: np.ndarray, trace: Trace, place: float, pace: float) -> None:
    """Put in a trace that starts at row `place` and has `pace` samples a row. Samples on the rows stay untouched."""
    row = round(place)
    if max(abs(place - row), abs(place + trace.length / pace - row - trace.length)) <= EVEN:
        for first in range(0, trace.length, _AT_ONCE):
            stop = min(first + _AT_ONCE, trace.length)
            column[row + first : row + stop] = trace.read(first, stop)
        return
    from scipy.ndimage import map_coordinates

    end = min(int(place + (trace.length - 1) / pace) + 1, len(column))
    for start in range(int(np.ceil(place)), end, _AT_ONCE):
        at = (np.arange(start, min(start + _AT_ONCE, end)) - place) * pace
        first = max(int(at[0]) - _SPLINE_MARGIN, 0)
        known = trace.read(first, min(int(at[-1]) + _SPLINE_MARGIN, trace.length)).astype(float)
        is_gap = ~np.isfinite(known)
        known[is_gap] = 0 if is_gap.all() else known[~is_gap].mean()
        between = map_coordinates(known, [at - first], order=5, mode="mirror")
        between[np.interp(at - first, np.arange(len(known)), is_gap) > 0] = np.nan
        column[start : start + len(at)] = between
