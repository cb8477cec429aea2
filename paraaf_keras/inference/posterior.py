"""Which sets of causes explain a measurement, and how probable each is.

The tables propose causes to add to the leading explanation, or to put in place of one of its causes. The response then
fits each proposal's sizes by Gauss-Newton steps, and Laplace's method gives its evidence.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import erf, log, pi, sqrt
from typing import Protocol

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause, Loss, SensorFault, Structural, Support, Swap
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric, Spread, heavy_tail_gain, mode_of_entries
from paraaf_keras.inference.scatter import (
    FITTED_LEVEL,
    Leftover,
    Misidentified,
    NoisyRecord,
    NoisySensor,
    Rough,
    Scatter,
    Unexplained,
    Uniform,
    Widespread,
    levels_of,
    widespread_causes,
)
from paraaf_keras.inference.tables import Segments, Tables
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.pairing import pairing_costs, turned_back
from paraaf_keras.modal.types import Modes

Guess = dict[Cause, float]  # causes with their sizes
Kinds = type | tuple[type, ...]

MODEL_ERROR = 0.06  # scatter of element stiffness that stands for all that tuning leaves wrong, masses included
MODEL_ERROR_AS_DRAWN = 0.02  # without a baseline: a structure that differs more is a cause of its own
IMITATED = 0.03  # of a change: what the model misses of it, and smaller damages could be invented to fill
SEARCH_ERROR = 0.1  # of what is left to explain: how far the tables may be off about it
GROSS = 0.25  # in an entry of a modal change: past it, modes may have changed places
LIGHTEST_TAIL = 30.0
MOST_MISIDENTIFIED = 2  # an explanation that needs more explains nothing
CLEAR = 4.5  # standard deviations
NEGLIGIBLE = 6.0  # log odds against the leader
# Bounds on the work for one measurement.
MOST_CAUSES = 5
MOST_LEADERS = 10
MOST_FITTED = 4  # of one list of proposals, and the best of each further kind
MOST_LISTED = 40
MOST_STEPS = 6


class Response(Protocol):
    """Which modes a state of the structure would give: `Physics` or `TableResponse`."""

    form_error: float  # the share of a change that it usually misses
    roughness: float  # the most that it may miss of a damage that it still names

    def largest(self, cause: Structural) -> float: ...

    def modes(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> tuple[Floats, Floats]: ...

    def model_error(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Fit:
    """What some causes leave of a measurement, and how that depends on those of them that have a size."""

    sizes: Guess
    residual: Floats
    slopes: Floats  # (sized causes, entries), of what they explain
    change: Floats  # in the structure's own modes


@dataclass(frozen=True, eq=False)
class Explanation:
    """Causes with their sizes and the standard deviations of those. One that only the tables weighed has no `fit`."""

    sizes: Guess
    deviations: Guess
    log_evidence: float
    fit: Fit | None = None
    spread: Spread | None = None

    def having(self, kind: Kinds) -> list:
        return [cause for cause in self.sizes if isinstance(cause, kind)]

    @property
    def is_damage(self) -> bool:
        return bool(self.established((Loss, Support)))

    def established(self, kind: Kinds) -> list:
        """Its causes of a kind, unless it does not fit. Where all stiffness is in doubt, only the clear ones."""
        if self.having(Unexplained) or len(self.having(Misidentified)) > MOST_MISIDENTIFIED:
            return []
        least = CLEAR if self.having(Widespread) else -np.inf
        return [cause for cause in self.having(kind) if self.sizes[cause] / (self.deviations[cause] + 1e-9) > least]


class Posterior:
    """The explanations that were found, most probable first."""

    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self.explanations = sorted(explanations, key=lambda one: -one.log_evidence)
        self.best = self.explanations[0]
        weights = np.exp([one.log_evidence - self.best.log_evidence for one in self.explanations])
        self.probabilities: list[float] = (weights / weights.sum()).tolist()

    def __iter__(self) -> Iterator[tuple[Explanation, float]]:
        return zip(self.explanations, self.probabilities, strict=True)

    def doubting(self, margin: float) -> "Posterior":
        """With the log odds of damage lowered by a margin."""
        return Posterior(
            [replace(one, log_evidence=one.log_evidence - margin * one.is_damage) for one in self.explanations]
        )

    @property
    def damage_odds(self) -> float:
        """The log odds of damage against everything else."""
        evidence = np.array([one.log_evidence for one in self.explanations])
        damage = np.array([one.is_damage for one in self.explanations])
        return float(np.logaddexp.reduce(evidence[damage]) - np.logaddexp.reduce(evidence[~damage]))

    def chance(self, holds: Callable[[Explanation], object]) -> float:
        return min(sum(probability for one, probability in self if holds(one)), 1.0)

    def likeliest(self, holds: Callable[[Explanation], object]) -> Explanation | None:
        """Of those that were fitted."""
        return next((one for one in self.explanations if one.fit and holds(one)), None)


class Search:
    """The posterior of one measurement."""

    def __init__(
        self,
        measurement: Measurement,
        causes: Sequence[Cause],
        tables: Tables,
        response: Response,
        not_as_drawn: float | None,
    ) -> None:
        """`not_as_drawn` are the odds that a structure without a baseline differs from its model; else None."""
        self._measurement, self._causes, self._tables, self._response = measurement, causes, tables, response
        self._reference = reference = measurement.reference
        self._model_error = MODEL_ERROR_AS_DRAWN if not_as_drawn else MODEL_ERROR
        self._widespread = widespread_causes(not_as_drawn or priors.WIDESPREAD)
        self._tail = min(measurement.expectation.tail, LIGHTEST_TAIL)
        self._measured = ~np.isnan(measurement.change)
        self._modes = mode_of_entries(reference)
        self._sensors = np.r_[-np.ones(len(reference.shapes)), np.indices(reference.shapes.shape)[1].ravel()]
        self._counts = np.bincount(self._modes, self._measured).astype(float)
        self._frequencies, shapes = apply_change(np.nan_to_num(measurement.change), reference)
        self._like = replace(reference, frequencies=self._frequencies, shapes=shapes)
        self._known = self._measured[len(self._frequencies) :].reshape(shapes.shape)
        self._shapes, self._lengths = shapes * self._known, np.linalg.norm(reference.shapes * self._known, axis=1)
        self._found: dict[frozenset[Cause], Explanation] = {}
        self._abandoned: set[frozenset[Cause]] = set()

    def run(self, proposal: Guess) -> Posterior:
        """Search from no cause at all, and from the network's `proposal`."""
        strays: Guess = {Misidentified(mode, odds=priors.STRAY): 0.0 for mode in self._measurement.strays}
        nothing = self._weigh(self._linearise({}), self._measurement.spread)
        self._try([proposal, strays, *self._look_alike_states()], self._measurement.spread, nothing.fit)
        waiting, visited = [nothing], {frozenset[Cause]()}
        while waiting and len(visited) <= MOST_LEADERS:
            for leader in waiting:
                self._improve(leader)
            waiting = [one for one in self._leaders() if frozenset(one.sizes) not in visited]
            visited.update(frozenset(one.sizes) for one in waiting)
        for leader in (nothing, *self._leaders()):
            self._add_scatter(leader, [Unexplained(odds=priors.UNEXPLAINED * FITTED_LEVEL**2)])
        return Posterior(list(self._found.values()))

    def _look_alike_states(self) -> list[Guess]:
        """After a gross change, the states in the tables with modes most like the measured ones, in whatever order."""
        if np.nanmax(np.abs(self._measurement.change), initial=0) < GROSS or not self._tables.curvature.size:
            return []
        frequencies, shapes = apply_change(self._tables.changes, self._reference)
        costs = pairing_costs(frequencies, shapes, self._like.only(self._measured[: len(self._frequencies)]))
        guesses: dict[Cause, float] = {}
        for node in np.argsort(np.sqrt(costs.min(axis=1).clip(0)).sum(axis=1))[: 4 * MOST_FITTED].tolist():
            if isinstance(cause := self._causes[self._tables.owners[node]], Structural):
                guesses.setdefault(cause, self._tables.sizes.item(node, 1))
        return [{cause: size} for cause, size in guesses.items() if size][: 2 * MOST_FITTED]

    def _leaders(self) -> list[Explanation]:
        """The best explanation. If that is not simple, also the best simple ones: one more cause may complete them."""
        fitted = sorted((one for one in self._found.values() if one.fit), key=lambda one: -one.log_evidence)
        if len(fitted[0].sizes) < 2 and not fitted[0].having(Scatter):
            return fitted[:1]
        definite = [one for one in fitted if not one.having(Scatter) and len(one.sizes) < 3]
        local = [one for one in definite if all(len(cause.elements) == 1 for cause in one.having(Loss))]
        return list(dict.fromkeys([fitted[0], *definite[:1], *local[:1]]))

    def _improve(self, leader: Explanation) -> None:
        """Try one more cause, each cause exchanged for another, and each left out."""
        fit, spread = leader.fit, leader.spread
        assert fit and spread
        metric = Metric(self._searching(spread, fit))
        segments, sized = Segments.under(self._tables, metric), _sized(fit.sizes)
        if len(sized) < MOST_CAUSES:
            added = self._ranked(segments, metric, fit.residual, fit.slopes, fit.sizes)
            worthwhile = [(guess, odds) for guess, odds in added if odds > -NEGLIGIBLE / 2]
            self._try([*_shortlist(worthwhile), *self._swaps(fit, metric)], spread, fit)
        for cause in fit.sizes:
            rest = {other: size for other, size in fit.sizes.items() if other != cause}
            without = self._found.get(frozenset(rest)) if not _sized(rest) else None
            left = without.fit if without and without.fit else self._linearise(rest)
            if not isinstance(cause, Scatter):
                self._exchange(leader, cause, self._ranked(segments, metric, left.residual, left.slopes, rest))
            if isinstance(cause, Scatter) or len(fit.sizes) > 1:
                self._try([rest], self._measurement.spread if isinstance(cause, Scatter) else spread, fit)
        self._add_scatter(leader, self._scatter_causes(fit, spread))

    def _exchange(self, leader: Explanation, cause: Cause, ranked: list[tuple[Guess, float]]) -> None:
        """Fit the likeliest rivals of one cause. The others count at the odds that the tables give them."""
        assert leader.fit and leader.spread
        own = next((odds for guess, odds in ranked if cause in guess), ranked[0][1] if ranked else 0)
        rivals = [(guess, odds) for guess, odds in ranked if cause not in guess]
        self._try(_shortlist([(guess, odds) for guess, odds in rivals if odds > _within_reach(own)]), leader.spread)
        for guess, odds in rivals:
            if odds > own - NEGLIGIBLE and (key := frozenset(guess)) not in self._abandoned:
                deviations = {one: leader.deviations.get(one, leader.deviations[cause]) for one in guess}
                self._found.setdefault(key, Explanation(guess, deviations, leader.log_evidence + min(odds - own, -1)))

    def _ranked(
        self, segments: Segments, metric: Metric, residual: Floats, slopes: Floats, others: Guess
    ) -> list[tuple[Guess, float]]:
        """`others` with each cause that could explain the residual too, and its log odds. Their sizes may adjust."""
        dual = metric.dual(residual)
        if len(slopes):
            duals = metric.dual(slopes)
            duals = np.linalg.solve(np.linalg.cholesky(duals @ slopes.T + self._size_precision(others)), duals)
            segments, dual = segments.ignoring(duals), dual - (duals @ residual) @ duals
        odds, along = segments.fit(np, dual)
        # A cause that explains nothing would only add its prior.
        (nodes,) = np.nonzero((odds > _within_reach(odds.max()) - NEGLIGIBLE) & (odds > segments.log_weights + 1))
        nodes = nodes[np.argsort(-odds[nodes])[: 20 * MOST_LISTED]]
        owners, first = np.unique(self._tables.owners[nodes], return_index=True)
        ranked: list[tuple[Guess, float]] = []
        for owner, node in zip(owners[first.argsort()].tolist(), nodes[np.sort(first)].tolist(), strict=True):
            cause = self._causes[owner]
            if not any(other.conflicts(cause) for other in others):
                low, high = self._tables.sizes[node].tolist()
                ranked.append(({**others, cause: _between(low, high, along.item(node))}, odds.item(node)))
        return [*ranked[:MOST_LISTED], *_first_of_each_kind(ranked, MOST_LISTED)]

    def _swaps(self, fit: Fit, metric: Metric) -> list[Guess]:
        """The best exchange among the sensors that are furthest off, if it explains much of what is left."""
        count, sensors = self._shapes.shape
        off = (fit.residual[count:].reshape(count, sensors) ** 2).sum(axis=0)
        odds = priors.SWAP / max(sensors * (sensors - 1) / 2, 1)
        true = self._shapes - fit.residual[count:].reshape(count, sensors)
        best, least = [], float(metric.energy(fit.residual)) + 2 * log(odds)
        for pair in combinations(sorted(np.argsort(-off)[:4].tolist()), 2):
            swap, residual = Swap(pair, odds=odds), fit.residual.copy()
            residual[count:] = self._differences(*swap.reconciled(self._shapes, true, 0.0))
            energy = float(metric.energy(residual))
            if energy < least and not any(swap.conflicts(other) for other in fit.sizes):
                best, least = [{**fit.sizes, swap: 0.0}], energy
        return best

    def _scatter_causes(self, fit: Fit, spread: Spread) -> Iterator[Scatter]:
        """Those that the residual calls for."""
        count, base = len(self._frequencies), self._measurement.spread.variances
        dual = Metric(spread).dual(fit.residual)
        if dual @ fit.residual < self._counts.sum() and self._widespread[0].odds < 0.01:
            return
        yield from self._widespread
        if _of_kind(fit.sizes, Structural) and self._response.roughness:
            yield Rough(self._response.roughness, odds=priors.ROUGH * FITTED_LEVEL**2)
        yield Uniform(odds=priors.UNIFORM * FITTED_LEVEL)
        energies = np.square(dual * np.where(self._measured, spread.variances, 0)) / base
        by_sensor = energies[count:].reshape(count, -1)
        shapes = by_sensor.sum(axis=1) - 1.5 * self._counts
        yield NoisyRecord(odds=priors.NOISY_RECORD * FITTED_LEVEL)
        if by_sensor.shape[1] > 2 and by_sensor.sum(axis=0).max() > 1.5 * count + 2 * NEGLIGIBLE:
            odds = priors.NOISY_SENSOR * FITTED_LEVEL / by_sensor.shape[1]
            yield NoisySensor(int(by_sensor.sum(axis=0).argmax()), odds=odds)
        odds = priors.MISIDENTIFIED * FITTED_LEVEL / (3 * count)
        for mode in {int(energies[:count].argmax()), int(shapes.argmax()), *self._measurement.strays}:
            wrong = bool(energies[mode] > 2 * NEGLIGIBLE), bool(shapes[mode] > 2 * NEGLIGIBLE)
            if mode in self._measurement.strays:
                yield Misidentified(mode, odds=priors.STRAY)
            elif any(wrong):
                yield Misidentified(mode, *wrong, odds=odds)

    def _add_scatter(self, leader: Explanation, causes: Iterator[Scatter] | list[Scatter]) -> None:
        """Scatter leaves the other causes' sizes nearly as they are, so their fit serves again."""
        assert leader.fit and leader.spread
        for cause in causes:
            replaced = [other for other in leader.sizes if cause.conflicts(other)]
            sizes = {other: size for other, size in leader.sizes.items() if other not in replaced} | {cause: 0.0}
            if all(isinstance(other, Scatter) for other in replaced) and not self._is_fitted(sizes):
                self._weigh(replace(leader.fit, sizes=sizes), leader.spread)

    def _is_fitted(self, guess: Guess) -> bool:
        return (key := frozenset(guess)) in self._abandoned or (key in self._found and bool(self._found[key].fit))

    def _try(self, guesses: list[Guess], spread: Spread, left: Fit | None = None) -> None:
        """Fit each new guess under a common spread, and weigh those that come near the best of them."""
        if not (guesses := [guess for guess in guesses if not self._is_fitted(guess)]):
            return
        metric = Metric(self._searching(spread, left) if left else spread)
        fits = []
        for guess in guesses:
            self._found.pop(frozenset(guess), None)
            self._abandoned.add(frozenset(guess))
            try:
                fit = self._fit(guess, metric)
            except np.linalg.LinAlgError:  # no such structure can stand
                continue
            fits.append((float(metric.energy(fit.residual)), fit))
        least = min((energy for energy, _ in fits), default=0)
        for energy, fit in fits:
            if energy < 2 * least + 4 * NEGLIGIBLE or any(isinstance(cause, Scatter) for cause in fit.sizes):
                self._weigh(fit, spread)

    def _searching(self, spread: Spread, fit: Fit) -> Spread:
        return spread.plus(SEARCH_ERROR**2 * levels_of(fit.residual, self._reference, shared=0.5))

    def _fit(self, guess: Guess, metric: Metric) -> Fit:
        for _ in range(MOST_STEPS):
            fit = self._linearise(guess)
            moved, _ = self._step(fit, metric)
            shift, guess = moved.residual - fit.residual, moved.sizes
            if metric.energy(shift) < 0.1 * metric.energy(moved.residual):
                return moved
        return fit

    def _step(self, fit: Fit, metric: Metric) -> tuple[Fit, Floats]:
        """One Gauss-Newton step within the sizes' bounds, and their precision."""
        sized, duals = _sized(fit.sizes), metric.dual(fit.slopes)
        precision = duals @ fit.slopes.T + self._size_precision(fit.sizes)
        if not sized:
            return fit, precision
        sizes = np.array([fit.sizes[cause] for cause in sized])
        least, most = np.array([self._bounds(cause) for cause in sized]).T
        wanted = sizes + np.linalg.solve(precision, duals @ fit.residual)
        # Near its upper bound a size can act ever more strongly, so a step goes only most of the way there.
        moved = np.clip(wanted, least, most - 0.1 * (most - sizes))
        if (free := moved == wanted).any() and not free.all():
            left = fit.residual - (moved - sizes)[~free] @ fit.slopes[~free]
            again = sizes[free] + np.linalg.solve(precision[np.ix_(free, free)], duals[free] @ left)
            moved[free] = np.clip(again, least[free], (most - 0.1 * (most - sizes))[free])
        changed = {**fit.sizes, **dict(zip(sized, moved.tolist(), strict=True))}
        return replace(fit, sizes=changed, residual=fit.residual - (moved - sizes) @ fit.slopes), precision

    def _weigh(self, fit: Fit, rough: Spread) -> Explanation:
        """The evidence for a fit, under the spread that its own causes imply."""
        spread = base = self._spread(fit)
        scales = np.ones(len(self._counts))
        for _ in range(1 + (self._tail < LIGHTEST_TAIL)):  # each mode's own scale of noise, by expectation-maximisation
            spread = replace(base, variances=base.variances * scales[self._modes])
            metric = Metric(spread)
            fit, precision = self._step(fit, metric)
            dual = metric.dual(fit.residual)
            own = np.bincount(self._modes, dual**2 * np.where(self._measured, spread.variances, 0))
            used, scales = scales, (self._tail + own * scales) / (self._tail + self._counts)
        log_likelihood = (own.sum() - own @ used - dual @ fit.residual + self._counts @ np.log(used)) / 2
        log_likelihood += heavy_tail_gain(np, own * used, self._counts, self._tail) - metric.log_determinant / 2

        sized = _sized(fit.sizes)
        deviations = dict.fromkeys(fit.sizes, 0.0) | dict(
            zip(sized, np.sqrt(np.linalg.inv(precision).diagonal()).tolist(), strict=True)
        )
        log_prior = sum(self._log_prior(cause, size, deviations[cause]) for cause, size in fit.sizes.items())
        log_volume = (len(sized) * log(2 * pi) - np.linalg.slogdet(precision)[1]) / 2
        explanation = Explanation(fit.sizes, deviations, float(log_likelihood + log_prior + log_volume), fit, spread)
        self._found[frozenset(fit.sizes)] = explanation
        return explanation

    def _spread(self, fit: Fit) -> Spread:
        spread, structural = self._measurement.spread, _of_kind(fit.sizes, Structural)
        if structural:
            sizes = np.array([fit.sizes[cause] for cause in structural])
            errors = self._response.model_error(structural, sizes, self._pairing_target(fit.sizes))
            form = self._response.form_error**2 * levels_of(fit.change, self._reference, shared=0.5)
            imitated = IMITATED * np.linalg.norm(fit.change) * self._tables.imitations
            level = max([self._model_error, *(cause.level for cause in _of_kind(fit.sizes, Widespread))])
            spread = spread.plus(form, np.vstack([level * errors, imitated]))
        for fault in _of_kind(fit.sizes, SensorFault):  # its sensors no longer follow the others' scatter and weather
            expectation, own = self._measurement.expectation, np.isin(self._sensors, fault.sensors)
            spread = spread.plus(own * (np.square(expectation.scatter).sum(axis=0) + expectation.mean**2))
        for cause in _of_kind(fit.sizes, Scatter):
            spread = cause.widened(spread, Leftover(self._reference, self._tables, fit.change, fit.residual))
        return spread

    def _linearise(self, guess: Guess) -> Fit:
        """The residual at these sizes, with its slopes by finite differences."""
        causes, sized, reference = list(guess), _sized(guess), self._reference
        sizes = np.tile(list(guess.values()), (len(sized) + 1, 1))
        steps = np.array([1e-3 * (1e-3 + abs(cause.SIZES[-1] - guess[cause])) for cause in sized])
        sizes[range(1, len(sizes)), [causes.index(cause) for cause in sized]] += steps

        frequencies, shapes = reference.frequencies, reference.shapes
        change: Floats = np.zeros(len(self._modes))
        if structural := _of_kind(guess, Structural):
            columns = [causes.index(cause) for cause in structural]
            frequencies, shapes = self._response.modes(structural, sizes[:, columns], self._pairing_target(guess))
            shapes = turned_back(shapes, reference)
            change = modal_change(frequencies[0], shapes[0], reference)
        measured = self._shapes
        for fault in _of_kind(guess, SensorFault):
            measured, shapes = fault.reconciled(measured, shapes, sizes[:, causes.index(fault)])
        residuals = np.empty((len(sizes), len(change)))
        residuals[:, : len(self._frequencies)] = np.log(self._frequencies / frequencies)
        residuals[:, len(self._frequencies) :] = self._differences(measured, shapes)
        residuals *= self._measured
        if not np.isfinite(residuals).all():
            raise np.linalg.LinAlgError
        return Fit(guess, residuals[0], (residuals[0] - residuals[1:]) / steps[:, None], change)

    def _differences(self, measured: Floats, true: Floats) -> Floats:
        """Between shapes at the same sign, and at the reference's length over the entries that were measured."""
        measured, true = measured * self._known, true * self._known
        own, other = (self._lengths / np.sqrt(np.vecdot(part, part) + 1e-300) for part in (measured, true))
        other = np.copysign(other, np.vecdot(true, self._reference.shapes))
        own = np.copysign(own, other * np.vecdot(measured, true))
        differences = measured * own[..., None] - true * other[..., None]
        return differences.reshape(*differences.shape[:-2], self._known.size)

    def _pairing_target(self, guess: Guess) -> Modes:
        """The measured modes, unless their shapes are in doubt."""
        return replace(self._like, shapes=self._reference.shapes) if _of_kind(guess, SensorFault) else self._like

    def _bounds(self, cause: Cause) -> tuple[float, float]:
        return cause.SIZES[0], self._response.largest(cause) if isinstance(cause, Structural) else cause.SIZES[-1]

    def _size_precision(self, guess: Guess) -> Floats:
        """Keeps a size that the modes hardly show within its range."""
        return np.diag([2 * pi / (cause.SIZES[-1] - cause.SIZES[0]) ** 2 for cause in _sized(guess)])

    def _log_prior(self, cause: Cause, size: float, deviation: float) -> float:
        """The prior density of a size, averaged over its uncertainty."""
        if not cause.has_size:
            return log(cause.odds)
        edges = np.minimum(cause.SIZES, self._bounds(cause)[1])
        covered = np.diff([erf((edge - size) / (sqrt(2) * deviation)) / 2 for edge in edges.tolist()])
        return log(cause.odds * covered @ (np.diff(cause.SHARES) / np.diff(cause.SIZES)) + 1e-300)


