"""Deciding on one measurement: by the quick test where that is enough, and else from the posterior of its causes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from paraaf_keras.inference.causes import Loss, SensorFault, Support, Wear
from paraaf_keras.inference.estimate import LISTED_PROBABILITY, Estimate, find_damages
from paraaf_keras.inference.findings import Finding, Places, element_estimate
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric
from paraaf_keras.inference.posterior import MOST_CAUSES, Explanation, Guess, Posterior, Response, Search
from paraaf_keras.inference.scatter import Misidentified, NoisyRecord, NoisySensor, Unexplained, Uniform, Widespread
from paraaf_keras.inference.screen import Look, Screen, UniformTest
from paraaf_keras.inference.tables import TableResponse
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.card import Card, decoded
from paraaf_keras.runtime.results import Verdict

SURE_OF_DAMAGE = 0.8  # its share of the probability that anything changed
WORTH_NAMING = 0.2  # the probability from which a second cause is named beside the first
FAR = 40.0  # log odds against a healthy structure, from which one record is enough for an alarm
SEVERE = 0.75  # a loss, or twice the largest trained one, that one record is enough to alarm on
NOT_A_MODEL_ERROR = 0.15  # without a baseline, an unexplained change is an alarm from this size in any entry
FROST_CONTRAST = 0.5  # frost makes no part twice as stiff as its neighbour
FROST_ONSET = 0.003  # a rise of all frequencies
CLOCK_ERROR = 0.05  # the uniform change that a rate of 1000 Hz taken for 1024 would give
NETWORK_NOISE = 1.5  # times the noise of training: past it the network's probabilities do not hold
TOO_NOISY = 5.0
OVERLOOKED_SHARE = 0.05  # of the members whose loss a whole measurement shows clearly
REMEMBERED_SCREENS = 64


@dataclass(frozen=True, eq=False)
class Decision:
    """A verdict and its grounds, not yet in words."""

    verdict: Verdict
    screen: Screen
    estimate: Estimate | None
    uniform: UniformTest
    uniform_change: float
    findings: tuple[Finding, ...] = ()
    faults: tuple[Fault, ...] = ()
    misidentified: tuple[int, ...] = ()  # modes, from 0
    ignored: tuple[int, ...] = ()  # modes in whose place only a stray one was measured
    doubts: frozenset[str] = field(default_factory=frozenset)  # the names below
    beyond_range: bool = False
    otherwise: Finding | None = None  # what it could be in place of the first finding


UNIFORM, WIDESPREAD, UNEXPLAINED, UNSEEN = "uniform", "widespread", "unexplained", "unseen"
TOO_LITTLE, NOISY, RIVALS = "too little", "noisy", "rivals"


class Decider:
    """Holds what depends only on a model and its healthy state, so that each measurement costs little."""

    def __init__(self, card: Card) -> None:
        self.card, self._places = card, Places(card.geometry, card.element_names)
        self._screens: dict[object, Screen] = {}

    def decide(self, measurement: Measurement, estimate: Estimate | None, trained: Screen | None) -> Decision:
        """`trained` is the test under the noise that the network was trained for, if its `estimate` may stand."""
        paired = measurement.without(measurement.strays) if measurement.strays else measurement
        screen = self._screen(paired)
        change = paired.change if screen.complete else np.nan_to_num(paired.change)
        look = screen.look(np, change)
        if look.quiet and not measurement.strays:
            return self._nothing_found(paired, screen, look, estimate)
        if estimate and trained and not measurement.strays and not len(measurement.expectation.unseen):
            weakening = np.ones(1) if screen is trained else np.maximum(trained.strengths / screen.strengths, 1)
            if screen is trained or (
                (screen.complete or self.card.trained_on_gaps) and np.median(weakening) < NETWORK_NOISE
            ):
                confirmed, dual = screen.confirms(np, change, look, estimate.probability, estimate.loss_if_damaged)
                if confirmed:
                    estimate = estimate if screen is trained else estimate.widened(weakening, self.card.max_loss)
                    findings = tuple(map(self._places.of_damage, find_damages(estimate, screen, self.card.max_loss)))
                    uniform = float(screen.uniform.change(np, dual))
                    return Decision("damaged", screen, estimate, screen.uniform, uniform, findings)

        posterior = self._search(measurement, estimate).doubting(self.card.limits.margin)
        changed = posterior.chance(lambda one: _is_a_change(one, measurement))
        # Under Gaussian noise the score's limit has already ruled that out, at its stated rate.
        significant = look.score > self.card.limits.score and measurement.expectation.tail == np.inf
        sure = posterior.chance(_is_damage) >= max(SURE_OF_DAMAGE * changed, WORTH_NAMING if significant else 0.5)
        if changed < 0.5 and posterior.chance(_is_damage) < WORTH_NAMING:
            return self._nothing_found(paired, screen, look, estimate, measurement.strays)
        return self._from_posterior(posterior, sure, measurement, screen, estimate if trained else None)

    def damage_odds(self, measurement: Measurement) -> float:
        """The log odds of damage, before any margin; minus infinity if nothing stands out."""
        quiet = self._screen(measurement).look(np, np.nan_to_num(measurement.change)).quiet
        return -np.inf if quiet else self._search(measurement, None).damage_odds

    def _search(self, measurement: Measurement, estimate: Estimate | None) -> Posterior:
        card = self.card
        not_as_drawn = None if card.baseline_cases else card.limits.not_as_drawn
        return Search(measurement, card.causes, card.tables, self._response, not_as_drawn).run(self._proposal(estimate))

    @cached_property
    def _response(self) -> Response:
        if self.card.stored_matrices is None:
            return TableResponse(self.card.tables, self.card.reference)
        from paraaf_keras.inference.physics import Physics  # SciPy is slow to import, and most verdicts need none

        return Physics(decoded(self.card.stored_matrices), self.card.reference)

    def _screen(self, measurement: Measurement) -> Screen:
        expectation, usual, gaps = measurement.expectation, self.card.healthy.expect(), np.isnan(measurement.change)
        if len(expectation.unseen) or expectation.drift is not usual.drift or expectation.scatter is not usual.scatter:
            return self.card.screen_for(measurement)
        if expectation.deviations is not usual.deviations:
            return self.card.screen_for(measurement)
        if measurement.stated is None and not gaps.any():
            return self.card.screen
        key = gaps.tobytes(), measurement.stated is not None and measurement.stated.tobytes()
        if (screen := self._screens.get(key)) is None:
            if len(self._screens) >= REMEMBERED_SCREENS:
                self._screens.clear()
            screen = self._screens[key] = self.card.screen_for(measurement)
        return screen

    def _nothing_found(
        self,
        measurement: Measurement,
        screen: Screen,
        look: Look,
        estimate: Estimate | None,
        ignored: tuple[int, ...] = (),
    ) -> Decision:
        """No damage found, unless the measurement could not have shown it."""
        uniform, doubts = float(screen.uniform.change(np, look.dual)), set()
        if not screen.uniform.allows(uniform):
            doubts.add(UNIFORM)
        if len(measurement.expectation.unseen):
            doubts.add(UNSEEN)
        elif screen is not self.card.screen:
            clear = self.card.screen.lost_member_signals > 2
            usual, now = (np.sum(one.detectable_loss <= self.card.max_loss) for one in (self.card.screen, screen))
            if (screen.lost_member_signals[clear] < 1).sum() > OVERLOOKED_SHARE * clear.sum() or now < usual / 4:
                doubts.add(TOO_LITTLE)
            elif measurement.stated is not None and np.median(measurement.stated) > TOO_NOISY**2:
                doubts.add(NOISY)
        if 2 * len(ignored) > len(measurement.frequencies) or not screen.metric.measured.any():
            doubts.add(TOO_LITTLE)
        worn = UNIFORM in doubts and UNSEEN not in doubts and _is_worn(screen.uniform, uniform)
        verdict: Verdict = "cannot_tell" if doubts else "no_damage_found"
        return Decision(
            verdict, screen, estimate, screen.uniform, uniform, (), (), (), ignored, frozenset(doubts), worn
        )

    def _proposal(self, estimate: Estimate | None) -> Guess:
        likely = [] if estimate is None else np.flatnonzero(estimate.probability > LISTED_PROBABILITY).tolist()
        if estimate is None or len(likely) > MOST_CAUSES:
            return {}
        return {self.card.causes[element]: max(estimate.loss_if_damaged.item(element), 0.01) for element in likely}

    def _from_posterior(
        self, posterior: Posterior, sure: bool, measurement: Measurement, screen: Screen, network: Estimate | None
    ) -> Decision:
        damage, damaged = posterior.chance(_is_damage), posterior.likeliest(_is_damage)
        sure = bool(sure and damaged and not _could_be_weather(damaged, measurement))
        leader = damaged if sure else posterior.likeliest(lambda one: not one.is_damage)
        assert leader
        findings = self._places.of_posterior(posterior, leader)
        doubts = {name for name, kind in _DOUBTS.items() if leader.having(kind)}
        if not sure and damaged and damage >= WORTH_NAMING:
            if _could_be_weather(damaged, measurement):
                doubts = {RIVALS}
            else:
                doubts.add(RIVALS)
                findings += self._places.of_posterior(posterior, damaged, (Loss, Support))
                findings.sort(key=lambda one: -one.probability)

        assert leader.fit and leader.spread
        metric = Metric(leader.spread)
        test = UniformTest(metric, measurement, self.card.healthy.uniform_limit)
        uniform = float(test.change(np, metric.dual(leader.fit.residual)))
        for wear in leader.having(Wear):
            uniform = (1 + uniform) * (1 - leader.sizes[wear]) - 1
        test = self.card.screen.uniform if leader.having((Uniform, Wear)) else test
        if not test.allows(uniform):
            doubts.add(UNIFORM)
        misidentified = tuple(sorted(cause.mode for cause in leader.having(Misidentified)))
        if len(misidentified) > max(2, np.isfinite(measurement.frequencies).sum() / 2):
            doubts.add(UNEXPLAINED)
        if len(measurement.expectation.unseen):
            doubts.add(UNSEEN)
            findings = [one for one in findings if one.stiffness_loss >= 0]

        nothing = next(one for one in reversed(posterior.explanations) if not one.sizes)
        far = leader.log_evidence - nothing.log_evidence > FAR
        if self.card.baseline_cases:
            unknown = bool(doubts & {UNEXPLAINED, WIDESPREAD})
        else:
            unknown = UNEXPLAINED in doubts and np.nanmax(np.abs(measurement.change)) > NOT_A_MODEL_ERROR
        severe = sure and any(one.low > min(2 * self.card.max_loss, SEVERE) for one in findings if one.kind == "loss")
        severe |= sure and any(leader.sizes[cause] > SEVERE for cause in leader.established(Support))
        risen = UNSEEN in doubts and np.nanmean(measurement.change[: len(measurement.frequencies)]) > 0
        worn = (
            UNIFORM in doubts and _is_worn(test, uniform) and (self.card.baseline_cases > 0 or WIDESPREAD not in doubts)
        )
        return Decision(
            "damaged" if leader is damaged else "cannot_tell",
            screen,
            self._element_estimate(posterior, network),
            test,
            uniform,
            tuple(findings),
            self._faults(leader),
            misidentified,
            doubts=frozenset(doubts),
            otherwise=self._places.runner_up(posterior, leader, findings[0]) if sure and findings else None,
            beyond_range=bool(((far and (unknown or severe)) or worn) and not risen),
        )

    def _faults(self, explanation: Explanation) -> tuple[Fault, ...]:
        names, sizes = self.card.sensors, explanation.sizes
        miswired = [fault for cause in explanation.having(SensorFault) for fault in cause.faults(names, sizes[cause])]
        return *miswired, *(Fault(names[cause.sensor], "noisy") for cause in explanation.having(NoisySensor))

    def _element_estimate(self, posterior: Posterior, network: Estimate | None) -> Estimate:
        """The network's, which weighs every combination of small losses, as far as the causes are what it knows."""
        own = element_estimate(posterior, len(self.card.element_names))
        if network is None:
            return own

        def is_trained(one: Explanation) -> bool:
            return all(
                isinstance(cause, Loss)
                and len(cause.elements) == 1
                and size - one.deviations[cause] < self.card.max_loss
                for cause, size in one.sizes.items()
            )

        return network if posterior.chance(is_trained) > 0.5 else own


