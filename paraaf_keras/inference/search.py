"""Finding the explanations that hold the posterior.

The tables propose causes to add to the leading explanation, or to put in place of one of its causes. The likeliest
proposals are then fitted and weighed, until the leader stays. A proposal that is no structure that could stand, such as
one with less than no mass, raises `LinAlgError` and is dropped.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import log

import numpy as np
from numpy.linalg import LinAlgError

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import GONE, Cause, Loss, Removal, Structural, Swap
from paraaf_keras.inference.likelihood import Likelihood
from paraaf_keras.inference.metric import Metric, Spread
from paraaf_keras.inference.posterior import MOST_CAUSES, Explanation, Fit, Guess, Posterior, sized
from paraaf_keras.inference.scatter import (
    FITTED_LEVEL,
    Misidentified,
    Scatter,
    Unexplained,
    called_for,
    levels_of,
)
from paraaf_keras.inference.tables import CHUNK_VALUES, Segments
from paraaf_keras.modal.change import apply_change
from paraaf_keras.modal.pairing import pairing_costs

SEARCH_ERROR = 0.1  # of what is left to explain: how far the tables may be off about it
GROSS = 0.25  # in an entry of a modal change: past it, modes may have changed places
NEGLIGIBLE = 6.0  # log odds against the leader
# Bounds on the work for one measurement.
MOST_LEADERS = 10
MOST_FITTED = 4  # of one list of proposals, and the best of each further kind
MOST_LISTED = 40
MOST_PAIRS = 250


class Search:
    """`causes` are those of the tables. `widespread` are the odds that stiffness differs in many places."""

    def __init__(self, likelihood: Likelihood, causes: Sequence[Cause], widespread: float) -> None:
        self._likelihood, self._causes, self._widespread = likelihood, causes, widespread
        self._measurement, self._tables = likelihood.measurement, likelihood.tables
        self._reference = self._measurement.reference
        self._is_gross = np.nanmax(np.abs(self._measurement.change), initial=0) > GROSS
        self._visited: set[frozenset[Cause]] = set()
        self._found: dict[frozenset[Cause], Explanation] = {}
        self._abandoned: set[frozenset[Cause]] = set()

    def run(self, proposal: Guess) -> Posterior:
        """Search from no cause at all, and from the network's `proposal`."""
        strays: Guess = {Misidentified(mode, odds=priors.STRAY): 0.0 for mode in self._measurement.strays}
        nothing = self._found[frozenset()] = self._likelihood.weigh(self._likelihood.linearise({}))
        self._try([proposal, strays, *self._look_alike_states()], self._measurement.spread, nothing.fit)
        self._climb([nothing])
        if self._is_gross and self._leaders()[0].having(Scatter):
            self._try(self._pairs_of_zones(), self._measurement.spread, nothing.fit)
            self._climb(self._leaders()[:1])
        for leader in (nothing, *self._leaders()):
            self._add_scatter(leader, [Unexplained(odds=priors.UNEXPLAINED * FITTED_LEVEL**2)])
        return Posterior(list(self._found.values()))

    def _climb(self, waiting: list[Explanation]) -> None:
        """Improve on the leaders until no new one comes."""
        most = len(self._visited) + MOST_LEADERS
        while (waiting := [one for one in waiting if frozenset(one.sizes) not in self._visited]) and most > len(
            self._visited
        ):
            for leader in waiting:
                self._visited.add(frozenset(leader.sizes))
                with suppress(LinAlgError):
                    self._improve(leader)
            waiting = self._leaders()

    def _pairs_of_zones(self) -> list[Guess]:
        """Two zones gone change the modes so much that neither alone need look like a step on the way."""
        pairs = [pair for pair in combinations(self._zones, 2) if not pair[0].conflicts(pair[1])]
        pairs.sort(key=lambda pair: -len(pair[0].elements) - len(pair[1].elements))
        return [dict.fromkeys(pair, GONE) for pair in pairs[:MOST_PAIRS]]

    @cached_property
    def _zones(self) -> list[Removal]:
        return [cause for cause in self._causes if isinstance(cause, Removal) and cause.name]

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
        segments, varied = Segments.under(self._tables, metric), sized(fit.sizes)
        if len(varied) < MOST_CAUSES:
            added = self._ranked(segments, metric, fit.residual, fit.slopes, fit.sizes)
            worthwhile = [(guess, odds) for guess, odds in added if odds > -NEGLIGIBLE / 2]
            self._try([*_shortlist(worthwhile), *self._swaps(fit, metric)], spread, fit)
        for cause in fit.sizes:
            rest = {other: size for other, size in fit.sizes.items() if other != cause}
            without = self._found.get(frozenset(rest)) if not sized(rest) else None
            left = without.fit if without and without.fit else self._likelihood.linearise(rest)
            if not isinstance(cause, Scatter):
                self._exchange(leader, cause, self._ranked(segments, metric, left.residual, left.slopes, rest))
            if isinstance(cause, Loss) and cause.name:
                self._try(self._wider_zones(cause, rest), spread, fit)
            if isinstance(cause, Scatter) or len(fit.sizes) > 1:
                self._try([rest], self._measurement.spread if isinstance(cause, Scatter) else spread, fit)
        roughness = self._likelihood.response.roughness if leader.having(Structural) else 0.0
        self._add_scatter(leader, called_for(fit.residual, spread, self._measurement, self._widespread, roughness))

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
            duals = np.linalg.solve(
                np.linalg.cholesky(duals @ slopes.T + self._likelihood.size_precision(others)), duals
            )
            segments, dual = segments.ignoring(duals), dual - (duals @ residual) @ duals
        odds, along = segments.fit(dual)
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

    def _look_alike_states(self) -> list[Guess]:
        """After a gross change, the states in the tables with modes most like the measured ones, in whatever order."""
        if not (self._is_gross and self._tables.curvature.size):
            return []
        measured, changes = (
            self._likelihood.modes.only(np.isfinite(self._measurement.frequencies)),
            self._tables.changes,
        )
        distances = [
            np.sqrt(pairing_costs(*apply_change(some, self._reference), measured).min(axis=1).clip(0)).sum(axis=1)
            for some in np.array_split(changes, changes.size // CHUNK_VALUES + 1)
        ]
        guesses: dict[Cause, float] = {}
        for node in np.argsort(np.concatenate(distances))[: 4 * MOST_FITTED].tolist():
            if isinstance(cause := self._causes[self._tables.owners[node]], Structural):
                guesses.setdefault(cause, self._tables.sizes.item(node, 1))
        return [{cause: size} for cause, size in guesses.items() if size][: 2 * MOST_FITTED]

    def _wider_zones(self, part: Loss, rest: Guess) -> list[Guess]:
        """With a zone in place of a part of it. Beside another severe cause, the tables cannot rank the two."""
        definite = {cause: size for cause, size in rest.items() if not isinstance(cause, Scatter)}
        zones = [zone for zone in self._zones if set(zone.elements) > set(part.elements)]
        return [{**definite, zone: GONE} for zone in zones if not any(map(zone.conflicts, definite))][:MOST_FITTED]

    def _swaps(self, fit: Fit, metric: Metric) -> list[Guess]:
        """The best exchange among the sensors that are furthest off, if it explains much of what is left."""
        count, sensors = self._reference.shapes.shape
        off = (fit.residual[count:].reshape(count, sensors) ** 2).sum(axis=0)
        odds = priors.SWAP / max(sensors * (sensors - 1) / 2, 1)
        best, least = [], float(metric.energy(fit.residual)) + 2 * log(odds)
        for pair in combinations(sorted(np.argsort(-off)[:4].tolist()), 2):
            energy = float(metric.energy(self._likelihood.after(fit, swap := Swap(pair, odds=odds))))
            if energy < least and not any(other.conflicts(swap) for other in fit.sizes):
                best, least = [{**fit.sizes, swap: 0.0}], energy
        return best

    def _add_scatter(self, leader: Explanation, causes: Iterable[Scatter]) -> None:
        """Scatter leaves the other causes' sizes nearly as they are, so their fit serves again."""
        assert leader.fit and leader.spread
        for cause in causes:
            replaced = [other for other in leader.sizes if cause.conflicts(other)]
            sizes = {other: size for other, size in leader.sizes.items() if other not in replaced} | {cause: 0.0}
            if all(isinstance(other, Scatter) for other in replaced) and not self._is_fitted(sizes):
                self._weigh(replace(leader.fit, sizes=sizes))

    def _try(self, guesses: list[Guess], spread: Spread, left: Fit | None = None) -> None:
        """Fit each new guess under a common spread, and weigh those that come near the best of them."""
        if not (guesses := [guess for guess in guesses if not self._is_fitted(guess)]):
            return
        metric = Metric(self._searching(spread, left) if left else spread)
        fits = []
        for guess in guesses:
            self._found.pop(frozenset(guess), None)
            self._abandoned.add(frozenset(guess))
            with suppress(LinAlgError):
                fit = self._likelihood.fit(guess, metric)
                fits.append((float(metric.energy(fit.residual)), fit))
        least = min((energy for energy, _ in fits), default=0)
        for energy, fit in fits:
            if energy < 2 * least + 4 * NEGLIGIBLE or any(isinstance(cause, Scatter) for cause in fit.sizes):
                self._weigh(fit)

    def _weigh(self, fit: Fit) -> None:
        with suppress(LinAlgError):
            if np.isfinite((explanation := self._likelihood.weigh(fit)).log_evidence):
                self._found[frozenset(fit.sizes)] = explanation

    def _is_fitted(self, guess: Guess) -> bool:
        return (key := frozenset(guess)) in self._abandoned or (key in self._found and bool(self._found[key].fit))

    def _searching(self, spread: Spread, fit: Fit) -> Spread:
        return spread.plus(SEARCH_ERROR**2 * levels_of(fit.residual, self._reference, shared=0.5))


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
