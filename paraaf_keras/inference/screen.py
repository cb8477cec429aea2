"""The quick test: does anything stand out, and if so, is the network's answer clearly the explanation?

It settles most measurements in microseconds, and leaves the rest to the posterior. Its `xp` is NumPy, or `keras.ops`
when it is built into the ONNX graph, so it has no branches on values. Changes are (..., entries).
"""

from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.inference.causes import flexibility, loss_of
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric, heavy_tail_gain, mode_of_entries
from paraaf_keras.inference.scatter import Leftover, widespread_causes
from paraaf_keras.inference.tables import Segments, Tables, lengths, products
from paraaf_keras.modal.change import uniform_direction

# How often a healthy measurement stands out: as a trained loss, as any other cause, and in no particular way.
SCORE_FALSE_ALARMS = 0.007
SIGNAL_FALSE_ALARMS = 0.001
ENERGY_DEVIATIONS = 3.09  # 0.001 again
UNIFORM_MARGIN = 2.3  # standard deviations past the limit before a uniform change counts as outside it
DETECTION_MARGIN = 1.28  # standard deviations above the threshold: found in 9 cases of 10
LOOK_ALIKE_DISTANCE = 2.0  # standard deviations between two damages that one measurement cannot tell apart
RIVAL_SHARE = 0.05  # of the odds of the network's answer: if other causes have more, the posterior must weigh them
AGREEING = 0.95  # is taken off a rival that only gives the network's damage another size or extent


@dataclass(frozen=True)
class Limits:
    """Thresholds, which travel with the model."""

    score: float  # on the log likelihood ratio of the best trained loss
    signal: float  # on the standard deviations along any cause
    slack: float  # the share of the energy that it explains which a right answer may leave besides the noise
    margin: float = 0.0  # log odds of damage that healthy records of this structure reach
    not_as_drawn: float = 1.0  # the odds that a structure without a baseline differs from its model


class Look(NamedTuple):
    """What shows in a change."""

    dual: Any
    energy: Any
    score: Any
    quiet: Any


