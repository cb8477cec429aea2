"""Matching a record to the ones that a detector learnt from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.signals.record import Record

RATE_TOLERANCE = 0.005  # a rate worked out from time stamps is never exact
MIN_SAMPLES = 256


def conform(record: Record, rate: float, channels: tuple[str, ...], source: str) -> Record:
    """The record with its channels in the given order. `source` names what has that rate and those channels."""
    if not abs(record.rate / rate - 1) <= RATE_TOLERANCE:
        raise InputError(
            f"{record.name}: its rate is {record.rate:g} Hz, but {source} has {rate:g} Hz; "
            "check --rate, or learn a detector for each rate"
        )
    if sorted(record.channels) != sorted(channels):
        missing = ", ".join(name for name in channels if name not in record.channels) or "none"
        extra = ", ".join(name for name in record.channels if name not in channels) or "none"
        raise InputError(
            f"{record.name}: {source} has other channels (missing here: {missing}; extra here: {extra}); "
            "rename them, choose with --channels, or learn a detector for each set"
        )
    if len(record.samples) < MIN_SAMPLES:
        raise InputError(f"{record.name}: only {len(record.samples)} samples; record at least {MIN_SAMPLES}")
    return only(record, channels)


def only(record: Record, channels: tuple[str, ...]) -> Record:
    """The record's named channels, in that order."""
    if record.channels == channels:
        return record
    return replace(record, samples=record.samples[:, list(map(record.channels.index, channels))], channels=channels)


def usable_channels(channels: Sequence[str], faults: Iterable[Fault]) -> Flags:
    """True for each channel without a fault."""
    faulty = {fault.channel for fault in faults}
    return np.array([name not in faulty for name in channels], dtype=bool)
