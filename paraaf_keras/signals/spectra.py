"""A record's Fourier transform at full resolution, from which identification and detection both start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.record import Record

Complexes = NDArray[np.complexfloating]

UNSTEADY = 3.0  # the burstiness or redundancy of a force that acts for a third of the time

# Stored detectors were learnt with these, so their scores depend on them.
TAPER = 0.03  # of the record, at each end
SHORT = 16_384  # samples: shorter records are padded fourfold, to show peaks between their lines
HUM_BLOCK, HUM_HEIGHT, HUM_FROM = 16, 30.0, 2000  # lines; times their median; the first line where no mode is as narrow


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Complex `lines` (channels, lines), `step` Hz apart from 0, of channels that were multiplied by their `gains`."""

    lines: Complexes
    step: float
    gains: Floats
    duration: float  # seconds
    energies: Floats  # of the channels' differences from sample to sample, in equal parts of the record

    @property
    def burstiness(self) -> float:
        """1 if the motion is equally strong throughout, n if it all falls into one n-th of the record."""
        return float(np.mean(self.energies**2) / (self.energies.mean() ** 2 + 1e-300))

    def between(self, low: float, high: float) -> tuple[Floats, Complexes]:
        """The frequencies and the lines from `low` to `high` Hz."""
        first, last = max(int(low / self.step), 1), min(int(high / self.step) + 2, self.lines.shape[1])
        return np.arange(first, last) * self.step, self.lines[:, first:last]

    def cross_spectra(self, band: range, width: int) -> Iterator[tuple[Floats, Complexes]]:
        """Parts of `band` of `width` lines, a few at a time: their middles, and sums (parts, channels, channels)."""
        parts = self.lines[:, band.start : band.stop - len(band) % width].reshape(len(self.lines), -1, width)
        middles = band.start + width * np.arange(parts.shape[1]) + (width - 1) / 2
        for first in range(0, len(middles), 64):
            some = parts[:, first : first + 64].transpose(1, 0, 2).astype(complex, order="C")
            yield middles[first : first + 64], some @ some.conj().transpose(0, 2, 1)


def transform(record: Record, columns: Sequence[int]) -> Spectrum:
    """Some channels at unit variance and without a window, for their correlations. Gaps count in no `duration`."""
    count = len(record.samples)
    length = _fast_length(count + min(count // 4, 2048), count)  # the end of a decay must not wrap round to its start
    lines, gains = np.empty((len(columns), length // 2 + 1), np.complex64), np.empty(len(columns))
    parts = max(min(count // 64, 128), 1)
    energies, longest = np.full(parts, 1e-30), 0
    channels, together = enumerate(detrended(record, columns)), 8 if count < 2**20 else 1  # several at once are quicker
    for first in range(0, len(columns), together):
        scaled = np.zeros((min(together, len(columns) - first), length), np.float32)
        for row, (place, (values, known)) in zip(scaled, channels, strict=False):
            gains[place] = 1 / (np.sqrt(values @ values / known) or 1.0)
            np.multiply(values, gains[place] * np.sqrt(length / known), out=row[:count])
            steps = np.diff(row[:count])[: (count - 1) // parts * parts].reshape(parts, -1)
            energies += np.vecdot(steps, steps)
            longest = max(longest, known)
        lines[first : first + together] = np.fft.rfft(scaled, norm="ortho")
    return Spectrum(lines, record.rate / length, gains, longest / record.rate, energies)


def tapered_transform(record: Record, gains: Floats) -> Spectrum:
    """Each channel times its gain, tapered and without hum, in any common unit. A gain of 0 leaves a channel out."""
    count, columns = len(record.samples), np.flatnonzero(gains).tolist()
    length = _fast_length(count, count) * (4 if count < SHORT else 1)
    values = np.zeros((len(gains), count), np.float32)
    for column, (channel, _) in zip(columns, detrended(record, columns), strict=True):
        values[column] = channel * gains[column]
    values /= max(values.max(), -values.min(), 1e-30)
    edge = int(TAPER * count)
    lead = min(edge, int(np.abs(values[:, : 4 * edge + 1]).max(axis=0).argmax()))  # never taper a blow away
    values[:, :lead] *= np.sin(np.linspace(0, np.pi / 2, lead)) ** 2
    values[:, count - edge :] *= np.cos(np.linspace(0, np.pi / 2, edge)) ** 2
    lines = np.zeros((len(gains), length // 2 + 1), np.complex64)
    for column in columns:
        lines[column] = np.fft.rfft(values[column], length)
    if count >= SHORT:
        _quieten_hum(lines[:, HUM_FROM:])
    energies = np.array([np.sum(np.diff(part) ** 2, dtype=float) for part in np.array_split(values, 64, axis=1)])
    return Spectrum(lines, record.rate / length, gains, record.duration, energies)


def detrended(record: Record, columns: Sequence[int]) -> Iterator[tuple[Floats, int]]:
    """Each of some channels without its mean and slope and silent in its gaps, and how many samples it has."""
    ramp = np.linspace(-1, 1, len(record.samples))
    for column in columns:
        values = record.samples[:, column].astype(float)
        gaps = np.flatnonzero(~np.isfinite(values))
        known = len(values) - len(gaps)
        values[gaps] = 0
        values -= values.sum() / known
        values[gaps] = 0
        values -= ramp * (ramp @ values / (ramp @ ramp))
        values[gaps] = 0
        yield values, known


def power(lines: Complexes) -> Floats:
    """Squared magnitude."""
    return lines.real**2 + lines.imag**2


def redundancy(lines: Complexes) -> float:
    """How many neighbouring `lines` tell as much as one independent one: n if the force acts for 1/n of the time."""
    # With only their phases, all lines count alike. That shrinks their correlations by a factor of π/4 at most.
    course = power(np.fft.ifft(lines / (np.abs(lines) + 1e-30), 2 << len(lines).bit_length()))
    return max(1 + (4 / np.pi) ** 2 * float(np.mean(course**2) / (2 * course.mean() ** 2 + 1e-30) - 1), 1)


def band_means(frequencies: Floats, powers: Floats, lows: Floats, highs: Floats) -> Floats:
    """The mean of evenly spaced `powers` over each band, or over the part of it that they cover."""
    step = frequencies[1] - frequencies[0]
    edges = np.append(frequencies - step / 2, frequencies[-1] + step / 2)
    total = np.append(0, np.cumsum(powers, dtype=float))
    lows, highs = np.clip(lows, edges[0], edges[-2]), np.clip(highs, edges[1], edges[-1])
    sums = np.interp(highs, edges, total) - np.interp(lows, edges, total)
    return np.maximum(sums * step / (highs - lows), 1e-14 * total[-1] + 1e-30)  # the floor is the rounding error


def _fast_length(least: int, count: int) -> int:
    """An even length with small prime factors, which is transformed quickly, for a record of `count` samples."""
    unit = 2 ** max(count.bit_length() - 5, 1)
    return -(-least // unit) * unit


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