class Screen:
    """The test for measurements that have the gaps and the spread of this one."""

    def __init__(self, like: Measurement, tables: Tables, limits: Limits, uniform_limit: float, has_baseline: bool):
        self._like, self._tables, self.limits, self._has_baseline = like, tables, limits, has_baseline
        self.metric = metric = Metric(like.spread)
        self.complete = bool(metric.measured.all())
        self._norms = lengths(metric, tables.rays)
        self.reach = self._norms[: tables.elements]  # standard deviations of signal at the largest trained loss
        self.strengths = self.reach / flexibility(tables.max_loss)

        count = len(like.reference.frequencies)
        shapes = metric.measured[count:].reshape(count, -1).any(axis=1).sum()
        freedom = max(int(metric.measured.sum() - shapes), 1)
        # The quantile of the chi-squared distribution, after Wilson and Hilferty.
        self.energy_limit = freedom * (1 - 2 / (9 * freedom) + ENERGY_DEVIATIONS * sqrt(2 / (9 * freedom))) ** 3
        self.uniform = UniformTest(metric, like, uniform_limit)

    def look(self, xp: Any, change: Any) -> Look:
        dual = self.metric.dual(change)
        energy, signals = xp.sum(dual * change, -1), self._signals(xp, dual)
        score = self.score(xp, signals[..., : len(self.reach)])
        quiet = (
            (score <= self.limits.score) & (energy <= self.energy_limit) & (xp.max(signals, -1) <= self.limits.signal)
        )
        return Look(dual, energy, score, quiet)

    def score(self, xp: Any, signals: Any) -> Any:
        """The largest log likelihood ratio of one trained loss: a matched filter."""
        within = xp.minimum(xp.maximum(signals, 0.0), self.reach)
        return xp.max(within * (signals - within / 2), -1)

    def misfit(self, xp: Any, change: Any, probability: Any, loss: Any) -> tuple[Any, Any, Any, Any]:
        """What the network's answer leaves, with its dual and energy; and the `slack` that would let it pass."""
        explained = self._tables.expected(xp, probability, loss)
        residual = change - explained
        dual = self.metric.dual(residual)
        energy, pattern = xp.sum(dual * residual, -1), xp.max(self._signals(xp, dual) ** 2, -1)
        excess = xp.maximum(energy - self.energy_limit, pattern - self.limits.signal**2)
        return residual, dual, energy, excess / (xp.sum(self.metric.dual(explained) * explained, -1) + 1e-9)

    def confirms(self, xp: Any, change: Any, look: Look, probability: Any, loss: Any) -> tuple[Any, Any]:
        """Whether the network's answer explains the change and no rival comes near; and the dual of what it leaves."""
        _, dual, energy, slack = self.misfit(xp, change, probability, loss)
        likelihood, segments, elements = (look.energy - energy) / 2, self._segments, len(self.reach)
        odds, _ = segments.fit(xp, look.dual)
        # The network's probabilities give a lower bound on the evidence for trained losses, and so does each alone.
        prices = xp.sum(probability * (segments.log_weights[:elements] - xp.log(probability + 1e-30)), -1)
        own = xp.maximum(likelihood + prices, xp.max(odds[..., :elements], -1))[..., None]
        own -= self.limits.margin
        owners, single, extended = self._rivals
        agreement = xp.take(probability, owners, -1) * single + extended
        rivals = xp.sum(xp.exp(xp.minimum(odds[..., elements:] - own, 9.0)) * (1 - AGREEING * agreement), -1)
        for other in self._without_damage(xp, change, look):
            rivals += xp.exp(xp.minimum(other - own[..., 0], 9.0))
        significant = xp.maximum(likelihood, look.score) > self.limits.score
        return significant & (slack <= self.limits.slack) & (rivals < RIVAL_SHARE) & self.uniform.in_range(
            xp, dual
        ), dual

    def verdict(self, xp: Any, change: Any, probability: Any = None, loss: Any = None) -> Any:
        """0 for no damage found, 1 for damaged as the network says, and 2 if this test cannot tell, as with NaN."""
        look = self.look(xp, change)
        unsure = 2 if probability is None else xp.where(self.confirms(xp, change, look, probability, loss)[0], 1, 2)
        return xp.where(look.quiet & self.uniform.in_range(xp, look.dual), 0, xp.where(look.quiet, 2, unsure))

    @cached_property
    def detectable_loss(self) -> Floats:
        """(elements,): the smallest loss that one measurement finds in 9 cases of 10. Extrapolated past the range."""
        return loss_of(self._detectable / self.strengths)

    @cached_property
    def lost_member_signals(self) -> Floats:
        """(elements,): how many times the detectable signal each element gives at its largest loss."""
        return lengths(self.metric, self._tables.changes[self._tables.severest]) / self._detectable

    def cosines(self, element: int) -> Floats:
        """(elements,): how alike each element's damage looks to this one's."""
        if element not in self._cosines:
            dual = self.metric.dual(self._tables.rays[element].astype(float))
            self._cosines[element] = self._signals(np, dual)[: len(self.reach)] / self.reach[element]
        return self._cosines[element]

    def look_alikes(self, element: int, signal: float) -> Flags:
        """(elements,): where a trained damage could pass for one in `element` of `signal` standard deviations."""
        along = signal * self.cosines(element)
        same_loss = signal * self.strengths / self.strengths[element]  # may lie past the trained range
        imitation = np.minimum(np.maximum(along, 0), np.maximum(self.reach, same_loss))
        return signal**2 - imitation * (2 * along - imitation) < LOOK_ALIKE_DISTANCE**2

    @property
    def _detectable(self) -> float:
        return sqrt(2 * self.limits.score) + DETECTION_MARGIN

    @cached_property
    def _cosines(self) -> dict[int, Floats]:
        return {}

    @cached_property
    def _rivals(self) -> tuple[Integers, Floats, Floats]:
        """For the segments past the trained losses: the element, whether it is a loss in that alone, or in several."""
        tables, elements = self._tables, len(self.reach)
        owners = tables.owners[elements:]
        return (
            owners.clip(max=elements - 1),
            (owners < elements).astype(float),
            tables.extended[elements:].astype(float),
        )

    @cached_property
    def _segments(self) -> Segments:
        return Segments.under(self._tables, self.metric)

    @cached_property
    def _not_as_drawn(self) -> list[tuple[Metric, float]]:
        like = self._like
        left = Leftover(like.reference, self._tables, like.change, like.change)
        causes = [] if self._has_baseline else widespread_causes(self.limits.not_as_drawn)
        metrics = [Metric(cause.widened(like.spread, left)) for cause in causes]
        return [(one, log(causes[0].odds) + (self.metric.log_determinant - one.log_determinant) / 2) for one in metrics]

    @cached_property
    def _mode_variances(self) -> Floats:
        """(entries, modes): sums a squared dual to the energy of each mode's independent noise."""
        own = mode_of_entries(self._like.reference)[:, None] == np.arange(len(self._like.frequencies))
        return own * np.where(self.metric.measured, self._like.spread.variances, 0)[:, None]

    def _signals(self, xp: Any, dual: Any) -> Any:
        return products(xp, dual, self._tables.rays) / self._norms

    def _without_damage(self, xp: Any, change: Any, look: Look) -> list[Any]:
        """The log odds of a structure that is not its drawings, and of noise whose tail is too heavy for the limits."""
        others = [odds + (look.energy - xp.sum(one.dual(change) * change, -1)) / 2 for one, odds in self._not_as_drawn]
        if (tail := self._like.expectation.tail) < np.inf:
            counts = (self._mode_variances > 0).sum(axis=0).astype(float)
            others.append(heavy_tail_gain(xp, look.dual**2 @ self._mode_variances, counts, tail))
        return others


class UniformTest:
    """How far all stiffness has moved, and whether that is within what temperature may do."""

    def __init__(self, metric: Metric, measurement: Measurement, limit: float) -> None:
        direction, allowance = uniform_direction(measurement.reference), 2 * measurement.expectation.drift[0, 0]
        variance = 1 / max(float(metric.energy(direction)), 1e-12)
        self._weights, self.limit = variance * direction, limit
        self.deviation = sqrt(max(variance - allowance**2, 0))
        self._reach = limit + UNIFORM_MARGIN * self.deviation + 1e-5

    def change(self, xp: Any, dual: Any) -> Any:
        """As a fraction; negative is softer."""
        return xp.exp(xp.minimum(xp.sum(dual * self._weights, -1), 20.0)) - 1

    def in_range(self, xp: Any, dual: Any) -> Any:
        return self.allows(self.change(xp, dual))

    def allows(self, change: Any) -> Any:
        return abs(change) <= self._reach
