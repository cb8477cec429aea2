"""The SQLite file behind a store: opening and migrating it, transactions, and the lock of its one monitor."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.schema import APPLICATION_ID, STEPS, VERSION_2_TABLES


class StoreError(InputError):
    """The store cannot be read or written just now, as when the disk is full."""


class Database:
    """One connection, for one thread.

    With `create` the file is made, or brought to the present version. Without, it keeps its version, and one that does
    not exist yet reads as empty.
    """

    def __init__(self, path: Path, *, create: bool = False):
        self._path = path
        on_disk = create or (path.exists() and path.stat().st_size > 0)
        with self._reporting():
            # A rollback journal, not WAL: the history stays one file, and can be read on a full disk.
            self._connection = sqlite3.connect(path if on_disk else ":memory:", timeout=30, isolation_level=None)
        if (version := self._version()) == 1 and not create:
            self._run("PRAGMA temp_store = MEMORY")
            for statement in VERSION_2_TABLES:
                self._run(statement.format(temp="TEMP"))
        elif version < len(STEPS):
            with self.transaction():
                for step in STEPS[self._version() :]:
                    for statement in step:
                        self._run(statement)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes last, or none."""
        with self._reporting(), self._connection:
            self._run("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All of the block's reads see one state of the file. Keep it short: a writer waits for it."""
        with self._reporting(), self._connection:
            self._run("BEGIN")
            yield

    def _version(self) -> int:
        if not self._value("SELECT count(*) FROM sqlite_master"):
            return 0
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self._path}: another program's database; set `store` to a new file")
        if (version := self._value("PRAGMA user_version")) > len(STEPS):
            raise InputError(
                f"{self._path} has schema version {version}, newer than this release reads: upgrade paraaf-keras"
            )
        return version

    def _value(self, query: str, *values: object) -> Any:
        rows = self._run(query, *values)
        return rows[0][0] if rows else None

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._reporting():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreError(f"{self._path}: {error}; check that it is writable and the disk has room") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self._path}: {error}; restore a backup, or set `store` to a new file") from error


@contextmanager
def sole_monitor(path: Path) -> Iterator[None]:
    """Hold the store's lock, which the system releases however the process ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = sqlite3.connect(_lock_of(path), timeout=0.5, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path}: another monitor is already running on this store; stop it first") from error
        raise StoreError(f"{path}: {error}; check that its folder is writable and the disk has room") from error
    with closing(lock):
        yield


def has_monitor(path: Path) -> bool:
    """Whether a monitor holds the store's lock right now."""
    try:
        with closing(sqlite3.connect(f"{_lock_of(path).as_uri()}?mode=ro", timeout=0, uri=True)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _lock_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")
