"""After an earthquake or a blow: the next records are compared with those just before it.

Little weather lies between the two, so the comparison sees a smaller damage than the baseline of all seasons does.
"""

import logging
from dataclasses import replace

from paraaf_keras.gateway.clock import Period
from paraaf_keras.gateway.events import AFTER, following, shown_by
from paraaf_keras.gateway.pools import poolable
from paraaf_keras.gateway.results import Entry, Json, modes_of
from paraaf_keras.gateway.store import Store
from paraaf_keras.modal.types import Modes
from paraaf_keras.reports.history_words import minute
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction

FEWEST_BEFORE, MOST_BEFORE = 3, 12

log = logging.getLogger(__name__)


class Aftermath:
    """Keeps the comparison for the latest event, which takes a while to set up."""

    def __init__(self, store: Store):
        self._store = store
        self._made_for: object = None
        self._comparison: Predictor | None = None

    def compare(self, entry: Entry, predictor: Predictor | None) -> Entry:
        """An entry with its `after_event`, if it follows one. Its verdict can get worse, and never better."""
        events = self._store.events(Period(end=entry.time), last=1)
        if (
            not events
            or entry.event
            or entry.repeats
            or self._store.count(Period(events[0].time, entry.time)) > 2 * AFTER
        ):
            return entry
        (event,) = events
        if len(following(self._store, event, Period(event.time, entry.time))) >= AFTER:
            return entry
        about: Json = {"id": event.id, "time": (event.event or {})["time"], "verdict": None, "findings": []}
        if predictor and entry.modes and (found := self._against_before(event, entry, predictor)):
            about |= {"verdict": found.verdict, "findings": found.to_json()["findings"]}
            if found.verdict == "damaged":
                reason = f"Against the records before the event: {found.reason} {entry.reason}"
                findings = entry.findings if entry.verdict == "damaged" and entry.findings else about["findings"]
                entry = replace(entry, verdict="damaged", reason=reason, findings=findings)
        entry = replace(entry, after_event=about)
        return replace(entry, reason=f"After the event of {minute(about['time'])}: {shown_by(entry)}. {entry.reason}")

    def _against_before(self, event: Entry, entry: Entry, predictor: Predictor) -> Prediction | None:
        try:
            if self._made_for != (event.id, predictor):
                self._made_for, self._comparison = (event.id, predictor), None
                before = self._before(event, like=entry)
                self._comparison = predictor.with_baseline(before) if len(before) >= FEWEST_BEFORE else None
            return self._comparison.predict(modes_of(entry)) if self._comparison else None
        except Exception as error:  # the ordinary verdict stands
            log.warning("%s cannot be compared with the records before %s: %s", entry.record, event.record, error)
            return None

    def _before(self, event: Entry, like: Entry) -> list[Modes]:
        """Damage that a main shock has just done must not become what its aftershock is compared with."""
        earlier = poolable(self._store.latest(4 * MOST_BEFORE, Period(end=event.time)), like)
        return [modes_of(entry) for entry in earlier if not _is_news(entry)][-MOST_BEFORE:]


def _is_news(entry: Entry) -> bool:
    return bool(entry.after_event and entry.after_event["verdict"] == "damaged")
