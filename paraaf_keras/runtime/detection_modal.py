"""The default method's verdict: resonances against their healthy scatter."""

from dataclasses import dataclass, fields, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.detection import Change, Detection
from paraaf_keras.runtime.detection_health import GAIN_DRIFT, Distance, Health
from paraaf_keras.runtime.detection_heights import Heights
from paraaf_keras.runtime.detection_input import usable_channels
from paraaf_keras.runtime.detection_wiring import channel_gains, wiring_faults
from paraaf_keras.runtime.results import Verdict
from paraaf_keras.runtime.session import OnnxFile
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.signature import FREQUENCY, SHAPE, Resonances, Signature, measure

LISTED = 3  # sensors and frequencies in a result
LEAST_FOUND = 0.4  # the share of the resonances without which health cannot be vouched for
GROSS_SHAPE_CHANGE = 0.2  # no loss of stiffness does this to a shape and leaves the frequencies alone


@dataclass(frozen=True)
class ModalJudge:
    """Judges records whose channels are in the detector's order."""

    resonances: Resonances
    health: Health
    heights: Heights
    threshold: float

    @classmethod
    def from_file(cls, file: OnnxFile) -> "ModalJudge":
        """Read the tables that the graph puts out."""
        resonances, heights = (
            file.session.run([field.name for field in fields(kind)], {}) for kind in (Resonances, Heights)
        )
        mean, factors = file.session.run(["mean", "factors"], {})
        health = Health(mean, factors, file.metadata["duration"])
        return cls(Resonances(*resonances), health, Heights(*heights), file.metadata["threshold"])

    def judge(self, record: Record, faults: tuple[Fault, ...]) -> Detection:
        """The verdict on the channels without `faults`, and without those that turn out to be miswired."""
        usable = usable_channels(record.channels, faults)
        signature = measure(record, self.resonances, usable)
        if not signature.found.any():
            reason = "none of the healthy resonances shows: too little vibration, failed sensors or gross damage"
            return Detection(record.name, "cannot_tell", reason, None, self.threshold, faults)
        distance = self.health.distance(signature)
        if distance.score > self.threshold:
            rows, gains = np.ix_(signature.found, usable), self.resonances.gains[usable]
            measured, healthy = signature.values[:, SHAPE][rows] / gains, self.health.mean[:, SHAPE][rows] / gains
            if miswired := wiring_faults(measured, healthy, np.array(record.channels)[usable].tolist()):
                return self.judge(record, (*faults, *miswired))

        ranking = [index for index in np.argsort(-distance.channel_parts) if usable[index]]
        sensors = tuple(record.channels[index] for index in ranking[:LISTED])
        changes = self._changes(signature, distance)
        score = max(distance.score, self.threshold * self.heights.score(signature.heights))
        found = f"{signature.found.sum()} of {len(signature.found)} resonances show"
        verdict: Verdict = "cannot_tell"
        if distance.score <= self.threshold:
            if signature.found.mean() < LEAST_FOUND:
                reason = f"only {found}: too little vibration, or damage has moved the others"
            elif score > self.threshold:
                reason = f"{found} as in health, but their heights changed: either an unusual load, or damage"
            else:
                verdict, reason = "no_damage_found", f"{found}, all within their healthy scatter"
        elif len(signature.found) > 2 and np.ptp(signature.values[signature.found, FREQUENCY]) < 0.01:
            reason = "one changed peak is all that shows: either a machine's hum on a quiet structure, or damage"
        elif doubt := self._sensor_doubt(signature, distance.score, ranking, sensors):
            reason = doubt
        else:
            which = ", ".join(f"{change.frequency_hz:.4g}" for change in changes)
            where = f" and at sensors {', '.join(sensors)}" if len(ranking) > 1 else ""
            verdict, reason = "damaged", f"the resonances are beyond their healthy scatter, most at {which} Hz{where}"
        return Detection(record.name, verdict, reason, score, self.threshold, faults, sensors, changes)

    def _sensor_doubt(self, signature: Signature, score: float, ranking: list[int], sensors: tuple[str, ...]) -> str:
        """How sensor faults could explain a high score as well as damage does; empty if they cannot."""
        # One sensor explains it if the rest of the record is about as ordinary as a healthy one.
        ordinary = min(0.25 * (score + self.threshold), self.threshold)
        for index, sensor in zip(ranking, sensors[: len(ranking) - 1], strict=False):
            if self.health.distance(signature, [index]).score <= ordinary:
                sensor = " or ".join(sensors) if len(ranking) == 2 else sensor
                return f"the change is at {sensor} alone: either a sensor fault there, or damage near it"
        either = f"most at {', '.join(sensors)}: either sensor faults (reversed, swapped or scaled channels), or damage"
        if self._gains_explain(signature, ranking):
            return f"the change fits new gains, {either}"
        error = np.sqrt(np.sum(signature.errors.diagonal(axis1=1, axis2=2)[:, SHAPE][:, ranking], axis=1))
        gross = _lengths(signature.values - self.health.mean) > GROSS_SHAPE_CHANGE + 3 * error
        if gross.any() and self.health.distance(signature, ranking).score <= 2 * self.threshold:
            return f"the frequencies are healthy but the shapes changed grossly, {either}"
        return ""

    def _gains_explain(self, signature: Signature, channels: list[int]) -> bool:
        """Whether the record is healthy once gains that are beyond ordinary drift are put right."""
        columns = 1 + np.array(channels)
        measured, healthy = signature.values[:, columns], self.health.mean[:, columns]
        gains = channel_gains(measured[signature.found], healthy[signature.found])
        if np.abs(gains - 1).max() < 2 * GAIN_DRIFT or np.abs(gains).min() < 1e-9:
            return False
        factors = np.ones_like(signature.values)
        matches = np.sum(measured / gains * healthy, axis=1) / np.sum(healthy**2, axis=1)
        factors[np.ix_(signature.found, columns)] = 1 / np.outer(matches[signature.found], gains)
        errors = signature.errors * factors[:, :, None] * factors[:, None, :]
        mended = replace(signature, values=signature.values * factors, errors=errors)
        return self.health.distance(mended).score <= self.threshold

    def _changes(self, signature: Signature, distance: Distance) -> tuple[Change, ...]:
        healthy, shapes = np.exp(self.health.mean[:, FREQUENCY]), _lengths(distance.change)
        shifts = np.expm1(signature.values[:, FREQUENCY] - self.health.mean[:, FREQUENCY])
        order = [index for index in np.argsort(-distance.parts) if signature.found[index]][:LISTED]
        return tuple(Change(float(healthy[index]), float(shifts[index]), float(shapes[index])) for index in order)


def _lengths(change: Floats) -> Floats:
    return np.linalg.norm(change[:, SHAPE], axis=1)
