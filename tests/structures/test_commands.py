import json

import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from numpy.testing import assert_allclose

from paraaf_keras.cli.main import main
from paraaf_keras.modal.files import read_modes
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.starters import TEMPLATES


def paraaf(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("template", sorted(path.stem for path in TEMPLATES.glob("*.toml")))
def test_every_template_runs_as_written(tmp_path, template):
    file, plot = tmp_path / "mine.toml", tmp_path / "modes.png"
    assert paraaf("init", template, file).exit_code == 0
    result = paraaf("modes", file, "--loss", "1=0.2", "--json", "--plot", plot)
    frequencies = [mode["frequency_hz"] for mode in json.loads(result.stdout)["modes"]]
    assert len(frequencies) >= 3 and frequencies == sorted(frequencies)
    assert imread(plot)[..., :3].std() > 0.02


def test_init_lists_templates_and_overwrites_nothing(tmp_path):
    assert {"frame", "site"} <= {json.loads(line)["template"] for line in paraaf("init", "--json").stdout.splitlines()}
    file = tmp_path / "mine.toml"
    file.write_text("my work")
    assert (paraaf("init", "frame", file).exit_code, file.read_text()) == (2, "my work")
    assert "use one of" in paraaf("init", "bridge", tmp_path / "new.toml").stderr


def test_modes_file_round_trips(tmp_path, mixed):
    result = paraaf("modes", "frame7-mixed", "--loss", "22=25%", "--loss", "3=0,1", "--out", tmp_path / "m.csv")
    [written], expected = read_modes(tmp_path / "m.csv"), compute_modes(mixed, {22: 0.25, 3: 0.1})
    assert_allclose(written.frequencies, expected.frequencies, rtol=1e-14)
    assert_allclose(written.shapes, expected.shapes, rtol=1e-14)
    assert f"{expected.frequencies[0]:.6g}" in result.stdout


def test_elements_are_listed():
    assert "22  beam 1 (1/4)" in paraaf("modes", "frame7", "--elements").stdout


def test_a_mode_that_no_sensor_sees_is_pointed_out(tmp_path):
    file = tmp_path / "beam.toml"
    file.write_text((TEMPLATES / "beam.toml").read_text().replace("modes = 4", "modes = 5"))
    assert "No sensor moves in mode 5" in paraaf("modes", file).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["frame8"], "no such structure file"),
        (["frame7", "--loss", "71=0.2"], "numbered 1 to 70"),
        (["frame7", "--loss", "0=0.2"], "numbered 1 to 70"),
        (["frame7", "--loss", "1=25"], "a fraction"),
        (["frame7", "--loss", "1=nan"], "a fraction"),
        (["frame7", "--loss", "22"], "as in 22=0.25"),
        (["frame7", "--loss", "1=0.1", "--loss", "1=0.2"], "twice"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, words, message):
    result = paraaf("modes", *words, "--out", tmp_path / "m.csv")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr
