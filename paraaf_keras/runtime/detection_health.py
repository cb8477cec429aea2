"""How signatures scatter in health, and how far one lies from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.runtime.detection_local import LocalLosses, local_losses
from paraaf_keras.signals.signature import FREQUENCY, SHAPE, UNKNOWN, Signature

# Room for drift that the healthy records did not show, as standard deviations.
FREQUENCY_DRIFT, SHAPE_DRIFT = 0.0003, 0.003  # of each resonance, as fractions
UNIFORM_DRIFT = 0.005  # of all frequencies together
GAIN_DRIFT = 0.02  # of each sensor
LONG_RECORD = 600.0  # seconds: for shorter records, the first two grow as the random errors do

RARITY = 2.6  # standard deviations, of the Mahalanobis distance


@dataclass(frozen=True, eq=False)
class Distance:
    """A `score` that chance takes above 1 in about one healthy record in 300, and what makes it up."""

    score: float
    change: Floats  # (resonances, 1 + channels): what the weather and the sensors' gains leave unexplained
    parts: Floats  # (resonances,): each one's share of the squared distance
    channel_parts: Floats  # (channels,): about how much of it would go with each channel


@dataclass(frozen=True, eq=False)
class Health:
    """The `mean` signature, and the `factors` (factors, resonances, 1 + channels) along which health varies."""

    mean: Floats
    factors: Floats
    duration: float  # of a typical healthy record

    def distance(self, signature: Signature, ignored: Sequence[int] = ()) -> Distance:
        """The larger of the Mahalanobis distance, which notices any change, and the test for a local loss.

        Both weigh the record by its own errors. The channels numbered in `ignored` do not count.
        """
        errors = signature.errors.copy()
        for channel in ignored:
            errors[:, 1 + channel, 1 + channel] += UNKNOWN
        known = np.diagonal(errors, axis1=1, axis2=2) < UNKNOWN
        errors *= max(signature.duration / self.duration, 1)  # the healthy records cannot vouch for finer detail
        drift = drift_covariance(self.mean, self.duration)
        whitening = np.linalg.inv(np.linalg.cholesky(errors + drift + free_scale(self.mean)))

        deviation = (signature.values - self.mean) * known
        white = per_resonance(whitening, deviation[None]).ravel()
        loadings = per_resonance(whitening, self._harmless)
        explaining = np.linalg.solve(np.eye(len(loadings)) + loadings @ loadings.T, loadings)
        amounts = explaining @ white
        rest = white - amounts @ loadings
        broad = white @ rest / chance_limit(max(known.sum() - known[:, SHAPE].any(axis=1).sum(), 1))

        patterns = per_resonance(whitening, self._losses.patterns)
        visible = patterns - patterns @ explaining.T @ loadings
        local = self._losses.score(visible @ white, visible @ patterns.T)

        pulls = per_resonance(whitening.mT, rest[None]).reshape(self.mean.shape)
        return Distance(
            max(float(broad), local),
            (deviation - np.tensordot(amounts, self._harmless, 1)) * known,
            np.sum(rest.reshape(self.mean.shape) ** 2, axis=1),
            np.sum(pulls**2 / np.sum(whitening**2, axis=1), axis=0)[SHAPE] + amounts[1 - self.mean.shape[1] :] ** 2,
        )

    @cached_property
    def _harmless(self) -> Floats:
        """The learnt factors, and what may vary anyway: all frequencies at once and (last) the gains."""
        uniform = np.zeros((1, *self.mean.shape))
        uniform[:, :, FREQUENCY] = UNIFORM_DRIFT
        gains = GAIN_DRIFT * np.eye(self.mean.shape[1])[SHAPE, None, :] * self.mean
        return np.concatenate([self.factors, uniform, gains])

    @cached_property
    def _losses(self) -> LocalLosses:
        return local_losses(self.mean)


def per_resonance(matrices: Floats, vectors: Floats) -> Floats:
    """Apply each resonance's matrix to its part of each vector, and return the vectors flat."""
    parts = vectors.reshape(len(vectors), *matrices.shape[:2]).transpose(1, 2, 0)
    return (matrices @ parts).transpose(2, 0, 1).reshape(len(vectors), -1)


def drift_covariance(mean: Floats, duration: float) -> Floats:
    """The room that each resonance gets on its own: one diagonal matrix for all."""
    shortness = max(LONG_RECORD / duration, 1) ** 0.5
    spreads = np.full(mean.shape[1], SHAPE_DRIFT * shortness / np.sqrt(mean.shape[1] - 1))
    spreads[FREQUENCY] = FREQUENCY_DRIFT * shortness
    return np.diag(spreads**2)


def free_scale(mean: Floats) -> Floats:
    """A covariance that ignores each shape's scale."""
    shapes = np.zeros_like(mean)
    shapes[:, SHAPE] = mean[:, SHAPE]
    return shapes[:, :, None] * shapes[:, None, :]


def chance_limit(freedom: int) -> float:
    """A rare value of chi-squared (Wilson and Hilferty)."""
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + RARITY * spread**0.5) ** 3
