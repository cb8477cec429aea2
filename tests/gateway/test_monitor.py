import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing

import onnx
import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway import judging
from paraaf_keras.gateway.monitor import MAX_ATTEMPTS, monitor
from paraaf_keras.runtime.detector import Detection, Detector
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction
from paraaf_keras.signals.files import write_record


def test_from_files_to_an_alarm_that_a_person_clears(folder, paraaf):
    folder.drop("a.csv")
    (folder.inbox / "b.csv").write_bytes(b"\0\1 nothing like a record")
    for number in range(5):
        folder.drop(f"c{number}.npz", loss={2: 0.25})
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.inbox.iterdir()}

    run = paraaf("monitor", folder.file, "--once", "--json")
    entries = run.lines
    assert run.exit_code == 2
    assert [entry["verdict"] for entry in entries] == ["no_damage_found", "cannot_tell"] + ["damaged"] * 5
    assert [entry["record"] for entry in entries if "error" in entry] == ["b.csv"]
    assert {entry["model"] for entry in entries} == {Predictor(folder.site.model).digest}
    assert entries[-1]["prediction"]["verdict"] == entries[-1]["detection"]["verdict"] == "damaged"
    assert [len(entry["alarms"]) for entry in entries] == [0, 0, 0, 0, 0, 1, 0]
    assert paraaf("history", folder.file, "--json").lines == entries
    assert paraaf("history", folder.file, "--json", "--last", 2).lines == entries[-2:]
    again = paraaf("monitor", folder.file, "--once")
    assert (again.exit_code, again.stdout) == (0, "")
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.inbox.iterdir()}

    (alarm,) = paraaf("history", folder.file, "--alarms", "--json").lines
    assert (alarm["state"], alarm["findings"][0]["elements"]) == ("raised", [2])
    assert "Open alarm 1" in paraaf("history", folder.file).stderr
    assert paraaf("history", folder.file, "--clear", 7).exit_code == 2
    assert paraaf("history", folder.file, "--clear", 1, "--json").lines[0]["state"] == "cleared"


@pytest.mark.parametrize(
    ("model", "detector", "verdict"),
    [
        ("damaged", "cannot_tell", "damaged"),
        ("no_damage_found", "damaged", "damaged"),
        ("cannot_tell", "no_damage_found", "cannot_tell"),
        ("no_damage_found", "cannot_tell", "cannot_tell"),
    ],
)
def test_the_worse_verdict_counts(folder, monkeypatch, model, detector, verdict):
    monkeypatch.setattr(Predictor, "predict", lambda *_: Prediction("", model, "m"))
    monkeypatch.setattr(Detector, "detect", lambda *_: Detection("", detector, "d"))
    folder.drop()
    (entry,) = folder.run()
    assert (entry.verdict, entry.prediction["verdict"], entry.detection["verdict"]) == (verdict, model, detector)


@pytest.mark.parametrize("part", ["model", "detector"])
def test_either_part_is_enough(folder, part):
    folder.configure(parts=[part]).drop()
    folder.drop(loss={2: 0.25})
    assert [entry.verdict for entry in folder.run()] == ["no_damage_found", "damaged"]


def test_a_collapsing_storey_alarms_on_its_first_record(folder):
    folder.drop(loss={1: 0.8})
    assert [alarm["kind"] for alarm in folder.run()[0].alarms] == ["beyond_range"]


def test_a_dead_sensor_is_named_and_is_no_damage(folder, simulate):
    record = simulate(1)
    record.samples[:, 2] = 0
    write_record(folder.inbox / "a.npz", record)
    (entry,) = folder.run()
    assert entry.faults == [{"channel": "F3", "fault": "dead"}]
    assert entry.verdict != "damaged"


