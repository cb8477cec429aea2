"""A record's Fourier transform at full resolution, and its power averaged over bands."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.record import Record

Complexes = NDArray[np.complexfloating]

TAPER = 0.03  # of the record, at each end
SHORT = 16_384  # samples: shorter records are padded fourfold, to show peaks between their lines
HUM_BLOCK, HUM_HEIGHT, HUM_FROM = 16, 30.0, 2000  # lines; times their median; the first line where no mode is as narrow


@dataclass(frozen=True, eq=False)
class Transform:
    """Complex `lines` (channels, lines), `step` Hz apart, of a record of `duration` seconds."""

    lines: Complexes
    step: float
    duration: float
    burstiness: float  # 1 for a steady load; n if all the motion falls into one n-th of the record

    def between(self, low: float, high: float) -> tuple[Floats, Complexes]:
        """The frequencies and the lines from `low` to `high` Hz."""
        first, last = max(int(low / self.step), 1), min(int(high / self.step) + 2, self.lines.shape[1])
        return np.arange(first, last) * self.step, self.lines[:, first:last]


def transform(record: Record, gains: Floats) -> Transform:
    """Each channel times its gain, without trend or hum, in any common unit. A gain of 0 leaves a channel out."""
    count = len(record.samples)
    unit = 2 ** max(count.bit_length() - 5, 1)  # a length with small prime factors is transformed quickly
    length = -(-count // unit) * unit * (4 if count < SHORT else 1)
    ramp = np.linspace(-1, 1, count, dtype=np.float32)
    lines = np.zeros((len(gains), length // 2 + 1), np.complex64)
    values = np.zeros((len(gains), count), np.float32)
    for channel in np.flatnonzero(gains):
        column = record.samples[:, channel].astype(float)
        known = np.isfinite(column)
        if not known.all():
            column[~known] = column[known].mean()
        values[channel] = (column - column.mean()) * gains[channel]
        values[channel] -= ramp * (values[channel] @ ramp / (ramp @ ramp))
    values /= max(values.max(), -values.min(), 1e-30)
    edge = int(TAPER * count)
    lead = min(edge, int(np.abs(values[:, : 4 * edge + 1]).max(axis=0).argmax()))  # never taper a blow away
    values[:, :lead] *= np.sin(np.linspace(0, np.pi / 2, lead)) ** 2
    values[:, count - edge :] *= np.cos(np.linspace(0, np.pi / 2, edge)) ** 2
    for channel in np.flatnonzero(gains):
        lines[channel] = np.fft.rfft(values[channel], length)
    if count >= SHORT:
        _quieten_hum(lines[:, HUM_FROM:])
    return Transform(lines, record.rate / length, record.duration, _burstiness(values))


def power(lines: Complexes) -> Floats:
    """Squared magnitude."""
    return lines.real**2 + lines.imag**2


def band_means(frequencies: Floats, powers: Floats, lows: Floats, highs: Floats) -> Floats:
    """The mean of evenly spaced `powers` over each band, or over the part of it that they cover."""
    step = frequencies[1] - frequencies[0]
    edges = np.append(frequencies - step / 2, frequencies[-1] + step / 2)
    total = np.append(0, np.cumsum(powers, dtype=float))
    lows, highs = np.clip(lows, edges[0], edges[-2]), np.clip(highs, edges[1], edges[-1])
    sums = np.interp(highs, edges, total) - np.interp(lows, edges, total)
    return np.maximum(sums * step / (highs - lows), 1e-14 * total[-1] + 1e-30)  # the floor is the rounding error


def _burstiness(values: Floats) -> float:
    energies = np.array([np.sum(np.diff(part) ** 2, dtype=float) for part in np.array_split(values, 64, axis=1)])
    return float(np.mean(energies**2) / (energies.mean() ** 2 + 1e-300))


def _quieten_hum(lines: Complexes) -> None:
    """Cut lines narrower than any resonance, and their skirts, down to their surroundings."""
    blocks = lines.shape[1] // HUM_BLOCK
    lines = lines[:, : blocks * HUM_BLOCK]
    total = sum(map(power, lines), start=np.zeros(lines.shape[1])).reshape(blocks, HUM_BLOCK)
    around = sliding_window_view(np.pad(np.median(total, axis=1), 4, mode="reflect"), 9)
    humming = total.max(axis=1) > HUM_HEIGHT * around[:, 3:6].max(axis=1)
    if humming.any():
        near = np.convolve(humming, np.ones(5), "same") > 0
        ceiling = np.where(near, 2 * np.median(around, axis=1), np.inf)[:, None]
        lines *= np.sqrt(np.minimum(1, ceiling / (total + 1e-30))).ravel().astype(np.float32)
