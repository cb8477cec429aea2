"""A record's time is its own, and nothing is green without a recent record, judged."""

import os
import resource
import shutil
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import clear_alarm
from paraaf_keras.gateway.clock import Period, seconds_since, timestamp
from paraaf_keras.gateway.history import read_history
from paraaf_keras.gateway.monitor import monitor
from paraaf_keras.signals.files import write_record

YEAR, LOSS = 365 * 24, {2: 0.25}


@pytest.fixture
def folder(folder):
    return folder.configure(parts=["model"])


def kinds(folder):
    return [alarm.kind for alarm in folder.alarms()]


def test_old_healthy_files_neither_turn_the_state_green_nor_break_a_run(folder):
    for hours in (4, 3, 2):
        folder.drop(hours_ago=hours, loss=LOSS)
    folder.run()
    for hours in range(5):
        folder.drop(hours_ago=YEAR + hours)
    folder.run()
    assert folder.state() == "unconfirmed"
    folder.drop(hours_ago=1, loss=LOSS)
    folder.run()
    assert kinds(folder) == ["damage"]
    assert [entry.verdict for entry in folder.entries()] == ["no_damage_found"] * 5 + ["damaged"] * 4


def test_old_damaged_files_raise_nothing_after_newer_healthy_ones_or_a_clearing(folder):
    for hours in (5, 4):
        folder.drop(hours_ago=hours)
    for hours in range(5):
        folder.drop(hours_ago=100 - hours, loss={2: 0.25 if hours else 0.9})
    folder.run()
    assert (kinds(folder), folder.state()) == ([], "no_damage_found")
    folder.drop(hours_ago=3, loss={1: 0.95})
    folder.run()
    raised = folder.alarms()
    for alarm in raised:
        clear_alarm(folder.site, alarm.number)
    for hours in range(4):
        folder.drop(hours_ago=3.5 + hours / 10, loss=LOSS)
    folder.run()
    assert len(folder.alarms()) == len(raised)


def test_a_backlog_alarms_in_whatever_order_it_comes(folder):
    for hours in (1, 9, 3, 8, 2, 7, 4):
        folder.drop(hours_ago=hours, loss=LOSS if hours < 5 else None)
    folder.run()
    assert kinds(folder) == ["damage"]


def test_an_inbox_of_old_files_is_not_green_and_ends_in_one_silence_alarm(folder):
    for hours in (100, 90):
        folder.drop(hours_ago=hours)
        folder.run()
        assert folder.state() != "no_damage_found"
        folder.run()
    assert kinds(folder) == ["silence"]
    clear_alarm(folder.site, 1)
    folder.run()
    assert (kinds(folder), folder.state()) == (["silence"], "overdue")
    folder.drop(hours_ago=80)
    folder.run()
    folder.run()
    folder.drop(hours_ago=1)
    folder.run()
    assert [(alarm.kind, bool(alarm.cleared)) for alarm in folder.alarms()] == [("silence", True)] * 2
    assert folder.state() == "no_damage_found"


def test_setting_the_clock_forward_raises_no_silence_alarm(folder, monkeypatch):
    folder.drop()
    running = monitor(folder.site, once=True)
    next(running)
    monkeypatch.setattr("paraaf_keras.gateway.silence.seconds_since", lambda _: 1e9)
    assert list(running) == folder.alarms() == []
    folder.run()  # whereas after a restart, only the date can tell how long it has been
    assert kinds(folder) == ["silence"]


def test_entries_from_a_clock_that_ran_ahead_hide_nothing(folder, entry):
    with folder.store(create=True) as store:
        for number in range(5):
            store.add(entry(number, time=timestamp(time.time() + 1e6)))
    assert folder.state() == "no_records"
    for _ in range(4):
        folder.drop(loss=LOSS)
    folder.run()
    assert folder.state() == "damage"


