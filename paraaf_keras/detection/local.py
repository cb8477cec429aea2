"""The test for a loss of stiffness at one place, without a model of the structure.

Such a loss takes v vᵀ from the modal stiffness matrix, where v says how much each mode strains that place. To first
order, frequency i falls in proportion to v_i², and shapes i and j turn in their plane by v_i v_j over their distance.
Nothing tells v, so the likelihood ratio is averaged over many. That is one unknown a resonance, where the
Mahalanobis distance has one for every channel of every resonance, and so smaller damage shows.
"""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.detection.signature import FREQUENCY, SHAPE

CANDIDATES = 4000
NEIGHBOURS = 8  # resonances that one candidate strains: more would spread the candidates too thinly
FAINT = 4.0  # standard errors: the size of change at which the likelihood ratio is taken
LIMIT = 2.3  # of the combined statistic, in standard errors


@dataclass(frozen=True, eq=False)
class LocalLosses:
    """Each candidate loss is a row of `mixtures` times the `patterns` (patterns, resonances, 1 + channels)."""

    patterns: Floats
    mixtures: Floats

    def score(self, matches: Floats, overlaps: Floats) -> float:
        """From the inner products of the patterns with a record's change and with each other. Above 1 is rare."""
        sizes = np.sum(self.mixtures @ overlaps.astype(np.float32) * self.mixtures, axis=1)
        evidence = FAINT * (self.mixtures @ matches) / np.sqrt(np.maximum(sizes, 1e-3))
        combined = (evidence.max() + np.log(np.mean(np.exp(evidence - evidence.max())))) / FAINT
        return float(max(combined, 0) / LIMIT) ** 2


def local_losses(mean: Floats) -> LocalLosses:
    """The candidates for a structure with this healthy signature."""
    count, shapes = len(mean), mean[:, SHAPE]
    pairs = [(one, other) for one in range(count) for other in range(one, min(one + NEIGHBOURS, count))]
    patterns = np.zeros((len(pairs), *mean.shape))
    for pattern, (one, other) in zip(patterns, pairs, strict=True):
        if one == other:
            pattern[one, FREQUENCY] = -1
        else:
            turn = 1 / max(np.sinh(mean[other, FREQUENCY] - mean[one, FREQUENCY]), 0.01)
            pattern[one, SHAPE], pattern[other, SHAPE] = turn * shapes[other], -turn * shapes[one]
    random = np.random.RandomState(0)  # NumPy never changes this stream, so a detector's scores stay the same
    places = np.arange(count) - random.randint(max(count - NEIGHBOURS, 0) + 1, size=(CANDIDATES, 1))
    strains = random.normal(size=(CANDIDATES, count)) * ((places >= 0) & (places < NEIGHBOURS))
    if not shapes.size:  # nothing turns; and a loss that one mode alone feels is then a case of its own
        pairs, patterns = [(one, one) for one in range(count)], -np.eye(count)[:, :, None]
        strains = np.vstack([strains[:500], np.eye(count).repeat(500 // count + 1, axis=0)])
    return LocalLosses(patterns, strains[:, pairs].prod(axis=2).astype(np.float32))
