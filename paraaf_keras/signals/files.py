"""Reading and writing acceleration records."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_file, check_rate
from paraaf_keras.formats.records.arrays import FORMAT_VERSION, read_matlab, read_numpy
from paraaf_keras.formats.records.clock import simplest_rate, space_evenly
from paraaf_keras.formats.records.labview import read_lvm, read_tdms
from paraaf_keras.formats.records.miniseed import read_miniseed
from paraaf_keras.formats.records.recording import Recording
from paraaf_keras.formats.records.selection import select
from paraaf_keras.formats.records.table import read_text
from paraaf_keras.formats.records.uff import read_uff
from paraaf_keras.formats.tables.writing import TEXT_SUFFIXES, number_rows, text_cells
from paraaf_keras.formats.uff import UNIVERSAL_FILES
from paraaf_keras.outputs import RECORD, atomic_path
from paraaf_keras.signals.record import Record, as_floats

MAX_RECORD_BYTES = 32_000_000_000
RATE_TOLERANCE = 0.01  # how far a given rate may lie from the file's own
_ROWS_AT_ONCE = 4096

# Files with any other suffix are tables.
READERS: dict[str, Callable[[Path], list[Recording]]] = {
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".mat": read_matlab,
    ".tdms": read_tdms,
    ".lvm": read_lvm,
    **dict.fromkeys(UNIVERSAL_FILES, read_uff),
    **dict.fromkeys((".mseed", ".miniseed", ".mseed3", ".msd", ".ms"), read_miniseed),
}


def read_record(
    path: str | Path,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    *,
    default_rate: float | None = None,
) -> Record:
    """The vibration channels of a file, evenly spaced and in SI units where it states any.

    `rate` (Hz) must agree with the file's own, if it has one; `default_rate` is used only if neither exists.
    `channels` chooses by name, in that order. If the file has no names, it chooses by number or names them all.
    """
    path = Path(path)
    check_file(path, MAX_RECORD_BYTES)
    if rate is not None:
        check_rate(path, rate)
    recording, indices, names = select(READERS.get(path.suffix.lower(), read_text)(path), channels, path)
    if len(recording.values) < 2:
        raise InputError(f"{path} has fewer than two samples: it needs one row a sample and one column a channel")
    samples, own_rate = _sensor_samples(recording, indices), recording.rate
    error = RATE_TOLERANCE  # a stated rate may be rounded
    if recording.times is not None:
        samples, step, error = space_evenly(recording.times, samples, path)
        if step and recording.time_unit:
            own_rate = simplest_rate(1 / (step * recording.time_unit), error)
    if rate and own_rate and (misfit := abs(rate / own_rate - 1)) > error:
        if misfit > RATE_TOLERANCE:
            raise InputError(f"{path} is sampled at {own_rate:g} Hz, not the {rate:g} Hz given: leave out --rate")
        rate = own_rate  # measured times beat a nominal rate
    rate = rate or own_rate or default_rate
    if rate is None:
        hint = "" if recording.time_unit else ", or head the time column with its unit, such as `time (ms)`"
        raise InputError(f"{path} does not tell its sampling rate: give it in Hz with --rate{hint}")
    check_rate(path, rate)
    return Record(samples, rate, tuple(names), path.name)


def _sensor_samples(recording: Recording, indices: list[int]) -> Floats:
    """Those columns in SI, with NaN for infinities. They are copied only if they must be."""
    is_whole = indices == list(range(len(recording.columns)))
    samples = as_floats(recording.values if is_whole else recording.values.take(indices, axis=1))
    columns = [recording.columns[index] for index in indices]
    for column in columns:
        if column.error:
            raise InputError(column.error)
    factors = np.array([column.unit.factor if column.unit else 1 for column in columns], samples.dtype)
    for start in range(0, len(samples), _ROWS_AT_ONCE):
        rows = samples[start : start + _ROWS_AT_ONCE]
        rows *= factors
        rows[np.isinf(rows)] = np.nan
    return samples


def write_record(path: str | Path, record: Record) -> None:
    """Write `record` at full precision: as CSV with a time column, or as .npz with its rate and channels."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", *TEXT_SUFFIXES):
        raise InputError(f"{path}: a record is written as CSV or NumPy; end the name with .csv or .npz")
    with atomic_path(path, RECORD) as scratch, scratch.open("wb") as file:
        if suffix == ".npz":
            np.savez(
                file, samples=record.samples, rate=record.rate, channels=record.channels, format_version=FORMAT_VERSION
            )
            return
        file.write(f"{text_cells(['time_s', *record.channels])}\n".encode())
        for start in range(0, len(record.samples), _ROWS_AT_ONCE):
            rows = record.samples[start : start + _ROWS_AT_ONCE]
            times = (start + np.arange(len(rows))) / record.rate
            file.write(("\n".join(number_rows(np.column_stack([times, rows]))) + "\n").encode())
