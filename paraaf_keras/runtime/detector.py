"""Judging acceleration records with a file from `paraaf learn`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.detection import Detection
from paraaf_keras.runtime.detection_input import conform, only, usable_channels
from paraaf_keras.runtime.detection_modal import ModalJudge
from paraaf_keras.runtime.detection_orsr import OrsrJudge
from paraaf_keras.runtime.session import open_onnx
from paraaf_keras.signals.checks import check_sensors
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.record import Record

FORMAT_VERSION = 1
JUDGES: dict[str, type[ModalJudge | OrsrJudge]] = {"modal": ModalJudge, "orsr": OrsrJudge}
SHORTEST = 0.1  # of the healthy records' length


class Detector:
    """A learnt detector. It expects records at `rate` Hz with exactly these `channels`, in any order."""

    def __init__(self, path: str | Path) -> None:
        file = open_onnx(path, "detector", FORMAT_VERSION)
        self.digest = file.digest
        try:
            self.method: str = file.metadata["method"]
            self.rate = float(file.metadata["rate"])
            self.channels: tuple[str, ...] = tuple(file.metadata["channels"])
            self.duration = float(file.metadata["duration"])
            self.threshold = float(file.metadata["threshold"])
            self._learnt: tuple[str, ...] = tuple(file.metadata["learnt_channels"])
            self._judge = JUDGES[self.method].from_file(file)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its metadata is incomplete ({error}); run `paraaf learn` again") from error

    def detect(self, record: Record, faults: Sequence[Fault] | None = None) -> Detection:
        """Judge one record. Pass `faults` if `check_sensors` has run on it already.

        A record that does not suit the detector gives `cannot_tell` with an `error`.
        """
        try:
            record = conform(record, self.rate, self.channels, "the detector")
            if record.duration < SHORTEST * self.duration:
                raise InputError(
                    f"{record.name}: {record.duration:.4g} s is too short for a detector learnt on records of "
                    f"{self.duration:.4g} s; give at least {SHORTEST * self.duration:.4g} s"
                )
            result = self._judged(record, tuple(check_sensors(record) if faults is None else faults))
        except InputError as error:
            return self._refusal(record.name, error)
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
            return self._refusal(Path(path).name, error)
        return self.detect(record)

    def _refusal(self, name: str, error: Exception) -> Detection:
        return Detection(name, "cannot_tell", str(error), threshold=self.threshold, error=str(error))

    def _judged(self, record: Record, faults: tuple[Fault, ...]) -> Detection:
        if not usable_channels(self._learnt, faults).any():
            return Detection(record.name, "cannot_tell", "every channel has a fault", None, self.threshold, faults)
        return self._judge.judge(only(record, self._learnt), faults)
