"""Verdicts on modal changes that have the same entries missing."""

from functools import cached_property

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.checks import Checks, run_checks
from paraaf_keras.runtime.faults import FaultFinder
from paraaf_keras.runtime.findings import find_damages
from paraaf_keras.runtime.gaps import Gaps
from paraaf_keras.runtime.graph import Estimate
from paraaf_keras.runtime.results import Finding, Prediction, Verdict

LEAST_GAIN = 0.2  # with noise five times that of training, finding nothing says too little


class Judge:
    """Holds what depends only on the model, its baseline and the `gaps`, so that each case costs little."""

    def __init__(self, card: Card, evidence: Evidence, gaps: Gaps, has_baseline: bool) -> None:
        self.card, self.gaps, self.has_baseline = card, gaps, has_baseline
        self.complete = not gaps.entries.any()
        self.evidence = evidence if self.complete else evidence.without(gaps.entries)
        self._tolerance = card.baseline_tolerance if has_baseline else card.tolerance

    @cached_property
    def fault_finder(self) -> FaultFinder:
        return FaultFinder(self.card.reference, self.evidence)

    @cached_property
    def _could_be_missed(self) -> str:
        return reasons.could_be_missed(self.evidence)

    @cached_property
    def _mode_spans(self) -> list[Floats]:
        modes, sensors = self.card.reference.shapes.shape
        owners = np.where(self.gaps.entries, -1, np.r_[np.arange(modes), np.arange(modes).repeat(sensors)])
        return [np.linalg.qr(self.evidence.whitening[owners == mode].T)[0].T for mode in range(modes)]

    def whiten(self, change: Floats) -> Floats:
        return (change if self.complete else np.where(self.gaps.entries, 0, change)) @ self.evidence.whitening

    def worst_mode(self, residual: Floats) -> int:
        """The mode (from 0) whose entries, if free, would take most of a whitened residual away."""
        return int(np.argmax([np.linalg.norm(span @ residual) for span in self._mode_spans]))

    def judge(self, whitened: Floats, estimate: Estimate, removed: float = 0.0) -> tuple[Prediction, Checks]:
        """The verdict, if the sensors are sound. `removed` is a uniform change that was taken out beforehand."""
        evidence = self.evidence
        checks = run_checks(whitened, estimate, evidence, self._tolerance)
        uniform = (1 + removed) * (1 + checks.uniform_change) - 1
        findings: tuple[Finding, ...] = ()
        verdict: Verdict = "cannot_tell"
        if not checks.quiet and not checks.explained:
            reason = reasons.unexplained(self.card)
        elif not checks.uniform_in_range:
            reason = reasons.uniform_out_of_range(uniform, evidence.uniform_limit + abs(removed))
        elif checks.quiet and evidence.gain < LEAST_GAIN:
            reason = reasons.too_noisy(evidence)
        elif checks.quiet:
            verdict, reason = "no_damage_found", self._could_be_missed
        elif not self.complete and not self.card.trained_on_gaps:
            reason = "The measurement stands out from the noise, but this network was trained on complete ones only."
        else:
            verdict, findings = "damaged", find_damages(estimate, evidence)
            reason = f"The measurement is explained by {reasons.damage(findings)}."

        if verdict != "cannot_tell":
            reason = f"{reason} {reasons.uniform_note(checks, uniform, evidence)}".rstrip()
        elif not self.has_baseline:
            reason = f"{reason} {reasons.GIVE_BASELINE}"
        prediction = Prediction(
            "",
            verdict,
            reason,
            findings,
            self.card.element_names,
            estimate.stiffness_loss,
            estimate.probability,
            estimate.low,
            estimate.high,
            uniform_change=uniform,
            beyond_range=checks.beyond_range,
        )
        return prediction, checks
