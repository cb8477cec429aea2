"""Covariance-driven stochastic subspace identification of one band, with canonical-variate weighting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.signals.spectra import Spectrum

BAND_RATIO = 2.5  # between the upper edges of neighbouring bands
BAND_FLOOR = 0.2  # a band's lower edge, as a share of its upper one
FEWEST_LINES = 64  # in a band
BINS = 2048  # at most, into which a band's lines are summed
LOWEST_LINE = 2  # those below hold the trend
MAX_REFERENCES = 16  # principal components that stand in for the channels
HANKEL_ROWS = 224
FEWEST_BLOCK_ROWS, MAX_BLOCK_ROWS = 8, 60
MAX_ORDER = 90
ORDERS = 8  # tried in each band
RIDGE = 1e-5  # of a channel's variance: without noise, the past would foretell every artefact perfectly
MARGINS = 0.08, 0.8  # poles outside this part of a band are left to the next band, if there is one


@dataclass(frozen=True, eq=False)
class Poles:
    """The poles of one band's models, an entry a pole."""

    orders: Integers
    roots: np.ndarray  # in Hz: -(half of the half-power bandwidth) + i (damped frequency)
    spreads: Floats  # in Hz: standard deviation of a root's real part, and of its imaginary part
    shapes: np.ndarray  # (poles, channels), complex, in the spectrum's scaled channels
    conditions: Floats  # 1 for a pole that stands alone, more as it leans on others
    strengths: Floats  # correlation between past and future, over the most that noise would give


@dataclass(frozen=True, eq=False)
class Realisation:
    """State-space models of every order at once: each takes the leading states, which have unit variance."""

    unmix: Floats  # (states, states); a model's transition matrix is its leading part times that of `shifted`
    shifted: Floats
    outputs: Floats  # (channels, states)
    strengths: Floats  # (states,), as for `Poles`


def bands(spectrum: Spectrum) -> Iterator[range]:
    """Overlapping ranges of lines from the Nyquist frequency down. Each is analysed at its own, lower rate."""
    top = spectrum.lines.shape[1]
    while (1 - BAND_FLOOR) * top >= FEWEST_LINES:
        lower = int(top / BAND_RATIO)
        last = (1 - BAND_FLOOR) * lower < FEWEST_LINES
        yield range(LOWEST_LINE if last else int(BAND_FLOOR * top), top)
        top = lower


