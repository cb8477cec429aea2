"""Smoothed spectra on a logarithmic frequency axis, where warmth only slides the peaks along."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.signals.spectra import Spectrum, band_means, power

CELL = 0.0025  # step of the axis, in log frequency
SMOOTHING, SMOOTHING_LINES = 0.007, 1.5  # half-width: a share of the frequency, or this many lines if that is more
SURROUNDINGS = 100  # cells to each side
MAX_SLIDE = 60  # cells
LEAST_CONTRAST, LEAST_PROMINENCE = 0.4, 0.3  # in log power


@dataclass(frozen=True, eq=False)
class LogSpectrum:
    """Log power (`level`) at each frequency of an axis, its `contrast` with the surroundings, and its random error."""

    level: Floats
    contrast: Floats
    error: Floats

    def peaks(self) -> Integers:
        """The cells of the peaks that chance does not explain, highest contrast first."""
        level = self.level
        tops = np.flatnonzero((level[1:-1] > level[:-2]) & (level[1:-1] >= level[2:])) + 1
        tops = tops[self.contrast[tops] > np.maximum(LEAST_CONTRAST, 3 * self.error[tops])]
        windows = sliding_window_view(np.pad(level, SURROUNDINGS, mode="edge"), 2 * SURROUNDINGS + 1)[tops]
        valleys = [
            np.min(side, axis=1, where=np.maximum.accumulate(side, axis=1) <= side[:, :1], initial=np.inf)
            for side in (windows[:, SURROUNDINGS:], windows[:, SURROUNDINGS::-1])
        ]
        tops = tops[level[tops] - np.maximum(*valleys) > np.maximum(LEAST_PROMINENCE, 2.5 * self.error[tops])]
        return tops[np.argsort(-self.contrast[tops])]


def log_axis(rate: float, duration: float) -> Floats:
    """Frequencies from eight cycles a record to just below the Nyquist frequency."""
    return np.exp(np.arange(np.log(max(8 / duration, 1e-4 * rate)), np.log(0.48 * rate), CELL))


def log_spectrum(axis: Floats, frequencies: Floats, powers: Floats, duration: float) -> LogSpectrum:
    """Smooth a power spectrum onto `axis`."""
    half = np.maximum(SMOOTHING * axis, SMOOTHING_LINES / duration)
    # Two boxes, one within the other, give a narrow peak a top instead of a plateau.
    boxes = [band_means(frequencies, powers, axis - reach, axis + reach) for reach in (half / 2, 1.5 * half)]
    level = np.log(boxes[0] + boxes[1])
    sparse = level[::4]
    around = np.median(sliding_window_view(np.pad(sparse, SURROUNDINGS // 4, "reflect"), SURROUNDINGS // 2 + 1), axis=1)
    ground = np.interp(np.arange(len(axis)) / 4, np.arange(len(sparse)), around)
    return LogSpectrum(level, level - ground, 1 / np.sqrt(2 * half * duration))


def overall_spectrum(axis: Floats, spectra: Spectrum) -> LogSpectrum:
    """The spectrum of all channels together, each counting alike whatever its gain or sign."""
    frequencies, lines = spectra.between(0, 2 * axis[-1])
    total = sum(power(row) / level for row, level in zip(lines, background(axis, spectra), strict=True) if level)
    return log_spectrum(axis, frequencies, total + np.zeros(len(frequencies)), spectra.duration)


def background(axis: Floats, spectra: Spectrum) -> Floats:
    """Each channel's typical power between its peaks."""
    return np.median(power(spectra.lines[:, (axis[len(axis) // 2 :] / spectra.step).astype(int)]), axis=1)


def slide(contrast: Floats, template: Floats) -> int:
    """By how many cells the peaks of `contrast` lie above those of `template`. Of like fits, the smaller slide wins."""
    overlap = np.correlate(np.pad(np.maximum(contrast, 0), MAX_SLIDE), np.maximum(template, 0), "valid")
    slides = np.arange(-MAX_SLIDE, MAX_SLIDE + 1)
    return int(slides[np.argmax(overlap * np.exp(-0.5 * (slides / MAX_SLIDE) ** 2))])
