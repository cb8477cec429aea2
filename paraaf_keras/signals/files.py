"""Reading and writing acceleration records."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column, thermometer_heading, to_celsius
from paraaf_keras.formats.guards import check_file, check_rate
from paraaf_keras.formats.records.clock import simplest_rate, space_evenly
from paraaf_keras.formats.records.numpy_files import FORMAT_VERSION
from paraaf_keras.formats.records.reading import open_sources
from paraaf_keras.formats.records.selection import Selection, select
from paraaf_keras.formats.records.source import Samples, Source
from paraaf_keras.formats.tables.writing import TEXT_SUFFIXES, number_rows, text_cells
from paraaf_keras.outputs import RECORD, atomic_path
from paraaf_keras.signals.record import Record, as_floats

MAX_RECORD_BYTES = 32_000_000_000
RATE_TOLERANCE = 0.01  # how far a given rate may lie from the file's own
NEAR_RATE = 1.5  # times without a unit are in s, ms, µs or ns if that gives a rate within this factor of the given one
_ROWS_AT_ONCE = 4096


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
    with open_sources(path) as sources:
        selection = select(sources, channels, path)
        found, temperatures = _read(selection, sources)
    if len(found.values) < 2:
        raise InputError(f"{path} has fewer than two samples: it needs one row a sample and one column a channel")
    samples = _in_si(found.values, [selection.source.columns[index] for index in selection.indices])
    own_rate, error = found.rate, RATE_TOLERANCE  # a stated rate may be rounded
    if found.times is not None:
        samples, step, error = space_evenly(found.times, samples, path)
        if step and (unit := found.time_unit or _likely_unit(step, rate or own_rate or default_rate)):
            error = error if found.time_unit else max(error, 1e-3)
            if not found.time_unit and not own_rate:
                rate = rate or default_rate  # the unit rests on it, so it must fit
            own_rate = simplest_rate(1 / (step * unit), error)
    if rate and own_rate and (misfit := abs(rate / own_rate - 1)) > error:
        if misfit > RATE_TOLERANCE:
            remedy = "leave out --rate" if found.time_unit else "give that rate, or head the times with their unit"
            raise InputError(f"{path} is sampled at {own_rate:g} Hz, not the {rate:g} Hz given: {remedy}")
        rate = own_rate  # measured times beat a nominal rate
    rate = rate or own_rate or default_rate
    if rate is None:
        hint = "" if found.time_unit else ", or head the time column with its unit, such as `time (ms)`"
        raise InputError(f"{path} does not tell its sampling rate: give it in Hz with --rate{hint}")
    check_rate(path, rate)
    return Record(samples, rate, tuple(selection.names), path.name, found.start, temperatures, selection.left_out)


def _read(selection: Selection, sources: Sequence[Source]) -> tuple[Samples, dict[str, float]]:
    """The selected columns, and the mean of every thermometer that has readings and no mistyped one."""
    temperatures: dict[str, float] = {}
    for source in sources:
        channels = selection.indices if source is selection.source else []
        thermometers = [at for at, column in enumerate(source.columns) if column.is_thermometer and at not in channels]
        if not channels and not thermometers:
            continue
        samples = source.read([*channels, *thermometers])
        for place, at in enumerate(thermometers, len(channels)):
            degrees = to_celsius(source.columns[at], samples.values[:, place])
            if len(degrees := degrees[np.isfinite(degrees)]) and place not in samples.errors:
                name = source.columns[at].name or f"temperature {len(temperatures) + 1}"
                temperatures[name] = float(np.clip(degrees.mean(), degrees.min(), degrees.max()))  # exact if constant
        if channels:
            if errors := [error for place, error in sorted(samples.errors.items()) if place < len(channels)]:
                raise InputError(errors[0])
            found = replace(samples, values=samples.values[:, : len(channels)])
    return found, temperatures


def _in_si(values: np.ndarray, columns: Sequence[Column]) -> Floats:
    """The values in SI, with NaN for infinities. They are copied only if they must be."""
    samples = as_floats(values)
    factors = np.array([column.unit.factor if column.unit else 1 for column in columns], samples.dtype)
    offsets = np.array([column.unit.offset if column.unit else 0 for column in columns], samples.dtype)
    for start in range(0, len(samples), _ROWS_AT_ONCE):
        rows = samples[start : start + _ROWS_AT_ONCE]
        rows *= factors
        if offsets.any():
            rows += offsets
        rows[np.isinf(rows)] = np.nan
    return samples


def _likely_unit(step: float, rate: float | None) -> float | None:
    """The unit in seconds of times that state none. Steps of 1 may just count the samples."""
    if not rate or math.isclose(step, 1):
        return None
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 1 / NEAR_RATE < step * unit * rate < NEAR_RATE), None)


def write_record(path: str | Path, record: Record) -> None:
    """Write `record` at full precision: as CSV with a time column, or as .npz. Both keep its start and temperatures."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", *TEXT_SUFFIXES):
        raise InputError(f"{path}: a record is written as CSV or NumPy; end the name with .csv or .npz")
    start, degrees = record.start.isoformat() if record.start else "", list(record.temperatures.values())
    with atomic_path(path, RECORD) as scratch, scratch.open("wb") as file:
        if suffix == ".npz":
            np.savez(
                file,
                samples=record.samples,
                rate=record.rate,
                channels=record.channels,
                start=start,
                thermometers=np.array(list(record.temperatures), str),
                temperatures=np.array(degrees, float),
                format_version=FORMAT_VERSION,
            )
            return
        headings = ["time_s", *record.channels, *map(thermometer_heading, record.temperatures)]
        file.write((f"# start: {start}\n" * bool(start) + f"{text_cells(headings)}\n").encode())
        for first in range(0, len(record.samples), _ROWS_AT_ONCE):
            rows = record.samples[first : first + _ROWS_AT_ONCE]
            times = (first + np.arange(len(rows))) / record.rate
            table = np.column_stack([times, rows, np.tile(degrees, (len(rows), 1))])
            file.write(("\n".join(number_rows(table)) + "\n").encode())
