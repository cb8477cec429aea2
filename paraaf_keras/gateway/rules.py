"""The alarm rules: what the latest records, by their own time, amount to."""

from collections.abc import Sequence
from functools import cached_property

from paraaf_keras.gateway.alarms import end_alarm, start_alarm, update_alarm
from paraaf_keras.gateway.clock import Period, seconds_of, timestamp
from paraaf_keras.gateway.pools import POOL, Pool, at_same_place, damages, poolable, steady_run
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Alarm, Entry
from paraaf_keras.gateway.store import Store
from paraaf_keras.gateway.tracks import AlarmStage, Sighting, end_unseen, follow
from paraaf_keras.reports.history_words import minute
from paraaf_keras.runtime.predictor import Predictor

DAMAGED_NEEDED, DAMAGED_AMONG = 4, 5
DAMAGED_WITHIN = 12  # records with modes: odd ones in a long spell of `cannot_tell` must not add up
AGREEING, AGREEING_AFTER_EVENT = 3, 2  # records in a row that bear out a new place or growth
UNCLEAR_IN_A_ROW, EVENTS_IN_A_ROW = 3, 12
LOOK_BACK = 48  # records; among them the rules skip those that say nothing
LONGEST_GAP_DAYS = 100  # records further apart say nothing about one state
SCORE_GROWTH = 4  # a score goes with the square of a change, so this is a doubling
UNEXPLAINED = "The structure has changed further: the known damage no longer explains the records."


def update_alarms(store: Store, entry: Entry, predictor: Predictor | None) -> list[Alarm]:
    """Apply the rules to an entry that is about to be stored, and return the alarms that it raises or updates.

    An entry that is older than those the rules look at changes nothing.
    """
    is_open = {alarm.kind: alarm for alarm in store.open_alarms()}
    changed = []
    if recent := _recent(store, entry, DAMAGE_ALARMS, LOOK_BACK):
        since = recent[recent.index(entry) :]
        if entry.is_beyond_range and "beyond_range" not in is_open and not _has_clear_record(since[1:]):
            changed.append(start_alarm(store, "beyond_range", (entry.prediction or {})["reason"], entry, entry.time))
        judged = [each for each in recent if each.has_verdict]
        if entry in judged[-2 * POOL :]:
            changed += _DamageRules(store, recent, predictor).apply(is_open.get("damage"))

    recent = _recent(store, entry, ("cannot_tell",), EVENTS_IN_A_ROW)
    unclear = _why_unclear(recent) or _why_stuck(store, entry)
    if unclear and "cannot_tell" not in is_open:
        newest = recent[-1] if recent else entry
        changed.append(start_alarm(store, "cannot_tell", unclear, newest, newest.time if recent else timestamp()))
    elif "cannot_tell" in is_open and recent and entry.has_verdict and not unclear:
        end_alarm(store, is_open["cannot_tell"], f"Records can be judged again, from {entry.record}.", entry.time)
    return changed


def _recent(store: Store, entry: Entry, kinds: Sequence[str], count: int) -> list[Entry]:
    """The latest entries since an alarm of these kinds was cleared, oldest first; none unless `entry` is among them."""
    clearing = store.last_clearing(kinds)
    if entry.time < clearing.time:
        return []
    stored = store.latest(count, Period(clearing.time, timestamp()), after=clearing.number)
    entries = sorted([*stored, entry], key=lambda each: each.time)[-count:]
    for place in range(len(entries) - 1, 0, -1):
        if seconds_of(entries[place].time) - seconds_of(entries[place - 1].time) > LONGEST_GAP_DAYS * 86400:
            entries = entries[place:]
            break
    return entries if entry in entries else []


def _has_clear_record(entries: Sequence[Entry]) -> bool:
    return any(entry.verdict == "no_damage_found" for entry in entries)


def _why_unclear(entries: Sequence[Entry]) -> str | None:
    """The gateway has stopped being able to judge. Aftershocks get more patience."""
    for count, run in ((UNCLEAR_IN_A_ROW, [each for each in entries if not each.event]), (EVENTS_IN_A_ROW, entries)):
        if len(run) >= count and not any(entry.has_verdict for entry in run[-count:]):
            return f"{count} records in a row gave no verdict. {run[-1].reason}"
    return None


def _why_stuck(store: Store, entry: Entry) -> str | None:
    """Repeats count as they come, since their stamps are repeated too."""
    if not entry.repeats:
        return None
    before = store.last_stored(UNCLEAR_IN_A_ROW - 1, after=store.last_clearing(["cannot_tell"]).number)
    is_stuck = sum(bool(each.repeats) for each in before) == UNCLEAR_IN_A_ROW - 1
    return f"{UNCLEAR_IN_A_ROW} files in a row held nothing new. {entry.reason}" if is_stuck else None


