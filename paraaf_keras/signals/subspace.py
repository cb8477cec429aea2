"""Covariance-driven stochastic subspace identification of one band, with canonical-variate weighting."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.signals.spectra import Spectrum

MAX_REFERENCES = 16  # principal components that stand in for the channels
HANKEL_ROWS = 224
MAX_BLOCK_ROWS = 60
MAX_ORDER = 90
ORDERS = 8  # tried in each band
NOISE_FLOOR = 1e-5  # of a channel's variance: without noise, the past would foretell every artefact perfectly
MARGIN = 0.06  # share of a band, at each edge, whose poles are left to the next band


@dataclass(frozen=True, eq=False)
class Poles:
    """The poles of one band's models, an entry a pole."""

    orders: Integers
    roots: np.ndarray  # in Hz: -(half of the half-power bandwidth) + i (damped frequency)
    spreads: Floats  # in Hz: standard deviation of a root's real part, and of its imaginary part
    shapes: np.ndarray  # (poles, channels), complex, in the spectrum's scaled channels
    conditions: Floats  # 1 for a pole that stands alone, more as it leans on others
    strengths: Floats  # correlation between past and future, over the most that noise would give


def find_poles(spectrum: Spectrum, band: range) -> Poles | None:
    """Fit models of several orders around the one that the data support. None if the band holds only noise."""
    rate = 2 * len(band) * spectrum.step
    samples = rate * spectrum.duration
    references = max(1, min(len(spectrum.scales), MAX_REFERENCES, int(samples / 50)))
    block_rows = int(
        np.clip(min(HANKEL_ROWS, max(samples / 25, min(samples / 10, 48))) / references, 4, MAX_BLOCK_ROWS)
    )
    correlations = spectrum.correlations(band, 2 * block_rows)
    sizes = np.sqrt(np.diag(correlations[0])) + 1e-30
    basis = np.linalg.eigh(correlations[0] / np.outer(sizes, sizes))[1][:, -references:] / sizes[:, None]
    reduced = basis.T @ correlations @ basis
    reduced[0] += NOISE_FLOOR * np.eye(references)

    # The states are the combinations of the past that foretell the future best, with unit variance.
    steps = np.arange(block_rows)
    whiten_future = np.linalg.inv(np.linalg.cholesky(_blocks(reduced, steps[:, None] - steps)))
    whiten_past = whiten_future.reshape(-1, block_rows, references)[:, ::-1].reshape(whiten_future.shape)  # reversed
    hankel = _blocks(reduced, steps[:, None] + steps + 1)
    weighted = whiten_future @ hankel @ whiten_past.T
    squares, directions = np.linalg.eigh(weighted.T @ weighted)
    canonical = np.sqrt(np.abs(squares[::-1]))
    chance = min(np.sqrt(len(hankel) / samples * min(spectrum.unevenness, 2)) * (2 + 1 / np.sqrt(references)), 0.8)
    supported = np.count_nonzero(canonical > chance)
    if not supported:
        return None
    highest = min(supported + 2 * ORDERS, MAX_ORDER, (len(hankel) - 2 * references) * 3 // 4)
    states = whiten_past.T @ directions[:, ::-1][:, :highest]
    outputs = np.hstack(list(correlations[1 : block_rows + 1] @ basis)) @ states

    # Shift invariance of the observability matrix. One factorisation serves every order.
    # The first lag is left out: it bears the mark of the cut at the band's edges, which would bias the poles.
    observability = hankel[references:] @ states
    whiten = whiten_future[: -2 * references, : -2 * references]
    orthogonal, triangle = np.linalg.qr(whiten @ observability[:-references])
    shifted = orthogonal.T @ whiten @ observability[references:]
    inverse = np.linalg.inv(triangle)

    found = []
    for order in np.unique(np.linspace(max(2, min(supported, 0.7 * highest)), highest, ORDERS).astype(int)):
        values, vectors = np.linalg.eig(inverse[:order, :order] @ shifted[:order, :order])
        place = np.angle(values) / np.pi
        inside = (place > (MARGIN if band.start > 2 else 0)) & (place < 1 - MARGIN)
        conditions = np.linalg.norm(np.linalg.inv(vectors)[inside], axis=1)
        values, vectors = values[inside].astype(complex), vectors[:, inside]
        roots = np.log(values) * rate / (2 * np.pi) + 1j * (band.start - 0.5) * spectrum.step
        innovation = np.maximum(1 - np.abs(values) ** 2, 1 / samples)
        spreads = conditions * np.sqrt(innovation / (2 * samples)) / np.abs(values) * rate / (2 * np.pi)
        spreads *= 1 + 2 * (place[inside] - 0.4) ** 2  # the cut at a band's edge disturbs the poles near it
        strengths = np.linalg.norm(canonical[:order, None] * vectors, axis=0) / chance
        shapes = (outputs[:, :order] @ vectors).T
        found.append((np.full(len(roots), order), roots, spreads, shapes, conditions, strengths))
    return Poles(*map(np.concatenate, zip(*found, strict=True)))


def _blocks(correlations: Floats, lags: Integers) -> Floats:
    """The block matrix with the correlation at `lags[i, j]`, which may be negative, as its block (i, j)."""
    both_ways = np.concatenate([correlations, correlations[:0:-1].transpose(0, 2, 1)])
    return both_ways[lags].transpose(0, 2, 1, 3).reshape(len(lags) * correlations.shape[1], -1)
