"""Can a trained model be deployed? The answer that opens its report, and that `train` prints."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from scipy.special import bdtrc

from paraaf_keras.reports.marks import named

if TYPE_CHECKING:
    from paraaf_keras.runtime.assessment import Assessment
    from paraaf_keras.runtime.card import ModelCard
    from paraaf_keras.structures.updating import Tuning

Answer = Literal["yes", "with_limits", "not_yet"]
Weight = Literal["obstacle", "limit", "check"]
Reasons = Iterator[tuple[Weight, str]]

GONE = 0.98  # a loss that counts as the whole member
CHANCE = 0.05  # a count shows that a rate is too high if that rate would reach it less often than this
# The rates of each verdict on healthy cases that are an obstacle and a limit.
HEALTHY_RATES = {"damaged": (0.05, 0.01), "cannot_tell": (0.5, 0.1)}
MISLOCATED_RATES = 0.5, 0.1
FEWEST_CASES, ENOUGH_CASES = 5, 20  # of a baseline: a scatter is known to a third from 5, and to a sixth from 20
SEASONS = 20.0  # °C: a baseline that spans less has hardly seen both a summer and a winter


@dataclass(frozen=True)
class Readiness:
    """Whole sentences: what must be put right first, what the model cannot do, and what it was seen to do."""

    obstacles: tuple[str, ...]
    limits: tuple[str, ...]
    checks: tuple[str, ...]

    @property
    def answer(self) -> Answer:
        return "not_yet" if self.obstacles else "with_limits" if self.limits else "yes"

    @property
    def headline(self) -> str:
        answers = {"yes": "Yes.", "with_limits": "Yes, within limits.", "not_yet": "Not yet."}
        return f"Can I deploy this? {answers[self.answer]}"

    @property
    def sections(self) -> list[tuple[str, tuple[str, ...]]]:
        titles = "Put right first", "Limits", "Checked"
        return [part for part in zip(titles, (self.obstacles, self.limits, self.checks), strict=True) if part[1]]

    def __str__(self) -> str:
        parts = ("\n  - ".join([f"{title}:", *reasons]) for title, reasons in self.sections)
        return "\n".join([self.headline, *parts])

    def to_json(self) -> dict[str, Any]:
        return {"answer": self.answer} | {name: list(reasons) for name, reasons in vars(self).items()}


def judge_readiness(
    card: "ModelCard", assessment: "Assessment", tuning: "Tuning | None", skipped_modes: Mapping[int, str] | None = None
) -> Readiness:
    """`skipped_modes` gives the reason for each mode (from 1) that training left out."""
    reasons = [
        *_fit(tuning),
        *_baseline(card, assessment),
        *_healthy(assessment.baseline_verdicts, "baseline cases", "Take out any that were not healthy"),
        *_healthy(assessment.healthy_verdicts, "healthy test cases", "Train with more effort or more samples"),
        *_locations(assessment),
        *_sight(card),
        *_skipped(skipped_modes or {}),
    ]
    return Readiness(*(tuple(text for of, text in reasons if of == weight) for weight in get_args(Weight)))


def hard_to_see(card: "ModelCard") -> tuple[list[int], list[int]]:
    """The elements (from 1) that can be missed even when gone, and the others that can at the largest trained loss."""
    blind, unseen = ~(card.detectable_loss < GONE), card.detectable_loss > card.max_loss
    return (np.flatnonzero(blind) + 1).tolist(), (np.flatnonzero(unseen & ~blind) + 1).tolist()


def _fit(tuning: "Tuning | None") -> Reasons:
    if tuning is None:
        return
    for concern in tuning.concerns:
        yield "obstacle", concern
    if not tuning.concerns:
        error = np.nanmax(np.abs(tuning.frequencies_after / tuning.measured - 1))
        macs = tuning.mac_after[np.isfinite(tuning.mac_after)]
        shapes = f", and its shapes with a MAC of {macs.min():.2f} or more" if macs.size else ""
        yield "check", f"The tuned model matches the baseline's frequencies to {error:.2%}{shapes}."


def _baseline(card: "ModelCard", assessment: "Assessment") -> Reasons:
    cases, celsius = card.baseline_cases, assessment.baseline_temperatures
    if card.noise.name in ("clean", "paper"):
        yield "obstacle", f"It was trained without realistic noise ({card.noise.name}). Train with the default noise."
    if not card.stored_matrices:
        yield "limit", f"With no structure to check on, it names only losses in elements, up to {card.max_loss:.0%}."
        yield (
            "limit",
            "Healthy means like the data set's healthy samples. If they were simulated, predict with --baseline.",
        )
        return
    if not cases:
        why = "A real structure differs from its model by more than most damage changes it."
        yield "obstacle", f"There is no baseline. {why} Measure the healthy structure, and train with --baseline."
        return
    if cases < ENOUGH_CASES:
        text = f"The baseline has {cases} case{'s' * (cases > 1)}, too few to know how healthy measurements scatter."
        yield "obstacle" if cases < FEWEST_CASES else "limit", f"{text} Collect {ENOUGH_CASES} or more."
    if not celsius.size:
        yield "limit", "The baseline has no temperatures. If the structure is outdoors, it should span all seasons."
        return
    covered = f"The baseline covers {celsius.min():z.0f} to {celsius.max():z.0f} °C"
    if np.ptp(celsius) < SEASONS or celsius.min() >= 0:
        lacking = "other weather" if np.ptp(celsius) < SEASONS else "frost"
        yield "limit", f"{covered}. In {lacking}, expect cannot_tell until the baseline is extended."
    else:
        yield "check", f"{covered}, in {cases:,} cases."


def _healthy(verdicts: Counter[str], cases: str, remedy: str) -> Reasons:
    if not (total := verdicts.total()):
        return
    for verdict, rates in HEALTHY_RATES.items():
        weight = _weigh(verdicts[verdict], total, *rates)
        if verdict == "damaged" or weight != "check":
            what = "False alarms" if verdict == "damaged" else "No answer (cannot_tell)"
            yield weight, f"{what} in {verdicts[verdict]} of {total} {cases}." + f" {remedy}." * (weight != "check")


def _locations(assessment: "Assessment") -> Reasons:
    located, total = assessment.located, assessment.damaged_verdicts.total()
    if not total:
        yield "obstacle", "No test case had a loss that the sensors can see. Add sensors or modes, or raise max_loss."
        return
    weight = _weigh(total - located, total, *MISLOCATED_RATES)
    text = f"Right location in {located / total:.0%} of test cases with a detectable loss ({located} of {total})."
    if (usual := np.median(assessment.candidates) if located and assessment.candidates.size else 1) > 1:
        text += f" A finding usually names {usual:.0f} elements, of which one is damaged."
    yield weight, text + " More training, or sensors in more places, would help." * (weight != "check")


def _sight(card: "ModelCard") -> Reasons:
    (blind, faint), total = hard_to_see(card), len(card.element_names)
    for elements, loss in ((blind, "Even a total loss"), (faint and faint + blind, f"A loss of {card.max_loss:.0%}")):
        if elements:
            names = named(elements, card.element_names, "and")
            yield "limit", f"{loss} can be missed in {len(elements):,} of {total:,} elements: {names}."
    if not card.names_elements:
        alone = "its R by element says little, and the ONNX graph alone never answers damaged"
        yield "limit", f"The network tells only regions apart, so {alone}. `paraaf predict` names the member."
    if not blind + faint:
        yield "check", f"One measurement finds a loss of {card.detectable_loss.max():.0%} in any element."


def _skipped(modes: Mapping[int, str]) -> Reasons:
    for mode, reason in modes.items():
        yield "limit", f"Mode {mode} is not used: {reason.rstrip('.')}."


def _weigh(count: int, total: int, obstacle: float, limit: float) -> Weight:
    """By the highest of the two rates that `count` failures in `total` exceed beyond chance."""
    if bdtrc(count - 1, total, obstacle) < CHANCE:
        return "obstacle"
    return "limit" if bdtrc(count - 1, total, limit) < CHANCE else "check"
