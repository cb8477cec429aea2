"""How far a signature lies from the healthy state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.detection.local import LocalLosses, local_losses
from paraaf_keras.detection.signature import FREQUENCY, SHAPE, UNKNOWN, Signature
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy import HealthyState

# Room for drift that the healthy records did not show, as standard deviations.
FREQUENCY_DRIFT, SHAPE_DRIFT = 0.0003, 0.003  # of each resonance, as fractions
UNIFORM_DRIFT = 0.01  # of all stiffness together
GAIN_DRIFT = 0.02  # of each sensor
LONG_RECORD = 600.0  # seconds: for shorter records, the first two grow as the random errors do

RARITY = 2.6  # standard deviations, of the Mahalanobis distance


@dataclass(frozen=True, eq=False)
class Distance:
    """A `score` that chance takes above 1 in about one healthy record in 300, and what makes it up."""

    score: float
    change: Floats  # (resonances, 1 + channels): what the weather and the sensors' gains leave unexplained
    parts: Floats  # (resonances,): about how much of the squared distance would go with each resonance
    channel_parts: Floats  # (channels,): and with each channel
    uniform: float  # the change of all frequencies alike, in standard deviations


@dataclass(frozen=True, eq=False)
class Health:
    """The healthy state, for signatures that bring their own errors of measurement."""

    state: HealthyState
    duration: float = 0.0  # of a typical healthy record; 0 if the state was learnt from modes
    usual_errors: Floats | float = np.inf  # (resonances, 1 + channels): the part of the state's variance that is theirs

    @cached_property
    def mean(self) -> Floats:
        """The signature of mild weather."""
        return np.column_stack([np.log(self.state.reference.frequencies), self.state.reference.shapes])

    def expect(self, signature: Signature) -> Expectation:
        return self.state.expect(
            flat(np.where(signature.known, signature.values - self.mean, np.nan)), signature.temperatures
        )

    def distance(
        self,
        signature: Signature,
        expected: Expectation,
        freed: Floats | None = None,
        channels: Sequence[int] = (),
        resonances: Sequence[int] = (),
    ) -> Distance:
        """The larger of the Mahalanobis distance, which notices any change, and the test for a local loss.

        Both weigh the record by its own errors. The `freed` factors, and these channels and resonances, do not count.
        """
        count, size = self.mean.shape
        ignored = np.zeros(self.mean.shape)
        ignored[:, 1 + np.array(channels, dtype=int)] = ignored[list(resonances)] = UNKNOWN
        known = signature.known & (ignored == 0)
        errors = signature.errors + ignored[:, None] * np.eye(size)
        if self.duration:
            errors *= max(signature.duration / self.duration, 1)  # the healthy records cannot vouch for finer detail
        errors += self._own_variances(expected)[:, None] * np.eye(size)
        whitening = np.linalg.inv(np.linalg.cholesky(errors))

        deviation = (signature.values - self.mean - tabled(expected.mean, count)) * known
        factors = expected.factors if freed is None else np.vstack([expected.factors, freed])
        harmless = np.concatenate([tabled(factors, count), self._gains])
        fit = _Fit(whitening, deviation, harmless)
        shapes = known[:, SHAPE].any(axis=1)
        if expected.tail < np.inf and shapes.any():
            fit, energy, freedom = fit.with_tails(known, expected.tail)
        else:
            energy, freedom = float(fit.white @ fit.rest.ravel()), float(known.sum() - shapes.sum())

        patterns = per_resonance(fit.whitening, self._losses.patterns)
        visible = patterns - patterns @ fit.explaining.T @ fit.loadings
        local = self._losses.score(visible @ fit.white, visible @ patterns.T)

        gains, uniform = fit.amounts[len(factors) :], len(expected.scatter)  # the first of the drift
        parts = fit.parts() * known
        # Frequencies are weighed each on its own: beside several that fell, one that did not would stand out most.
        spreads = errors[:, FREQUENCY, FREQUENCY] + np.sum(harmless[..., FREQUENCY] ** 2, axis=0)
        parts[:, FREQUENCY] = deviation[:, FREQUENCY] ** 2 / spreads
        return Distance(
            max(float(energy / chance_limit(max(freedom, 1))), local),
            (deviation - np.tensordot(fit.amounts, harmless, 1)) * known,
            parts.sum(axis=1),
            parts.sum(axis=0)[SHAPE] + gains**2,
            float(fit.amounts[uniform] / np.sqrt(fit.explaining[uniform] @ fit.loadings[uniform] + 1e-300)),
        )

    def _own_variances(self, expected: Expectation) -> Floats:
        """What each value scatters by on its own, besides the error of its measurement."""
        variances = tabled(expected.deviations, len(self.mean)) ** 2
        return np.maximum(variances - self.usual_errors, self.least_variances) if self.duration else variances

    @cached_property
    def least_variances(self) -> Floats:
        """(1 + channels,): the room for drift in a record's values."""
        drift = np.full(self.mean.shape[1], SHAPE_DRIFT**2 / (self.mean.shape[1] - 1))
        drift[FREQUENCY] = FREQUENCY_DRIFT**2
        return drift * max(LONG_RECORD / self.duration, 1)

    @cached_property
    def _gains(self) -> Floats:
        return GAIN_DRIFT * np.eye(self.mean.shape[1])[SHAPE, None, :] * self.mean

    @cached_property
    def _losses(self) -> LocalLosses:
        return local_losses(self.mean)


