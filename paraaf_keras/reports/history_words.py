"""Stored times and findings in words."""

from typing import Any

Json = dict[str, Any]

LISTED_ELEMENTS = 6
PREPOSITIONS = {"loss": "in ", "support": "in the ", "mass": ""}  # a mass has its own, as in "at 12 m"
VERDICT_WORDS = {"no_damage_found": "no damage found", "damaged": "damaged", "cannot_tell": "cannot tell"}


def minute(stamp: str) -> str:
    """A time in UTC, to the minute."""
    return f"{stamp[:16].replace('T', ' ')} UTC"


def where(finding: Json) -> str:
    """Its elements and its place, as far as it has them."""
    elements, place = finding["elements"], finding.get("place")
    if not elements:
        return place or f"a {finding['kind']}"
    is_spread = finding.get("extent") == "all" and len(elements) > 1
    if len(elements) > LISTED_ELEMENTS:
        named = f"{'all' if is_spread else 'one'} of {len(elements)} elements, {min(elements)} to {max(elements)}"
    else:
        named = (
            f"elements {', '.join(map(str, elements))}" if is_spread else f"element {' or '.join(map(str, elements))}"
        )
    return f"{named} ({place})" if place else named


def how_much(finding: Json) -> str:
    """Its size, with the 90% interval."""
    if finding.get("kind") == "mass":
        return f"an added mass of about {float(format(finding['mass'], '.2g')):,.10g} kg"
    size, low, high = (finding[name] for name in ("stiffness_loss", "low", "high"))
    if size < 0:
        return f"a stiffening of {-size:.0%} ({-high:.0%} to {-low:.0%})"
    return f"a loss of {size:.0%} ({low:.0%} to {high:.0%})"


def situated(finding: Json) -> str:
    return f"{PREPOSITIONS[finding.get('kind', 'loss')]}{where(finding)}"


def worded(finding: Json) -> str:
    return f"{how_much(finding)} {situated(finding)}"


def element_names(finding: Json, model: Json | None) -> str:
    """The names of a finding's elements, if it has no better words for its place."""
    names = model["element_names"] if model and not finding.get("place") else ()
    return "; ".join(names[number - 1] for number in finding["elements"][:LISTED_ELEMENTS] if number <= len(names))


def blind_spots(model: Json | None) -> list[str]:
    """What the verdicts of a model do not rule out."""
    if not model or "detectable_loss" not in model:
        return []
    losses = zip(model["detectable_loss"], model["element_names"], strict=True)
    seen: list[tuple[float, str]] = []
    hidden = []
    for number, (loss, name) in enumerate(losses, 1):
        if loss is not None and loss <= model["max_loss"]:
            seen.append((loss, f"{number} ({name})"))
        else:
            hidden.append(f"{number} ({name})")
    spots = []
    if seen:
        seen.sort()
        typical, (worst, name) = seen[len(seen) // 2][0], seen[-1]
        spots.append(
            f"A loss of stiffness under {100 * typical:.2g}% in a typical element, and under {100 * worst:.2g}% in "
            f"element {name}. One record finds a loss of that size 9 times in 10."
        )
    if hidden:
        more = f" and {len(hidden) - 3 * LISTED_ELEMENTS} more" * (len(hidden) > 3 * LISTED_ELEMENTS)
        spots.append(
            f"Any loss in the elements that the sensors hardly see: {', '.join(hidden[: 3 * LISTED_ELEMENTS])}{more}."
        )
    return spots
