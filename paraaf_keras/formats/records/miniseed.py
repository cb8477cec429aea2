"""miniSEED, through libmseed's own Python package. Only the channels that are asked for are unpacked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import CUT_SHORT, parsing
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.traces import Trace, gather
from paraaf_keras.formats.signatures import MINISEED
from paraaf_keras.formats.units import Unit

# By a channel code's second letter: motion, or rotation, pressure, mass position, weather and so on.
_INSTRUMENTS = dict.fromkeys("HLNP", Unit("motion")) | dict.fromkeys("ACDEFIJKMORSTVW", Unit("other"))


@contextmanager
def open_miniseed(path: Path) -> Iterator[list[Source]]:
    """Channels in counts, named by their codes, such as `HNZ`; with station, location and network if needed."""
    require_extra("formats", "pymseed")
    from pymseed import MS3Record, MS3TraceList, sourceid2nslc

    with parsing(path, MINISEED):
        if sum(record.reclen for record in MS3Record.from_file(str(path))) < path.stat().st_size:
            raise InputError(f"{path} is cut short within a record: {CUT_SHORT}")
        with MS3TraceList.from_file(str(path), record_list=True) as channels:
            codes = [sourceid2nslc(channel.sourceid) for channel in channels]
            segments = [
                (Column(name, _INSTRUMENTS.get(code[3][1:2])), segment)
                for name, code, channel in zip(_names(codes), codes, channels, strict=True)
                for segment in channel
                if segment.samprate > 0  # a station's log has none
            ]

            @lru_cache(1)
            def unpack(index: int) -> Any:
                return segments[index][1].create_numpy_array_from_recordlist()

            def read(index: int, first: int, stop: int) -> np.ndarray:
                return unpack(index)[first:stop]

            first = min((segment.starttime for _, segment in segments), default=0)
            traces = [
                Trace(column, one.samplecnt, partial(read, index), one.samprate, (one.starttime - first) / 1e9)
                for index, (column, one) in enumerate(segments)
            ]
            yield gather(traces, path, datetime.fromtimestamp(0, UTC) + timedelta(microseconds=first // 1000))


def _names(codes: Sequence[tuple[str, ...]]) -> list[str]:
    """The shortest ends of network.station.location.channel that tell all apart."""
    for start in (3, 1, 0):
        names = [".".join(filter(None, code[start:])) for code in codes]
        if len(set(names)) == len(names):
            break
    return names
