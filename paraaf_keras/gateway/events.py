"""Earthquakes and blows in the history, and what the records after each one showed."""

from collections.abc import Sequence
from itertools import dropwhile, islice, takewhile

from paraaf_keras.gateway.clock import Period
from paraaf_keras.gateway.pools import at_same_place, damages
from paraaf_keras.gateway.results import Entry, Json
from paraaf_keras.gateway.store import Store
from paraaf_keras.gateway.wording import listed
from paraaf_keras.reports.history_words import minute

AFTER = 6  # records that count as just after an event


def describe_event(store: Store, event: Entry) -> Json:
    """An event, with what the records after it showed."""
    about = event.event or {}
    judged = [entry for entry in following(store, event, Period(event.time)) if entry.has_verdict]
    damaged = [entry for entry in judged if entry.verdict == "damaged"]
    if not judged:
        verdict, outcome = "cannot_tell", "no record could be judged yet"
    elif len(damaged) > 1:
        verdict, outcome = "damaged", shown_by(damaged[-1])
    elif damaged and damaged[0] in judged[-2:]:
        verdict, outcome = "cannot_tell", "one record shows damage, which is not confirmed"
    else:
        verdict, outcome = "no_damage_found", "no damage found"
    reason = f"After the event of {minute(about['time'])}: {outcome}."
    findings = damages(damaged[-1].findings) if verdict == "damaged" else []
    told = {
        "verdict": verdict,
        "reason": reason,
        "outcome": outcome,
        "findings": findings,
        "records_after": len(judged),
    }
    return {"id": event.id, "record": event.record} | about | told


def following(store: Store, event: Entry, period: Period) -> Sequence[Entry]:
    """The first ambient records after an event and the aftershocks that follow it at once, up to the next event."""
    entries = store.entries(period)
    next((entry for entry in entries if entry.id == event.id), None)
    after_shocks = dropwhile(lambda entry: entry.event, islice(entries, 2 * AFTER))
    return [entry for entry in takewhile(lambda entry: not entry.event, after_shocks) if not entry.repeats][:AFTER]


def shown_by(entry: Entry) -> str:
    """What a record after an event shows. Damage that the records before it had too is named as such."""
    if entry.verdict != "damaged":
        return "no damage found" if entry.has_verdict else "cannot tell"
    found, compared = damages(entry.findings), entry.after_event or {"verdict": None, "findings": []}
    if compared["verdict"] == "no_damage_found":
        return f"no change from the records before it, but {listed(found) or 'damage at no known place'}"
    changed = [each for each in found if any(at_same_place(each, other) for other in compared["findings"])]
    return listed(changed or found) or "damage at no known place"
