import signal
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from paraaf_keras import outputs
from paraaf_keras.errors import InputError
from paraaf_keras.outputs import MODES, atomic_path, check_output

STORED = {
    "modes-1.csv": outputs.MODES,
    "record-1.csv": outputs.RECORD,
    "record-1.npz": outputs.RECORD,
    "dataset-1.npz": outputs.DATA_SET,
    "model-1.onnx": outputs.MODEL,
    "model-1.keras": outputs.KERAS_MODEL,
    "detector-modal-v1.onnx": outputs.DETECTOR,
    "detector-orsr-v1.onnx": outputs.DETECTOR,
    "structure-1.toml": None,
    "history-1.sqlite": None,
}
KINDS = {*filter(None, STORED.values()), outputs.PLOT, outputs.PAGE, outputs.REPORT}


@pytest.mark.parametrize("name", STORED)
def test_a_file_is_replaced_by_its_own_kind_alone(tmp_path, name):
    content = (Path(__file__).parent / "stored" / name).read_bytes()
    target = tmp_path / "any name"
    for kind in KINDS - {STORED[name]}:
        target.write_bytes(content)
        with pytest.raises(InputError, match="is kept"), atomic_path(target, kind):
            pytest.fail("the work must not start")
        assert target.read_bytes() == content
    if STORED[name]:
        with atomic_path(target, STORED[name]) as scratch:
            scratch.write_text("new")
        assert target.read_text() == "new"


@pytest.mark.parametrize(
    ("suffix", "foreign"), [("png", b"\x89PNG\r\n"), ("svg", b"<?xml?><svg/>"), ("pdf", b"%PDF-1")]
)
def test_a_plot_replaces_no_photo_or_drawing(tmp_path, suffix, foreign):
    target = tmp_path / f"a.{suffix}"
    Figure((1, 1)).savefig(target)
    check_output(target, outputs.PLOT)
    target.write_bytes(foreign)
    with pytest.raises(InputError, match="not a plot"):
        check_output(target, outputs.PLOT)


def test_inputs_and_impossible_places_are_refused(tmp_path):
    (file := tmp_path / "m.csv").touch()
    check_output(file, MODES)  # an empty file has nothing to lose
    for target, message in ((file, "one of the inputs"), (tmp_path, "is a folder"), (file / "a", "cannot be written")):
        with pytest.raises(InputError, match=message):
            check_output(target, MODES, file)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError), atomic_path(tmp_path / "m.csv", MODES) as scratch:
        scratch.write_text("new")
        (tmp_path / "m.csv").write_text("a record")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a record"]


def test_failed_work_leaves_no_folders(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a/b/m.csv", MODES):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_terminated_work_leaves_no_folders(tmp_path):
    script = (
        "import os, time; from paraaf_keras.outputs import *\n"
        f"with atomic_path('{tmp_path}/a/b/1', MODES) as one, atomic_path('{tmp_path}/a/2', MODES):\n"
        "    one.write_text('half'); os.kill(os.getpid(), 15); time.sleep(30)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
