"""After an earthquake or a blow: the next records are compared with those just before it.

Little weather lies between the two, so the comparison sees a smaller damage than the baseline of all seasons does.
"""

import logging
from dataclasses import replace

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.clock import Period
from paraaf_keras.gateway.events import AFTER, following, shown_by
from paraaf_keras.gateway.models import Model
from paraaf_keras.gateway.pools import poolable
from paraaf_keras.gateway.results import Entry, Json, modes_of
from paraaf_keras.gateway.store import Store
from paraaf_keras.reports.history_words import minute
from paraaf_keras.runtime.predictor import Predictor

FEWEST_BEFORE, MOST_BEFORE = 3, 12

log = logging.getLogger(__name__)


class Aftermath:
    """Keeps the comparison for the latest event, which takes a while to set up."""

    def __init__(self, store: Store):
        self._store = store
        self._made_for: object = None
        self._comparison: Predictor | None = None

    def compare(self, entry: Entry, model: Model | None) -> Entry:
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
        if model and entry.modes and (comparison := self._comparison_for(event, entry, model)):
            found = comparison.predict(modes_of(entry))
            about |= {"verdict": found.verdict, "findings": found.to_json()["findings"]}
            if found.verdict == "damaged":
                reason = f"Against the records before the event: {found.reason} {entry.reason}"
                entry = replace(entry, verdict="damaged", reason=reason, findings=entry.findings or about["findings"])
        entry = replace(entry, after_event=about)
        return replace(entry, reason=f"After the event of {minute(about['time'])}: {shown_by(entry)}. {entry.reason}")

    def _comparison_for(self, event: Entry, entry: Entry, model: Model) -> Predictor | None:
        if self._made_for != (event.id, model):
            self._made_for, self._comparison = (event.id, model), None
            earlier = poolable(self._store.latest(4 * MOST_BEFORE, Period(end=event.time)), entry)
            # Damage that a main shock has just done must not become what its aftershock is compared with.
            before = [each for each in earlier if (each.after_event or {}).get("id") != event.id and not _is_news(each)]
            if len(before) >= FEWEST_BEFORE:
                try:
                    self._comparison = Predictor(model.path, [modes_of(each) for each in before[-MOST_BEFORE:]])
                except InputError as error:
                    log.info("The records before %s cannot be compared with: %s", event.record, error)
        return self._comparison


def _is_news(entry: Entry) -> bool:
    return bool(entry.after_event and entry.after_event["verdict"] == "damaged")
