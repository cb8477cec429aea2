"""What the spectrum itself says about a candidate mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import erfc

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import nearest_real
from paraaf_keras.signals.clustering import Candidate
from paraaf_keras.signals.spectra import UNSTEADY, Complexes, Spectrum, power, redundancy

CHANCE = 0.001  # that a test in the spectrum errs on one candidate
WANDER = 0.02  # how far the speed of a machine, or the frequency of a mode, may stray within a record
Z_1000 = 3.29  # standard deviations that chance exceeds, either way, once in 1,000


@dataclass(frozen=True, eq=False)
class Peak:
    """The motion in a candidate's shape around its frequency, without that in the shapes of the `others` nearby.

    Distances are in half-bandwidths from the candidate's frequency.
    """

    spectrum: Spectrum
    candidate: Candidate
    others: Sequence[Candidate] = ()
    adaptive: bool = True  # whether all else nearby is shut out too (Capon's filter), or only the `others`

    @cached_property
    def half_width(self) -> float:
        """In lines. The record's length sets its least value."""
        return max(self.candidate.half_width / self.spectrum.step, 1.5)

    @cached_property
    def weights(self) -> Complexes:
        """On the channels, to pass the candidate's shape."""
        shape, covariance = self.candidate.shape, np.eye(len(self.candidate.shape), dtype=complex)
        if self.adaptive:
            lines = self.lines(-12, 12, most=400).astype(complex)
            covariance += 1e3 * lines @ lines.conj().T / (np.vdot(lines, lines).real + 1e-27)
        for other in self.others:
            if self.candidate.overlaps(other, 3) and not self.candidate.is_like(other):
                covariance += 1e6 * np.outer(other.shape, other.shape.conj())
        weights = np.linalg.solve(covariance, shape).conj()
        return (weights / (weights @ shape)).astype(np.complex64)

    def reach(self, least: float) -> float:
        """The distance that holds the peak even if it wanders."""
        return max(least, WANDER * self.candidate.root.imag / self.spectrum.step / self.half_width)

    def line(self, distance: float) -> int:
        line = int(self.candidate.root.imag / self.spectrum.step + distance * self.half_width) + 1
        return min(max(line, 1), self.spectrum.lines.shape[1])

    def lines(self, start: float, stop: float, most: int | None = None) -> Complexes:
        """(channels, lines) between two distances: all, or an even choice of at `most` so many."""
        first, last = self.line(start), self.line(stop)
        return self.spectrum.lines[:, first : last : (last - first) // most + 1 if most else 1]

    def powers(self, start: float, stop: float, most: int | None = None) -> Floats:
        return power(self.weights @ self.lines(start, stop, most))

    @cached_property
    def energy(self) -> float:
        """Under the peak, in the spectrum's scaled channels."""
        return float(self.powers(-2, 2).sum())

    @cached_property
    def size(self) -> float:
        """The RMS motion under the peak, in the record's units."""
        return float(np.sqrt(self.energy) * np.linalg.norm(self.candidate.shape / self.spectrum.gains))

    def moments(self, reach: float) -> int:
        """Enough times at which to follow the motion within `reach`."""
        return 4 << int(reach * self.half_width).bit_length()

    def motion(self, reach: float, times: int | None = None) -> Complexes:
        """The complex amplitude of the lines within `reach` at some even `times`, with the first line moved to 0 Hz."""
        lines = self.weights @ self.lines(-reach, reach)
        return np.fft.ifft(lines, times or self.moments(reach), norm="forward")

    @cached_property
    def redundancy(self) -> float:
        reach = min(max(24, 256 / self.half_width), 1024 / self.half_width)
        return redundancy(self.weights @ self.lines(-reach, reach))

    def level(self, start: float, stop: float) -> tuple[float, float]:
        """The mean power between two distances, short of a tone's few lines, and how many independent lines gave it."""
        powers = self.powers(start, stop, most=400)
        if len(powers) < 2:
            return np.inf, 0.0
        ceiling = 10 * np.partition(powers, len(powers) // 2)[len(powers) // 2]  # which a random line in 1,000 reaches
        count = (self.line(stop) - self.line(start)) / self.redundancy
        return float(powers[powers <= ceiling].mean() if len(powers) >= 8 else powers.mean()) + 1e-30, min(
            max(count, 1), len(powers)
        )

    def flank(self, side: int) -> Iterator[tuple[float, float]]:
        """The `level` of zones from 1.5 to 24 half-bandwidths to one side, and further for a sharp peak."""
        furthest = max(24, self.candidate.root.imag / self.spectrum.step / self.half_width / 3)
        for near in (6, 3, 12, 1.5, 24, 48):  # the likeliest valleys first
            if 2 * near <= furthest:
                yield self.level(*sorted((side * near, side * 2 * near)))

    def stands_out(self) -> bool:
        """Whether the power is over twice that in some zone on each side, beyond chance."""
        height, count = self.level(-1, 1)
        half = height / 2, count
        return all(any(chance_of_ratio(half, zone) < CHANCE for zone in self.flank(side)) for side in (-1, 1))

    def real_shape(self) -> Floats:
        shape = nearest_real(self.candidate.shape) / self.spectrum.gains
        return shape / np.linalg.norm(shape) * np.sign(shape[np.abs(shape).argmax()])

    def shape_spread(self) -> float:
        """Standard deviation of an entry of the unit-length shape, from the other motion under the peak."""
        lines = self.lines(-2, 2, most=400).T / self.spectrum.gains
        shape = self.candidate.shape / self.spectrum.gains
        shape /= np.linalg.norm(shape)
        along = lines @ shape.conj()
        across = np.sum(power(lines - np.outer(along, shape)))
        return float(np.sqrt(0.7 * across / np.sum(power(along)) / (8 * self.half_width * len(shape))))


def turning(lines: float, times: int) -> Complexes:
    """The factor that moves a motion up by so many lines."""
    return np.exp(2j * np.pi * lines / times * np.arange(times))


def coherence(first: Complexes, second: Complexes) -> float:
    first, second = first.astype(complex), second.astype(complex)
    return float(abs(np.vdot(first, second)) ** 2 / (np.sum(power(first)) * np.sum(power(second)) + 1e-300))


def chance_of_ratio(high: tuple[float, float], low: tuple[float, float]) -> float:
    """How often one mean power tops another so far by chance. Each comes with its number of independent lines."""
    (first, first_count), (second, second_count) = high, low
    if not (first > second and first_count):
        return 1.0
    pooled = (first * first_count + second * second_count) / (first_count + second_count)
    log_likelihood_ratio = first_count * np.log(pooled / first) + second_count * np.log(pooled / second)
    return erfc(np.sqrt(max(log_likelihood_ratio, 0))) / 2


def at_usual_amplitude(peak: Peak, modes: Sequence[Candidate]) -> Candidate:
    """The mode, with the frequency of its ordinary motion if its loudest moments pulled the fit away from that.

    Real structures soften as they swing further, and a fit weighs each moment by its squared amplitude. So the motion
    is limited to its mean amplitude. That leaves the peak of a linear structure in place, but for chance.
    """
    mode, step = peak.candidate, peak.spectrum.step
    if peak.redundancy < UNSTEADY:
        return mode
    if sum(abs(other.root.imag - mode.root.imag) < 9 * peak.half_width * step for other in modes) > 1:
        return mode
    lines = peak.weights @ peak.lines(-9, 9)
    taper = np.cos(np.pi / 2 * (np.arange(len(lines)) + peak.line(-9) - mode.root.imag / step) / (9 * peak.half_width))
    motion = np.fft.ifft(lines * taper**2, 4 << len(lines).bit_length(), norm="forward")  # a sharp cut would ring
    amplitude = np.abs(motion) + 1e-30
    background = np.sqrt(np.sum(taper**4) * min(level for side in (-1, 1) for level, _ in peak.flank(side)))
    if np.median(amplitude) < 3 * background:  # between the blows there is only noise
        return mode
    usual = _centre(motion * np.minimum(1, amplitude.mean() / amplitude), peak.half_width)
    chance = max(mode.spread / step, 0.5, np.sqrt(peak.half_width / (2 * np.pi)))
    if abs(usual - _centre(motion, peak.half_width)) < Z_1000 * chance:
        return mode
    shift = (peak.line(-9) + usual) * step - mode.root.imag
    return replace(mode, root=mode.root + 1j * shift, spread=float(np.hypot(mode.spread, shift / 2)))


def _centre(motion: Complexes, half_width: float) -> float:
    """The line at which a motion's spectrum peaks, when smoothed over the width of a resonance."""
    lags = np.fft.fftfreq(len(motion))
    correlation = np.fft.ifft(power(np.fft.fft(motion))) * np.exp(-2 * np.pi * half_width * np.abs(lags))
    return float(np.fft.fft(correlation).real.argmax())
