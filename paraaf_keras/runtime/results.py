"""What a prediction says."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.findings import Finding
from paraaf_keras.modal.types import Fault

Verdict = Literal["no_damage_found", "damaged", "cannot_tell"]
WORST_FIRST: tuple[Verdict, ...] = ("damaged", "cannot_tell", "no_damage_found")


def _nothing() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The verdict on one case. The arrays have one entry an element, and are empty if no estimate was possible."""

    case: str
    verdict: Verdict
    reason: str
    findings: tuple[Finding, ...] = ()
    names: tuple[str, ...] = ()
    stiffness_loss: Floats = field(default_factory=_nothing)  # expected loss
    probability: Floats = field(default_factory=_nothing)  # that the element is damaged
    low: Floats = field(default_factory=_nothing)  # 90% interval of the loss, if it is
    high: Floats = field(default_factory=_nothing)
    frequencies: Floats = field(default_factory=_nothing)  # Hz, in the model's order of modes; NaN if not found
    uniform_change: float | None = None  # of all stiffness, as a fraction; negative is softer
    beyond_range: bool = False  # a large change that nothing explains, or a loss far past the trained range
    missing_modes: tuple[int, ...] = ()
    missing_sensors: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    error: str | None = None  # set when the input was bad

    def to_json(self) -> dict[str, Any]:
        """The object that `paraaf predict --json` prints."""
        columns = (self.stiffness_loss, self.probability, self.low, self.high)
        rows = zip(self.names, *(column.tolist() for column in columns), strict=True)
        return {
            "case": self.case,
            "verdict": self.verdict,
            "reason": self.reason,
            "findings": [vars(finding) | {"elements": list(finding.elements)} for finding in self.findings],
            "elements": [
                {"id": number, "name": name, "stiffness_loss": loss, "probability": chance, "low": low, "high": high}
                for number, (name, loss, chance, low, high) in enumerate(rows, 1)
            ],
            "frequencies_hz": [None if np.isnan(value) else value for value in self.frequencies.tolist()],
            "uniform_change": self.uniform_change,
            "beyond_range": self.beyond_range,
            "missing_modes": list(self.missing_modes),
            "missing_sensors": list(self.missing_sensors),
            "faults": [vars(fault) for fault in self.faults],
        } | ({"error": self.error} if self.error else {})
