"""Reading and writing acceleration records."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.outputs import atomic_path
from paraaf_keras.signals.record import Record


def read_record(
    path: str | Path,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    *,
    default_rate: float | None = None,
) -> Record:
    """Read a record. `default_rate` is used only when the file has no rate."""
    path, names, stated = Path(path), [], None
    if path.suffix == ".npz":
        with np.load(path) as file:
            samples, stated, names = file["samples"], float(file["rate"]), file["channels"].tolist()
    elif path.suffix == ".npy":
        samples = np.load(path)
    else:
        with path.open() as file:
            first = file.readline().strip().split(",")
        names = first if first[0][0].isalpha() else []
        samples = np.loadtxt(path, delimiter=",", skiprows=1 if names else 0, ndmin=2)
        if names and names[0].lower().startswith("time"):
            stated = round((len(samples) - 1) / (samples[-1, 0] - samples[0, 0]), 6)
            samples, names = samples[:, 1:], names[1:]
    names = names or [str(number + 1) for number in range(samples.shape[1])]
    if channels:
        samples, names = samples[:, [names.index(name) for name in channels]], list(channels)
    rate = rate or stated or default_rate
    if rate is None:
        raise InputError(f"{path} does not state its sampling rate: give it with --rate")
    return Record(samples, rate, tuple(names), path.name)


def write_record(path: str | Path, record: Record) -> None:
    """Write `record` as .npz, or as CSV with a time column."""
    with atomic_path(path) as scratch:
        if scratch.suffix == ".npz":
            np.savez(scratch, samples=record.samples, rate=record.rate, channels=record.channels)
        else:
            table = np.column_stack([np.arange(len(record.samples)) / record.rate, record.samples])
            np.savetxt(scratch, table, "%.10g", ",", header=",".join(["time_s", *record.channels]), comments="")
