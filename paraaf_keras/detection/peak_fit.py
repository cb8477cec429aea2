"""The frequency and the shape of one resonance, each with the error that the record itself implies."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.spectra import Complexes, band_means, power

BANDS = 32
STEPS = 8


@dataclass(frozen=True)
class Peak:
    """`frequency` and half-power `half_width` in Hz, and the frequency's `variance` under a steady load."""

    frequency: float
    half_width: float
    variance: float
    misfit: float  # near 1 if the spectrum scatters as a steady random response does


def fit_peak(frequencies: Floats, powers: Floats, centre: float, reach: float, duration: float) -> Peak:
    """Fit one resonance on a flat floor within `reach` Hz of `centre`, by Fisher scoring of Whittle's likelihood."""
    powers = powers * (frequencies + centre) ** 2 / frequencies**4  # makes an acceleration peak symmetric
    edges = np.linspace(-1, 1, BANDS + 1)
    observed = band_means(frequencies, powers, centre + reach * edges[:-1], centre + reach * edges[1:])
    observed /= observed.max()
    lines = 2 * reach * duration / BANDS  # independent ones in a band
    narrowest = np.log(max(0.4 / (reach * duration), 0.5 / BANDS))
    # Place, and the logarithms of half-width, height and floor; frequencies in units of `reach`.
    guess = np.array([0, np.log(np.clip(observed.mean() / 1.6, 0.05, 0.6)), -0.2, np.log(observed.min() / 2)])
    for _ in range(STEPS):
        guess = np.clip(guess, [-1, narrowest, -8, -14], [1, 1, 4, 0])
        width, height, floor = np.exp(guess[1:])
        offsets = (edges - guess[0]) / width
        bell = 1 / (1 + offsets**2)
        scale = height * width * BANDS / 2
        peak = scale * np.diff(np.arctan(offsets))  # the bell's mean over each band
        slopes = [-scale / width * np.diff(bell), peak - scale * np.diff(offsets * bell), peak, np.full(BANDS, floor)]
        jacobian = np.array(slopes) / (peak + floor)
        residual = observed / (peak + floor) - 1
        covariance = np.linalg.inv(jacobian @ jacobian.T + 1e-2 * np.eye(4))
        step = covariance @ (jacobian @ residual)
        guess += np.clip(step, [-width, -0.5, -1, -1], [width, 0.5, 1, 1])
    misfit = lines * 2 * np.sum(residual - np.log1p(residual)) / (BANDS - 4)
    variance = covariance[0, 0] * reach**2 / lines
    return Peak(centre + reach * guess[0], reach * width, variance, misfit)


def fit_shape(offsets: Floats, lines: Complexes, expected: Floats, padding: float) -> tuple[Floats, Floats]:
    """Regress the channels on the motion in the `expected` unit shape: the shape and its covariance.

    `offsets` of the `lines` run from -1 to 1 about the peak, and `padding` lines make one independent line. The
    weights add up to zero, so that sensor noise and other modes' tails cancel at any level of excitation.
    """
    lines = lines.astype(complex)
    motion = expected @ lines
    energy = power(motion)
    weights = np.mean(offsets**2) - offsets**2
    if weights @ energy < 0.1 * np.abs(weights) @ energy:  # no peak to set against its flanks
        weights = np.ones(len(offsets))
    shape = lines @ (weights * motion.conj()) / (weights @ energy + 1e-300)
    rest = lines - np.outer(shape, motion)
    leverage = weights**2 * np.convolve(np.pad(energy, 4, "edge"), np.full(9, 1 / 9), "valid")
    covariance = ((rest * leverage) @ rest.conj().T).real * padding / (2 * (weights @ energy) ** 2 + 1e-300)
    # Few lines give too flat a covariance in some directions, all the more with many channels.
    count = 2 * leverage.sum() ** 2 / (leverage @ leverage + 1e-300) / padding
    spreads, directions = np.linalg.eigh(covariance)
    lowest = spreads[1:].mean() * min(len(shape) / (count + 1e-9), 1) ** 2 if len(shape) > 1 else 0
    return shape.real, (directions * (np.maximum(spreads, 0) + lowest)) @ directions.T
