"""The history, in one SQLite file. A verdict, its alarms and their messages are written in one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import Alarm, Entry, encode
from paraaf_keras.gateway.inbox import RecordFile

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"PaAF")
SCHEMA = (
    "CREATE TABLE records (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entry TEXT NOT NULL)",
    "CREATE TABLE files (name TEXT PRIMARY KEY, signature TEXT, size INTEGER, modified_ns TEXT, digest TEXT, id TEXT)",
    "CREATE INDEX files_by_content ON files (digest, modified_ns)",
    # cleared_at is the number of the newest record at the moment of clearing.
    "CREATE TABLE alarms (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, cleared_at INTEGER, alarm TEXT NOT NULL)",
    "CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, subtopic TEXT NOT NULL, payload TEXT NOT NULL)",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


class StoreError(InputError):
    """The store cannot be read or written just now, as when the disk is full."""


class KnownFile(NamedTuple):
    """A file as it was when it got the verdict `id`."""

    name: str
    signature: str
    size: int
    digest: str
    id: str


class Message(NamedTuple):
    number: int
    subtopic: str
    payload: str


@contextmanager
def sole_monitor(path: Path) -> Iterator[None]:
    """Hold the store's lock, which the system releases however the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = sqlite3.connect(f"{path.resolve()}.lock", timeout=0.2, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path}: another monitor is already running on this store; stop it first") from error
        raise StoreError(f"{path}: {error}; check that its folder is writable and the disk has room") from error
    with closing(lock):
        yield


class Store:
    """One connection, for one thread. Without `create`, a store that does not exist yet reads as empty.

    With `publish`, verdicts and alarms also wait in the outbox until a broker has taken them.
    """

    def __init__(self, path: Path, *, create: bool = False, publish: bool = False):
        self._path, self._publish = path, publish
        on_disk = create or (path.exists() and path.stat().st_size > 0)
        with self._reporting():
            # A rollback journal, not WAL: the history stays one file, and can be read on a full disk.
            self._database = sqlite3.connect(path if on_disk else ":memory:", timeout=30, isolation_level=None)
        if self._is_blank():
            with self.transaction():
                for statement in SCHEMA if self._is_blank() else ():
                    self._run(statement)
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{path}: another program's database; set `store` to a new file")
        if (version := self._value("PRAGMA user_version")) > SCHEMA_VERSION:
            raise InputError(
                f"{path} has schema version {version}, newer than this release reads: upgrade paraaf-keras"
            )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes last, or none."""
        with self._reporting(), self._database:
            self._run("BEGIN IMMEDIATE")
            yield

    def add(self, entry: Entry) -> None:
        """Append an entry."""
        self._run("INSERT INTO records (id, entry) VALUES (?, ?)", entry.id, encode(entry.to_json()))
        self._queue("", entry)

    def withdraw(self, entry_id: str) -> None:
        """Drop a verdict that was given on a part of a record."""
        self._run("DELETE FROM records WHERE id = ?", entry_id)

    def count(self) -> int:
        return self._value("SELECT count(*) FROM records")

    def entries(self) -> Iterator[Entry]:
        """All, oldest first. Read in short steps, so that a slow reader never holds up the monitor."""
        last = 0
        while rows := self._run("SELECT number, entry FROM records WHERE number > ? ORDER BY number LIMIT 200", last):
            last = rows[-1][0]
            yield from (Entry(**orjson.loads(text)) for _, text in rows)

    def latest(self, count: int, since_clearing: tuple[str, ...] = ()) -> list[Entry]:
        """The newest entries, oldest first; only those stored since an alarm of the given kinds was last cleared."""
        rows = self._run(
            "SELECT entry FROM records WHERE number > (SELECT ifnull(max(cleared_at), 0) FROM alarms"
            " WHERE kind IN (SELECT value FROM json_each(?))) ORDER BY number DESC LIMIT ?",
            encode(since_clearing),
            count,
        )
        return [Entry(**orjson.loads(text)) for (text,) in reversed(rows)]

    def spread(self, count: int) -> dict[int, Entry]:
        """By number, the newest `count` entries and about as many spread evenly over the older ones."""
        newest = self._newest_number()
        older = max(newest - count, 0)
        numbers = [*range(1, older + 1, older // count + 1), *range(older + 1, newest + 1)]
        query = "SELECT number, entry FROM records WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number"
        return {number: Entry(**orjson.loads(text)) for number, text in self._run(query, encode(numbers))}

    def has(self, file: RecordFile) -> bool:
        """Whether the file is unchanged since its verdict."""
        return self._value("SELECT signature FROM files WHERE name = ?", file.name) == file.signature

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

    def save_alarm(self, alarm: Alarm) -> None:
        """Store an alarm in its new state."""
        cleared_at = self._newest_number() if alarm.cleared else None
        self._run("REPLACE INTO alarms VALUES (?, ?, ?, ?)", alarm.number, alarm.kind, cleared_at, encode(alarm))
        self._queue("/alarm", alarm)

    def alarms(self, last: int = -1) -> list[Alarm]:
        """All alarms, or the `last` few, oldest first."""
        rows = self._run("SELECT alarm FROM alarms ORDER BY number DESC LIMIT ?", last)
        return [Alarm(**orjson.loads(text)) for (text,) in reversed(rows)]

    def open_alarms(self) -> list[Alarm]:
        rows = self._run("SELECT alarm FROM alarms WHERE cleared_at IS NULL ORDER BY number")
        return [Alarm(**orjson.loads(text)) for (text,) in rows]

    def next_message(self, after: int) -> Message | None:
        rows = self._run("SELECT * FROM outbox WHERE number > ? ORDER BY number LIMIT 1", after)
        return Message(*rows[0]) if rows else None

    def mark_delivered(self, through: int) -> None:
        self._run("DELETE FROM outbox WHERE number <= ?", through)

    def undelivered(self) -> int:
        return self._value("SELECT count(*) FROM outbox")

    def note(self, key: str) -> Any:
        """A JSON value kept by `set_note`, or None."""
        return orjson.loads(self._value("SELECT value FROM notes WHERE key = ?", key) or "null")

    def set_note(self, key: str, value: object) -> None:
        """Keep a JSON value. An unchanged one costs no write."""
        if self._value("SELECT value FROM notes WHERE key = ?", key) != (text := encode(value)):
            self._run("REPLACE INTO notes VALUES (?, ?)", key, text)

    def _queue(self, subtopic: str, event: Entry | Alarm) -> None:
        if self._publish:
            self._run("INSERT INTO outbox (subtopic, payload) VALUES (?, ?)", subtopic, encode(event.to_json()))

    def _is_blank(self) -> bool:
        return not self._value("SELECT count(*) FROM sqlite_master")

    def _newest_number(self) -> int:
        return self._value("SELECT ifnull(max(number), 0) FROM records")

    def _value(self, query: str, *values: object) -> Any:
        rows = self._run(query, *values)
        return rows[0][0] if rows else None

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._reporting():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreError(f"{self._path}: {error}; check that it is writable and the disk has room") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self._path}: {error}; restore a backup, or set `store` to a new file") from error