class _DamageRules:
    """`recent` are the latest entries, oldest first."""

    def __init__(self, store: Store, recent: Sequence[Entry], predictor: Predictor | None):
        judged = [entry for entry in recent if entry.has_verdict]
        self._weighed = [entry for entry in recent if entry.has_verdict or entry.modes][-DAMAGED_WITHIN:]
        self._store, self._judged, self._predictor, self._newest = store, judged, predictor, judged[-1]
        self._usable = poolable(judged, self._newest) if predictor else []
        self._tracks = [track for track in store.tracks() if not track.ended]

    def apply(self, alarm: Alarm | None) -> list[Alarm]:
        if alarm:
            if not self._tracks:
                news = self._follow(self._since_onset(2 * POOL), "raising")
            else:
                news = self._follow(self._steady(self._agreeing), "open")
            news = news or self._worse_without_place(alarm)
            alarm = update_alarm(self._store, alarm, news, self._newest)
            return [alarm] if news else []
        if evidence := self._after_event() or self._persisting() or self._pooled_twice():
            grounds, sighting = evidence
            self._follow(sighting, "raising")
            return [start_alarm(self._store, "damage", self._explained(grounds), self._newest, self._newest.time)]
        if self._tracks:  # their alarm was cleared
            self._follow(self._steady(2), "none")
            if len(self._judged) >= 2 * POOL:
                end_unseen(self._store, self._newest.time)
        return []

    def _after_event(self) -> tuple[str, Sighting | None] | None:
        """An earthquake makes damage likely, and an answer urgent."""
        if not (self._is_urgent and (event := self._judged[-2].after_event)):
            return None
        after = f"after the event of {minute(event['time'])}"
        grounds = f"Raised when {AGREEING_AFTER_EVENT} records in a row {after} showed damage."
        return grounds, self._since_onset(AGREEING_AFTER_EVENT)

    def _persisting(self) -> tuple[str, Sighting | None] | None:
        """Damage that single records show, again and again."""
        verdicts = [entry.verdict for entry in self._weighed if entry.has_verdict][-DAMAGED_AMONG:]
        if verdicts.count("damaged") < DAMAGED_NEEDED or verdicts[-1] != "damaged":
            return None
        grounds = f"Raised when {verdicts.count('damaged')} of {len(verdicts)} successive records showed damage."
        return grounds, self._since_onset(DAMAGED_AMONG)

    def _pooled_twice(self) -> tuple[str, Sighting | None] | None:
        """Damage too small for single records, which two pools that share no record show at one place."""
        entries = self._usable[-2 * POOL :]
        if not self._predictor or len(entries) < 2 * POOL or entries[-1] is not self._newest:
            return None
        newer, older = Pool(entries[POOL:], self._predictor), Pool(entries[:POOL], self._predictor)
        agree = any(at_same_place(one, other) for one in newer.findings or () for other in older.findings or ())
        if agree and (whole := self._sighting(entries)) and whole.findings:
            return f"Raised when two successive groups of {POOL} records showed damage at one place.", whole
        return None

    def _worse_without_place(self, alarm: Alarm) -> str:
        """A turn for the worse must be heard also where no finding describes it."""
        last = self._singles
        if not last or any(entry.verdict != "damaged" or entry.findings for entry in last):
            return ""
        if alarm.score and all((entry.score or 0) > SCORE_GROWTH * max(alarm.score, 1) for entry in last):
            return f"The change has grown: the detector's score is now {self._newest.score:.3g} times its threshold."
        is_unexplained = all(entry.prediction and entry.prediction["verdict"] == "damaged" for entry in last)
        if is_unexplained and self._tracks and UNEXPLAINED not in [update["news"] for update in alarm.updates[-1:]]:
            return UNEXPLAINED
        return ""

    @cached_property
    def _is_urgent(self) -> bool:
        last = self._judged[-AGREEING_AFTER_EVENT:]
        return sum(bool(each.after_event) and each.verdict == "damaged" for each in last) == AGREEING_AFTER_EVENT

    @property
    def _agreeing(self) -> int:
        return AGREEING_AFTER_EVENT if self._is_urgent else AGREEING

    def _since_onset(self, count: int) -> Sighting | None:
        """The last `count` records, from the first that shows damage. If they place none, the newest on its own may."""
        last = self._judged[-count:]
        onset = next((place for place, entry in enumerate(last) if entry.verdict == "damaged"), len(last))
        pooled = self._sighting([entry for entry in last[onset:] if entry in self._usable])
        return pooled if pooled and pooled.findings else self._newest_alone() or pooled

    def _steady(self, least: int) -> Sighting | None:
        """The latest records that show one state."""
        if len(self._usable) < least or self._usable[-1] is not self._newest:
            return self._newest_alone()
        since = max(track.first_seen for track in self._tracks)
        if self._is_urgent:
            since = max(since, (self._newest.after_event or {})["time"])
        return self._sighting(steady_run(self._usable, least, since)) or self._newest_alone()

    def _sighting(self, entries: Sequence[Entry]) -> Sighting | None:
        if not (self._predictor and entries) or (findings := Pool(entries, self._predictor).findings) is None:
            return None
        before = self._usable[: self._usable.index(entries[0])][-POOL:]
        earlier = Pool(before, self._predictor) if len(before) >= AGREEING and len(entries) >= POOL else None
        return Sighting(entries, findings, self._singles, earlier)

    def _newest_alone(self) -> Sighting | None:
        """Where a pool cannot tell, what the last records agree on still counts."""
        alone = Sighting([self._newest], damages(self._newest.findings), self._singles, None)
        lead = next(iter(alone.findings), None)
        return alone if lead and alone.bears_out(lambda other: at_same_place(lead, other)) else None

    @property
    def _singles(self) -> Sequence[Entry]:
        return self._judged[-self._agreeing :] if len(self._judged) >= self._agreeing else ()

    def _follow(self, sighting: Sighting | None, alarm: AlarmStage) -> str:
        geometry = self._predictor.card.geometry if self._predictor else None
        return follow(self._store, sighting, geometry, alarm=alarm) if sighting else ""

    def _explained(self, grounds: str) -> str:
        """Add the clearing that this alarm follows, if it is about the same damage."""
        tracks = [track for track in self._store.tracks() if not track.ended]
        earlier = next(iter(self._store.alarms(1, ["damage"])), None)
        if earlier and earlier.cleared and {each.number for each in tracks} & {each.number for each in self._tracks}:
            grounds += f' Alarm {earlier.number} was cleared {minute(earlier.cleared)} with the note "{earlier.note}".'
        return grounds
