"""From an acceleration record to its modes, with nothing to tune."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.files import write_modes
from paraaf_keras.modal.types import Fault, Modes, nearest_real
from paraaf_keras.signals.checks import check_sensors
from paraaf_keras.signals.clustering import Candidate, cluster, distinct
from paraaf_keras.signals.peaks import at_usual_amplitude, is_hum, is_sideband, prominence, shape_spread
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import Spectrum, transform
from paraaf_keras.signals.subspace import find_poles
from paraaf_keras.signals.transients import Transient, find_transient

FEWEST_SAMPLES = 256
MAX_CHANNELS = 256
MAX_DAMPING = 0.15  # for a pole that stands alone; broad poles that lean on each other only model the background


class Pole(NamedTuple):
    """A point of the stabilisation diagram. Its `fate` is "mode", or why it was rejected."""

    frequency: float
    order: int
    fate: str


@dataclass(frozen=True, eq=False)
class Identification:
    """The modes of one record in ascending order, with unit-length shapes that are NaN in faulty channels.

    The spreads are standard deviations (modes,) over repeated records; `shape_sd` is that of one entry of a shape.
    """

    record: str
    modes: Modes
    frequency_sd: Floats
    damping_sd: Floats
    faults: tuple[Fault, ...]
    hum: tuple[float, ...]  # Hz: steady tones, which are not among the modes
    poles: tuple[Pole, ...]
    gaps: float = 0.0  # seconds that the sound channels lack
    transient: Transient | None = None  # an earthquake or a knock that dominates the record

    @property
    def shape_sd(self) -> Floats:
        return np.asarray(self.modes.shape_sd)

    @property
    def reason(self) -> str:
        """What was found and what was left out, in words."""
        count = len(self.modes.frequencies)
        if len(self.faults) == len(self.modes.sensors):
            parts = ["no modes: every channel has a fault"]
        elif not count:
            parts = ["no modes: no resonance stands out from the noise"]
        else:
            parts = [f"{count} mode{'s' * (count > 1)}"]
        parts += [f"channel {fault.channel} is {fault.fault} and was left out" for fault in self.faults]
        if self.gaps:
            parts.append(f"{self.gaps:.3g} s of gaps were passed over")
        if self.hum:
            parts.append(f"hum at {', '.join(f'{frequency:.4g}' for frequency in self.hum)} Hz was left out")
        if event := self.transient:
            parts.append(
                f"a transient at {event.start:.4g} s dominates, with a peak of {event.peak:.3g} at {event.channel}"
            )
        return "; ".join(parts)

    @property
    def spreads(self) -> dict[str, Floats]:
        """The spreads under their names in files."""
        return {"frequency_sd_hz": self.frequency_sd, "damping_sd": self.damping_sd, "shape_sd": self.shape_sd}

    def to_json(self) -> dict[str, Any]:
        """The object that `paraaf identify --json` prints. A shape leaves out the faulty channels."""
        columns = {"frequency_hz": self.modes.frequencies, "damping": self.modes.damping, **self.spreads}
        modes = [
            {name: float(np.asarray(values)[mode]) for name, values in columns.items()}
            | {"shape": {name: x for name, x in zip(self.modes.sensors, shape, strict=True) if not np.isnan(x)}}
            for mode, shape in enumerate(self.modes.shapes.tolist())
        ]
        faults = [vars(fault) for fault in self.faults]
        return {
            "record": self.record,
            "modes": modes,
            "faults": faults,
            "hum_hz": list(self.hum),
            "transient": self.transient and vars(self.transient),
            "temperatures": dict(self.modes.temperatures),
            "reason": self.reason,
        }


def identify(record: Record) -> Identification:
    """Check the sensors, and find the modes in the channels that pass."""
    _validate(record)
    with threadpool_limits(1, "blas"):  # the matrices are small: threads only get in each other's way
        faults = check_sensors(record)
        transient = find_transient(record)
        columns = _sound_columns(record, faults)
        if not columns:
            nothing = np.empty(0)
            modes = Modes(nothing, nothing, record.channels, record.name, nothing, nothing, record.temperatures)
            return Identification(record.name, modes, nothing, nothing, faults, (), (), transient=transient)
        spectrum = transform(record, columns)
        found, hum, poles = _search(spectrum)
        shape_sd = np.array([shape_spread(spectrum, mode) for mode in found])
    frequencies = np.array([abs(mode.root) for mode in found])
    shapes = np.full((len(found), len(record.channels)), np.nan)
    for row, mode in zip(shapes, found, strict=True):
        shape = nearest_real(mode.shape) * spectrum.scales
        row[columns] = shape / np.linalg.norm(shape) * np.sign(shape[np.abs(shape).argmax()])
    modes = Modes(
        frequencies,
        shapes,
        record.channels,
        record.name,
        np.array([mode.damping for mode in found]),
        shape_sd,
        record.temperatures,
    )
    spreads = np.array([mode.spread for mode in found])
    tones = tuple(tone.root.imag for tone in hum)
    gaps = record.duration - spectrum.duration
    return Identification(record.name, modes, spreads, spreads / frequencies, faults, tones, poles, gaps, transient)


def write_identifications(path: str | Path, results: Sequence[Identification]) -> None:
    """A modes file with a case for each record, and the spreads as further columns."""
    write_modes(path, [result.modes for result in results], [result.spreads for result in results])


def singular_values(record: Record, result: Identification) -> tuple[Floats, Floats]:
    """Frequencies up to a little past all that was found, and the spectral matrix's largest singular values at each."""
    if not (columns := _sound_columns(record, result.faults)):
        return np.empty(0), np.empty((0, 0))
    top = 1.25 * max([*result.modes.frequencies, *result.hum], default=record.rate)
    return transform(record, columns).singular_values(top)


