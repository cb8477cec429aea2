"""What a site's history adds up to, now or at the end of a period. Green only if nothing speaks against it."""

import shlex
from dataclasses import dataclass, replace

from paraaf_keras.gateway.alarms import with_tracks
from paraaf_keras.gateway.clock import Period, seconds_of, timestamp
from paraaf_keras.gateway.liveness import Liveness
from paraaf_keras.gateway.pools import finding_of
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Alarm, Entry, Track
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import Store
from paraaf_keras.gateway.wording import ALARM_WORDS, listed
from paraaf_keras.reports.history import State
from paraaf_keras.reports.history_words import minute

RECENT = 2  # a `damaged` record keeps the state amber until this many with a verdict have followed
LOOK_BACK = 50


@dataclass(frozen=True)
class Status:
    """A site at the `time` of a period's end, or now if that has not come."""

    site: Site
    time: str
    is_now: bool
    latest: list[Entry]  # oldest first
    last_stored: Entry | None  # whatever its time
    alarms: list[Alarm]  # open or cleared, oldest first
    tracks: list[Track]
    liveness: Liveness

    @classmethod
    def of(cls, site: Site, store: Store, end: str = Period.end) -> "Status":
        is_now = end >= timestamp()
        liveness = Liveness.of(site, store) if is_now else Liveness()  # first: what it finds judged is then read too
        end = min(end, timestamp())
        with store.snapshot():
            latest, alarms, tracks = store.latest(LOOK_BACK, Period(end=end)), store.alarms(), store.tracks()
            last_stored = next(iter(store.last_stored()), None) if is_now else None
            if not is_now:
                tracks = [then for track in tracks if (then := _track_at(store, track, end))]
                alarms = [_alarm_at(alarm, tracks, end) for alarm in alarms if alarm.time <= end]
        return cls(site, end, is_now, latest, last_stored, alarms, tracks, liveness)

    @property
    def newest(self) -> Entry | None:
        return self.latest[-1] if self.latest else None

    @property
    def open_alarms(self) -> list[Alarm]:
        """Most urgent first."""
        still_open = (alarm for alarm in self.alarms if not alarm.cleared)
        return sorted(still_open, key=lambda alarm: list(ALARM_WORDS).index(alarm.kind))

    @property
    def suspect(self) -> Entry | None:
        """The latest `damaged` entry, if it is recent."""
        judged = [entry for entry in self.latest if entry.has_verdict]
        return next((entry for entry in judged[: -RECENT - 1 : -1] if entry.verdict == "damaged"), None)

    @property
    def clearing(self) -> Alarm | None:
        """The last alarm about damage, if a person has cleared it."""
        about_damage = [alarm for alarm in self.alarms if alarm.kind in DAMAGE_ALARMS]
        is_cleared = all(alarm.cleared for alarm in about_damage)
        return max(about_damage, key=lambda alarm: alarm.cleared or "", default=None) if is_cleared else None

    @property
    def expires(self) -> str | None:
        """When the newest record is too old to say anything about the present."""
        allowed = min(3600 * self.site.silent_after_hours, 1e10)  # a date must have four digits
        return timestamp(seconds_of(self.newest.end) + allowed) if self.newest else None

    @property
    def is_overdue(self) -> bool:
        return bool(self.expires and self.expires < self.time)

    @property
    def concerns(self) -> list[State]:
        """All that speaks against green, most urgent first."""
        found = [self._alarm(alarm) for alarm in self.open_alarms]
        kinds = {alarm.kind for alarm in self.open_alarms}
        about_damage = self._damage_without_alarm() if kinds.isdisjoint(DAMAGE_ALARMS) else None
        if about_damage:
            found.append(about_damage)
        found += self._lateness(is_told="silence" in kinds)
        # A logger that is stuck repeats old stamps too.
        last = self.last_stored if self.last_stored and self.last_stored.repeats else self.newest
        if self.newest and self.newest.event:
            advice = "The next records will show whether it did damage."
            found.append(State("event", "amber", "The structure was shaken", advice, self.newest.reason))
        elif last and not last.has_verdict and "cannot_tell" not in kinds:
            advice = "An alarm follows if the next records cannot be judged either."
            found.append(State("unclear", "amber", "The latest record could not be judged", advice, last.reason))
        return found

    @property
    def state(self) -> State:
        if concerns := self.concerns:
            return concerns[0]
        if not self.newest:
            advice = f"Verdicts appear once the monitor has judged a record from {self.site.inbox}"
            return State("no_records", "grey", "No records yet", advice)
        advice = "Have the faulty sensors seen to." if self.newest.faults else "Carry on with routine inspections."
        return State(
            "no_damage_found", "green" if self.is_now else "grey", "No damage found", advice, self.newest.reason
        )

    def clearing_command(self, alarm: Alarm) -> str:
        note = '--note "who looked, and what they found"'
        return f"paraaf history {shlex.quote(str(self.site.file))} --clear {alarm.number} {note}"

    def _alarm(self, alarm: Alarm) -> State:
        colour = "red" if alarm.kind in DAMAGE_ALARMS else "amber"
        return State(alarm.kind, colour, *ALARM_WORDS[alarm.kind], f"{alarm.reason} Since {minute(alarm.time)}.")

    def _damage_without_alarm(self) -> State | None:
        seen, suspect = [track.finding for track in self.tracks if track.seen], self.suspect
        if (clearing := self.clearing) and (seen or (suspect and suspect.judged <= (clearing.cleared or ""))):
            advice = "The alarm will be raised again if that persists. After a repair, give the model a new baseline."
            why = f"The latest records still show {listed(seen) or 'damage'}."
            return State("cleared", "amber", "Alarm cleared, but damage is still seen", advice, why)
        if suspect:
            advice = "One record can mislead. An alarm follows if the evidence persists."
            why = f"{suspect.record}: {suspect.reason}"
            return State("unconfirmed", "amber", "Possible damage, not confirmed", advice, why)
        return None

    def _lateness(self, is_told: bool) -> list[State]:
        found, live = [], self.liveness
        if live.died:
            why = "It ended without being asked to, as in a crash or a power cut."
            found.append(
                State("monitor_stopped", "amber", "The monitor has stopped", "Start it, and read its log.", why)
            )
        if live.waiting and (self.newest or live.died):
            advice = "If this lasts, check that the disk has room." if live.running else "Start the monitor."
            why = f"Not judged yet: {live.waiting:,} in {self.site.inbox}"
            found.append(State("waiting", "amber", "Records are waiting for a verdict", advice, why))
        if self.newest and self.is_overdue and not is_told:
            advice = "Check that the monitor and the logger are running, and the logger's clock."
            why = f"The newest record is dated {minute(self.newest.time)}."
            found.append(State("overdue", "amber", "No recent records", advice, why))
        return found


def _track_at(store: Store, track: Track, time: str) -> Track | None:
    if track.last_seen <= time:
        return track if track.ended and track.ended <= time else replace(track, ended=None)
    sizes = store.sizes(track.number, Period(end=time), most=1)
    if not sizes:
        return None
    return replace(track, finding=finding_of(sizes[-1]), last_seen=sizes[-1]["end"], seen=True, ended=None)


def _alarm_at(alarm: Alarm, tracks: list[Track], time: str) -> Alarm:
    if alarm.until and alarm.until <= time:
        return alarm
    updates = [update for update in alarm.updates if update["time"] <= time]
    alarm = replace(alarm, updates=updates, cleared=None, until=None, note=None, still_seen=None)
    return with_tracks(alarm, tracks) if alarm.kind == "damage" else alarm
