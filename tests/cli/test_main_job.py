import json
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import paraaf_keras as paraaf
from paraaf_keras.cli.main import COMMANDS, main
from paraaf_keras.reports.training_report import training_report
from paraaf_keras.runtime.assessment import assess

ROOT = Path(__file__).parents[2]


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


@pytest.fixture
def damaged(frame_model):
    return frame_model.with_name("damaged.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert run(command, "--help").stdout.startswith("Usage")


def test_the_demo_leaves_a_model_a_picture_and_an_offline_report(frame_model):
    folder = frame_model.parent
    assert {path.name for path in folder.iterdir()} == {
        "model.keras",
        "model.onnx",
        "report.html",
        "damaged.csv",
        "damage.png",
    }
    report = (folder / "report.html").read_text()
    assert all(part in report for part in ("Training curves", "Predicted against true", "smallest detectable loss"))
    assert 'src="http' not in report
    assert 'href="http' not in report


def test_predict_prints_the_documented_json_and_a_plot(frame_model, damaged, tmp_path):
    result = run("predict", frame_model, damaged, "--json", "--plot", tmp_path / "p.svg")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["findings"][0]["elements"][0]) == (0, "damaged", 22)
    assert set(answer["elements"][21]) == {"id", "name", "stiffness_loss", "probability", "low", "high"}
    assert (tmp_path / "p.svg").stat().st_size > 5000


def test_a_bad_case_does_not_stop_the_batch(frame_model, damaged, tmp_path):
    header, *rows = damaged.read_text().splitlines()
    cells = [["bad", *row.split(",")[1:]] for row in rows]
    cells[2][2] = "-12.5"
    (tmp_path / "m.csv").write_text("\n".join([header, *map(",".join, cells), *rows]))
    result = run("predict", frame_model, tmp_path / "m.csv", "--json")
    bad, good = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, bad["verdict"], good["verdict"]) == (2, "cannot_tell", "damaged")
    assert "-12.5" in bad["error"]
    assert "-12.5" in result.stderr


def test_simulate_then_evaluate(frame_model, tmp_path):
    assert run("simulate", "frame7-mixed", "--samples", 500, "--seed", 8, "--out", tmp_path / "d.npz").exit_code == 0
    assert json.loads(run("evaluate", frame_model, tmp_path / "d.npz", "--json").stdout)["r"] > 0.7
    run("simulate", "frame7", "--samples", 5, "--out", tmp_path / "d.npz")
    other = run("evaluate", frame_model, tmp_path / "d.npz")
    assert other.exit_code == 2
    assert "lacks sensor V1" in other.stderr


def test_an_output_never_replaces_an_input(frame_model):
    keras_file = frame_model.with_suffix(".keras")
    result = run("export", keras_file, "--out", keras_file)
    assert (result.exit_code, keras_file.read_bytes()[:2]) == (2, b"PK")


def test_suggested_sensors_are_toml():
    assert len(tomllib.loads(run("sensors", "frame7", "--suggest", 6).stdout)["sensors"]) == 6


def test_users_names_stay_text_in_the_report(small_model, shear4):
    card = replace(paraaf.Predictor(small_model).card, structure="<script>alert(1)</script>")
    curves = {"fit": {"error": [2.0, 1.0], "val_error": [2.0, 1.5]}}
    page = training_report(card, assess(small_model, paraaf.simulate(shear4, 50)), curves, None, 50)
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def python(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=True).stdout


def test_predicting_imports_nothing_heavy(frame_model, damaged):
    program = "import sys, paraaf_keras.cli.main as m; m.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    printed = python("-c", program, "predict", frame_model, damaged)
    assert "damaged" in printed
    assert not {"tensorflow", "keras", "scipy", "matplotlib"} & set(printed.split())


def test_telemetry_is_off_before_onnxruntime_loads(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    program = "import paraaf_keras, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert python("-c", program).split() == ["1", "False"]


def test_the_export_and_minimal_predict_scripts(frame_model, damaged, tmp_path):
    python(ROOT / "export" / "export_onnx.py", frame_model.with_suffix(".keras"), tmp_path / "m.onnx")
    assert (
        python(ROOT / "export" / "predict.py", tmp_path / "m.onnx", damaged).splitlines()[1].startswith("  element 22 ")
    )
