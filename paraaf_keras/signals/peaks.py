"""What the spectrum itself says about a candidate mode."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from paraaf_keras.signals.clustering import Candidate
from paraaf_keras.signals.spectra import Spectrum

LEAST_DAMPING = 2e-4  # no structure has less
WANDER = 0.02  # how far a machine's speed may stray
FLANKS = (1.5, 3, 6, 12, 24)  # edges of the zones beside a peak, in half-bandwidths


def prominence(spectrum: Spectrum, candidate: Candidate) -> float:
    """How far the motion in the candidate's shape peaks at its frequency. Chance seldom gives more than 1."""
    if candidate.damping < LEAST_DAMPING:
        return 0.0
    weights = _beam(spectrum, candidate)

    def level(start: float, stop: float) -> float:
        lines = _around(spectrum, candidate, start, stop)
        return float(np.median(np.abs(lines @ weights) ** 2)) if len(lines) > 1 else np.inf

    zones = list(pairwise(FLANKS))
    valley = max(min(level(-far, -near) for near, far in zones), min(level(near, far) for near, far in zones))
    count = len(_around(spectrum, candidate, -1, 1))
    return level(-1, 1) / (valley * 2 * np.exp(3.5 / np.sqrt(count * min(spectrum.unevenness, 4))) + 1e-30)


def is_hum(spectrum: Spectrum, candidate: Candidate) -> bool:
    """A tone from mains or a machine is a sharp line that keeps its amplitude, whereas a mode swells and fades."""
    if candidate.damping > 0.005 and candidate.half_width > 2 * spectrum.step:
        return False
    beam = _beam(spectrum, candidate)
    height = np.abs(_around(spectrum, candidate, -8, 8, most=len(spectrum.lines)) @ beam).max(initial=0)
    if height <= 5 * np.median(np.abs(_around(spectrum, candidate, -100, 100) @ beam)):
        return False
    recorded = spectrum.duration * spectrum.step  # the rest is padding and gaps
    for reach in (8, max(8, WANDER * candidate.root.imag / spectrum.step / _half_width(spectrum, candidate))):
        envelope = np.abs(_motion(spectrum, candidate, reach, beam))
        low, high = np.quantile(envelope, [1 - 0.8 * recorded, 1 - 0.1 * recorded])
        if high < 1.4 * low:
            return True
    # A tone that is weak, or is switched on and off, shows by having no damping, if the record can measure so little.
    return candidate.damping < LEAST_DAMPING and candidate.spread < 2 * LEAST_DAMPING * candidate.root.imag


def is_sideband(candidate: Candidate, height: float, tones: Sequence[Candidate]) -> bool:
    """A machine whose speed wanders leaves, beside its tone, narrow or faint poles of the same shape."""
    return candidate.repeats([tone for tone in tones if height < 4 or candidate.half_width < 5 * tone.half_width])


def at_usual_amplitude(spectrum: Spectrum, mode: Candidate, modes: Sequence[Candidate]) -> Candidate:
    """The mode, with the frequency of its ordinary motion if a few hard blows pulled the fit away from it.

    Real structures soften as they swing further, and correlations weigh each moment by its squared amplitude. The
    median rate of the mode's phase, weighted by amplitude up to its RMS, is not ruled by the loudest seconds.
    """
    reach = 6 * _half_width(spectrum, mode) * spectrum.step
    if spectrum.unevenness < 2 or sum(abs(other.root.imag - mode.root.imag) < 1.5 * reach for other in modes) > 1:
        return mode
    motion = _motion(spectrum, mode, 6, _beam(spectrum, mode))
    turns = motion[1:] * motion[:-1].conj()
    amplitude = np.sqrt(np.abs(turns))
    rms = np.sqrt(np.mean(amplitude**2))
    if rms < 1.4 * amplitude.mean():  # 1.13 for steady random motion
        return mode
    turn = np.quantile(np.angle(turns), 0.5, weights=np.minimum(amplitude, rms), method="inverted_cdf")
    shift = (_line(spectrum, mode, -6) + turn / (2 * np.pi) * len(motion)) * spectrum.step - mode.root.imag
    if abs(shift) < max(3 * mode.spread, 0.15 * mode.half_width):
        return mode
    return replace(mode, root=mode.root + 1j * shift, spread=float(np.hypot(mode.spread, shift / 2)))


def shape_spread(spectrum: Spectrum, candidate: Candidate) -> float:
    """Standard deviation of an entry of the unit-length shape, from the other motion under the mode's peak."""
    lines = _around(spectrum, candidate, -2, 2) * spectrum.scales
    shape = candidate.shape * spectrum.scales
    shape /= np.linalg.norm(shape)
    along = lines @ shape.conj()
    across = np.sum(np.abs(lines - np.outer(along, shape)) ** 2)
    count = 4 * _half_width(spectrum, candidate)
    return float(np.sqrt(0.7 * across / np.sum(np.abs(along) ** 2) / (2 * count * len(shape))))


def _half_width(spectrum: Spectrum, candidate: Candidate) -> float:
    return max(-candidate.root.real / spectrum.step, 1.5)


def _line(spectrum: Spectrum, candidate: Candidate, distance: float) -> int:
    line = int(candidate.root.imag / spectrum.step + distance * _half_width(spectrum, candidate)) + 1
    return min(max(line, 1), len(spectrum.lines))


def _around(spectrum: Spectrum, candidate: Candidate, start: float, stop: float, most: int = 400) -> np.ndarray:
    """Up to `most` lines between two distances from the peak, in half-bandwidths."""
    first, last = _line(spectrum, candidate, start), _line(spectrum, candidate, stop)
    return spectrum.lines[first : last : (last - first) // most + 1]


def _motion(spectrum: Spectrum, candidate: Candidate, reach: float, beam: np.ndarray) -> np.ndarray:
    """The complex amplitude over time of the lines within `reach` half-bandwidths, with the first moved to 0 Hz."""
    lines = _around(spectrum, candidate, -reach, reach, most=len(spectrum.lines)) @ beam
    return np.fft.ifft(lines, 4 << len(lines).bit_length())


def _beam(spectrum: Spectrum, candidate: Candidate) -> np.ndarray:
    """Weights on the channels that pass the candidate's shape and shut out its neighbours (Capon's filter)."""
    lines = _around(spectrum, candidate, -12, 12).astype(complex)
    covariance = lines.T @ lines.conj()
    loading = 1e-3 * np.trace(covariance).real + 1e-30
    return np.linalg.solve(covariance / loading + np.eye(len(covariance)), candidate.shape).conj()
