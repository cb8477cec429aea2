import os
import sys
import time

import pytest

from paraaf_keras.gateway.inbox import Inbox


def watch(folder, pattern="*"):
    return Inbox(folder, pattern, 60, signatures=lambda names: {})


def test_records_come_oldest_first_and_files_on_their_way_in_are_left_alone(tmp_path):
    (tmp_path / "march").mkdir()
    names = ["z.csv", "march/a.CSV", "b.csv", "log.txt", ".b.csv.Xa81", "c.csv.part", "Thumbs.db"]
    for age, name in enumerate(names):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))
    os.mkfifo(tmp_path / "pipe.csv")
    assert [file.name for file in watch(tmp_path).waiting()] == names[:4]
    assert [file.name for file in watch(tmp_path, "*.csv").waiting()] == names[:3]


def test_an_old_backlog_needs_no_wait_but_a_later_file_does_whatever_its_date(tmp_path):
    def arrive(name, seconds):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (seconds, seconds))

    arrive("backlog", 0)
    arrive("future", time.time() + 1e8)
    inbox = watch(tmp_path)
    arrive("slow clock", 1)
    inbox.scan()
    waits = {file.name: inbox.seconds_to_settle(file) for file in inbox.waiting()}
    assert waits == pytest.approx({"backlog": 0, "slow clock": 60, "future": 60}, abs=10)


def test_a_file_that_grows_starts_its_wait_again(tmp_path):
    (tmp_path / "a").touch()
    os.utime(tmp_path / "a", (0, 0))
    inbox = watch(tmp_path)
    (before,) = inbox.waiting()
    (tmp_path / "a").write_text("more")
    inbox.scan()
    assert not before.is_at_rest()
    assert inbox.seconds_to_settle(*inbox.waiting()) > 50


@pytest.mark.skipif(sys.platform != "linux", reason="needs file leases")
def test_a_file_is_not_at_rest_while_a_writer_holds_it_open(tmp_path):
    with (tmp_path / "a").open("w"):
        (file,) = watch(tmp_path).waiting()
        assert not file.is_at_rest()
    with (tmp_path / "a").open():
        assert file.is_at_rest()
