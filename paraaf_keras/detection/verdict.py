"""The default method's verdict on a record or on a case of modes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.detection.cases import signature_of
from paraaf_keras.detection.channels import usable_channels
from paraaf_keras.detection.distance import GAIN_DRIFT, UNIFORM_DRIFT, Distance, Health
from paraaf_keras.detection.heights import Heights
from paraaf_keras.detection.results import Change, Detection
from paraaf_keras.detection.signature import FREQUENCY, SHAPE, Resonances, Signature, measure
from paraaf_keras.detection.wiring import channel_gains, wiring_faults
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.modal.change import uniform_direction
from paraaf_keras.modal.pairing import close_groups
from paraaf_keras.modal.types import Fault, Modes
from paraaf_keras.signals.record import Record

if TYPE_CHECKING:
    from paraaf_keras.runtime.results import Verdict

LISTED = 3  # sensors and frequencies in a result
ALIKE = 3  # frequencies that must agree to show a common change
UNIFORM_RARITY = 3.1  # standard deviations: 2 healthy records in 1000
LEAST_FOUND = 0.4  # the share of the resonances without which health cannot be vouched for
# A change of all frequencies alike, within these fractions, may be a logger's clock or the weather.
HARMLESS_SHIFT = (-0.05, 0.25)
NARROW = 0.8  # of a resonance's healthy width: the skirts of a machine's hum
DISPLACED = "healthy resonances are gone, and others show in their place"
JUNK_OR_DAMAGE = "either it is misidentified, as in some healthy cases, or damage"


@dataclass(frozen=True, eq=False)
class ModalJudge:
    """Judges records whose channels are in the detector's order, or, if it has no `resonances`, cases of modes."""

    health: Health
    threshold: float
    resonances: Resonances | None = None
    heights: Heights | None = None
    least_found: float = LEAST_FOUND
    usually_displaced: int = 1  # resonances that may be missing in health while as many others show
    junk: bool = False  # whether healthy cases often have a misidentified mode, so that one alone proves nothing

    @property
    def channels(self) -> tuple[str, ...]:
        return self.health.state.reference.sensors

    def judge(self, measured: Record | Modes, faults: tuple[Fault, ...]) -> Detection:
        """The verdict on the channels without `faults`, and without those that turn out to be miswired."""
        usable = usable_channels(self.channels, faults)
        if isinstance(measured, Modes):
            name, signature = measured.case, signature_of(measured, self.health.state, usable)
        else:
            assert self.resonances
            name, signature = measured.name, measure(measured, self.resonances, usable)
        if not signature.found.any() and signature.displaced > self.usually_displaced + 1:
            return Detection(name, "damaged", DISPLACED, None, self.threshold, faults)
        if not signature.found.any():
            reason = "none of the healthy resonances shows: too little vibration, failed sensors or gross damage"
            return Detection(name, "cannot_tell", reason, None, self.threshold, faults)

        comparison = Comparison(self, signature)
        if comparison.whole.score > self.threshold and (miswired := comparison.wiring_faults()):
            result = self.judge(measured, (*faults, *miswired))
            if result.verdict == "damaged":
                return result
            doubt = "a sensor fault fits the change, and may hide damage: mend the wiring"
            return replace(
                result, verdict="cannot_tell", reason=f"{doubt}; otherwise {result.reason}" if result.score else doubt
            )
        verdict, reason = comparison.verdict()
        score = comparison.distance.score
        if self.heights:
            score = max(score, self.threshold * self.heights.score(signature.heights))
            if verdict == "no_damage_found" and score > self.threshold:
                verdict = "cannot_tell"
                reason = (
                    f"{comparison.found} as in health, but their heights changed: either an unusual load, or damage"
                )
        return Detection(name, verdict, reason, score, self.threshold, faults, comparison.sensors, comparison.changes())