def _sound_columns(record: Record, faults: Sequence[Fault]) -> list[int]:
    faulty = {fault.channel for fault in faults}
    return [column for column, name in enumerate(record.channels) if name not in faulty]


def _validate(record: Record) -> None:
    if np.shape(record.samples)[1:] != (len(record.channels),) or not 0 < record.rate < np.inf:
        raise InputError(
            f"{record.name}: expected samples (time, {len(record.channels)} channels) at a positive rate, "
            f"got {np.shape(record.samples)} at {record.rate} Hz"
        )
    if len(record.samples) < FEWEST_SAMPLES:
        raise InputError(
            f"{record.name} has {len(record.samples)} samples, fewer than {FEWEST_SAMPLES}: record for longer"
        )
    if not 0 < len(record.channels) <= MAX_CHANNELS:
        raise InputError(
            f"{record.name} has {len(record.channels)} channels: choose from 1 to {MAX_CHANNELS} with --channels"
        )


def _search(spectrum: Spectrum) -> tuple[list[Candidate], list[Candidate], tuple[Pole, ...]]:
    """The modes, the hum, and every pole with its fate."""
    tones, resonances, judged = [], [], []
    for band in spectrum.bands():
        if (poles := find_poles(spectrum, band)) is None:
            continue
        fates = np.full(len(poles.roots), "unstable", object)
        fates[-poles.roots.real * poles.conditions > MAX_DAMPING * np.abs(poles.roots)] = "overdamped"
        fates[poles.strengths < 1] = "noise"
        judged.append((poles, fates))
        for candidate in cluster(poles, fates == "unstable"):
            if is_hum(spectrum, candidate):
                fates[candidate.members] = "hum"
                tones.append(candidate)
            elif (height := prominence(spectrum, candidate)) < 1:
                fates[candidate.members] = "no peak"
            else:
                resonances.append((candidate, height, fates))

    modes = distinct([found for found, height, _ in resonances if not is_sideband(found, height, tones)])
    for candidate, _, fates in resonances:
        is_kept = any(candidate.overlaps(mode) and candidate.half_width < 2 * mode.half_width for mode in modes)
        fates[candidate.members] = "mode" if is_kept else "repeat"
    diagram = [
        Pole(*point)
        for poles, fates in judged
        for point in zip(np.abs(poles.roots).tolist(), poles.orders.tolist(), fates, strict=True)
    ]
    return [at_usual_amplitude(spectrum, mode, modes) for mode in modes], distinct(tones), tuple(diagram)
