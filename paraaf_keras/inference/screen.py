"""The quick test: does anything stand out, and if so, is the network's answer clearly the explanation?

It settles most measurements in microseconds, and leaves the rest to the posterior. Its `xp` is `NUMPY`, or `keras.ops`
when it is built into the ONNX graph, so it has no branches on values. Changes are (..., entries).
"""

from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.inference.causes import flexibility, loss_of
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric, heavy_tail_gain, mode_of_entries
from paraaf_keras.inference.scatter import widespread_causes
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
ONE_DAMAGE = 1.2  # probabilities that add up to more belong to two damages
AGREEING = 0.95  # is taken off a rival that only gives the network's damage another size or extent
GAIN_DOUBT = 5.0  # how much the tables understate a wrong gain, which scales its sensor's noise too


# NumPy without the wrappers that cost more than the work on one case.
NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in ("minimum", "maximum", "exp", "log", "where")},
    array=np.asarray,
    sum=np.add.reduce,
    max=np.maximum.reduce,
    take=np.ndarray.take,
)


@dataclass(frozen=True)
class Limits:
    """Thresholds, which travel with the model."""

    score: float  # on the log likelihood ratio of the best trained loss
    signal: float  # on the standard deviations along any cause
    slack: float  # the share of the energy that it explains which a right answer may leave besides the noise
    margin: float = 0.0  # log odds of damage that healthy records of this structure reach
    not_as_drawn: float = 1.0  # the odds that a structure without a baseline differs from its model


class Statistics(NamedTuple):
    """What shows in a change."""

    dual: Any
    energy: Any
    score: Any
    quiet: Any


