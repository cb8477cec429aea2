"""Groups of elements whose damage looks alike. Sensors tell only some hundreds apart, however large the structure."""

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.inference.expectation import Expectation

MOST_REGIONS = 200
VISIBLE = 2.0  # standard deviations of signal, below which a loss hardly changes the odds of any answer
BLIND_SHARE = 0.25  # of the elements that scenarios damage, at most: nothing can be learnt from those
ROUNDS = 8


def whitened(changes: Floats, expectation: Expectation) -> Floats:
    """Changes (..., entries) in units in which a healthy measurement has unit variance in every direction."""
    _, strengths, directions = np.linalg.svd(expectation.factors / expectation.deviations, full_matrices=False)
    scaled = changes / expectation.deviations
    scaled -= (scaled @ directions.T * (1 - 1 / np.hypot(1, strengths))) @ directions
    return scaled


def find_regions(signals: Floats) -> Integers:
    """(elements,): each one's region, from its whitened change (elements, entries) at the largest loss.

    Elements that no sensor can see share one. The others are clustered by k-means, from centres that lie far apart.
    """
    lengths = np.linalg.norm(signals, axis=1)
    seen = np.flatnonzero(lengths >= VISIBLE)
    labels = np.full(len(signals), -1)
    labels[seen] = np.arange(len(seen))
    if len(seen) >= MOST_REGIONS:
        # The root of its length lets a strong signal count for more, but lets no few strong ones take all regions.
        labels[seen] = _clusters((signals[seen] / np.sqrt(lengths[seen, None])).astype(np.float32), MOST_REGIONS - 1)
    _, first, regions = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[regions]


def worth_damaging(signals: Floats) -> Integers:
    """The elements that sensors can see, and enough of the others to stand for them all."""
    visible = np.linalg.norm(signals, axis=1) >= VISIBLE
    blind, allowed = np.flatnonzero(~visible), round(visible.sum() * BLIND_SHARE / (1 - BLIND_SHARE))
    return np.union1d(np.flatnonzero(visible), np.random.default_rng(0).permutation(blind)[: allowed or None])


def _clusters(points: Floats, count: int) -> Integers:
    squares = np.vecdot(points, points)
    chosen, distances = [int(squares.argmax())], np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, squares + squares[chosen[-1]] - 2 * points @ points[chosen[-1]])
        chosen.append(int(distances.argmax()))
    centres = points[chosen]
    for _ in range(ROUNDS):
        nearest = (np.vecdot(centres, centres) - 2 * points @ centres.T).argmin(axis=1)
        _, labels, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        centres = sparse.csr_array((1 / sizes[labels].astype(np.float32), (labels, np.arange(len(points))))) @ points
    return labels