_DOUBTS = {NOISY: NoisyRecord, WIDESPREAD: Widespread, UNEXPLAINED: Unexplained}


def _is_a_change(explanation: Explanation, measurement: Measurement) -> bool:
    """A stray mode that is no mode of the structure changes nothing, and a uniform change has a test of its own."""
    strays = [cause for cause in explanation.having(Misidentified) if cause.mode in measurement.strays]
    return len(explanation.sizes) > (len(strays) if measurement.strays else len(explanation.having((Uniform, Wear))))


def _is_damage(explanation: Explanation) -> bool:
    return explanation.is_damage


def _could_be_weather(explanation: Explanation, measurement: Measurement) -> bool:
    """Unknown frost hardens bearings and stiffens a structure unevenly, so a part that stiffened less looks damaged."""
    assert explanation.fit
    found = np.flatnonzero(np.isfinite(measurement.frequencies))
    own, rises = explanation.fit.change[found], explanation.fit.residual[found]
    damages = explanation.established((Loss, Support))
    worst = max(cause.stated_loss(explanation.sizes[cause] - 2 * explanation.deviations[cause]) for cause in damages)
    if len(measurement.expectation.unseen):
        return bool(-own.min() < rises.max() / 4 or (worst < FROST_CONTRAST and -own.min() < 2 * rises.max()))
    # Its onset is within the uniform allowance. It cannot imitate a loss in one element.
    local = any(isinstance(cause, Loss) and len(cause.elements) == 1 for cause in damages)
    risen = rises.mean() > FROST_ONSET and (own + rises).mean() > 0
    return bool(risen and not local and worst < FROST_CONTRAST and abs(own).max() < 2 * rises.max())


def _is_worn(test: UniformTest, change: float) -> bool:
    """Softer than temperature or a logger's clock can make it look."""
    return change < -max(test.limit, CLOCK_ERROR) - 3 * test.deviation