class Confirmation(NamedTuple):
    confirmed: Any
    uniform_change: Any
    needs_several: Any  # no one loss would do as well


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

    def statistics(self, xp: Any, change: Any) -> Statistics:
        dual = self.metric.dual(change)
        energy, signals = xp.sum(dual * change, -1), self._signals(xp, dual)
        score = self.score(xp, signals[..., : len(self.reach)])
        quiet = (
            (score <= self.limits.score) & (energy <= self.energy_limit) & (xp.max(signals, -1) <= self.limits.signal)
        )
        return Statistics(dual, energy, score, quiet)

    def score(self, xp: Any, signals: Any) -> Any:
        """The largest log likelihood ratio of one trained loss: a matched filter."""
        within = xp.minimum(xp.maximum(signals, 0.0), self.reach)
        return xp.max(within * (signals - within / 2), -1)

    def misfit(self, xp: Any, change: Any, statistics: Statistics, probability: Any, loss: Any) -> tuple[Any, Any, Any]:
        """The dual and the energy of what the network's answer leaves, and the `slack` that would let it pass."""
        explained = self._tables.expected(xp, probability, loss)
        own = self.metric.dual(explained)
        dual = statistics.dual - own
        energy, pattern = xp.sum(dual * (change - explained), -1), xp.max(abs(self._signals(xp, dual)), -1) ** 2
        excess = xp.maximum(energy - self.energy_limit, pattern - self.limits.signal**2)
        return dual, energy, excess / (xp.sum(own * explained, -1) + 1e-9)

    def confirms(self, xp: Any, change: Any, statistics: Statistics, probability: Any, loss: Any) -> Confirmation:
        """Whether the network's answer explains the change, and no rival comes near."""
        dual, energy, slack = self.misfit(xp, change, statistics, probability, loss)
        likelihood, uniform = (statistics.energy - energy) / 2, self.uniform.change(xp, dual)
        fits = (xp.maximum(likelihood, statistics.score) > self.limits.score) & (slack <= self.limits.slack)
        rivalry, advantage = self._rivalry(xp, statistics, likelihood, probability)
        confirmed = fits & (rivalry < RIVAL_SHARE) & self.uniform.allows(uniform)
        return Confirmation(confirmed, uniform, advantage > -log(RIVAL_SHARE))

    def verdict(self, xp: Any, change: Any, probability: Any = None, loss: Any = None) -> Any:
        """0 for no damage found, 1 for damaged as the network says, and 2 if this test cannot tell, as with NaN."""
        statistics = self.statistics(xp, change)
        unsure = (
            2
            if probability is None
            else xp.where(self.confirms(xp, change, statistics, probability, loss).confirmed, 1, 2)
        )
        return xp.where(
            statistics.quiet & self.uniform.allows(self.uniform.change(xp, statistics.dual)),
            0,
            xp.where(statistics.quiet, 2, unsure),
        )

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

    def _rivalry(self, xp: Any, statistics: Statistics, likelihood: Any, probability: Any) -> tuple[Any, Any]:
        """The odds of all other causes over those of the network's answer; and its log odds over one loss alone."""
        segments, elements, (owners, shares, agreeing) = self._segments, len(self.reach), self._rival_weights
        odds = segments.log_odds(xp, statistics.dual)
        # The network's probabilities give a lower bound on the evidence for trained losses, and so does each alone.
        prices = xp.sum(probability * (segments.log_weights[:elements] - xp.log(probability + 1e-30)), -1)
        together, alone = likelihood + prices, xp.max(odds[..., :elements], -1)
        own = (xp.maximum(together, alone) - self.limits.margin)[..., None]
        weights = shares - xp.take(probability, owners, -1) * agreeing
        rivalry = xp.sum(_exp(xp, odds[..., elements:] - own) * weights, -1)
        if not self._has_baseline:
            axes, gains, prior = self._not_as_drawn
            if self.limits.not_as_drawn > 1:  # then a second loss is more often an error in the drawings
                rivalry += xp.maximum(xp.sum(probability, -1) - ONE_DAMAGE, 0.0)
            rivalry += xp.sum(_exp(xp, (statistics.dual @ axes) ** 2 @ gains + prior - own), -1)
        if (tail := self._like.expectation.tail) < np.inf:  # then the limits do not rule out noise
            counts = (self._mode_variances > 0).sum(axis=0).astype(float)
            rivalry += _exp(
                xp, heavy_tail_gain(xp, statistics.dual**2 @ self._mode_variances, counts, tail) - own[..., 0]
            )
        return rivalry, together - alone

    @cached_property
    def _rival_weights(self) -> tuple[Integers, Floats, Floats]:
        """For each segment past the trained losses: its element, its weight, and what agreement takes off that."""
        owners, elements = self._tables.owners[len(self.reach) :], len(self.reach)
        is_gain = owners >= self._tables.structural
        weights = np.where(is_gain, GAIN_DOUBT, 1 - AGREEING * self._tables.extended[elements:])
        return owners.clip(max=elements - 1), weights, AGREEING * (owners < elements)

    @cached_property
    def _segments(self) -> Segments:
        return Segments.under(self._tables, self.metric)

    @cached_property
    def _not_as_drawn(self) -> tuple[Floats, Floats, Floats]:
        """Axes along which errors of stiffness are independent; for each level, what each adds, and its log odds."""
        patterns, causes = self._tables.patterns, widespread_causes(self.limits.not_as_drawn)
        strengths, mixes = np.linalg.eigh(self.metric.dual(patterns) @ patterns.T)
        variances = np.array([cause.level**2 for cause in causes])
        widening = 1 + strengths.clip(0)[:, None] * variances
        return patterns.T @ mixes, variances / widening / 2, log(causes[0].odds) - np.log(widening).sum(axis=0) / 2

    @cached_property
    def _mode_variances(self) -> Floats:
        """(entries, modes): sums a squared dual to the energy of each mode's independent noise."""
        own = mode_of_entries(self._like.reference)[:, None] == np.arange(len(self._like.frequencies))
        return own * np.where(self.metric.measured, self._like.spread.variances, 0)[:, None]

    def _signals(self, xp: Any, dual: Any) -> Any:
        return products(xp, dual, self._tables.rays) / self._norms


def _exp(xp: Any, values: Any) -> Any:
    """Within a range that neither overflows nor slows down."""
    return xp.exp(xp.minimum(xp.maximum(values, -30.0), 9.0))


class UniformTest:
    """How far all stiffness has moved, and whether that is within what temperature may do."""

    def __init__(self, metric: Metric, measurement: Measurement, limit: float) -> None:
        direction, allowance = uniform_direction(measurement.reference), 2 * measurement.expectation.drift[0, 0]
        variance = 1 / max(float(metric.energy(direction)), 1e-12)
        self._weights, self.limit = variance * direction, limit
        self.deviation = sqrt(max(variance - allowance**2, 0))
        self.reach = limit + UNIFORM_MARGIN * self.deviation + 1e-5  # the largest change that passes

    def change(self, xp: Any, dual: Any) -> Any:
        """As a fraction; negative is softer."""
        return xp.exp(xp.minimum(xp.sum(dual * self._weights, -1), 20.0)) - 1

    def allows(self, change: Any) -> Any:
        return abs(change) <= self.reach
