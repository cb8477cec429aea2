"""The sentences that explain a decision."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from paraaf_keras.inference.findings import Finding
from paraaf_keras.inference.screen import Screen
from paraaf_keras.modal.types import Fault, Modes
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.runtime.decisions import Caveat, Decision

LISTED_ELEMENTS = 16
NOTABLE_UNIFORM_CHANGE = 3.0  # standard deviations
GIVE_BASELINE = "A healthy structure that differs from its model looks like this too: give a baseline."
UNITS = ((2 * np.pi, "in rad/s"), (60.0, "in cycles a minute"), (0.001, "in kHz"))


def listed(things: Sequence[object], word: str = "and") -> str:
    """1, 2 and 3."""
    *others, last = map(str, things)
    return f"{', '.join(others)} {word} {last}" if others else last


def counted(noun: str, things: Sequence[object]) -> str:
    """mode 1; or modes 1 and 2."""
    return f"{noun}{'s' * (len(things) > 1)} {listed(things)}"


def explain(decision: Decision, card: ModelCard) -> str:
    """What was found, and what stands in the way of saying more."""
    if decision.verdict == "no_damage_found":
        return f"{could_be_missed(decision.screen, card.max_loss)} {_uniform(decision)}".rstrip()
    caveats, sentences = decision.caveats, []
    masses, damages = ([one for one in decision.findings if (one.kind == "mass") == wanted] for wanted in (True, False))
    harmless = _harmless_causes(decision, masses)
    if decision.verdict == "damaged":
        sentences.append(f"The measurement is explained by {damage(decision.findings)}.")
        sentences += [f"It could instead be {_finding(decision.otherwise)}."] if decision.otherwise else []
        sentences += [f"Besides that, it shows {listed(others)}."] if (others := _harmless_causes(decision, [])) else []
    elif Caveat.UNEXPLAINED in caveats:
        sentences.append(_unexplained(card))
    elif Caveat.WEATHER in caveats:
        sentences.append("The modes have changed, but weather that the baseline lacks could explain it.")
    elif Caveat.RIVALS in caveats and damages:
        usual = "the usual scatter" if card.baseline_cases else "a structure that differs from its model"
        sentences.append(f"Two causes fit: {listed(harmless or [usual])}, or {damage(damages)}.")
        sentences.append("Check the first, and inspect the structure." if harmless else "More records may tell.")
    elif harmless:
        sentences.append(f"The measurement fits {listed(harmless)}.")
        sentences += [] if caveats else ["The rest shows no damage."]
    if Caveat.WIDESPREAD in caveats and card.baseline_cases:
        sentences.append("Stiffness seems to have changed in more places than can be named: inspect the structure.")
    elif Caveat.WIDESPREAD in caveats:
        sentences.append("Stiffness differs from the model's in many places.")
    if Caveat.TOO_LITTLE in caveats:
        sentences.append("Nothing stands out, but too little was measured: a member could be lost without showing.")
    if Caveat.NOISY in caveats:
        sentences.append("The measurement is much noisier than usual.")
    sentences.append(_uniform(decision))
    if not card.baseline_cases and caveats & {
        Caveat.RIVALS,
        Caveat.WIDESPREAD,
        Caveat.UNEXPLAINED,
        Caveat.UNIFORM,
    }:
        sentences += [GIVE_BASELINE] if decision.verdict == "cannot_tell" else []
    unclear = (
        "" if Caveat.UNSEEN in caveats else "The measurement stands out from the noise, but no one cause is likely."
    )
    return " ".join(filter(None, sentences)) or unclear


def damage(findings: Sequence[Finding]) -> str:
    return listed([_finding(one) for one in findings])


def sensor_faults(faults: Sequence[Fault]) -> str:
    channels: dict[str, list[str]] = {}
    for fault in faults:
        channels.setdefault(fault.fault, []).append(fault.channel)
    return listed([f"{counted('sensor', names)} being {fault}" for fault, names in channels.items()])


@lru_cache(64)
def could_be_missed(screen: Screen, max_loss: float) -> str:
    """What `no_damage_found` does not rule out."""
    detectable = screen.detectable_loss
    hidden, seen = np.flatnonzero(detectable > max_loss) + 1, detectable[detectable <= max_loss]
    parts = []
    if len(seen):
        least, most = _percent(seen.min()), _percent(seen.max())
        parts.append(f"a loss under {least}" if least == most else f"a loss under {least} to {most}, by element")
    if len(hidden):
        which = counted("element", hidden.tolist()) if len(hidden) <= LISTED_ELEMENTS else f"{len(hidden)} elements"
        parts.append(f"even {max_loss:.0%} in {which}, which the sensors hardly see")
    return f"Nothing stands out from the noise. It could have missed {', and '.join(parts)}."


def wrong_unit(measured: Modes, reference: Modes) -> str | None:
    """Frequencies that are all off by a known factor."""
    ratios = np.sort(measured.frequencies)[:1] / reference.frequencies.min()
    for factor, unit in UNITS:
        highest = measured.frequencies.max(initial=0) / factor
        if len(ratios) and 0.7 < ratios[0] / factor < 1.4 and highest > 0.7 * np.median(reference.frequencies):
            return f"The frequencies look as if they were {unit}: give them in Hz."
    return None


def judged_without(modes: Sequence[int], sensors: Sequence[str], unknown: Sequence[str]) -> str:
    missing = [counted(noun, names) for noun, names in (("mode", modes), ("sensor", sensors)) if names]
    return f"Judged without {'; '.join(missing)} (missing, NaN or left out).{_unknown(unknown if sensors else ())}"


def absent_sensors(absent: Sequence[str], unknown: Sequence[str]) -> str:
    return (
        f"the case has no values (no column, empty cells or NaN) for {counted('sensor', absent)}, and at most half "
        f"may be missing: name the columns as in the structure file.{_unknown(unknown)}"
    )


def assumptions(card: ModelCard, baseline_cases: int) -> str:
    """What every verdict of this model rests on."""
    parts = [] if baseline_cases else ["no baseline, so the structure is taken to equal its model"]
    if card.noise.name in ("clean", "paper"):
        parts.append(f"training without realistic noise ({card.noise.name})")
    elif card.noise.name != "measured":
        parts.append(f"a noise level that was not measured ({card.noise.name})")
    return f"Assumed: {'; '.join(parts)}." if parts else ""


def _finding(one: Finding) -> str:
    if one.mass is not None:
        amount = float(f"{abs(one.mass):.2g}")
        return f"about {amount:g} kg of mass {'added' if one.mass > 0 else 'taken off'} {one.place}"
    if one.kind == "support":
        return f"{'stiffening or seizure' if one.stiffness_loss < 0 else 'softening'} of the {one.place}"
    size = "the complete loss of" if one.stiffness_loss > 0.995 else f"a loss of about {one.stiffness_loss:.0%} in"
    if one.extent == "all":
        return f"{size} {len(one.elements)} elements together ({one.place})"
    return f"{size} element {listed(one.elements, 'or')}"


def _harmless_causes(decision: Decision, masses: Sequence[Finding]) -> list[str]:
    causes = [_finding(one) for one in masses]
    causes += [sensor_faults(decision.faults)] if decision.faults else []
    modes = [mode + 1 for mode in decision.misidentified]
    return [*causes, f"{counted('mode', modes)} being misidentified"] if modes else causes


def _uniform(decision: Decision) -> str:
    change, test = decision.uniform_change, decision.uniform
    moved = f"All stiffness is {abs(change):.1%} {'lower' if change < 0 else 'higher'}"
    if Caveat.UNIFORM in decision.caveats:
        cause = "corrosion or other wear of the whole structure" if change < 0 else "ice or a repair"
        rate = f"a sampling rate that is {abs((1 + change) ** 0.5 - 1):.1%} off"
        past = f"a uniform change past the {test.limit:.1%} allowed for temperature"
        return f"{moved}, {past}. It may be {rate}, or {cause}."
    if max(NOTABLE_UNIFORM_CHANGE * test.deviation, 0.002) <= abs(change) <= test.limit:
        return f"{moved}, a uniform change such as temperature causes and not damage."
    if decision.verdict == "no_damage_found" and test.reach > 2 * test.limit > 0:
        return f"Under these conditions, even {test.reach:.0%} less stiffness throughout could pass for weather."
    return ""


def _unexplained(card: ModelCard) -> str:
    beyond = "" if card.stored_matrices else f"a loss over {card.max_loss:.0%}, added mass, a changed support, "
    return (
        "The measurement stands out from the noise, and no known cause explains it. "
        f"It may be {beyond}damage in many places or of a kind that the model lacks: inspect the structure."
    )


def _unknown(names: Sequence[str]) -> str:
    return f" Unknown to the model: {listed(names)}." if names else ""


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.2g}%" if fraction >= 0.001 else "0.1%"
