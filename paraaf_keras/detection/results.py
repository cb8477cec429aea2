"""What a detector says about one record."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from paraaf_keras.modal.types import Fault

if TYPE_CHECKING:
    from paraaf_keras.runtime.results import Verdict


@dataclass(frozen=True)
class Change:
    """How one resonance differs from its healthy mean, in fractions. The frequency's change includes the weather's."""

    frequency_hz: float  # when healthy
    frequency_change: float
    shape_change: float


@dataclass(frozen=True)
class Detection:
    """The verdict on one record. `score` is None if the record could not be judged."""

    record: str
    verdict: "Verdict"
    reason: str
    score: float | None = None
    threshold: float | None = None
    faults: tuple[Fault, ...] = ()
    sensors: tuple[str, ...] = ()  # those that changed most, in that order
    frequencies: tuple[Change, ...] = ()  # likewise
    error: str | None = None  # set when the input was bad

    def to_json(self) -> dict[str, Any]:
        """The object that `paraaf detect --json` prints."""
        return {
            "record": self.record,
            "verdict": self.verdict,
            "reason": self.reason,
            "score": self.score,
            "threshold": self.threshold,
            "faults": [vars(fault) for fault in self.faults],
            "sensors": list(self.sensors),
            "frequencies": [vars(change) for change in self.frequencies],
        } | ({"error": self.error} if self.error else {})