def correlations_in(spectrum: Spectrum, band: range, lags: int) -> Floats:
    """E[y(k + lag) y(k)ᵀ] (lags, channels, channels) of `band`, moved to 0 Hz and sampled at twice its width."""
    channels = len(spectrum.lines)
    total = np.zeros((lags, channels**2))
    width = -(-len(band) // BINS)
    for middles, matrices in spectrum.cross_spectra(band, width):
        turns = np.vander(np.exp(-1j * np.pi * (middles - band.start + 0.5) / len(band)), lags, increasing=True)
        flat = matrices.reshape(len(middles), -1)
        total += np.vstack([turns.real, turns.imag]).T @ np.vstack([flat.real, flat.imag])
    return total.reshape(lags, channels, channels)


def find_poles(spectrum: Spectrum, band: range) -> Poles | None:
    """Fit models of several orders around the one that the data support. None if the band holds only noise."""
    rate = 2 * len(band) * spectrum.step
    samples = rate * spectrum.duration
    if (model := _realise(spectrum, band, samples)) is None:
        return None
    highest, supported = len(model.strengths), int(np.count_nonzero(model.strengths > 1))
    low = MARGINS[0] if band.start > LOWEST_LINE else 0
    high = MARGINS[1] if band.stop < spectrum.lines.shape[1] else 0.94
    found = []
    for order in np.unique(np.linspace(max(2, min(supported, 0.7 * highest)), highest, ORDERS).astype(int)):
        values, vectors = np.linalg.eig(model.unmix[:order, :order] @ model.shifted[:order, :order])
        place = np.angle(values) / np.pi
        inside = (place > low) & (place < high)
        values, vectors, duals = values[inside].astype(complex), vectors[:, inside], np.linalg.inv(vectors)[inside]
        roots = np.log(values) * rate / (2 * np.pi) + 1j * (band.start - 0.5) * spectrum.step

        # The error of regressing each state on the one before is the least that a pole can have.
        # Simulations show more near a band's edges, and under uneven excitation.
        innovation = np.maximum(1 - np.abs(values) ** 2, 1 / samples)
        least = np.linalg.norm(duals, axis=1) * np.sqrt(innovation / (2 * samples)) / np.abs(values)
        excess = (1.1 + 2 * (place[inside] - 0.4) ** 2) * np.sqrt(min(spectrum.burstiness, 1.6))
        spreads = least * excess * rate / (2 * np.pi)

        shares = np.abs(duals * vectors.T)  # participation factors (poles, states)
        conditions = shares.sum(axis=1)
        strengths = shares @ model.strengths[:order] / conditions
        shapes = (model.outputs[:, :order] @ vectors).T
        found.append((np.full(len(roots), order), roots, spreads, shapes, conditions, strengths))
    return Poles(*map(np.concatenate, zip(*found, strict=True)))


def _realise(spectrum: Spectrum, band: range, samples: float) -> Realisation | None:
    # Few samples get a small Hankel matrix, or chance alone would fill it with correlation.
    rows = min(HANKEL_ROWS, max(samples / 25, min(samples / 7, 48), FEWEST_BLOCK_ROWS))
    references = min(len(spectrum.lines), MAX_REFERENCES, max(int(rows / FEWEST_BLOCK_ROWS), 1))
    block_rows = min(int(rows / references), MAX_BLOCK_ROWS)
    correlations = correlations_in(spectrum, band, 2 * block_rows)
    sizes = np.sqrt(np.diag(correlations[0])) + 1e-30
    basis = np.linalg.eigh(correlations[0] / np.outer(sizes, sizes))[1][:, -references:] / sizes[:, None]
    reduced = basis.T @ correlations @ basis
    reduced[0] += RIDGE * np.eye(references)

    # The states are the combinations of the past that foretell the future best.
    steps = np.arange(block_rows)
    whiten_future = np.linalg.inv(np.linalg.cholesky(_blocks(reduced, steps[:, None] - steps)))
    whiten_past = whiten_future.reshape(-1, block_rows, references)[:, ::-1].reshape(whiten_future.shape)
    hankel = _blocks(reduced, steps[:, None] + steps + 1)
    weighted = whiten_future @ hankel @ whiten_past.T
    squares, directions = np.linalg.eigh(weighted.T @ weighted)
    # Noise gives canonical correlations of up to twice the root of rows / samples (the Marchenko-Pastur edge).
    chance = min(2.25 * np.sqrt(len(hankel) / samples * min(spectrum.burstiness, 2)), 0.8)
    strengths = np.sqrt(np.abs(squares[::-1])) / chance
    if not (supported := int(np.count_nonzero(strengths > 1))):
        return None
    highest = min(supported + max(ORDERS, len(hankel) // 14), MAX_ORDER, (len(hankel) - 2 * references) * 3 // 4)
    states = whiten_past.T @ directions[:, ::-1][:, :highest]
    outputs = np.hstack(list(correlations[1 : block_rows + 1] @ basis)) @ states

    # Shift invariance of the observability matrix, by one factorisation for all orders. The first lag is left out:
    # it bears the mark of the cut at the band's edges, which would bias the poles.
    observability = hankel[references:] @ states
    whiten = whiten_future[: -2 * references, : -2 * references]
    orthogonal, triangle = np.linalg.qr(whiten @ observability[:-references])
    shifted = orthogonal.T @ whiten @ observability[references:]
    return Realisation(np.linalg.inv(triangle), shifted, outputs, strengths[:highest])


def _blocks(correlations: Floats, lags: Integers) -> Floats:
    """The block matrix with the correlation at `lags[i, j]`, which may be negative, as its block (i, j)."""
    both_ways = np.concatenate([correlations, correlations[:0:-1].transpose(0, 2, 1)])
    return both_ways[lags].transpose(0, 2, 1, 3).reshape(len(lags) * correlations.shape[1], -1)