@pytest.mark.parametrize("year", [1970, 2000, 2999])
def test_stamps_that_cannot_be_right_give_way_to_the_files_time(folder, simulate, year):
    write_record(folder.inbox / "a.npz", replace(simulate(1), start=datetime(year, 1, 2, tzinfo=UTC)))
    (entry,) = folder.run()
    assert (entry.dated_by, seconds_since(entry.time) < 600) == ("file", True)


def test_stamps_without_a_zone_are_in_the_sites(folder, simulate):
    write_record(folder.inbox / "a.csv", replace(simulate(1), start=datetime.fromisoformat("2021-07-01T12:00")))
    (entry,) = folder.configure('timezone = "Europe/Amsterdam"', parts=["model"]).run()
    assert (entry.time, entry.end) == ("2021-07-01T10:00:00+00:00", "2021-07-01T10:15:00+00:00")


@pytest.mark.parametrize("loss", [None, LOSS])
def test_repeated_samples_tell_nothing_under_any_name_format_or_stamps(folder, simulate, loss):
    record = simulate(1, loss=loss)
    write_record(first := folder.inbox / "0.npz", record)
    shutil.copy(first, folder.inbox / "1.npz")
    write_record(folder.inbox / "2.csv", record)
    write_record(folder.inbox / "3.npz", replace(record, samples=record.samples[:, ::-1]))
    time.sleep(0.01)
    write_record(folder.inbox / "4.npz", replace(record, start=datetime.now(UTC)))
    assert [(entry.verdict, entry.repeats) for entry in folder.run()[1:]] == [("cannot_tell", "0.npz")] * 4
    assert (kinds(folder), folder.state()) == (["cannot_tell"], "cannot_tell")


def test_a_logger_that_repeats_an_older_record_is_not_green(folder):
    older = folder.drop(hours_ago=20)
    for hours in range(14, 1, -1):
        folder.drop(hours_ago=hours)
    folder.run()
    for name, state in zip("abc", ("unclear", "unclear", "cannot_tell"), strict=True):
        shutil.copy(older, folder.inbox / f"{name}.npz")
        folder.run()
        assert folder.state() == state
    folder.drop(hours_ago=1)
    folder.run()
    assert folder.state() == "no_damage_found"


def test_records_that_wait_for_a_monitor_end_the_green(folder):
    folder.configure(settle=30)
    os.utime(folder.drop(), (time.time() - 100,) * 2)
    folder.run()
    waiting = folder.drop(loss=LOSS)
    assert folder.state() == "no_damage_found"  # it may still be growing
    os.utime(waiting, (time.time() - 60,) * 2)
    assert folder.state() == "waiting"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_store_and_a_killed_monitor_end_the_green(folder, start, until):
    folder.drop()
    process = start("monitor", folder.file)
    process.stdout.readline()
    assert folder.state() == "no_damage_found"
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
    waiting = [folder.drop(loss=LOSS) for _ in range(2)]
    until(lambda: "wait in the inbox" in process.stderr.readline())
    assert folder.state() == "waiting"
    for path in waiting:
        path.unlink()
    process.kill()
    process.wait()
    assert folder.state() == "monitor_stopped"
    folder.run()
    assert folder.state() == "no_damage_found"


def test_a_period_holds_its_first_and_last_day(bare, entry):
    with bare.store(create=True) as store:
        for number in range(12):
            store.add(entry(number, time=(datetime(2021, 3, 4, tzinfo=UTC) - timedelta(hours=8 * number)).isoformat()))
    chosen = read_history(bare.site, start="2021-03-02", end=datetime(2021, 3, 3, tzinfo=UTC).date())
    assert [each.id for each in chosen] == [f"id{number}" for number in range(6, 0, -1)]


@pytest.mark.parametrize("dates", [("01/02/2021", None), ("2021-02-30", None), ("2021-03-02", "2021-03-01")])
def test_an_unclear_period_is_refused(dates):
    with pytest.raises(InputError, match=r"year first|swap"):
        Period.between(*dates)
