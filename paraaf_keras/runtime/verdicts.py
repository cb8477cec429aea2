"""Deciding on one measurement: by the quick test where that is enough, and else from the posterior of its causes."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.estimate import LISTED_PROBABILITY, Estimate, find_damages
from paraaf_keras.inference.findings import Places
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.posterior import MOST_CAUSES, Guess, Posterior
from paraaf_keras.inference.scatter import NOISIEST
from paraaf_keras.inference.screen import NUMPY, Screen, Statistics
from paraaf_keras.inference.tables import TableResponse
from paraaf_keras.inference.uneven_frost import with_uneven_frost
from paraaf_keras.runtime.card import ModelCard, decoded
from paraaf_keras.runtime.decisions import Caveat, Conclusion, Decision, is_worn

if TYPE_CHECKING:
    from paraaf_keras.inference.likelihood import Response

NETWORK_NOISE = 1.5  # times the noise of training: past it the network's probabilities do not hold
OVERLOOKED_SHARE = 0.05  # of the members whose loss a whole measurement shows clearly
STILL_SEEN_SHARE = 0.25  # of the elements in which it shows a trained loss
REMEMBERED_SCREENS = 64


class Decider:
    """Holds what depends only on a model and its healthy state, so that each measurement costs little."""

    def __init__(self, card: ModelCard) -> None:
        self.card, self._places = card, Places(card.geometry, card.element_names)
        self._usual = card.healthy.expect()
        self._screens: dict[object, Screen] = {}

    def decide(self, measurement: Measurement, estimate: Estimate, trained: Screen | None) -> Decision:
        """`trained` is the test under the noise that the network was trained for, if its `estimate` may stand."""
        paired = measurement.without(measurement.strays) if measurement.strays else measurement
        screen = self._screen(paired)
        change = paired.change if screen.complete else np.nan_to_num(paired.change)
        statistics = screen.statistics(NUMPY, change)
        if not measurement.strays:
            if statistics.quiet:
                return self._nothing_found(measurement, screen, statistics, estimate)
            seen = not len(measurement.expectation.unseen)
            if (
                trained
                and seen
                and (decision := self._as_the_network_says(change, screen, statistics, estimate, trained))
            ):
                return decision

        posterior = self._search(measurement, self._proposal(estimate)).doubting(self.card.limits.margin)
        significant = statistics.score > self.card.limits.score and measurement.expectation.tail == np.inf
        conclusion = Conclusion(posterior, measurement, self.card, self._places, significant)
        if conclusion.finds_nothing:
            return self._nothing_found(measurement, screen, statistics, estimate)
        return conclusion.decision(screen, estimate if trained else None)

    def damage_odds(self, measurement: Measurement) -> float:
        """The log odds of damage, before any margin; minus infinity if nothing stands out."""
        quiet = self._screen(measurement).statistics(NUMPY, np.nan_to_num(measurement.change)).quiet
        return -np.inf if quiet else self._search(measurement, {}).damage_odds

    def _nothing_found(
        self, measurement: Measurement, screen: Screen, statistics: Statistics, estimate: Estimate
    ) -> Decision:
        """No damage found, unless the measurement could not have shown it."""
        uniform, caveats = float(screen.uniform.change(NUMPY, statistics.dual)), set()
        if not screen.uniform.allows(uniform):
            caveats.add(Caveat.UNIFORM)
        if len(measurement.expectation.unseen):
            caveats.add(Caveat.UNSEEN)
        elif (not screen.complete or measurement.stated is not None) and self._sees_too_little(screen):
            caveats.add(Caveat.TOO_LITTLE)
        stated = 1 if measurement.stated is None else np.median(measurement.stated)
        if max(stated, statistics.energy / screen.energy_limit) > NOISIEST**2:
            caveats.add(Caveat.NOISY)
        return Decision(
            "cannot_tell" if caveats else "no_damage_found",
            screen,
            estimate,
            screen.uniform,
            uniform,
            caveats=frozenset(caveats),
            beyond_range=Caveat.UNSEEN not in caveats and is_worn(screen.uniform, uniform),
            ignored=measurement.strays,
        )

    def _sees_too_little(self, screen: Screen) -> bool:
        whole = self.card.screen
        overlooked = screen.lost_member_signals[whole.lost_member_signals > 2] < 1
        usual, now = (np.count_nonzero(one.detectable_loss <= self.card.max_loss) for one in (whole, screen))
        blind = not screen.metric.measured.any()
        return bool(blind or overlooked.sum() > OVERLOOKED_SHARE * len(overlooked) or now < STILL_SEEN_SHARE * usual)

    def _as_the_network_says(
        self, change: Floats, screen: Screen, statistics: Statistics, estimate: Estimate, trained: Screen
    ) -> Decision | None:
        if screen is not trained:  # more noise or less data: each signal is that much weaker
            weakening = np.maximum(trained.strengths / screen.strengths, 1)
            if not (screen.complete or self.card.trained_on_gaps) or np.median(weakening) > NETWORK_NOISE:
                return None
            estimate = estimate.widened(weakening, self.card.max_loss)
        check = screen.confirms(NUMPY, change, statistics, estimate.probability, estimate.loss_if_damaged)
        damages = find_damages(estimate, screen, self.card.max_loss) if check.confirmed else []
        # Trained on several losses at once, the network readily adds one to fill what the model misses.
        if not damages or (len(damages) > 1 and not check.needs_several):
            return None
        findings = tuple(map(self._places.of_damage, damages))
        return Decision("damaged", screen, estimate, screen.uniform, float(check.uniform_change), findings)

    def _proposal(self, estimate: Estimate) -> Guess:
        """The network's answer, as a start for the search."""
        if len(likely := np.flatnonzero(estimate.probability > LISTED_PROBABILITY).tolist()) > MOST_CAUSES:
            return {}
        return {self.card.causes[element]: max(estimate.loss_if_damaged.item(element), 0.01) for element in likely}

    def _search(self, measurement: Measurement, proposal: Guess) -> Posterior:
        from paraaf_keras.inference.likelihood import Likelihood  # most verdicts need neither
        from paraaf_keras.inference.search import Search

        card, has_baseline = self.card, bool(self.card.baseline_cases)
        likelihood = Likelihood(measurement, card.tables, self._response, has_baseline)
        search = Search(likelihood, card.causes, priors.WIDESPREAD if has_baseline else card.limits.not_as_drawn)
        return with_uneven_frost(search.run(proposal), measurement.expectation, card.tables.elements)

    @cached_property
    def _response(self) -> "Response":
        if self.card.stored_matrices is None:
            return TableResponse(self.card.tables, self.card.reference)
        from paraaf_keras.inference.physics import Physics  # SciPy is slow to import, and most verdicts need none

        return Physics(decoded(self.card.stored_matrices), self.card.reference)

    def _screen(self, measurement: Measurement) -> Screen:
        """One that is kept, if the measurement has the usual spread but for its gaps and stated noise."""
        own, usual, stated = measurement.expectation, self._usual, measurement.stated
        same = own.deviations is usual.deviations and own.scatter is usual.scatter and own.drift is usual.drift
        if not same or len(own.unseen):
            return self.card.screen_for(measurement)
        if stated is None and measurement.complete:
            return self.card.screen
        key = np.isnan(measurement.change).tobytes(), stated is not None and stated.tobytes()
        if (screen := self._screens.get(key)) is None:
            if len(self._screens) >= REMEMBERED_SCREENS:
                self._screens.clear()
            screen = self._screens[key] = self.card.screen_for(measurement)
        return screen