def _sized(guess: Guess) -> list[Cause]:
    return [cause for cause in guess if cause.has_size]


def _of_kind(guess: Guess, kind: type) -> list:
    return [cause for cause in guess if isinstance(cause, kind)]


def _between(low: float, high: float, along: float) -> float:
    """A size on a segment. Its change is nearly linear in the flexibility, unless that grows without bound."""
    if low < 0 or high > 0.9:
        return low + along * (high - low)
    return 1 - 1 / ((1 - along) / (1 - low) + along / (1 - high))


def _within_reach(log_odds: float) -> float:
    """The least log odds that a fit might still bring level with these: the tables are rough for large changes."""
    return log_odds - NEGLIGIBLE - 0.15 * abs(log_odds)


def _first_of_each_kind(ranked: list[tuple[Guess, float]], after: int) -> list[tuple[Guess, float]]:
    """The best proposal of each kind of cause that the first ones lack."""
    firsts: dict[object, int] = {}
    for place, (guess, _) in enumerate(ranked):
        cause = next(reversed(guess))
        firsts.setdefault((type(cause), len(getattr(cause, "elements", ())) > 1), place)
    return [ranked[place] for place in firsts.values() if place >= after]


def _shortlist(ranked: list[tuple[Guess, float]]) -> list[Guess]:
    near = [(guess, odds) for guess, odds in ranked if odds > _within_reach(ranked[0][1])]
    return [guess for guess, _ in (*near[:MOST_FITTED], *_first_of_each_kind(near, MOST_FITTED))]
