"""What the spectrum itself says about a candidate mode."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.clustering import Candidate
from paraaf_keras.signals.spectra import Spectrum

LEAST_DAMPING = 2e-4  # no structure has less
FLANKS = (1.5, 3, 6, 12, 24)  # edges of the zones beside a peak, in half-bandwidths


def prominence(spectrum: Spectrum, candidate: Candidate) -> float:
    """How far the motion in the candidate's shape peaks at its frequency. Chance seldom gives more than 1."""
    weights = _beam(spectrum, candidate)

    def level(start: float, stop: float) -> float:
        lines = _around(spectrum, candidate, start, stop)
        return float(np.median(np.abs(lines @ weights) ** 2)) if len(lines) > 1 else np.inf

    zones = list(zip(FLANKS, FLANKS[1:], strict=False))
    valley = max(min(level(-far, -near) for near, far in zones), min(level(near, far) for near, far in zones))
    count = len(_around(spectrum, candidate, -1, 1))
    return level(-1, 1) / (valley * 1.5 * np.exp(3 / np.sqrt(count)) + 1e-30)


def is_hum(spectrum: Spectrum, candidate: Candidate) -> bool:
    """A tone from mains or a machine keeps its amplitude, whereas a mode swells and fades."""
    if candidate.damping < LEAST_DAMPING:
        return True
    if candidate.damping > 0.005 and -candidate.root.real > 2 * spectrum.step:
        return False
    lines = _around(spectrum, candidate, -8, 8, most=len(spectrum.lines)) @ _beam(spectrum, candidate)
    envelope = np.abs(np.fft.ifft(lines, 4 * len(lines)))
    low, high = np.quantile(envelope, [0.2, 0.9])
    return bool(high < 1.4 * low)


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


def _around(spectrum: Spectrum, candidate: Candidate, start: float, stop: float, most: int = 400) -> np.ndarray:
    """Up to `most` lines between two distances from the peak, in half-bandwidths."""
    middle, width = candidate.root.imag / spectrum.step, _half_width(spectrum, candidate)
    first, last = (min(max(int(middle + side * width) + 1, 1), len(spectrum.lines)) for side in (start, stop))
    return spectrum.lines[first : last : (last - first) // most + 1]


def _beam(spectrum: Spectrum, candidate: Candidate) -> Floats:
    """Weights on the channels that pass the candidate's shape and shut out its neighbours (Capon's filter)."""
    lines = _around(spectrum, candidate, -12, 12).astype(complex)
    covariance = lines.T @ lines.conj()
    loading = 1e-3 * np.trace(covariance).real + 1e-30
    return np.linalg.solve(covariance / loading + np.eye(len(covariance)), candidate.shape).conj()
