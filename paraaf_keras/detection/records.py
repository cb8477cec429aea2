"""Healthy records, checked once and kept on disk while a detector learns from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.batches import files_in_order, in_order
from paraaf_keras.detection.channels import conform, usable_channels
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.progress import progress
from paraaf_keras.signals.checks import screen
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.transients import find_transient

MAX_RECORDS = 1000
MAX_CHANNELS = 128


@dataclass(frozen=True, eq=False)
class Healthy:
    """A stored record, of which only the `columns` are learnt from."""

    path: Path
    name: str
    rate: float
    duration: float
    stored: tuple[str, ...]
    faults: tuple[Fault, ...]
    columns: tuple[int, ...]
    temperatures: Mapping[str, float]
    transient: bool  # whether one event dominates it

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.stored[column] for column in self.columns)

    @property
    def usable(self) -> Flags:
        return usable_channels(self.channels, self.faults)

    def load(self) -> Record:
        return Record(
            np.load(self.path)[list(self.columns)].T,
            self.rate,
            self.channels,
            self.name,
            temperatures=self.temperatures,
        )


@dataclass(frozen=True)
class RecordFiles:
    """Records that are still on disk, so that reading them can be spread over the cores."""

    paths: Sequence[Path]
    read: Callable[[Path], Record]

    def __iter__(self) -> Iterator[Record]:
        return map(self.read, self.paths)

    def __len__(self) -> int:
        return len(self.paths)


def store(records: Iterable[Record], folder: Path) -> list[Healthy]:
    """Write each record into `folder` as it comes. Channels that are faulty in most records are left out."""
    remaining = iter(records)
    first = next(remaining)
    if len(first.channels) > MAX_CHANNELS:
        raise InputError(f"{first.name}: more than the limit of {MAX_CHANNELS} channels; choose with --channels")
    rate, channels, source = first.rate, first.channels, f"the first record, {first.name},"

    def written(record: Record) -> Healthy:
        record, faults = screen(conform(record, rate, channels, source))
        with NamedTemporaryFile(dir=folder, suffix=".npy", delete=False) as file:
            np.save(file, np.ascontiguousarray(record.samples.T, np.float32))
        columns, transient = tuple(range(len(channels))), find_transient(record) is not None
        facts = record.name, record.rate, record.duration, channels, faults, columns, dict(record.temperatures)
        return Healthy(Path(file.name), *facts, transient)

    kept = [written(first)]
    if isinstance(records, RecordFiles):
        read = records.read
        kept += progress(
            files_in_order(lambda path: written(read(path)), records.paths[1:]), "reading", len(records) - 1
        )
    else:
        kept += in_order(written, islice(remaining, MAX_RECORDS))
    if len(kept) > MAX_RECORDS:
        raise InputError(f"more than the limit of {MAX_RECORDS} healthy records: choose some from every season")
    sound = np.mean([each.usable for each in kept], axis=0) >= 0.5
    if not sound.any():
        named = "; ".join(
            f"{each.name}: {fault.channel} is {fault.fault}" for each in kept for fault in each.faults[:1]
        )
        raise InputError(f"every channel is faulty in most of the healthy records ({named[:200]}): mend the sensors")
    return [replace(each, columns=tuple(np.flatnonzero(sound).tolist())) for each in kept]
