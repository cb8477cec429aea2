"""The words of alarms, for the page, the terminal and messages alike."""

from collections.abc import Sequence

from paraaf_keras.gateway.results import AlarmKind, Json
from paraaf_keras.reports.history_words import minute, situated, worded

ALARM_WORDS: dict[AlarmKind, tuple[str, str]] = {  # headline and advice, most urgent first
    "beyond_range": ("Alarm: large change in the structure", "Have an engineer inspect the structure at once."),
    "damage": ("Alarm: damage found", "Have an engineer inspect the structure."),
    "cannot_tell": ("Alarm: the records cannot be judged", "Go and look at the sensors, the logger and the structure."),
    "silence": ("Alarm: the logger is silent", "Go and look at the logger and its connection."),
}


def listed(findings: Sequence[Json]) -> str:
    """The damages in a row, each with its size and place."""
    return "; ".join(map(worded, findings))


def present_damage(findings: Sequence[Json]) -> str:
    """Sentences on the findings of tracks."""
    seen = [finding for finding in findings if finding["seen"]]
    gone = (f"Last seen {minute(each['last_seen'])}: {worded(each)}." for each in findings if not each["seen"])
    return " ".join([f"The latest records show {listed(seen)}."] * bool(seen) + list(gone))


def growth(before: Json, now: Json) -> str:
    sizes = (f"{abs(finding['stiffness_loss']):.0%}" for finding in (before, now))
    return "The damage {} has grown from {} to {}.".format(situated(now), *sizes)
