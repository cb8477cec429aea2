"""Healthy records, checked once and kept on disk while a detector learns from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.batches import in_order
from paraaf_keras.detection.channels import conform, usable_channels
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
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


def store(records: Iterable[Record], folder: Path) -> list[Healthy]:
    """Write each record into `folder` as it comes. Channels that are faulty in most records are left out."""
    like: list[tuple[float, tuple[str, ...], str]] = []

    def conformed(number: int, record: Record) -> tuple[int, Record]:
        if number == MAX_RECORDS:
            raise InputError(f"more than the limit of {MAX_RECORDS} healthy records: choose some from every season")
        if len(record.channels) > MAX_CHANNELS:
            raise InputError(f"{record.name}: more than the limit of {MAX_CHANNELS} channels; choose with --channels")
        if not like:
            like.append((record.rate, record.channels, f"the first record, {record.name},"))
        return number, conform(record, *like[0])

    def written(numbered: tuple[int, Record]) -> Healthy:
        number, (record, faults) = numbered[0], screen(numbered[1])
        path, columns = folder / f"{number}.npy", (*range(len(record.channels)),)
        np.save(path, np.ascontiguousarray(record.samples.T, np.float32))
        return Healthy(
            path,
            record.name,
            record.rate,
            record.duration,
            record.channels,
            faults,
            columns,
            record.temperatures,
            find_transient(record) is not None,
        )

    kept = list(in_order(written, map(conformed, count(), records)))
    if not kept:
        return kept
    sound = np.mean([each.usable for each in kept], axis=0) >= 0.5
    if not sound.any():
        named = "; ".join(
            f"{each.name}: {fault.channel} is {fault.fault}" for each in kept for fault in each.faults[:1]
        )
        raise InputError(f"every channel is faulty in most of the healthy records ({named[:200]}): mend the sensors")
    return [replace(each, columns=tuple(np.flatnonzero(sound).tolist())) for each in kept]
