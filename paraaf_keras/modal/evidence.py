"""How far a modal change stands out from the noise, and how well a damage explains it.

All is measured in whitened units, in which the noise of a healthy structure has unit variance in every direction.
Damage is counted as added flexibility, loss / (1 - loss), in which the change is nearly linear.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.modal.baseline import CASES_TO_LEARN_NOISE
from paraaf_keras.modal.change import scale_directions, uniform_direction
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.types import Modes

Amount = TypeVar("Amount", float, Floats)

SCORE_FALSE_ALARMS = 0.007
FALSE_ALARMS_AT_LIMIT = 0.015  # when the uniform change is as large as it may be
ENERGY_FALSE_ALARMS = 0.002
HEALTHY_DRAWS = 40_000
ASSUMED_CASES_PER_ENTRY = 2  # the weight of the linear formula, which steadies a covariance from few cases
NOISE_FLOOR = 1e-5  # stands in for noise in a model that was trained without any
NORMAL_95 = 1.645  # standard deviations to either end of a 90% interval
DETECTION_MARGIN = 1.28  # standard deviations above the threshold: found in 9 cases of 10
LOOK_ALIKE_DISTANCE = 2.0  # standard deviations between two damages that one measurement cannot tell apart


def flexibility(loss: Amount) -> Amount:
    return loss / (1 - loss)


def loss_of(added_flexibility: Amount) -> Amount:
    return added_flexibility / (1 + added_flexibility)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The tests on a measurement that need no network. Changes and their whitened forms are (..., entries)."""

    whitening: Floats  # (entries, entries)
    linear: Floats  # (elements, entries): the whitened change is linear * flexibility + quadratic * flexibility^2
    quadratic: Floats
    uniform: Floats  # (entries,): the whitened change for a unit rise in the logarithm of all stiffness
    max_loss: float
    uniform_limit: float
    score_limit: float = np.inf
    energy_limit: float = np.inf
    gain: float = 1.0  # how many times smaller the noise is than the limits were set for

    @classmethod
    def of(
        cls,
        reference: Modes,
        noise: Noise,
        healthy: Floats,
        linear: Floats,
        quadratic: Floats,
        max_loss: float,
        uniform_limit: float,
    ) -> "Evidence":
        """From the noise, and the terms (elements, entries) of the modal change that each element's damage causes.

        `healthy` (cases, entries) are simulated changes under the scatter of stiffness alone. Where modes lie close
        together these are far from linear, so the limits are set on them and not on a formula.
        """
        uniform, scales = uniform_direction(reference), scale_directions(reference)
        deviations = noise.with_rounding(reference).at_least(NOISE_FLOOR).deviations(reference)
        fitted, held_out = np.split(healthy, [len(healthy) // 4])
        assumed_cases = ASSUMED_CASES_PER_ENTRY * len(uniform)
        scatter = fitted.T @ fitted + assumed_cases * noise.stiffness**2 * linear.T @ linear
        covariance = np.diag(deviations**2) + scatter / (len(fitted) + assumed_cases)
        covariance += uniform_limit**2 * np.outer(uniform, uniform) + scales.T @ scales
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        evidence = cls(
            whitening, linear @ whitening, quadratic @ whitening, uniform @ whitening, max_loss, uniform_limit
        )

        draws = deviations * np.random.default_rng(0).standard_normal((HEALTHY_DRAWS, len(uniform)), dtype=np.float32)
        draws = (draws + np.resize(held_out, draws.shape)) @ whitening
        softened = draws - uniform_limit * evidence.uniform  # the drift that looks most like damage
        score_limit = max(
            np.quantile(np.concatenate([evidence.score(part) for part in np.array_split(cases, 20)]), 1 - share)
            for cases, share in ((draws, SCORE_FALSE_ALARMS), (softened, FALSE_ALARMS_AT_LIMIT))
        )
        energy_limit = np.quantile(np.vecdot(softened, softened), 1 - ENERGY_FALSE_ALARMS)
        return replace(evidence, score_limit=float(score_limit), energy_limit=float(energy_limit))

    def without(self, gaps: Flags) -> "Evidence":
        """The same tests when the entries `gaps` were not measured: whatever stands in them is ignored."""
        blind, _ = np.linalg.qr(self.whitening[gaps].T)
        return self.mapped(lambda whitened: whitened - whitened @ blind @ blind.T)

    def sharpened(self, gain: float) -> "Evidence":
        """The same tests on a measurement whose noise is `gain` times smaller."""
        return replace(self.mapped(lambda whitened: gain * whitened), gain=gain * self.gain)

    def mapped(self, linear_map: Callable[[Floats], Floats]) -> "Evidence":
        """The same tests after a linear map of whitened vectors."""
        whitening, linear, quadratic, uniform = map(
            linear_map, (self.whitening, self.linear, self.quadratic, self.uniform)
        )
        return replace(self, whitening=whitening, linear=linear, quadratic=quadratic, uniform=uniform)

    @cached_property
    def strengths(self) -> Floats:
        """(elements,): standard deviations of signal for each unit of flexibility."""
        return np.maximum(np.linalg.norm(self._secants, axis=1), 1e-9)

    @cached_property
    def directions(self) -> Floats:
        """(elements, entries): the unit vector along which each element's damage shows."""
        return self._secants / self.strengths[:, None]

    @cached_property
    def cosines(self) -> Floats:
        """(elements, elements): how alike two elements' damages look."""
        return self.directions @ self.directions.T

    @cached_property
    def reach(self) -> Floats:
        """(elements,): standard deviations of signal at the largest trained loss."""
        return self.strengths * flexibility(self.max_loss)

    @cached_property
    def detectable_loss(self) -> Floats:
        """(elements,): the smallest loss that one measurement finds in 9 cases of 10. Extrapolated past `max_loss`."""
        return loss_of((np.sqrt(2 * self.score_limit) + DETECTION_MARGIN) / self.strengths)

    @cached_property
    def uniform_deviation(self) -> float:
        """The standard deviation of the uniform change that `uniform_weights` measure."""
        return float(np.sqrt(max(1 / float(self.uniform @ self.uniform) - (self.uniform_limit / self.gain) ** 2, 0)))

    @cached_property
    def uniform_weights(self) -> Floats:
        """(entries,): their product with a whitened change is the best-fitting change in the log of all stiffness."""
        return self.uniform / (self.uniform @ self.uniform)

    @property
    def _secants(self) -> Floats:
        return self.linear + flexibility(self.max_loss / 2) * self.quadratic

    def single_damage(self, whitened: Floats) -> tuple[Floats, Floats]:
        """For each element alone, the best-fitting signal and its log likelihood ratio against no damage."""
        matched = whitened @ self.directions.T
        signal = np.minimum(np.maximum(matched, 0), self.reach)
        return signal, signal * (matched - signal / 2)

    def score(self, whitened: Floats) -> Floats:
        """The largest log likelihood ratio of a single damage: a matched filter."""
        return self.single_damage(whitened)[1].max(axis=-1)

    def explained(self, probability: Floats, loss_if_damaged: Floats) -> Floats:
        """The whitened change that these damages, each (..., elements), are expected to cause."""
        added = flexibility(loss_if_damaged)
        expected = probability * added
        return expected @ self.linear + (expected * added) @ self.quadratic

    def scatter(self, changes: Floats) -> float:
        """The spread of healthy cases' changes (cases, entries) about their mean, over the assumed one; 0 if few."""
        whitened = changes[~np.isnan(changes).any(axis=1)] @ self.whitening
        if len(whitened) < CASES_TO_LEARN_NOISE:
            return 0.0
        whitened -= np.outer(whitened @ self.uniform_weights, self.uniform)
        overall, damage_like = (
            np.var(part, axis=0, ddof=1).mean() for part in (whitened, whitened @ self.directions.T)
        )
        return float(np.sqrt(max(overall, damage_like)))

    def look_alikes(self, element: int, signal: float) -> Flags:
        """(elements,): where a trained damage could pass for one in `element` of `signal` standard deviations."""
        along = signal * self.cosines[element]
        same_loss = signal * self.strengths / self.strengths[element]  # may lie past the trained range
        imitation = np.minimum(np.maximum(along, 0), np.maximum(self.reach, same_loss))
        return signal**2 - imitation * (2 * along - imitation) < LOOK_ALIKE_DISTANCE**2
