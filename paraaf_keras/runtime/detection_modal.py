"""The default method's verdict: resonances against their healthy scatter."""

from dataclasses import dataclass, fields, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.detection import Change, Detection
from paraaf_keras.runtime.detection_health import GAIN_DRIFT, Distance, Health
from paraaf_keras.runtime.detection_input import usable_channels
from paraaf_keras.runtime.detection_wiring import channel_gains, wiring_faults
from paraaf_keras.runtime.results import Verdict
from paraaf_keras.runtime.session import OnnxFile
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.signature import FREQUENCY, HEIGHT, SHAPE, Resonances, Signature, measure

LISTED = 3  # sensors and frequencies in a result
LEAST_FOUND = 0.4  # the share of the resonances without which health cannot be vouched for
GROSS_SHAPE_CHANGE = 0.2  # no loss of stiffness does this to a shape and leaves the frequencies alone


@dataclass(frozen=True)
class ModalJudge:
    """Judges records whose channels are in the detector's order."""

    resonances: Resonances
    health: Health
    threshold: float

    @classmethod
    def from_file(cls, file: OnnxFile) -> "ModalJudge":
        """Read the tables that the graph puts out."""
        names = [field.name for field in fields(Resonances)]
        *tables, mean, factors = file.session.run([*names, "mean", "factors"], {})
        return cls(Resonances(*tables), Health(mean, factors, file.metadata["duration"]), file.metadata["threshold"])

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
        verdict, reason = self._verdict(signature, distance, ranking, sensors, changes)
        return Detection(record.name, verdict, reason, distance.score, self.threshold, faults, sensors, changes)

    def _verdict(
        self,
        signature: Signature,
        distance: Distance,
        ranking: list[int],
        sensors: tuple[str, ...],
        changes: tuple[Change, ...],
    ) -> tuple[Verdict, str]:
        found = f"{signature.found.sum()} of {len(signature.found)} resonances"
        if distance.score <= self.threshold:
            if signature.found.mean() < LEAST_FOUND:
                return "cannot_tell", f"only {found} show: too little vibration, or damage has moved the others"
            return "no_damage_found", f"{found} show, all within their healthy scatter"

        def score_without(columns: list[int]) -> float:
            return self.health.distance(signature, np.isin(np.arange(signature.values.shape[1]), columns)).score

        score = score_without([HEIGHT])
        if score <= self.threshold:
            return "cannot_tell", f"{found} show, and their heights changed most: either an unusual load, or damage"
        # One sensor explains the change if the rest of the record is about as ordinary as a healthy one.
        ordinary = min(0.3 * score + 0.35 * self.threshold, self.threshold)
        for index, sensor in zip(ranking, sensors[: len(ranking) - 1], strict=False):
            if score_without([HEIGHT, 2 + index]) <= ordinary:
                sensor = " or ".join(sensors) if len(ranking) == 2 else sensor
                return "cannot_tell", f"the change is at {sensor} alone: either a sensor fault there, or damage near it"
        if self._gains_explain(signature, ranking):
            return "cannot_tell", (
                f"the change fits new gains, most at {', '.join(sensors)}: "
                "either sensor faults (reversed or scaled channels), or damage"
            )
        doubt = np.sqrt(np.sum(signature.errors.diagonal(axis1=1, axis2=2)[:, SHAPE][:, ranking], axis=1))
        gross = _lengths(signature.values - self.health.mean) > GROSS_SHAPE_CHANGE + 3 * doubt
        if gross.any() and score_without([HEIGHT, *(2 + index for index in ranking)]) <= 2 * self.threshold:
            return "cannot_tell", (
                f"the shapes changed grossly, most at {', '.join(sensors)}, but the frequencies did not: "
                "either sensor faults (reversed, swapped or scaled channels), or damage"
            )
        where = f", and at {', '.join(sensors)}" if len(ranking) > 1 else ""
        which = ", ".join(f"{change.frequency_hz:.4g} Hz ({change.frequency_change:+.2%})" for change in changes)
        return "damaged", f"the resonances are beyond their healthy scatter, most at {which}{where}"

    def _gains_explain(self, signature: Signature, channels: list[int]) -> bool:
        """Whether the record is healthy once gains that are beyond ordinary drift are put right."""
        columns = 2 + np.array(channels)
        measured, healthy = signature.values[:, columns], self.health.mean[:, columns]
        gains = channel_gains(measured[signature.found], healthy[signature.found])
        if np.abs(gains - 1).max() < 2 * GAIN_DRIFT or np.abs(gains).min() < 1e-9:
            return False
        factors = np.ones_like(signature.values)
        matches = np.sum(measured / gains * healthy, axis=1) / np.sum(healthy**2, axis=1)
        factors[np.ix_(signature.found, columns)] = 1 / np.outer(matches[signature.found], gains)
        errors = signature.errors * factors[:, :, None] * factors[:, None, :]
        mended = replace(signature, values=signature.values * factors, errors=errors)
        return self.health.distance(mended, np.arange(factors.shape[1]) == HEIGHT).score <= self.threshold

    def _changes(self, signature: Signature, distance: Distance) -> tuple[Change, ...]:
        healthy, shapes = np.exp(self.health.mean[:, FREQUENCY]), _lengths(distance.change)
        shifts = np.expm1(signature.values[:, FREQUENCY] - self.health.mean[:, FREQUENCY])
        order = [index for index in np.argsort(-distance.parts) if signature.found[index]][:LISTED]
        return tuple(Change(float(healthy[index]), float(shifts[index]), float(shapes[index])) for index in order)


def _lengths(change: Floats) -> Floats:
    return np.linalg.norm(change[:, SHAPE], axis=1)