class Comparison:
    """One signature against the healthy state, and each harmless explanation of what stands out."""

    def __init__(self, judge: ModalJudge, signature: Signature) -> None:
        self._judge, self._health, self._signature = judge, judge.health, signature
        self._expected: Expectation = judge.health.expect(signature)
        if signature.duration and signature.found.mean() < 0.5 and not self._beyond_thermometer():
            self._expected = judge.health.state.expect(None, signature.temperatures)  # frost does not hide resonances
        self._suspect: list[int] = []
        self.whole = self.distance = self._distance()
        if judge.junk and signature.found.sum() > 1:
            self._suspect = [int(np.where(signature.found, self.whole.parts, -1).argmax())]
            self.distance = self._distance()
        measured = signature.known[:, SHAPE].sum(axis=0)
        self._ranking = [int(index) for index in np.argsort(-self.distance.channel_parts) if measured[index]]
        self.sensors = tuple(judge.channels[index] for index in self._ranking[:LISTED])
        self.found = f"{signature.found.sum()} of {len(signature.found)} resonances show"

    def verdict(self) -> tuple["Verdict", str]:
        displaced = self._signature.displaced - self._judge.usually_displaced
        if displaced >= (2 if self.distance.score <= self._judge.threshold else 1) and not self._beyond_thermometer():
            return "damaged", f"{DISPLACED}; only {self.found}"
        if self.distance.score <= self._judge.threshold:
            if doubt := self._unseen_weather() or self._too_little() or self._lone_mode() or self._softer():
                return "cannot_tell", doubt
            return "no_damage_found", self._noted(f"{self.found}, all within their healthy scatter")
        if (
            doubt := self._lone_peak()
            or self._common_shift(self.distance.score)
            or self._one_sensor()
            or self._new_gains()
        ):
            return "cannot_tell", doubt
        which = ", ".join(f"{change.frequency_hz:.4g}" for change in self.changes())
        where = f" and at sensors {', '.join(self.sensors)}" if len(self._ranking) > 1 else ""
        return "damaged", self._noted(f"the resonances are beyond their healthy scatter, most at {which} Hz{where}")

    def changes(self) -> tuple[Change, ...]:
        healthy, found = self._health.state.reference.frequencies, self._signature.found
        shapes = np.linalg.norm(self.whole.change[:, SHAPE], axis=1)
        shifts = np.expm1(self._signature.values[:, FREQUENCY] - np.log(healthy))
        order = [index for index in np.argsort(-self.whole.parts) if found[index]][:LISTED]
        return tuple(Change(float(healthy[index]), float(shifts[index]), float(shapes[index])) for index in order)

    def wiring_faults(self) -> list[Fault]:
        """Those that hold in every shape. Close modes are passed over, since turning them back spreads a fault."""
        rows: Flags = self._signature.found.copy()
        rows[[mode for group in close_groups(self._health.state.reference) for mode in group]] = False
        columns = self._signature.known[rows, SHAPE].all(axis=0)
        gains = self._judge.resonances.gains[columns] if self._judge.resonances else 1.0
        measured, healthy = (
            table[rows, SHAPE][:, columns] / gains for table in (self._signature.values, self._health.mean)
        )
        return wiring_faults(measured, healthy, np.array(self._judge.channels)[columns].tolist())

    def _distance(self, signature: Signature | None = None, channels: tuple[int, ...] = ()) -> Distance:
        """With room for weather that the baseline has not seen, and without the mode that may be junk."""
        expected = self._expected
        return self._health.distance(signature or self._signature, expected, expected.unseen, channels, self._suspect)

    def _noted(self, reason: str) -> str:
        return f"{reason}; {_clause(self._expected.note)}" if self._expected.note else reason

    def _ordinary(self, score: float) -> float:
        """The score below which an explanation of `score` leaves the rest about as ordinary as a healthy record."""
        return min(0.25 * (score + self._judge.threshold), self._judge.threshold)

    def _beyond_thermometer(self) -> bool:
        return len(self._health.state.expect(None, self._signature.temperatures).unseen) > 0

    def _unseen_weather(self) -> str:
        if not len(self._expected.unseen):
            return ""
        narrow = replace(self._expected, deviations=self._health.state.deviations)
        usual = self._health.distance(self._signature, narrow, resonances=self._suspect)
        if not self._beyond_thermometer() and usual.score <= self._judge.threshold and self._shift() > -UNIFORM_DRIFT:
            self._expected, self.distance = replace(narrow, note=""), usual
            return ""
        note = self._expected.note
        shifted = abs(self._shift()) > UNIFORM_DRIFT and self._common_shift(np.inf)
        return f"{shifted}; {_clause(note)}" if shifted else f"{_clause(note)}; nothing else stands out"

    def _too_little(self) -> str:
        found = self._signature.found
        if found.mean() < self._judge.least_found:
            return f"only {self.found}: too little vibration, or damage has moved the others"
        if self._signature.displaced > self._judge.usually_displaced:
            return f"only {self.found}, and a new one: either the load has changed, or damage has moved it"
        return ""

    def _lone_mode(self) -> str:
        if not self._suspect or self.whole.score <= 2 * self._judge.threshold:
            return ""
        frequency = self._health.state.reference.frequencies[self._suspect[0]]
        return f"the mode at {frequency:.4g} Hz alone has changed: {JUNK_OR_DAMAGE}"

    def _softer(self) -> str:
        """The distance has too many directions to notice a change along one, so all stiffness gets its own test."""
        enough = self._signature.found.sum() >= ALIKE
        return self._shifted() if enough and abs(self.distance.uniform) > UNIFORM_RARITY else ""

    def _lone_peak(self) -> str:
        signature, found = self._signature, self._signature.found
        if resonances := self._judge.resonances:
            alone = len(found) > 2 and np.ptp(signature.values[found, FREQUENCY]) < 0.01
            if alone and np.min(signature.half_widths[found] / resonances.half_widths[found]) < NARROW:
                return "one changed peak is all that shows: either a machine's hum on a quiet structure, or damage"
        if self._judge.junk and found.sum() == 1 < len(found):
            return f"one changed mode is all that shows: {JUNK_OR_DAMAGE}"
        return ""

    def _shift(self) -> float:
        """The mean change in log frequency that the weather leaves."""
        found = self._signature.found
        changes = (
            self._signature.values[:, FREQUENCY] - self._health.mean[:, FREQUENCY] - self._expected.mean[: len(found)]
        )
        return float(changes[found].mean())

    def _common_shift(self, score: float) -> str:
        found, shift = self._signature.found, np.expm1(self._shift())
        if found.sum() < min(ALIKE, max(len(found), 2)) or not HARMLESS_SHIFT[0] < shift < HARMLESS_SHIFT[1]:
            return ""
        uniform = uniform_direction(self._health.state.reference)[None]
        narrow = replace(self._expected, deviations=self._health.state.deviations)
        if self._health.distance(self._signature, narrow, uniform, resonances=self._suspect).score > self._ordinary(
            score
        ):
            return ""
        return self._shifted()

    def _shifted(self) -> str:
        shift = np.expm1(self._shift())
        side, other = ("lower", "a loss of stiffness everywhere") if shift < 0 else ("higher", "frost")
        return (
            f"all frequencies are {abs(shift):.1%} {side} alike, and nothing else has changed: either the logger's "
            f"sampling rate is off by that much, or it is weather that the baseline has not seen, or {other}"
        )

    def _one_sensor(self) -> str:
        for index, sensor in zip(self._ranking, self.sensors[: len(self._ranking) - 1], strict=False):
            if self._distance(channels=(index,)).score <= self._ordinary(self.distance.score):
                sensor = " or ".join(self.sensors) if len(self._ranking) == 2 else sensor
                return f"the change is at {sensor} alone: either a sensor fault there, or damage near it"
        return ""

    def _new_gains(self) -> str:
        """If the record is healthy once gains that are beyond ordinary drift are put right."""
        signature, columns = self._signature, 1 + np.array(self._ranking, dtype=int)
        rows = signature.known[:, columns].all(axis=1)
        if len(columns) < 2 or rows.sum() < 2:  # any change of one shape fits some gains
            return ""
        measured, healthy = signature.values[np.ix_(rows, columns)], self._health.mean[np.ix_(rows, columns)]
        gains = channel_gains(measured, healthy)
        if np.abs(gains - 1).max() < 2 * GAIN_DRIFT or np.abs(gains).min() < 1e-9:
            return ""
        factors = np.ones_like(signature.values)
        factors[np.ix_(rows, columns)] = 1 / np.outer(
            np.vecdot(measured / gains, healthy) / np.vecdot(healthy, healthy), gains
        )
        errors = np.where(
            signature.known[:, None], signature.errors * factors[:, :, None] * factors[:, None], signature.errors
        )
        if (
            self._distance(replace(signature, values=signature.values * factors, errors=errors)).score
            > self._judge.threshold
        ):
            return ""
        either = "either sensor faults (reversed or scaled channels), or damage"
        return f"the change fits new gains, most at {', '.join(self.sensors)}: {either}"


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")
