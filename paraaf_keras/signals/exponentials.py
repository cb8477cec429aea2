"""The modes of free decays, by a least-squares fit of damped sinusoids.

Roots are -(decay rate) + i (angular frequency) for one sample. All decays and channels share them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.signals.clustering import SAME_SHAPE, Candidate
from paraaf_keras.signals.decays import Decay
from paraaf_keras.signals.spectra import Complexes, power

FALSE_PEAKS = 0.001  # the chance that noise gives a record a root
COMPONENTS = 6  # principal ones, which stand in for the channels
MOST_ROOTS, ROUNDS = 40, 16
DYNAMIC_RANGE = 1e-7  # in energy: what is weaker than the decays by more is the sensor's own distortion
FEWEST_CYCLES = 3
BESIDE = 0.05  # how far a frequency may drift as a decay dies away


@dataclass(frozen=True, eq=False)
class Fit:
    """The best amplitudes for some roots, and the normal equations for a step in their real, then imaginary parts."""

    roots: Complexes
    amplitudes: Complexes  # (decays, roots, channels)
    energies: Floats  # (decays, roots), of each root's motion
    residuals: list[Floats]
    curvature: Floats
    slope: Floats

    @property
    def cost(self) -> float:
        return sum(float(np.vdot(residual, residual)) for residual in self.residuals)

    @property
    def shapes(self) -> Complexes:
        """(roots, channels) of unit length."""
        return np.linalg.svd(self.amplitudes.transpose(1, 0, 2), full_matrices=False)[2][:, 0]


def fit_decays(decays: Sequence[Decay], rate: float) -> list[Candidate]:
    """Every root that stands out from what the fit leaves around it, in Hz."""
    if not decays:
        return []
    axes = np.linalg.eigh(sum(decay.samples.T @ decay.samples for decay in decays))[1][:, -COMPONENTS:]
    reduced = [Decay(decay.samples @ axes, decay.known) for decay in decays]
    fit, tried, best, idle = _solve(reduced, np.empty(0, complex)), np.empty(0, complex), 0, 0
    least = max(DYNAMIC_RANGE * fit.cost, sum(decay.rounding for decay in decays))
    for _ in range(ROUNDS):
        new = _next_roots(fit, tried, least)[: MOST_ROOTS - len(fit.roots)]
        if not len(new) or idle > 2:
            break
        fit, tried = _refine(reduced, np.r_[fit.roots, new]), np.r_[tried, new]
        if (twins := _twins(fit)).any():
            fit = _refine(reduced, fit.roots[~twins])
        count = int(_judge(fit, least)[0].sum())
        best, idle = max(best, count), 0 if count > best else idle + 1
    if not best:
        return []
    sure, exact, spreads = _judge(fit := _refine(reduced, fit.roots, steps=12), least)
    shapes, hertz = _solve(decays, fit.roots).shapes, rate / (2 * np.pi)
    return [
        Candidate(complex(root * hertz), float(spread * hertz), shape, np.empty(0, int), bool(is_exact))
        for root, spread, shape, is_exact in zip(fit.roots[sure], spreads[sure], shapes[sure], exact[sure], strict=True)
    ]


def _solve(decays: Sequence[Decay], roots: Complexes) -> Fit:
    """Variable projection. Each decay has its own amplitudes, offset and drift."""
    count, longest = len(roots), max(len(decay.known) for decay in decays)
    coarse, fine = (np.exp(np.outer(times, roots)) for times in (np.arange(0, longest, 128), np.arange(128)))
    waves = (coarse[:, None] * fine).reshape(128 * len(coarse), count)[:longest].view(float)
    ramp = np.arange(longest)[:, None] / longest
    columns, size = np.hstack([waves, np.ones_like(ramp), ramp, waves * ramp]), 2 * count + 2
    amplitudes, energies, residuals = [], [], []
    curvature, slope = np.zeros((count, count, 2, 2)), np.zeros((count, 2))
    for decay in decays:
        own = columns[: len(decay.known)] if decay.known.all() else columns[: len(decay.known)] * decay.known[:, None]
        gram = own.T @ own
        inverse = np.linalg.inv(gram[:size, :size] + np.diag(1e-13 * np.diag(gram)[:size] + 1e-30))
        weights = inverse @ (own[:, :size].T @ decay.samples)
        residual = decay.samples - own[:, :size] @ weights
        cosines, sines = weights[0:-2:2], weights[1:-2:2]
        # How each root's two columns, times the ramp, add up to the slopes for its real and its imaginary part.
        mixing = longest * np.array([[cosines, sines], [sines, -cosines]])
        unexplained = (gram[size:, size:] - gram[size:, :size] @ inverse @ gram[:size, size:]).reshape(
            count, 2, count, 2
        )
        curvature += np.einsum("pakqbl,kalb->klpq", np.tensordot(mixing, mixing, (3, 3)), unexplained)
        slope += np.einsum("pakc,kac->kp", mixing, (own[:, size:].T @ residual).reshape(count, 2, residual.shape[1]))
        amplitudes.append(cosines - 1j * sines)
        energies.append(power(amplitudes[-1]).sum(axis=1) * np.diag(gram)[: 2 * count].reshape(-1, 2).mean(axis=1))
        residuals.append(residual)
    matrix = curvature.transpose(2, 0, 3, 1).reshape(2 * count, 2 * count)
    return Fit(roots, np.array(amplitudes), np.array(energies), residuals, matrix, slope.T.ravel())


def _refine(decays: Sequence[Decay], roots: Complexes, steps: int = 6) -> Fit:
    """Levenberg-Marquardt."""
    fit, caution, longest = _solve(decays, roots), 1e-4, max(len(decay.known) for decay in decays)
    for _ in range(steps):
        damped = fit.curvature + np.diag(caution * np.abs(np.diag(fit.curvature)) + 1e-30)
        step = np.linalg.solve(damped, fit.slope)
        if step @ fit.slope < 0.5 * fit.cost / sum(residual.size for residual in fit.residuals):
            break  # it would gain less than one sample's noise
        real, imaginary = np.array([fit.roots.real, fit.roots.imag]) + step.reshape(2, -1)
        trial = _solve(decays, real.clip(-1, 1 / longest) + 1j * imaginary.clip(1 / longest, np.pi - 1 / longest))
        fit, caution = (trial, caution / 10) if trial.cost < fit.cost else (fit, max(30 * caution, 0.1))
    return fit


def _matched(residuals: Sequence[Floats], decay_rate: float, longest: int) -> tuple[Floats, Floats]:
    """Angular frequencies, and the energy that a root with this decay rate would take from the residuals at each."""
    span = int(min(longest, 4 / decay_rate))
    length, fading = 1 << (2 * span - 1).bit_length(), np.exp(-decay_rate * np.arange(span))
    energy = np.zeros(length // 2 + 1)
    for residual in residuals:
        window = fading[: len(residual)]
        energy += power(np.fft.rfft(residual[:span].T * window, length)).sum(axis=0) * 2 / (window @ window)
    return np.linspace(0, np.pi, len(energy)), energy


def _next_roots(fit: Fit, tried: Complexes, least: float) -> Complexes:
    """The root that would explain most of the residual, and those far from it that come close. None for noise."""
    longest = max(map(len, fit.residuals))
    places, noise = _noise(fit.residuals)
    rarity = np.log(longest / FALSE_PEAKS) / len(fit.residuals)
    roots, gains = np.empty(0, complex), np.empty(0)
    for decay_rate in 3.0 ** np.arange(np.log(0.3 * longest) / np.log(3)) / longest:
        angles, energy = _matched(fit.residuals, decay_rate, longest)
        tops = 1 + np.flatnonzero((energy[1:-1] > energy[:-2]) & (energy[1:-1] >= energy[2:]))
        tops = tops[energy[tops] > np.maximum((1 + rarity) * np.interp(angles[tops], places, noise), least)]
        tops = tops[angles[tops] > 3 * decay_rate]
        roots, gains = np.r_[roots, 1j * angles[tops] - decay_rate], np.r_[gains, energy[tops]]
    fresh = ~(np.abs(roots[:, None] - tried) < -np.maximum(roots.real[:, None], tried.real)).any(axis=1)
    roots, gains, chosen = roots[fresh], gains[fresh], list[complex]()
    enough = 0.1 * gains.max(initial=0)
    while gains.max(initial=0) > enough and len(chosen) < 6:
        chosen.append(root := roots[gains.argmax()])
        gains = gains * (np.abs(roots.imag - root.imag) > 4 * (2 * np.pi / longest - root.real - roots.real))
    return np.array(chosen, complex)


def _noise(residuals: Sequence[Floats]) -> tuple[Floats, Floats]:
    """What `_matched` gives for the steady background, by frequency: medians, through a window that mutes the start."""
    longest = max(map(len, residuals))
    total = np.zeros(longest // 2 + 1)
    for residual in residuals:
        window = np.hanning(len(residual))
        total += power(np.fft.rfft(residual.T * window, longest)).sum(axis=0) * 2 / (window @ window)
    width = max(32, len(total) // 64)
    medians = np.median(total[: len(total) // width * width].reshape(-1, width), axis=1)
    return (np.arange(len(medians)) + 0.5) * width * 2 * np.pi / longest, medians / np.log(2)


def _twins(fit: Fit) -> Flags:
    """Roots under the peak of a stronger one of like shape and width. They only model how that is not quite linear."""
    widths, shapes, energies = (
        np.abs(fit.roots.real) + 1 / max(map(len, fit.residuals)),
        fit.shapes,
        fit.energies.sum(0),
    )
    near = np.abs(fit.roots.imag[:, None] - fit.roots.imag) < widths[:, None] + widths
    alike = (power(shapes.conj() @ shapes.T) > SAME_SHAPE) & (np.abs(np.log(widths[:, None] / widths)) < np.log(10))
    return np.asarray((near & alike & (energies[:, None] < energies)).any(axis=1))


def _judge(fit: Fit, least: float) -> tuple[Flags, Flags, Floats]:
    """Which roots stand out, which of them leave only noise, and their standard deviations.

    Each is set against what the residual would give for the same shape and decay rate at frequencies nearby. That
    holds for any colour of noise, and for a force that has not quite stopped.
    """
    longest, count = max(map(len, fit.residuals)), len(fit.roots)
    energies, (noise, closest, cells) = fit.energies.sum(axis=0), np.empty((3, count))
    for index, (root, shape) in enumerate(zip(fit.roots, fit.shapes, strict=True)):
        shares, decay_rate = fit.energies[:, index] / (energies[index] + 1e-300), max(-root.real, 1 / longest)
        span = int(4 / decay_rate)
        along = np.column_stack([shape.real, shape.imag])
        motions = [
            residual[:span] @ along * np.sqrt(share) for residual, share in zip(fit.residuals, shares, strict=True)
        ]
        angles, energy = _matched(motions, decay_rate, longest)
        cell = max(np.pi * decay_rate, 2 * np.pi / (shares @ [len(residual) for residual in fit.residuals] + 1))
        near = np.abs(angles - root.imag) < 12 * cell
        noise[index] = energy[near].mean() + 1e-300
        closest[index] = energy[np.abs(angles - root.imag) < 3 * cell].mean()
        cells[index] = max(near.sum() * angles[1] / cell - 2, 1)
    # Their ratio has an F distribution, and noise could have peaked at any of so many frequencies.
    places = np.pi / np.maximum(-np.pi * fit.roots.real, 2 * np.pi / longest)
    typical = np.maximum(np.sqrt(energies) - np.sqrt(noise) * (np.sqrt(len(fit.residuals)) - 1), 0) ** 2
    clear = cells * np.log1p(typical / noise / cells) > np.log(places / FALSE_PEAKS)
    scales = np.sqrt(np.abs(np.diag(fit.curvature))) + 1e-150
    variances = np.diag(np.linalg.inv(fit.curvature / np.outer(scales, scales) + 1e-12 * np.eye(2 * count))) / scales**2
    spreads = np.sqrt(np.abs(variances[count:]) * noise / 2)
    cycles = np.minimum(fit.roots.imag, np.pi - fit.roots.imag) * longest / (2 * np.pi)
    clear &= (cycles > FEWEST_CYCLES) & (energies > least)
    # An exact root is far above the noise, leaves no misfit under its peak, and needs no other root to help it.
    apart, shapes = np.abs(fit.roots.imag[:, None] - fit.roots.imag), fit.shapes
    merging = (apart < -fit.roots.real[:, None] - fit.roots.real) & (power(shapes.conj() @ shapes.T) > 0.5)
    helped = (merging | (apart < BESIDE * fit.roots.imag) & ~clear) & (energies > 1e-3 * energies[:, None])
    np.fill_diagonal(helped, False)
    steady = np.interp(fit.roots.imag, *_noise(fit.residuals)) / len(fit.residuals)
    exact = clear & (typical > np.where(closest < 3 * steady, 1e3, 1e5) * closest) & ~helped.any(axis=1)
    return exact | clear & (cycles > 3 * FEWEST_CYCLES), exact, spreads
