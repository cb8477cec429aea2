"""A verdict and its grounds, and how one follows from a posterior."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from paraaf_keras.inference.causes import Loss, Mass, SensorFault, Support, Wear
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.inference.findings import Finding, Places, element_estimate
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric
from paraaf_keras.inference.posterior import MOST_MISIDENTIFIED, Explanation, Posterior
from paraaf_keras.inference.scatter import Misidentified, NoisyRecord, NoisySensor, Unexplained, Uniform, Widespread
from paraaf_keras.inference.screen import Screen, UniformTest
from paraaf_keras.inference.uneven_frost import UnevenFrost
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.runtime.results import Verdict

SURE_OF_DAMAGE = 0.8  # its share of the probability that anything changed
WORTH_NAMING = 0.2  # the probability from which a second cause is named beside the first
LIKELY_ENOUGH = 0.4  # for a damage that also stands out at the stated rate of false alarms
RULED_OUT = 0.01  # the probability below which a damage is not within what the network was trained on
FAR = 40.0  # log odds against a healthy structure, from which one record is enough for an alarm
SEVERE = 0.75  # a loss, or twice the largest trained one, that one record is enough to alarm on
NOT_A_MODEL_ERROR = 0.15  # without a baseline, an unexplained change is an alarm from this size in any entry
FROST_CONTRAST = 0.5  # frost makes no part twice as stiff as its neighbour
FROST_ONSET = 0.003  # a rise of all frequencies
CLOCK_ERROR = 0.05  # the uniform change that a rate of 1000 Hz taken for 1024 would give


class Caveat(Enum):
    """What keeps a measurement from being cleared, besides its findings and faults."""

    UNIFORM = auto()  # all stiffness moved by more than temperature may move it
    WIDESPREAD = auto()
    UNEXPLAINED = auto()
    UNSEEN = auto()  # conditions that the baseline lacks
    WEATHER = auto()  # which could explain what looks like damage
    RIVALS = auto()  # a damage, and a harmless cause that fits as well
    NOISY = auto()
    TOO_LITTLE = auto()  # was measured


class Decision(NamedTuple):
    """A verdict and its grounds, not yet in words."""

    verdict: Verdict
    screen: Screen
    estimate: Estimate
    uniform: UniformTest
    uniform_change: float
    findings: tuple[Finding, ...] = ()
    caveats: frozenset[Caveat] = frozenset()
    beyond_range: bool = False
    faults: tuple[Fault, ...] = ()
    misidentified: tuple[int, ...] = ()  # modes, from 0
    ignored: tuple[int, ...] = ()  # modes in whose place only a stray one was measured
    otherwise: Finding | None = None  # what it could be in place of the first finding


class Conclusion:
    """Reads the posterior of one measurement. It is `significant` if noise is ruled out at the stated rate already."""

    def __init__(
        self, posterior: Posterior, measurement: Measurement, card: ModelCard, places: Places, significant: bool
    ) -> None:
        self._posterior, self._measurement, self._card, self._places = posterior, measurement, card, places
        changed, damage = posterior.chance(self._is_a_change), posterior.chance(lambda one: one.is_damage)
        self.finds_nothing = changed < 0.5 and damage < WORTH_NAMING
        likeliest = posterior.likeliest(lambda one: one.is_damage) if damage >= WORTH_NAMING else None
        self._damage = likeliest and places.clearest(posterior, likeliest)
        self._weather = bool(self._damage and _could_be_weather(self._damage, measurement))
        self._sure = (
            damage >= max(SURE_OF_DAMAGE * changed, LIKELY_ENOUGH if significant else 0.5) and not self._weather
        )
        # Where no damage is worth naming, the change needs a cause. Beside a damage, noise will do as the other one.
        harmless = posterior.likeliest(lambda one: not one.is_damage and (self._damage or self._is_a_change(one)))
        self._leader = (self._damage if self._sure else harmless) or posterior.best

    def decision(self, screen: Screen, network: Estimate | None) -> Decision:
        """`network` is its estimate, if that was made under the noise that it was trained for."""
        posterior, leader, card, places = self._posterior, self._leader, self._card, self._places
        test, uniform = self._uniform()
        caveats = self._caveats() | (set() if test.allows(uniform) else {Caveat.UNIFORM})
        findings = places.of_posterior(posterior, leader)
        if self._damage and Caveat.RIVALS in caveats:
            findings += places.of_posterior(posterior, self._damage, (Loss, Support))
            findings.sort(key=lambda one: -one.probability)
        # The network weighs every combination of small losses, and the search only the likeliest.
        known = network if not self._sure or posterior.chance(self._is_trained) > RULED_OUT else None
        faults = [fault for one in leader.having(SensorFault) for fault in one.faults(card.sensors, leader.sizes[one])]
        return Decision(
            "damaged" if self._sure else "cannot_tell",
            screen,
            known or element_estimate(posterior, len(card.element_names)),
            test,
            uniform,
            tuple(findings),
            frozenset(caveats),
            self._is_beyond_range(findings, caveats, is_worn(test, uniform)),
            (*faults, *(Fault(card.sensors[one.sensor], "noisy") for one in leader.having(NoisySensor))),
            tuple(sorted(cause.mode for cause in leader.having(Misidentified))),
            otherwise=places.runner_up(posterior, leader, findings[0]) if self._sure and findings else None,
        )

    def _caveats(self) -> set[Caveat]:
        leader, misidentified = self._leader, len(self._leader.having(Misidentified))
        # Modes that are set aside must not excuse a fall in most frequencies.
        fall = -np.nanmedian(self._measurement.change[: len(self._measurement.frequencies)])
        excused = (
            misidentified and not self._sure and not leader.having(Mass) and fall > self._card.healthy.uniform_limit
        )
        raised = {
            Caveat.UNSEEN: len(self._measurement.expectation.unseen),
            Caveat.WEATHER: self._weather,
            Caveat.RIVALS: self._damage and not self._sure and not self._weather,
            Caveat.NOISY: leader.having(NoisyRecord),
            Caveat.WIDESPREAD: leader.having(Widespread) and not self._weather,
            Caveat.UNEXPLAINED: not self._weather
            and (leader.having(Unexplained) or misidentified > MOST_MISIDENTIFIED or excused),
        }
        return {caveat for caveat, holds in raised.items() if holds}

    def _uniform(self) -> tuple[UniformTest, float]:
        leader = self._leader
        assert leader.fit and leader.spread
        metric = Metric(leader.spread)
        test = UniformTest(metric, self._measurement, self._card.healthy.uniform_limit)
        change = float(test.change(np, metric.dual(leader.fit.residual)))
        for wear in leader.having(Wear):
            change = (1 + change) * (1 - leader.sizes[wear]) - 1
        return self._card.screen.uniform if leader.having((Uniform, Wear)) else test, change

    def _is_beyond_range(self, findings: list[Finding], caveats: set[Caveat], worn: bool) -> bool:
        """Whether this one record is enough for an alarm."""
        leader, card, change = self._leader, self._card, self._measurement.change
        if Caveat.UNSEEN in caveats and np.nanmean(change[: len(self._measurement.frequencies)]) > 0:
            return False
        if card.baseline_cases:
            unknown = bool(caveats & {Caveat.UNEXPLAINED, Caveat.WIDESPREAD})
        else:
            unknown = Caveat.UNEXPLAINED in caveats and np.nanmax(np.abs(change)) > NOT_A_MODEL_ERROR
            worn = worn and Caveat.WIDESPREAD not in caveats
        severe = any(one.low > min(2 * card.max_loss, SEVERE) for one in findings if one.kind == "loss")
        severe |= any(leader.sizes[cause] > SEVERE for cause in leader.established(Support))
        healthy = next(one for one in self._posterior.explanations if not one.sizes)
        return bool(worn or (leader.log_evidence - healthy.log_evidence > FAR and (unknown or (severe and self._sure))))

    def _is_a_change(self, explanation: Explanation) -> bool:
        """A stray mode that is none of the structure's changes nothing, and a uniform change has a test of its own."""
        if strays := self._measurement.strays:
            return len(explanation.sizes) > sum(cause.mode in strays for cause in explanation.having(Misidentified))
        slight = [cause for cause in explanation.having(Wear) if explanation.sizes[cause] < CLOCK_ERROR]
        return len(explanation.sizes) > len(explanation.having((Uniform, UnevenFrost))) + len(slight)

    def _is_trained(self, explanation: Explanation) -> bool:
        return all(
            isinstance(cause, Loss)
            and len(cause.elements) == 1
            and size - explanation.deviations[cause] < self._card.max_loss
            for cause, size in explanation.sizes.items()
        )


def is_worn(test: UniformTest, change: float) -> bool:
    """Softer than temperature or a logger's clock can make it look."""
    return change < -max(test.limit, CLOCK_ERROR) - 3 * test.deviation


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
