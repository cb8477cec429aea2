"""From an acceleration record to its modes, with nothing to tune."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.files import write_modes
from paraaf_keras.modal.types import Fault, Modes
from paraaf_keras.signals.checks import screen
from paraaf_keras.signals.decays import find_decays
from paraaf_keras.signals.exponentials import BESIDE, fit_decays
from paraaf_keras.signals.glitches import without_glitches
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.selection import Pole, Selection, select_modes
from paraaf_keras.signals.spectra import power, transform
from paraaf_keras.signals.transients import Transient, ambient_part, find_transient

FEWEST_SAMPLES = 256
MAX_CHANNELS = 256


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
    gaps: float = 0.0  # seconds that the working channels lack
    transient: Transient | None = None  # an earthquake or a knock that dominates the record
    glitches: int = 0  # samples of the working channels that were left out
    left_out: Mapping[str, str] = field(default_factory=dict)  # the file's other columns, and why each is no channel
    start: datetime | None = None  # of the record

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
        if self.glitches:
            parts.append(f"{self.glitches} bad sample{'s were' if self.glitches > 1 else ' was'} left out")
        if self.gaps:
            parts.append(f"{self.gaps:.3g} s of gaps were passed over")
        if self.hum:
            parts.append(f"hum at {', '.join(f'{frequency:.4g}' for frequency in self.hum)} Hz was left out")
        if event := self.transient:
            size = f"{event.peak:.3g} in channel {event.channel}"
            parts.append(f"a transient at {event.start:.4g} s dominates, with a peak of {size}")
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
            "start": self.start and self.start.isoformat(),
            "modes": modes,
            "faults": faults,
            "hum_hz": list(self.hum),
            "transient": self.transient and vars(self.transient),
            "temperatures": dict(self.modes.temperatures),
            "left_out": dict(self.left_out),
            "reason": self.reason,
        }


def identify(record: Record) -> Identification:
    """Check the sensors, and find the modes in the channels that pass."""
    _validate(record)
    with threadpool_limits(1, "blas"):  # the matrices are small: threads only get in each other's way
        clean, faults = screen(record)
        transient, columns = find_transient(clean), _working_columns(record, faults)
        selection = _search(clean, columns, transient) if columns else Selection()
    missing = ~np.isfinite(record.samples)
    gaps = int(missing[:, columns].sum(axis=0).min()) if columns and missing.any() else 0
    glitches = 0 if clean is record else int((np.isnan(clean.samples) > np.isnan(record.samples))[:, columns].sum())
    found = selection.modes
    shapes = np.full((len(found), len(record.channels)), np.nan)
    for row, shape in zip(shapes, selection.shapes, strict=True):
        row[columns] = shape
    frequencies, damping, spreads = np.reshape([(abs(m.root), m.damping, m.spread) for m in found], (-1, 3)).T.copy()
    shape_sd = np.array(selection.shape_spreads)
    return Identification(
        record.name,
        Modes(frequencies, shapes, record.channels, record.name, damping, shape_sd, record.temperatures),
        frequency_sd=spreads,
        damping_sd=spreads / frequencies,
        faults=faults,
        hum=tuple(tone.root.imag for tone in selection.tones),
        poles=selection.poles,
        gaps=gaps / record.rate,
        transient=transient,
        glitches=glitches,
        left_out=record.left_out,
        start=record.start,
    )


def write_identifications(path: str | Path, results: Sequence[Identification]) -> None:
    """A modes file with a case for each record, and the spreads as further columns."""
    write_modes(path, [result.modes for result in results], [result.spreads for result in results])


def singular_values(record: Record, result: Identification) -> tuple[Floats, Floats]:
    """Frequencies around all that was found, and the spectral matrix's three largest singular values at each.

    Each octave has about as many frequencies, so that low peaks are drawn as finely as high ones.
    """
    if not (columns := _working_columns(record, result.faults)):
        return np.empty(0), np.empty((0, 0))
    spectrum = transform(without_glitches(record), columns)
    found, count = np.array([*result.modes.frequencies, *result.hum]) / spectrum.step, spectrum.lines.shape[1]
    first, last = (max(found.min() / 2 - 8, 1), min(1.3 * found.max() + 8, count)) if len(found) else (1, count)
    edges = np.geomspace(first, last, max(round(np.log2(last / max(first, 16))), 1) + 1).astype(int).tolist()
    units = np.outer(spectrum.gains, spectrum.gains)
    frequencies, values = [], []
    for band in map(range, edges, edges[1:]):
        width = max(len(band) // 120, min(len(band), 3))
        for middles, matrices in spectrum.cross_spectra(band, width):
            frequencies.append(middles * spectrum.step)
            values.append(np.linalg.eigvalsh(matrices / units)[:, :-4:-1] / width)
    return np.concatenate(frequencies), np.concatenate(values)


def _search(record: Record, columns: Sequence[int], transient: Transient | None) -> Selection:
    """Ground motion has peaks of its own, so the ambient motion around it is used if that shows the same structure."""
    spectrum = transform(record, columns)
    if transient and (ambient := ambient_part(record)):
        selection = select_modes(transform(ambient, columns), [])
        tallest = spectrum.step * sum(map(power, spectrum.lines), start=np.zeros(1)).argmax()
        if any(abs(mode.root.imag - tallest) < 2 * mode.half_width + BESIDE * tallest for mode in selection.modes):
            return selection
    return select_modes(spectrum, fit_decays(find_decays(record, columns, spectrum), record.rate))


def _working_columns(record: Record, faults: Sequence[Fault]) -> list[int]:
    faulty = {fault.channel for fault in faults}
    return [column for column, name in enumerate(record.channels) if name not in faulty]


def _validate(record: Record) -> None:
    if len(record.samples) < FEWEST_SAMPLES:
        raise InputError(
            f"{record.name} has {len(record.samples)} samples, fewer than {FEWEST_SAMPLES}: record for longer"
        )
    if len(record.channels) > MAX_CHANNELS:
        raise InputError(
            f"{record.name} has {len(record.channels)} channels: choose from 1 to {MAX_CHANNELS} with --channels"
        )
