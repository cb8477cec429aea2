"""The alarm rules: what a run of verdicts amounts to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from paraaf_keras.gateway.alarms import end_alarm, locate_alarm, start_alarm
from paraaf_keras.gateway.events import Alarm, AlarmKind, Entry, Json
from paraaf_keras.gateway.judging import modes_from_json
from paraaf_keras.gateway.store import Store
from paraaf_keras.reports.history_state import DAMAGE_ALARMS
from paraaf_keras.runtime.predictor import Predictor

DAMAGED_NEEDED, DAMAGED_AMONG = 4, 5
POOL = 6  # records in each of two pools that share none
UNCLEAR_IN_A_ROW = 3
LOOK_BACK = 48  # records; among them the rules skip those that say nothing


@dataclass(frozen=True)
class Evidence:
    """The grounds for an alarm."""

    kind: AlarmKind
    reason: str
    findings: list[Json] = field(default_factory=list)

    @property
    def elements(self) -> set[int]:
        return {element for finding in self.findings for element in finding["elements"]}


def update_alarms(store: Store, entry: Entry, predictor: Predictor | None) -> list[Alarm]:
    """Clear the alarms that an entry about to be stored answers, and return those that it raises or locates."""
    is_open = {alarm.kind: alarm for alarm in store.open_alarms()}
    if "silence" in is_open:
        end_alarm(store, is_open["silence"], f"Records come again, from {entry.record}.")
    if "cannot_tell" in is_open and entry.verdict != "cannot_tell":
        end_alarm(store, is_open["cannot_tell"], f"Records can be judged again, from {entry.record}.")

    found: list[Evidence | None] = []
    located = []
    if "beyond_range" not in is_open:
        if gross := _beyond_range(entry):
            found.append(gross)
        elif "damage" not in is_open:
            recent = _since_clearing(store, entry)
            found.append(_persisting(recent, predictor) or _pooled_twice(recent, predictor))
        elif not is_open["damage"].findings and (place := _place(_since_clearing(store, entry), predictor)):
            located.append(locate_alarm(store, is_open["damage"], place.reason, place.findings, entry))
    if "cannot_tell" not in is_open:
        found.append(_unclear([*store.latest(UNCLEAR_IN_A_ROW, since_clearing=("cannot_tell",)), entry]))
    return located + [start_alarm(store, each.kind, each.reason, each.findings, entry) for each in found if each]


def _since_clearing(store: Store, entry: Entry) -> list[Entry]:
    return [*store.latest(LOOK_BACK, since_clearing=DAMAGE_ALARMS), entry]


def _beyond_range(entry: Entry) -> Evidence | None:
    """One record is enough when the structure has changed by more than the model was trained for."""
    if entry.prediction and entry.prediction["beyond_range"]:
        return Evidence("beyond_range", entry.prediction["reason"], entry.findings)
    return None


def _unclear(entries: Sequence[Entry]) -> Evidence | None:
    """The gateway has stopped being able to judge. `entries` are oldest first, here and below."""
    if [entry.verdict for entry in entries[-UNCLEAR_IN_A_ROW:]] == ["cannot_tell"] * UNCLEAR_IN_A_ROW:
        return Evidence("cannot_tell", f"{UNCLEAR_IN_A_ROW} records in a row gave no verdict. {entries[-1].reason}")
    return None


def _persisting(entries: Sequence[Entry], predictor: Predictor | None) -> Evidence | None:
    """Damage that single records show, again and again."""
    judged = [entry for entry in entries if entry.verdict != "cannot_tell"][-DAMAGED_AMONG:]
    damaged = [entry for entry in judged if entry.verdict == "damaged"]
    if len(damaged) < DAMAGED_NEEDED or entries[-1].verdict != "damaged":
        return None
    reason = f"{len(damaged)} of the last {len(judged)} records with a verdict show damage."
    if place := _place(entries, predictor):
        return Evidence("damage", f"{reason} {place.reason}", place.findings)
    return Evidence("damage", f"{reason} {entries[-1].reason}", entries[-1].findings)


def _pooled_twice(entries: Sequence[Entry], predictor: Predictor | None) -> Evidence | None:
    """Damage too small for single records, which two pools that share no record show at one place."""
    usable = _poolable(entries)[-2 * POOL :]
    if not predictor or len(usable) < 2 * POOL or usable[-1] is not entries[-1]:
        return None
    if not (newer := _pool(usable[POOL:], predictor)) or not (older := _pool(usable[:POOL], predictor)):
        return None
    if newer.elements & older.elements and (whole := _pool(usable, predictor)):
        return replace(
            whole, reason=f"Two successive groups of {POOL} records show damage at one place. {whole.reason}"
        )
    return None


def _place(entries: Sequence[Entry], predictor: Predictor | None) -> Evidence | None:
    """Where the damage is, going by the recent records that show it."""
    damaged = [entry for entry in _poolable(entries[-2 * POOL :]) if entry.verdict == "damaged"]
    return _pool(damaged, predictor) if predictor and damaged else None


def _poolable(entries: Sequence[Entry]) -> list[Entry]:
    """Those that the newest entry's model and baseline could judge. Copies of a record share its noise: one counts."""
    newest = entries[-1]
    usable = {
        entry.digest: entry
        for entry in entries
        if (entry.model, entry.baseline) == (newest.model, newest.baseline)
        and entry.prediction
        and entry.prediction["verdict"] != "cannot_tell"
    }
    return list(usable.values())


def _pool(entries: Sequence[Entry], predictor: Predictor) -> Evidence | None:
    """The damage, if any, that the model finds and places in the records' mean modes."""
    pooled = predictor.pool([modes_from_json(entry.record, entry.modes) for entry in entries])
    if pooled.verdict != "damaged" or not pooled.findings:
        return None
    return Evidence("damage", f"From the mean of {len(entries)} records: {pooled.reason}", pooled.to_json()["findings"])
