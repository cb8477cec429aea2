"""The alarm for a logger that has stopped: no record, by its own time, for too long."""

import time

from paraaf_keras.gateway.alarms import end_alarm, start_alarm
from paraaf_keras.gateway.clock import Period, seconds_of, seconds_since, timestamp
from paraaf_keras.gateway.results import Entry
from paraaf_keras.gateway.store import Store
from paraaf_keras.reports.history_words import minute

CATCHING_UP_SECONDS = 600  # while an old backlog comes in, newer records may be on their way


class Silence:
    """Runs on the monotonic clock, so setting the date raises no alarm."""

    def __init__(self, store: Store, hours: float):
        self._store, self._hours, self._allowed = store, hours, 3600 * hours
        newest = store.newest(Period.so_far())
        since = newest.end if newest else store.note("started") or timestamp()
        self._due = time.monotonic() + self._allowed - seconds_since(since)

    def hear(self, entry: Entry) -> None:
        """Take note of an entry that is about to be stored, within the caller's transaction."""
        newest = self._store.newest(Period.so_far())
        if newest and newest.time > entry.time:
            return
        left = self._allowed - seconds_since(entry.end)
        self._due = time.monotonic() + max(left, min(self._allowed, CATCHING_UP_SECONDS))
        for alarm in self._store.open_alarms():
            if alarm.kind == "silence" and left > 0:
                end_alarm(self._store, alarm, f"Records come again, from {entry.record}.", entry.time)

    def check(self) -> None:
        """Raise one alarm for each spell of silence."""
        if time.monotonic() <= self._due:
            return
        newest, last = self._store.newest(Period.so_far()), self._store.alarms(1, ["silence"])
        clearing = self._store.last_clearing(["silence"])
        if last and not (last[0].cleared and self._store.latest(1, Period(clearing.time), after=clearing.number)):
            return
        grounds, since = f"No new record for over {self._hours:g} hours.", timestamp()
        if newest:
            grounds += f" The newest is dated {minute(newest.time)}; if files still come, check the logger's clock."
            since = min(since, timestamp(seconds_of(newest.end) + self._allowed))
        with self._store.transaction():
            start_alarm(self._store, "silence", grounds, newest, since)