def test_touching_and_moving_make_no_new_record_but_new_content_does(folder):
    path = folder.drop("a.npz")
    folder.run()
    os.utime(path, (5, 5))
    assert folder.run() == []
    (folder.inbox / "old").mkdir()
    path.rename(folder.inbox / "old/a.npz")
    assert folder.run() == []
    for _ in range(2):
        os.utime(folder.drop("a.npz"), (5, 5))
        assert len(folder.run()) == 1
    shutil.copy2(path, folder.inbox / "copy.npz")
    folder.run()
    assert [entry.record for entry in folder.entries()] == ["a.npz", "a.npz", "copy.npz", "a.npz"]


def test_a_file_that_is_written_during_the_wait_is_left_for_the_next_run(folder, monkeypatch):
    path = folder.configure(settle=60).drop("a.csv")
    whole = path.read_bytes()
    path.write_bytes(whole[:5000])
    monkeypatch.setattr(time, "sleep", lambda _: path.write_bytes(whole))
    assert folder.run() == []
    monkeypatch.undo()
    assert [entry.verdict for entry in folder.configure().run()] == ["no_damage_found"]


def test_a_file_that_grows_after_its_verdict_keeps_one_entry(folder):
    path = folder.drop("a.csv")
    whole = path.read_bytes()
    path.write_bytes(whole[:500])
    (early,) = folder.run()
    path.write_bytes(whole)
    folder.run()
    assert [(entry.verdict, entry.replaces) for entry in folder.entries()] == [("no_damage_found", early.id)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_utf8_is_stored_once(folder):
    (folder.inbox / os.fsdecode(b"br\xfccke.csv")).write_text("x")
    assert [len(folder.run()) for _ in range(2)] == [1, 0]


def test_a_model_is_replaced_between_records_and_a_broken_one_is_refused_even_after_a_restart(folder, paraaf):
    other = onnx.load(folder.site.model)
    other.doc_string = "retrained"
    for _ in range(3):
        folder.drop()
    running = monitor(folder.site, once=True)
    first = next(running)
    onnx.save(other, folder.site.model)
    second = next(running)
    folder.site.model.write_bytes(other.SerializeToString()[:1000])
    third = next(running)
    with pytest.raises(InputError, match="last good file stays"):
        next(running)
    folder.drop()
    (fourth,) = paraaf("monitor", folder.file, "--once", "--json").lines
    assert first.model != second.model == third.model == fourth["model"]
    assert fourth["verdict"] == "no_damage_found"


def test_a_site_that_never_had_a_good_model_does_not_start(bare):
    with pytest.raises(InputError, match=r"model\.onnx"):
        bare.run()


def test_a_second_monitor_is_refused_until_the_first_has_ended(folder):
    folder.drop()
    with closing(monitor(folder.site)) as first:
        next(first)
        with pytest.raises(InputError, match="another monitor"):
            folder.run()
    assert folder.run() == []


def test_a_record_that_keeps_killing_the_monitor_is_given_up(folder, monkeypatch):
    def read_or_die(path, *args, read=judging.read_record, **options):
        return sys.exit() if path.endswith("0001.npz") else read(path, *args, **options)

    folder.drop()
    folder.drop()
    monkeypatch.setattr(judging, "read_record", read_or_die)
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            folder.run()
    assert [entry.verdict for entry in folder.run()] == ["cannot_tell", "no_damage_found"]


def test_the_watchdog_is_fed(folder, monkeypatch, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("s") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
        folder.run()
        assert manager.recv(99, socket.MSG_DONTWAIT) == b"WATCHDOG=1"


def test_monitor_and_page_need_no_extra(folder):
    folder.drop()
    script = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "keras", "onnx", "paho", "fastapi", "starlette", "uvicorn"]))
from paraaf_keras.cli.main import main
main(["monitor", "site.toml", "--once"], standalone_mode=False)
main(["history", "site.toml", "--html", "page.html"])
"""
    subprocess.run([sys.executable, "-c", script], cwd=folder.path, check=True)
    assert "No damage found" in (folder.path / "page.html").read_text()
