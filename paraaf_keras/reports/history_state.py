"""A site's history as plain data, and the state that it adds up to."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]

RECENT = 2  # a `damaged` record keeps the page amber until this many have followed
DAMAGE_ALARMS = ("beyond_range", "damage")
ALARM_WORDS = {  # most urgent first
    "beyond_range": ("Alarm: large change in the structure", "Have an engineer inspect the structure at once."),
    "damage": ("Alarm: damage found", "Have an engineer inspect the structure."),
    "cannot_tell": ("Alarm: the records cannot be judged", "Go and look at the sensors, the logger and the structure."),
    "silence": ("Alarm: the logger is silent", "Go and look at the logger and its connection."),
}


@dataclass(frozen=True)
class State:
    """What an owner needs to know, and to do."""

    key: str
    colour: Literal["green", "amber", "red", "grey"]
    headline: str
    advice: str
    why: str = ""


@dataclass(frozen=True)
class History:
    """Entries and alarms are as `paraaf history --json` prints them, oldest first."""

    name: str
    count: int  # of all stored records
    entries: dict[int, Json]  # a selection, by their place in the store
    alarms: list[Json]  # the open ones and the newest
    models: dict[str, Json]  # by digest: geometry, element_names and sensors
    overdue: bool  # nothing was judged for longer than the logger may be silent
    notices: list[str]
    undelivered: int

    @property
    def newest(self) -> Json | None:
        return next(reversed(self.entries.values()), None)

    @property
    def open_alarms(self) -> list[Json]:
        """Most urgent first."""
        still_open = (alarm for alarm in self.alarms if not alarm["cleared"])
        return sorted(still_open, key=lambda alarm: list(ALARM_WORDS).index(alarm["kind"]))

    @property
    def suspect(self) -> Json | None:
        """The latest `damaged` entry, if it is recent."""
        recent = list(self.entries.values())[-RECENT:]
        return next((entry for entry in reversed(recent) if entry["verdict"] == "damaged"), None)

    @property
    def state(self) -> State:
        """Green only if nothing speaks against it."""
        if self.open_alarms:
            kind, why = self.open_alarms[0]["kind"], self.open_alarms[0]["reason"]
            return State(kind, "red" if kind in DAMAGE_ALARMS else "amber", *ALARM_WORDS[kind], why)
        if not (newest := self.newest):
            return State(
                "no_records", "grey", "No records yet", "Verdicts appear once the monitor has judged a record."
            )
        if self.overdue:
            return State("overdue", "amber", "No recent records", "Check that the monitor and the logger are running.")
        if suspect := self.suspect:
            advice = "One record can mislead. An alarm follows if the evidence persists."
            why = f"{suspect['record']}: {suspect['reason']}"
            return State("unconfirmed", "amber", "Possible damage, not confirmed", advice, why)
        if newest["verdict"] == "cannot_tell":
            advice = "An alarm follows if the next records cannot be judged either."
            return State("unclear", "amber", "The latest record could not be judged", advice, newest["reason"])
        advice = "Have the faulty sensors seen to." if newest["faults"] else "Carry on with routine inspections."
        return State("no_damage_found", "green", "No damage found", advice, newest["reason"])
