"""Accelerograms of PEER and CSMIP, in which one channel's samples run on from line to line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.guards import CUT_SHORT, check_file, parsing
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.traces import Trace, gather, slices
from paraaf_keras.formats.signatures import CSMIP, PEER
from paraaf_keras.formats.stamps import to_datetime
from paraaf_keras.formats.text import read_text
from paraaf_keras.formats.units import find_unit

MAX_BYTES = 200_000_000
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ACCELERATIONS = re.compile(
    r"^ *(\d+) points of accel data equally spaced at +([\d.]+) sec\w*(?:[,.] +\(?(?:in|units:) +([\w/]+))?"
    r"(?:[^\n]*\(\d+f(\d+)\.\d+\))?[^\n]*\n",
    re.IGNORECASE | re.MULTILINE,
)


@contextmanager
def open_peer(path: Path) -> Iterator[list[Source]]:
    """An .at2, .vt2 or .dt2 file: four lines of header, of which the last gives the count and the step."""
    check_file(path, MAX_BYTES)
    with parsing(path, PEER):
        *_, quantity, sizes, body = read_text(path).split("\n", 4)
        count, step = map(float, re.findall(_NUMBER, sizes)[:2])
        values = _counted(re.findall(_NUMBER, body), int(count), path)
        label = re.search(r"UNITS OF +([\w/]+)", quantity, re.IGNORECASE)
        trace = Trace(Column("1", find_unit(label[1]) if label else None), len(values), slices(values), 1 / step)
    yield gather([trace], path)


@contextmanager
def open_csmip(path: Path) -> Iterator[list[Source]]:
    """The corrected accelerations of each channel in a .v2 file, named by its number."""
    check_file(path, MAX_BYTES)
    with parsing(path, CSMIP):
        parts = re.split(r"(?im)^(?=corrected accelerogram)", read_text(path))[1:]
        starts = list(map(_start, parts))
        origin = min(filter(None, starts), default=None)
        traces = []
        for part, start in zip(parts, starts, strict=True):
            block, channel = _ACCELERATIONS.search(part), re.search(r"(?i)chan +(\d+)", part)
            if not block or not channel:
                raise InputError(f"{path} is {CSMIP} without a block of accelerations: {CUT_SHORT}")
            count, width = int(block[1]), int(block[4] or 10)
            body = re.split(r"(?im)^ *\d+ points of|^/&", part[block.end() :], maxsplit=1)[0]
            cells = [line[at : at + width] for line in body.split("\n") for at in range(0, len(line.rstrip()), width)]
            values = _counted(cells, count, path)
            offset = (start - origin).total_seconds() if start and origin else 0.0
            traces.append(
                Trace(
                    Column(channel[1], find_unit(block[3] or "cm/s2")),
                    count,
                    slices(values),
                    1 / float(block[2]),
                    offset,
                )
            )
    yield gather(traces, path, origin)


def _start(part: str) -> datetime | None:
    stated = re.search(r"(?i)(?:start|trigger) time: *(\d+)/ *(\d+)/(\d\d), *([\d:. ]+UTC)", part[:2000])
    if not stated:
        return None
    month, day, year = map(int, stated.groups()[:3])
    clock = stated[4].replace(": ", ":0")
    return to_datetime(f"{year + (2000 if year < 70 else 1900)}-{month}-{day} {clock}")


def _counted(cells: list[str], count: int, path: Path) -> Floats:
    if len(cells) < count:
        raise InputError(f"{path} is cut short, at {len(cells)} of {count} samples: {CUT_SHORT}")
    return np.array(cells[:count], float)
