import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.history import history_page, summarise
from paraaf_keras.gateway.store import Store


def test_a_store_of_version_1_still_opens(bare):
    shutil.copy(Path(__file__).parents[1] / "stored/history-1.sqlite", bare.site.store)
    assert [entry.verdict for entry in bare.entries()] == ["no_damage_found", "cannot_tell"] + ["damaged"] * 4
    assert [(alarm.kind, alarm.findings[0]["elements"]) for alarm in bare.alarms()] == [("damage", [2])]
    assert "Alarm: damage found" in history_page(summarise(bare.site))


def test_reading_a_store_that_does_not_exist_creates_none(bare):
    assert bare.entries() == []
    assert not bare.site.store.exists()


def test_a_failed_transaction_leaves_neither_verdict_nor_message(bare, entry):
    with bare.store(create=True, publish=True) as store:
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.add(entry(1))
            raise KeyboardInterrupt
        assert (store.count(), store.undelivered()) == (0, 0)


def test_a_paused_reader_does_not_block_the_writer_and_the_page_reads_a_bounded_number(bare, entry):
    with bare.store(create=True) as writer, bare.store() as reader:
        with writer.transaction():
            for number in range(1, 1001):
                writer.add(entry(number))
        listing = reader.entries()
        next(listing)
        writer.add(entry(1001))
        assert [each.id for each in listing] == [f"id{number}" for number in range(2, 1002)]
        numbers = list(reader.spread(20))
    assert len(numbers) <= 40
    assert numbers[0] == 1
    assert numbers[-20:] == list(range(982, 1002))


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 2", "upgrade"), ("application_id = 7", "another program")]
)
def test_a_newer_or_foreign_database_is_refused_and_untouched(tmp_path, change, message):
    path = tmp_path / "history.sqlite"
    Store(path, create=True).close()
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(path, create=True)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "notes").write_text("Someone's notes.\n" * 50)
    with pytest.raises(InputError, match="not a database"):
        Store(tmp_path / "notes", create=True)
