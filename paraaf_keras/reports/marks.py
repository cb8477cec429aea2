"""What a drawing points out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from paraaf_keras.runtime.reasons import listed
from paraaf_keras.runtime.results import Finding

RED, AMBER, BLUE = "#c5221f", "#d9730d", "#1565c0"
SURE = 0.5  # a finding less probable than this is amber
NAMED_ELEMENTS = 3
SPELLED_OUT = 3  # later findings show their number alone


@dataclass(frozen=True)
class Mark:
    """Elements (from 1) or else a point. `labels` are tried in turn, until one finds room."""

    elements: Sequence[int]
    colour: str
    labels: tuple[str, ...] = ()
    at: Sequence[float] | None = None
    dashed: bool = False
    ringed: bool = False
    marker: str = "^"  # for a point


def finding_marks(findings: Sequence[Finding], names: Sequence[str]) -> list[Mark]:
    """Solid on elements that are all damaged, and dashed on those of which one is."""
    return [
        Mark(
            finding.elements,
            finding_colour(finding),
            (f"{number}. {_briefly(place_of(finding, names))}", str(number))[number > SPELLED_OUT :],
            finding.at,
            dashed=finding.extent == "one_of" and len(finding.elements) > 1,
            ringed=True,
            marker="s" if finding.kind == "mass" else "^",
        )
        for number, finding in enumerate(findings, 1)
    ]


def _briefly(place: str) -> str:
    """Without the coordinates in plan, which the drawing shows."""
    return re.sub(r", [xy] = [^,;]*", "", place)


def finding_colour(finding: Finding) -> str:
    return BLUE if finding.kind == "mass" else RED if finding.probability >= SURE else AMBER


def place_of(finding: Finding, names: Sequence[str]) -> str:
    """Its place, or else its elements' names."""
    return finding.place or named(finding.elements, names, "or" if finding.extent == "one_of" else "and")


def named(elements: Sequence[int], names: Sequence[str], word: str, most: int = NAMED_ELEMENTS) -> str:
    """The names of the first few elements."""
    shown = [names[number - 1] for number in elements[:most]]
    if len(elements) > most:
        shown.append(f"{len(elements) - most:,} more")
    return listed(shown, word) if shown else ""


def caption(finding: Finding, names: Sequence[str]) -> str:
    """Where, what, how much and how sure."""
    size, low, high = finding.stiffness_loss, finding.low, finding.high
    if finding.kind == "mass":
        kilograms = float(f"{finding.mass or 0:.2g}")
        what = f"about {abs(kilograms):,.10g} kg of mass {'taken off' if kilograms < 0 else 'added'}"
    elif finding.kind == "support" and size < 0:
        what = "a support that has stiffened"
    else:
        spread = "all" if finding.extent == "all" else "one"
        where = f" in {spread} of {len(finding.elements)} elements" * (len(finding.elements) > 1)
        lost = "all stiffness lost" if low > 0.99 else f"{size:.0%} of stiffness lost ({low:.0%} to {high:.0%})"
        what = lost + where
    return f"{place_of(finding, names)}: {what}, probability {finding.probability:.2f}"
