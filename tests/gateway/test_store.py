import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway import database
from paraaf_keras.gateway.history import list_events, list_tracks
from paraaf_keras.gateway.report import history_page
from paraaf_keras.gateway.store import Store

STORED = Path(__file__).parents[1] / "stored"


def rows(path, table, column):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return [orjson.loads(text) for (text,) in connection.execute(f"SELECT {column} FROM {table} ORDER BY number")]


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_store_of_version_1_opens_whole_and_only_a_writer_changes_it(bare, is_migrated):
    original = STORED / "history-1.sqlite"
    shutil.copy(original, bare.site.store)
    if is_migrated:
        Store(bare.site.store, create=True).close()
    for entry, stored in zip(bare.entries(), rows(original, "records", "entry"), strict=True):
        assert entry.to_json().items() >= stored.items()
    (alarm,), (stored,), (track,) = bare.alarms(), rows(original, "alarms", "alarm"), list_tracks(bare.site)
    assert vars(alarm).items() >= stored.items()
    assert track.items() >= stored["findings"][0].items()
    assert (track["elements"], round(track["stiffness_loss"], 2)) == ([2], 0.25)
    assert "Alarm: damage found" in history_page(bare.site)
    assert (bare.site.store.read_bytes() != original.read_bytes()) == is_migrated


def test_a_monitor_carries_on_with_the_alarm_of_a_version_1_store(folder):
    shutil.copy(STORED / "history-1.sqlite", folder.site.store)
    for _ in range(3):
        folder.drop(loss={2: 0.4})
    folder.run()
    (alarm,) = (each for each in folder.alarms() if each.kind == "damage")
    assert "element 2" in alarm.updates[0]["news"]
    assert [(each["track"], round(each["stiffness_loss"], 1)) for each in alarm.findings] == [(1, 0.4)]


def test_a_store_of_version_2_opens_whole(bare):
    shutil.copy(STORED / "history-2.sqlite", bare.site.store)
    by_id = {entry.id: entry.to_json() for entry in bare.entries()}
    assert all(by_id.pop(each["id"]).items() >= each.items() for each in rows(bare.site.store, "records", "entry"))
    assert by_id == {}
    (alarm,), (track,), (event,) = bare.alarms(), list_tracks(bare.site), list_events(bare.site)
    assert (alarm.state, alarm.time, track["elements"]) == ("updated", "2026-03-01T05:00:00+00:00", [2])
    assert [round(size["stiffness_loss"], 2) for size in track["sizes"]] == [0.15, 0.23, 0.3, 0.3]
    assert (event["time"], round(event["peak"], 3), event["verdict"]) == ("2026-03-01T03:01:02+00:00", 0.895, "damaged")
    assert "Alarm: damage found" in history_page(bare.site)


def test_a_migration_that_fails_leaves_version_1(bare, monkeypatch):
    shutil.copy(STORED / "history-1.sqlite", bare.site.store)
    monkeypatch.setattr(database, "STEPS", (database.STEPS[0], (*database.STEPS[1], "no statement")))
    with pytest.raises(InputError):
        Store(bare.site.store, create=True)
    assert bare.site.store.read_bytes() == (STORED / "history-1.sqlite").read_bytes()


def test_reading_a_store_that_does_not_exist_creates_none(bare):
    assert bare.entries() == []
    assert not bare.site.store.exists()


def test_a_failed_transaction_leaves_neither_verdict_nor_message(bare, entry):
    with bare.configure("[mqtt]").store(create=True) as store:
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.add(entry(1))
            raise KeyboardInterrupt
        assert (store.count(), store.undelivered()) == (0, 0)


def test_a_paused_reader_does_not_block_the_writer(bare, entry):
    with bare.store(create=True) as writer, bare.store() as reader:
        with writer.transaction():
            for number in range(1, 1001):
                writer.add(entry(number))
        listing = reader.entries()
        next(listing)
        writer.add(entry(1001))
        assert [each.id for each in listing] == [f"id{number}" for number in range(2, 1002)]


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 3", "upgrade"), ("application_id = 7", "another program")]
)
def test_a_newer_or_foreign_database_is_refused_and_untouched(tmp_path, change, message):
    path = tmp_path / "history.sqlite"
    Store(path, create=True).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(path, create=True)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "notes").write_text("Someone's notes.\n" * 50)
    with pytest.raises(InputError, match="not a database"):
        Store(tmp_path / "notes", create=True)