class _Fit:
    """A deviation, whitened and split into `amounts` of the harmless factors and the `rest`."""

    def __init__(self, whitening: Floats, deviation: Floats, harmless: Floats) -> None:
        self.whitening, self._deviation, self._harmless = whitening, deviation, harmless
        self.white = per_resonance(whitening, deviation[None]).ravel()
        self.loadings = per_resonance(whitening, harmless)
        self.explaining = np.linalg.solve(np.eye(len(harmless)) + self.loadings @ self.loadings.T, self.loadings)
        self.amounts = self.explaining @ self.white
        self.rest = (self.white - self.amounts @ self.loadings).reshape(deviation.shape)
        self.freedom = 1 - np.sum(self.explaining * self.loadings, axis=0).reshape(deviation.shape)

    def parts(self) -> Floats:
        """How much of the squared distance would go with each value alone."""
        back = self.whitening.mT
        explained = np.sum(per_resonance(back, self.explaining) * per_resonance(back, self.loadings), axis=0)
        precisions = np.sum(self.whitening**2, axis=1).ravel() - explained
        return (per_resonance(back, self.rest[None]) ** 2 / np.maximum(precisions, 1e-9)).reshape(self.rest.shape)

    def with_tails(self, known: Flags, tail: float) -> tuple["_Fit", float, float]:
        """The fit when each shape's noise has a Student's scale, and a chi-squared with its degrees of freedom.

        A shape enters by how rare its scale is, so one poor shape counts for little and many for much.
        """
        from scipy.special import fdtrc  # slow to import

        fit, weights = self, np.ones(known.shape)
        for step in range(4):
            if step:
                fit = _Fit(np.sqrt(weights)[:, :, None] * self.whitening, self._deviation, self._harmless)
            energies = np.sum((fit.rest**2 / weights)[:, SHAPE], axis=1)
            counts = np.sum((fit.freedom * known)[:, SHAPE], axis=1)
            weights[:, SHAPE] = ((tail + counts) / (tail + energies))[:, None]
        measured = counts > 0.5
        rarity = fdtrc(counts[measured], tail, energies[measured] / counts[measured])
        energy = np.sum(fit.rest[:, FREQUENCY] ** 2) + fit.amounts @ fit.amounts - 2 * np.log(rarity + 1e-300).sum()
        freedom = known.sum() - counts.sum() + measured.sum()  # each shape adds two, and its length is not one
        return fit, float(energy), float(freedom)


def tabled(changes: Floats, count: int) -> Floats:
    """Modal changes (..., entries) in a signature's layout (..., resonances, 1 + channels)."""
    shapes = changes[..., count:].reshape(*changes.shape[:-1], count, changes.shape[-1] // count - 1)
    return np.concatenate([changes[..., :count, None], shapes], axis=-1)


def flat(tables: Floats) -> Floats:
    """The inverse of `tabled`."""
    shapes = tables[..., SHAPE].reshape(*tables.shape[:-2], tables.shape[-2] * (tables.shape[-1] - 1))
    return np.concatenate([tables[..., FREQUENCY], shapes], axis=-1)


def per_resonance(matrices: Floats, vectors: Floats) -> Floats:
    """Apply each resonance's matrix to its part of each vector, and return the vectors flat."""
    parts = vectors.reshape(len(vectors), *matrices.shape[:2]).transpose(1, 2, 0)
    return (matrices @ parts).transpose(2, 0, 1).reshape(len(vectors), matrices.shape[0] * matrices.shape[1])


def chance_limit(freedom: float) -> float:
    """A rare value of chi-squared (Wilson and Hilferty)."""
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + RARITY * spread**0.5) ** 3
