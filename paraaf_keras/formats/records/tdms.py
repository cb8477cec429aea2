"""LabVIEW's TDMS files, through npTDMS. Only the channels that are asked for are read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.columns import Column, describe
from paraaf_keras.formats.guards import CUT_SHORT, parsing
from paraaf_keras.formats.records.series import Matrix, side_by_side
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.traces import Trace, gather, in_sequence
from paraaf_keras.formats.signatures import TDMS
from paraaf_keras.formats.units import Unit, find_unit, stated_unit

_FIRST_REAL_DATE = np.datetime64("1971")  # LabVIEW counts relative times from 1904
_SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class _Channel:
    """A channel as an array on disk, with time stamps as seconds since 1970. Its first values may be `skipped`."""

    channel: Any
    skipped: int = 0

    @property
    def shape(self) -> tuple[int]:
        return (len(self.channel),)

    @property
    def dtype(self) -> np.dtype:
        return self.channel.dtype

    def read(self, first: int, stop: int) -> np.ndarray:
        values = self.channel.read_data(self.skipped + first, stop - first)
        return (values - np.datetime64("1970")) / _SECOND if values.dtype.kind == "M" else values

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.read(rows.start, rows.stop)


@contextmanager
def open_tdms(path: Path) -> Iterator[list[Source]]:
    """Waveforms by their rates, and each group's other channels as a table that may have a time column."""
    require_extra("formats", "nptdms")
    from nptdms import TdmsFile

    with parsing(path, TDMS), path.open("rb") as stream:
        if stream.read(4) == b"TDSh":
            raise InputError(f"{path} is only the index of a TDMS file: give the .tdms file beside it")
        stream.seek(0)
        file = TdmsFile.open(stream)
        if file.file_status.incomplete_final_segment:
            raise InputError(f"{path} is cut short: {CUT_SHORT}")
        groups = [
            [channel for channel in group.channels() if len(channel) and channel.dtype.kind in "fiuM"]
            for group in file.groups()
        ]
        waveforms = [channel for group in groups for channel in group if _rate(channel)]
        plain = [[one for one in group if not _rate(one) and _axis(one).kind == "time"] for group in groups]
        yield _waveforms(waveforms, _stated_starts(path), path) + [
            _table(channels, path) for channels in plain if channels
        ]


def _stated_starts(path: Path) -> dict[str, dict[int, np.datetime64]]:
    """Every start time that segments state for each channel, by the number of values before it.

    npTDMS keeps only the last, so its reader is watched while it goes through the segments.
    """
    from nptdms.reader import TdmsReader
    from nptdms.timestamp import TdmsTimestamp

    starts: dict[str, dict[int, np.datetime64]] = defaultdict(dict)
    counts: dict[str, int] = {}

    class Watched(TdmsReader):
        def _update_object_metadata(self, *arguments: Any) -> None:
            counts.update((name, found.num_values) for name, found in self.object_metadata.items())
            super()._update_object_metadata(*arguments)

        def _update_object_properties(self, objects: Any, *arguments: Any) -> None:
            for name, properties in (objects or {}).items():
                stamp = dict(properties).get("wf_start_time")
                if isinstance(stamp, TdmsTimestamp) and (start := stamp.as_datetime64()) > _FIRST_REAL_DATE:
                    starts[name][counts.get(name, 0)] = start

    with path.open("rb") as stream:
        Watched(stream).read_metadata()
    return starts


def _waveforms(channels: list[Any], starts: dict[str, dict[int, np.datetime64]], path: Path) -> list[Source]:
    """A channel that states no start is taken to start with the first that does."""
    uses = Counter((channel.name, round(_rate(channel), 1)) for channel in channels)
    first = min((start for channel in channels for start in starts[channel.path].values()), default=None)
    traces: list[Trace] = []
    for channel in channels:
        rate = _rate(channel)
        name = channel.name if uses[channel.name, round(rate, 1)] == 1 else f"{channel.group_name}/{channel.name}"
        column, offset = _column(name, channel), channel.properties.get("wf_start_offset", 0) * _axis(channel).factor
        stated = [(at, (start - first) / _SECOND) for at, start in starts[channel.path].items()] or [(0, 0.0)]
        stated[0] = (0, stated[0][1])  # a start that is written after the data is still that of the first value
        traces += in_sequence(
            Trace(column, stop - at, _Channel(channel, at).read, rate, float(seconds + offset))
            for (at, seconds), (stop, _) in pairwise([*stated, (len(channel), 0.0)])
        )
    origin: datetime | None = None if first is None else first.astype("datetime64[us]").item().replace(tzinfo=UTC)
    return gather(traces, path, origin)


def _table(channels: list[Any], path: Path) -> Source:
    columns = [_column(channel.name, channel) for channel in channels]
    return side_by_side([Matrix(_Channel(channel)) for channel in channels], columns, path)


def _axis(channel: Any) -> Unit:
    if str(channel.properties.get("wf_xname", "")).lower().startswith("freq"):
        return Unit("frequency")
    return find_unit(str(channel.properties.get("wf_xunit_string", ""))) or Unit("time")


def _rate(channel: Any) -> float:
    """The waveform's rate, or 0. LabVIEW writes a step of 1 where none was given."""
    step, axis = channel.properties.get("wf_increment", 1), _axis(channel)
    is_stated = step > 0 and (step != 1 or axis.factor != 1)
    return 1 / (step * axis.factor) if is_stated and axis.kind == "time" and channel.dtype.kind != "M" else 0.0


def _column(name: str, channel: Any) -> Column:
    text = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription", "")
    return describe([name], [Unit("time") if channel.dtype.kind == "M" else stated_unit(str(text))])[0]
