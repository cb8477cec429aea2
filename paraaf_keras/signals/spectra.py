"""A record's Fourier transform, and the correlations within any band of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.record import Record

BAND_RATIO = 2.5  # between the upper edges of neighbouring bands
BAND_FLOOR = 0.2  # a band's lower edge, as a share of its upper one
FEWEST_LINES = 64  # in a band
LOWEST_LINE = 2  # those below hold the trend
BINS = 2048  # at most, for a band's cross-spectra


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`lines` (frequencies, channels), `step` Hz apart from 0, of channels that were divided by their `scales`."""

    lines: np.ndarray
    step: float
    scales: Floats
    duration: float  # seconds of data, gaps left out
    unevenness: float  # 1 if the motion is equally strong throughout, n if it all falls in 1/n of the time

    def bands(self) -> Iterator[range]:
        """Overlapping ranges of lines from the Nyquist frequency down. Each is analysed at its own, lower rate."""
        top = len(self.lines)
        while (1 - BAND_FLOOR) * top >= FEWEST_LINES:
            lower = int(top / BAND_RATIO)
            last = (1 - BAND_FLOOR) * lower < FEWEST_LINES
            yield range(LOWEST_LINE if last else int(BAND_FLOOR * top), top)
            top = lower

    def cross_spectra(self, band: range, bins: int) -> Iterator[tuple[Floats, np.ndarray]]:
        """Equal parts of `band`, a few at a time: their middle lines, and their (parts, channels, channels) sums."""
        width = -(-len(band) // bins)
        parts = self.lines[band.start : band.stop - len(band) % width].reshape(len(band) // width, width, -1)
        middles = band.start + width * np.arange(len(parts)) + (width - 1) / 2
        for first in range(0, len(parts), 64):
            some = parts[first : first + 64].astype(complex)
            yield middles[first : first + 64], some.transpose(0, 2, 1) @ some.conj()

    def correlations(self, band: range, lags: int) -> Floats:
        """E[y(k + lag) y(k)ᵀ] (lags, channels, channels) of `band`, moved to 0 Hz and sampled at twice its width."""
        total = np.zeros((lags, len(self.scales), len(self.scales)))
        for middles, matrices in self.cross_spectra(band, BINS):
            phases = np.outer(np.arange(lags), np.pi * (middles - band.start + 0.5) / len(band))
            total += np.tensordot(np.cos(phases), matrices.real, 1) - np.tensordot(np.sin(phases), matrices.imag, 1)
        return total

    def singular_values(self, top: float, count: int = 3) -> tuple[Floats, Floats]:
        """Frequencies up to `top` Hz, and the largest singular values (frequencies, count) of the spectral matrix."""
        band = range(1, min(int(top / self.step) + 8, len(self.lines)))
        units = np.outer(self.scales, self.scales)
        parts = [
            (middles * self.step, np.linalg.eigvalsh(matrices * units)[:, : -count - 1 : -1])
            for middles, matrices in self.cross_spectra(band, min(800, len(band) // (count + 1)))
        ]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def transform(record: Record, columns: Sequence[int]) -> Spectrum:
    """The spectrum of some channels, each without its trend, silent in its gaps and scaled to unit variance."""
    length = len(record.samples)
    silence = min(length // 4, 2048)  # keeps the end of a short decay from wrapping round to its start
    grain = 2 ** max(length.bit_length() - 5, 0)
    padded = -(-(length + silence) // grain) * grain  # has only small prime factors, so the transform is quick
    lines = np.empty((padded // 2 + 1, len(columns)), np.complex64)
    scales, present = np.empty(len(columns)), 0
    periods = np.linspace(0, length - 1, min(length // 64, 128), endpoint=False).astype(int)
    power = np.full(len(periods), 1e-30)
    ramp = np.linspace(-1, 1, length)
    for place, column in enumerate(columns):
        values = record.samples[:, column].astype(float)
        gaps = ~np.isfinite(values)
        values[gaps] = 0
        known = length - int(np.count_nonzero(gaps))
        values -= values.sum() / known
        values[gaps] = 0
        values -= ramp * (ramp @ values / (ramp @ ramp))
        values[gaps] = 0
        scales[place] = np.sqrt(values @ values / known) or 1.0
        lines[:, place] = np.fft.rfft(values, padded) / (scales[place] * np.sqrt(known))
        power += np.add.reduceat(np.diff(values) ** 2, periods) / scales[place] ** 2
        present = max(present, known)
    return Spectrum(lines, record.rate / padded, scales, present / record.rate, np.mean(power**2) / power.mean() ** 2)
