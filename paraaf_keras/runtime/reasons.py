"""The sentences that explain a verdict."""

from collections.abc import Sequence

import numpy as np

from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.modal.types import Fault, Modes
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.checks import Checks
from paraaf_keras.runtime.results import Finding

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


def damage(findings: Sequence[Finding]) -> str:
    return listed(
        [f"a loss of about {one.stiffness_loss:.0%} in element {listed(one.elements, 'or')}" for one in findings]
    )


def sensor_faults(faults: Sequence[Fault]) -> str:
    channels: dict[str, list[str]] = {}
    for fault in faults:
        channels.setdefault(fault.fault, []).append(fault.channel)
    return listed([f"{counted('sensor', names)} being {fault}" for fault, names in channels.items()])


def could_be_missed(evidence: Evidence) -> str:
    """What `no_damage_found` does not rule out."""
    detectable = evidence.detectable_loss
    hidden = np.flatnonzero(detectable > evidence.max_loss) + 1
    seen = detectable[detectable <= evidence.max_loss]
    parts = []
    if len(seen):
        least, most = _percent(seen.min()), _percent(seen.max())
        parts.append(f"a loss under {least}" if least == most else f"a loss under {least} to {most}, by element")
    if len(hidden):
        which = counted("element", hidden.tolist()) if len(hidden) <= LISTED_ELEMENTS else f"{len(hidden)} elements"
        parts.append(f"even {evidence.max_loss:.0%} in {which}, which the sensors hardly see")
    return f"Nothing stands out from the noise. It could have missed {', and '.join(parts)}."


def too_noisy(evidence: Evidence) -> str:
    return f"Nothing stands out, but the noise is {1 / evidence.gain:.0f} times what the model was trained for."


def uniform_note(checks: Checks, change: float, evidence: Evidence) -> str:
    """A uniform change within range, if it is large enough to measure."""
    if abs(change) < max(NOTABLE_UNIFORM_CHANGE * evidence.uniform_deviation, 0.002) or not checks.uniform_in_range:
        return ""
    return f"All stiffness is {_moved(change)}, a uniform change such as temperature causes and not damage."


def uniform_out_of_range(change: float, limit: float) -> str:
    cause = "It may be corrosion or other wear of the whole structure" if change < 0 else "It may be ice or a repair"
    return f"All stiffness is {_moved(change)}, a uniform change past the {limit:.1%} allowed for temperature. {cause}."


def unexplained(card: Card) -> str:
    return (
        "The measurement stands out from the noise, but no damage that the network was trained on explains it. "
        f"It may be a loss over {card.evidence.max_loss:.0%}, many damaged elements, added mass, a changed support "
        "or a sensor fault: inspect the structure."
    )


def unpaired(measured: Modes, reference: Modes, missing: Sequence[int]) -> str:
    """Why too few of the measured modes look like the model's."""
    ratio = np.median(measured.frequencies) / np.median(reference.frequencies)
    hints = [
        f"The frequencies look as if they were {unit}: give them in Hz."
        for factor, unit in UNITS
        if 0.7 < ratio / factor < 1.4
    ]
    advice = hints[0] if hints else "Check the sensors' names and directions, and inspect the structure."
    lacking = f"No measured mode is like the model's {counted('mode', missing)}." if missing else ""
    return f"Too little is left to judge. {lacking} {advice}"


def assumptions(card: Card, baseline_cases: int) -> str:
    """What every verdict of this model rests on."""
    parts = [] if baseline_cases else ["no baseline, so the structure is taken to equal its model"]
    if card.noise.name in ("clean", "paper"):
        parts.append(f"training without realistic noise ({card.noise.name})")
    elif card.noise.name != "measured":
        parts.append(f"a noise level that was not measured ({card.noise.name})")
    return f"Assumed: {'; '.join(parts)}." if parts else ""


def _moved(change: float) -> str:
    return f"{abs(change):.1%} {'lower' if change < 0 else 'higher'}"


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.2g}%" if fraction >= 0.001 else "0.1%"
