"""Judging acceleration records and modes with a file from `paraaf learn`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from paraaf_keras.batches import files_in_order
from paraaf_keras.detection.channels import conform, only, usable_channels
from paraaf_keras.detection.files import restored
from paraaf_keras.detection.orsr import OrsrJudge
from paraaf_keras.detection.results import Detection
from paraaf_keras.detection.verdict import ModalJudge
from paraaf_keras.errors import InputError
from paraaf_keras.modal.files import holds_modes, read_modes
from paraaf_keras.modal.pairing import NOT_FOUND, sensor_columns
from paraaf_keras.modal.types import BadCase, Fault, Modes
from paraaf_keras.runtime.session import open_onnx
from paraaf_keras.signals.checks import screen
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.glitches import without_glitches
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.transients import find_transient

__all__ = ["Detection", "Detector"]

FORMAT_VERSION = 2
SHORTEST = 0.1  # of the healthy records' length
SHORTEST_AMBIENT = 60.0  # seconds: version 1 does not say whether its records were ambient, or of blows


class Detector:
    """A learnt detector.

    One learnt from records expects them at `rate` Hz with exactly these `channels`, in any order. One learnt from modes
    has a `rate` of 0. It takes modes, and identifies those of any record.
    """

    def __init__(self, path: str | Path) -> None:
        file = open_onnx(path, "detector", FORMAT_VERSION)
        self.digest, metadata = file.digest, file.metadata
        try:
            self.method: str = metadata["method"]
            self.rate = float(metadata["rate"])
            self.channels: tuple[str, ...] = tuple(metadata["channels"])
            self.duration = float(metadata["duration"])
            self.threshold = float(metadata["threshold"])
            self._learnt: tuple[str, ...] = tuple(metadata["learnt_channels"])
            self._ambient: bool = metadata.get("ambient", self.duration >= SHORTEST_AMBIENT)
            self._judge: ModalJudge | OrsrJudge = (
                OrsrJudge.from_file(file.session, metadata)
                if self.method == "orsr"
                else restored(lambda name: file.session.run([name], {})[0], metadata)
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its metadata is incomplete ({error}); run `paraaf learn` again") from error

    def detect(self, record: Record | Modes | BadCase, faults: Sequence[Fault] | None = None) -> Detection:
        """Judge one record, or one case of modes. Pass `faults` if `check_sensors` has run on the record already.

        An input that does not suit the detector gives `cannot_tell` with an `error`.
        """
        if isinstance(record, BadCase):
            return self._refusal(record.case, record.error)
        try:
            if isinstance(record, Modes):
                result = self._of_modes(record, tuple(faults or ()))
            else:
                result = self._of_record(record, faults)
        except InputError as error:
            return self._refusal(record.case if isinstance(record, Modes) else record.name, str(error))
        notes = [f"{fault.channel} ({fault.fault})" for fault in result.faults]
        notes += [f"{name} (faulty when learning)" for name in self.channels if name not in self._learnt]
        return replace(result, reason=f"{result.reason}; left out: {', '.join(notes)}") if notes else result

    def detect_file(
        self, path: str | Path, rate: float | None = None, channels: Sequence[str] | None = None
    ) -> Detection:
        """Read a record as `read_record` does and judge it. A bad file gives `cannot_tell` with an `error`."""
        try:
            record = read_record(path, rate, channels)
        except (InputError, OSError) as error:
            return self._refusal(Path(path).name, str(error))
        return self.detect(record)

    def detect_files(
        self, paths: Iterable[str | Path], rate: float | None = None, channels: Sequence[str] | None = None
    ) -> Iterator[Detection]:
        """A result for each record file, and for each case of each modes file. Files are judged on all cores."""

        def judged(path: str | Path) -> list[Detection]:
            try:
                if holds_modes(path):
                    return [self.detect(case) for case in read_modes(path)]
            except (InputError, OSError) as error:
                return [self._refusal(Path(path).name, str(error))]
            return [self.detect_file(path, rate, channels)]

        for results in files_in_order(judged, paths):
            yield from results

    def _refusal(self, name: str, error: str) -> Detection:
        return Detection(name, "cannot_tell", error, threshold=self.threshold, error=error)

    def _undecided(self, name: str, reason: str, faults: tuple[Fault, ...]) -> Detection:
        return Detection(name, "cannot_tell", reason, None, self.threshold, faults)

    def _of_modes(self, case: Modes, faults: tuple[Fault, ...]) -> Detection:
        if self.rate or isinstance(self._judge, OrsrJudge):
            raise InputError(
                f"case {case.case} holds modes, but the detector was learnt from acceleration records: "
                "give it records, or learn a detector from modes files"
            )
        if self.channels and case.sensors and set(sensor_columns(case.sensors, self.channels)) == {NOT_FOUND}:
            raise InputError(f"case {case.case} has none of the detector's sensors ({', '.join(self.channels)})")
        return self._judge.judge(case, faults)

    def _of_record(self, record: Record, given: Sequence[Fault] | None) -> Detection:
        if self.rate:
            record = conform(record, self.rate, self.channels, "the detector")
        if record.duration < SHORTEST * self.duration:
            raise InputError(
                f"{record.name}: {record.duration:.4g} s is too short for a detector learnt on records of "
                f"{self.duration:.4g} s; give at least {SHORTEST * self.duration:.4g} s"
            )
        record, faults = screen(record) if given is None else (without_glitches(record), tuple(given))
        if not usable_channels(self._learnt if self.rate else record.channels, faults).any():
            return self._undecided(record.name, "every channel has a fault", faults)
        if self._ambient and (event := find_transient(record)):
            reason = (
                f"a transient, such as an earthquake or a knock, dominates the record from {event.start:.0f} s on "
                f"(peak {event.peak:.2g} at {event.channel}), so it is not judged as ambient vibration"
            )
            return self._undecided(record.name, reason, faults)
        if self.rate:
            return self._judge.judge(only(record, self._learnt), faults)

        from paraaf_keras.signals.identification import identify

        return self._of_modes(identify(record).modes, faults)
