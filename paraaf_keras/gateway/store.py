"""The history. A verdict, its alarms, their tracks and their messages are written in one transaction.

Entries come in the order of their own time, and those of one time in the order stored.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from paraaf_keras.gateway.clock import Period, timestamp
from paraaf_keras.gateway.database import Database
from paraaf_keras.gateway.inbox import RecordFile
from paraaf_keras.gateway.results import Alarm, Entry, Json, Track, encode

# The outbox has a lane for each MQTT subtopic, and one for the messages to people.
VERDICTS, ALARMS, PEOPLE = "", "/alarm", "notify"
ALL_TIME = Period()

_ENTRIES = "SELECT entry FROM timeline JOIN records USING (number) WHERE time BETWEEN ? AND ?"
_NEWEST_FIRST = "ORDER BY time DESC, number DESC"


class KnownFile(NamedTuple):
    """A file as it was when it got the verdict `id`."""

    name: str
    signature: str
    size: int
    digest: str
    id: str


class Message(NamedTuple):
    number: int
    lane: str
    payload: str


class Clearing(NamedTuple):
    """Only a record that was stored after `number`, and is no older than `time`, comes after it."""

    number: int = 0
    time: str = Period.start


class Store(Database):
    """Verdicts and alarms also wait in the outbox, in those of its `lanes` that are given, until they are delivered."""

    def __init__(self, path: Path, *, create: bool = False, lanes: Collection[str] = ()):
        super().__init__(path, create=create)
        self._lanes = lanes

    # Entries

    def add(self, entry: Entry) -> None:
        self._run("INSERT INTO records (id, entry) VALUES (?, ?)", entry.id, encode(entry.to_json()))
        self._queue(entry, VERDICTS)

    def withdraw(self, entry_id: str) -> None:
        """Drop a verdict that was given on a part of a record."""
        self._run("DELETE FROM records WHERE id = ?", entry_id)

    def count(self, period: Period = ALL_TIME) -> int:
        return self._value("SELECT count(*) FROM timeline WHERE time BETWEEN ? AND ?", period.start, period.end)

    def entry(self, entry_id: str) -> Entry | None:
        return next(iter(self._entries("SELECT entry FROM records WHERE id = ?", entry_id)), None)

    def entries(self, period: Period = ALL_TIME) -> Iterator[Entry]:
        """Oldest first. Read in short steps, so that a slow reader never holds up the monitor."""
        query = (
            "SELECT time, number, entry FROM timeline JOIN records USING (number)"
            " WHERE (time, number) > (?, ?) AND time <= ? ORDER BY time, number LIMIT ?"
        )
        last, step = (period.start, 0), 2
        while rows := self._run(query, *last, period.end, step):
            last, step = rows[-1][:2], min(2 * step, 200)
            yield from (Entry(**orjson.loads(row[2])) for row in rows)

    def latest(self, count: int, period: Period = ALL_TIME, *, after: int = 0, skip: int = 0) -> list[Entry]:
        """The newest entries but `skip`, oldest first, among those stored after the one with the number `after`."""
        numbers = f"SELECT number FROM timeline WHERE time BETWEEN ? AND ? AND +number > ? {_NEWEST_FIRST} LIMIT ?, ?"
        rows = self._run(numbers, period.start, period.end, after, skip, count)
        return [self._entries("SELECT entry FROM records WHERE number = ?", *row)[0] for row in reversed(rows)]

    def newest(self, period: Period = ALL_TIME) -> Entry | None:
        return next(iter(self.latest(1, period)), None)

    def last_stored(self, count: int = 1, after: int = 0) -> list[Entry]:
        """The entries that came last, whatever their time, in the order stored."""
        query = "SELECT entry FROM records WHERE number > ? ORDER BY number DESC LIMIT ?"
        return self._entries(query, after, count)[::-1]

    def one_in_each(self, edges: Sequence[str]) -> list[Entry]:
        """The first entry between each two successive times, where there is one."""
        query = f"{_ENTRIES} AND time < ?2 ORDER BY time, number LIMIT 1"
        return [entry for span in pairwise(edges) for entry in self._entries(query, *span)]

    def verdicts_in_each(self, edges: Sequence[str]) -> list[dict[str, int]]:
        """How often each verdict was given between each two successive times."""
        query = (
            "SELECT total(verdict = 'damaged'), total(verdict = 'cannot_tell'), total(verdict = 'no_damage_found')"
            " FROM timeline WHERE time >= ? AND time < ?"
        )
        names = ("damaged", "cannot_tell", "no_damage_found")
        return [dict(zip(names, map(int, self._run(query, *span)[0]), strict=True)) for span in pairwise(edges)]

    def time_before(self, time: str) -> str | None:
        """Of the last entry before a time."""
        return self._value("SELECT max(time) FROM timeline WHERE time < ?", time)

    def events(self, period: Period = ALL_TIME, last: int = -1) -> list[Entry]:
        """The entries of records that a transient dominates, or the `last` few, oldest first."""
        return self._entries(f"{_ENTRIES} AND is_event {_NEWEST_FIRST} LIMIT ?", period.start, period.end, last)[::-1]

    def first_with(self, content: str, digest: str, other_than: str | None) -> Entry | None:
        """The first entry with these samples, or of a file with these bytes whose samples were read."""
        query = (
            "SELECT entry FROM timeline JOIN records USING (number) WHERE {} AND id IS NOT ? ORDER BY number LIMIT 1"
        )
        found = self._entries(query.format("content = ?"), content, other_than)
        found = found or self._entries(query.format("digest = ?"), digest, other_than)
        return next((entry for entry in found if entry.channels), None)

    # Files

    def has(self, file: RecordFile) -> bool:
        """Whether the file is unchanged since its verdict."""
        return self._value("SELECT signature FROM files WHERE name = ?", file.name) == file.signature

    def signatures(self, names: Sequence[str]) -> dict[str, str]:
        """Of those of the files that have a verdict, as they were then."""
        query = "SELECT name, signature FROM json_each(?) CROSS JOIN files ON name = value"
        return dict(self._run(query, encode(names)))

    def known_file(self, name: str) -> KnownFile | None:
        rows = self._run("SELECT name, signature, size, digest, id FROM files WHERE name = ?", name)
        return KnownFile(*rows[0]) if rows else None

    def twins(self, file: RecordFile, digest: str) -> list[KnownFile]:
        """A few known files with this one's content and time."""
        query = "SELECT name, signature, size, digest, id FROM files WHERE digest = ? AND modified_ns = ? LIMIT 3"
        return [KnownFile(*row) for row in self._run(query, digest, str(file.modified_ns))]

    def remember(self, file: RecordFile, digest: str, entry_id: str) -> None:
        """Note that a file has its verdict."""
        values = (file.name, file.signature, file.size, str(file.modified_ns), digest, entry_id)
        self._run("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", *values)

    # Alarms

    def save_alarm(self, alarm: Alarm, *, announce: bool = True) -> None:
        """Store an alarm in its new state."""
        cleared_at = self._value("SELECT ifnull(max(number), 0) FROM records") if alarm.cleared else None
        self._run("REPLACE INTO alarms VALUES (?, ?, ?, ?)", alarm.number, alarm.kind, cleared_at, encode(vars(alarm)))
        if announce:
            self._queue(alarm, ALARMS, PEOPLE)

    def alarms(self, last: int = -1, kinds: Sequence[str] | None = None) -> list[Alarm]:
        """All alarms, or the `last` few, or those of some `kinds`, oldest first."""
        query = "SELECT alarm FROM alarms WHERE ?1 = 'null' OR kind IN (SELECT value FROM json_each(?1))"
        rows = self._run(f"{query} ORDER BY number DESC LIMIT ?2", encode(kinds), last)
        return [Alarm(**orjson.loads(text)) for (text,) in reversed(rows)]

    def open_alarms(self) -> list[Alarm]:
        rows = self._run("SELECT alarm FROM alarms WHERE cleared_at IS NULL ORDER BY number")
        return [Alarm(**orjson.loads(text)) for (text,) in rows]

    def last_clearing(self, kinds: Sequence[str]) -> Clearing:
        """Where the history stood when an alarm of these kinds was last cleared."""
        query = "SELECT max(cleared_at) FROM alarms WHERE kind IN (SELECT value FROM json_each(?))"
        if not (number := self._value(query, encode(kinds))):
            return Clearing()
        query = f"SELECT time FROM timeline WHERE time <= ? AND +number <= ? {_NEWEST_FIRST} LIMIT 1"
        return Clearing(number, self._value(query, timestamp(), number) or Period.start)

    # Tracks

    def tracks(self) -> list[Track]:
        return [Track(**orjson.loads(text)) for (text,) in self._run("SELECT track FROM tracks ORDER BY number")]

    def save_track(self, track: Track) -> None:
        self._run("REPLACE INTO tracks VALUES (?, ?)", track.number, encode(vars(track)))

    def add_size(self, track: int, newest_id: str, size: Json) -> None:
        """A track has one size for each record that ends a pool."""
        self._run("REPLACE INTO sizes VALUES (?, ?, ?, ?)", track, size["end"], newest_id, encode(size))

    def sizes(self, track: int, period: Period = ALL_TIME, most: int | None = None) -> list[Json]:
        """Oldest first; if there are over `most`, an even choice that ends with the newest."""
        query = "SELECT rowid FROM sizes WHERE track = ? AND time BETWEEN ? AND ? ORDER BY time DESC, rowid DESC"
        rows = self._run(query, track, period.start, period.end)
        chosen = reversed(rows[:: len(rows) // (most + 1) + 1] if most else rows)
        return [orjson.loads(self._value("SELECT size FROM sizes WHERE rowid = ?", *row)) for row in chosen]

    # The outbox

    def next_message(self, lane: str, after: int) -> Message | None:
        rows = self._run("SELECT * FROM outbox WHERE subtopic = ? AND number > ? ORDER BY number LIMIT 1", lane, after)
        return Message(*rows[0]) if rows else None

    def mark_delivered(self, lane: str, through: int) -> None:
        self._run("DELETE FROM outbox WHERE subtopic = ? AND number <= ?", lane, through)

    def undelivered(self) -> int:
        return self._value("SELECT count(*) FROM outbox")

    # Notes

    def note(self, key: str) -> Any:
        """A JSON value kept by `set_note`, or None."""
        return orjson.loads(self._value("SELECT value FROM notes WHERE key = ?", key) or "null")

    def set_note(self, key: str, value: object) -> None:
        """Keep a JSON value. An unchanged one costs no write."""
        if self._value("SELECT value FROM notes WHERE key = ?", key) != (text := encode(value)):
            self._run("REPLACE INTO notes VALUES (?, ?)", key, text)

    def _queue(self, subject: Entry | Alarm, *lanes: str) -> None:
        for lane in lanes:
            if lane in self._lanes:
                self._run("INSERT INTO outbox (subtopic, payload) VALUES (?, ?)", lane, encode(subject.to_json()))

    def _entries(self, query: str, *values: object) -> list[Entry]:
        return [Entry(**orjson.loads(text)) for (text,) in self._run(query, *values)]
