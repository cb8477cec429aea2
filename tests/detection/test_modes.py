"""The detector on modes files."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from paraaf_keras import BadCase, Detector, InputError, Modes, Record, learn, read_modes
from paraaf_keras.cli.main import main
from paraaf_keras.modal.types import Fault

STORED = Path(__file__).parents[1] / "stored"
FREQUENCIES = np.array([2.0, 7.8, 17.5, 31.0])
SHAPES = np.sin(np.pi * np.outer([1, 2, 3, 4], [0.1, 0.27, 0.4, 0.55, 0.7, 0.86]))


def case(seed, degrees=None, factors=1.0):
    rng = np.random.default_rng(seed)
    degrees = rng.uniform(5, 30) if degrees is None else degrees
    weather = 1 - degrees * np.array([3, 5, 4, 6]) * 1e-4 + (degrees < 0) * np.array([0.08, 0.15, 0.11, 0.14])
    frequencies = FREQUENCIES * weather * factors * rng.normal(1, 0.001, 4)
    return Modes(
        frequencies,
        SHAPES + rng.normal(0, 0.004, SHAPES.shape),
        tuple("abcdef"),
        str(seed),
        temperatures={"air": degrees},
    )


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = tmp_path_factory.mktemp("modes") / "detector.onnx"
    learn([*map(case, range(80)), BadCase("bad", "line 3: junk")], path)
    return Detector(path)


def test_healthy_cases_pass_whatever_they_lack(detector):
    cases = [case(seed) for seed in range(100, 120)]
    cases += [cases[0].only([3, 1]), Modes(cases[1].frequencies), replace(cases[2], temperatures={})]
    assert {detector.detect(each).verdict for each in cases} == {"no_damage_found"}


@pytest.mark.parametrize("factors", [[0.985, 1, 1, 1], [1, 0.92, 0.9, 1], 0.9, [0.5, 0.6, 0.3, 0.7], 0.55])
def test_fallen_frequencies_are_damage_however_far_they_fall(detector, factors):
    assert detector.detect(case(100, factors=np.array(factors))).verdict == "damaged"


def test_shapes_that_no_wiring_explains_are_damage(detector):
    result = detector.detect(replace(case(100), shapes=SHAPES + np.random.default_rng(0).normal(0, 1, SHAPES.shape)))
    assert (result.verdict, result.faults) == ("damaged", ())


@pytest.mark.parametrize(("factor", "words"), [(0.98, "% lower"), (1.02, "% higher")])
@pytest.mark.parametrize("logged", [True, False])
def test_a_logger_whose_rate_is_off_is_named(detector, factor, words, logged):
    wrong = case(100, 17.5, factor)
    result = detector.detect(wrong if logged else replace(wrong, temperatures={}))
    assert result.verdict == "cannot_tell"
    assert "sampling rate" in result.reason and words in result.reason


@pytest.mark.parametrize(("factors", "verdict"), [(1, "cannot_tell"), ([0.97, 1, 1, 1], "damaged")])
def test_a_reversed_sensor_is_left_out(detector, factors, verdict):
    wrong = case(100, factors=np.array(factors))
    result = detector.detect(replace(wrong, shapes=wrong.shapes * [1, 1, -1, 1, 1, 1]))
    assert (result.verdict, result.faults) == (verdict, (Fault("c", "reversed"),))


def test_unseen_frost_is_said_so_and_hides_no_fall(detector):
    result = detector.detect(case(100, -6))
    assert result.verdict == "cannot_tell" and "frost" in result.reason
    assert detector.detect(case(100, -6, np.array([0.85, 1, 1, 1]))).verdict == "damaged"


def test_a_record_is_identified_first(detector):
    rng, modes = np.random.default_rng(0), case(100)
    ratio = np.fft.rfftfreq(60_000, 1 / 100)[:, None] / (modes.frequencies * [1, 0.9, 1, 0.92])
    motion = np.fft.irfft(
        np.fft.rfft(rng.normal(size=(60_000, 4)), axis=0) * ratio**2 / (1 - ratio**2 + 0.02j * ratio), axis=0
    )
    result = detector.detect(Record(motion @ SHAPES + rng.normal(0, 0.1, (60_000, 6)), 100, modes.sensors))
    assert result.verdict == "damaged"
    assert sorted(change.frequency_change for change in result.frequencies)[:2] == pytest.approx(
        [-0.1, -0.08], abs=0.015
    )


def test_unsuitable_cases_get_a_clear_error(detector, tmp_path):
    assert "none of the detector's sensors" in detector.detect(replace(case(1), sensors=tuple("uvwxyz"))).error
    assert "learnt from acceleration records" in Detector(STORED / "detector-modal-v1.onnx").detect(case(1)).error
    assert detector.detect(Modes([])).verdict == "cannot_tell"
    with pytest.raises(InputError, match="needs acceleration records"):
        learn(map(case, range(30)), tmp_path / "orsr.onnx", "orsr")


def tracked_table(path, seed, count, step=1.0):
    """Two of the four frequencies are nearer than the seasons move them, and most rows are incomplete."""
    rng = np.random.default_rng(seed)
    season = 1 + 0.02 * np.cos(np.linspace(0, 2 * np.pi, count))[:, None] * [1, 0.8, 1.1, 0.5]
    table = np.array([2.3 * step, 3.5, 3.58, 4.2]) * season * rng.normal(1, 0.003, (count, 4))
    table[rng.random(table.shape) < [0, 0.4, 0.6, 0.3]] = np.nan
    rows = (",".join([str(number), *(f"{value:.4f}" for value in row)]) for number, row in enumerate(table))
    path.write_text("\n".join(["case,f1 (Hz),f2 (Hz),f3 (Hz),f4 (Hz)", *rows]).replace("nan", ""))
    return str(path)


def test_tracked_frequencies_in_the_base_install(tmp_path):
    out = str(tmp_path / "detector.onnx")
    program = "import sys; sys.modules.update(onnx=None, keras=None); from paraaf_keras.cli.main import main; main()"
    subprocess.run(
        [sys.executable, "-c", program, "learn", tracked_table(tmp_path / "a.csv", 0, 1000), "--out", out], check=True
    )
    for step, verdict, share in (1, "no_damage_found", 0.98), (0.97, "damaged", 0.9):
        done = CliRunner().invoke(main, ["detect", out, tracked_table(tmp_path / "b.csv", 1, 400, step), "--json"])
        assert np.mean([json.loads(line)["verdict"] == verdict for line in done.stdout.splitlines()]) > share


@pytest.mark.parametrize(("numbers", "tracks"), [("1 3 2 3", [[1, 3], [2, 3]]), ("1 2 1 2", [None, None])])
def test_only_numbers_that_skip_are_tracks(tmp_path, numbers, tracks):
    rows = [f"{name},{number},{number}.5" for name, number in zip("aabb", numbers.split(), strict=True)]
    (tmp_path / "modes.csv").write_text("\n".join(["case,mode,frequency_hz", *rows]))
    assert [
        each.tracks if each.tracks is None else each.tracks.tolist() for each in read_modes(tmp_path / "modes.csv")
    ] == tracks


def test_a_measured_tower_stays_healthy_in_its_third_week(tmp_path, shared_data):
    cases = read_modes(shared_data / "geyer" / "modes.csv")
    learnt = [each for each in cases if each.case < "2026-06-15"]
    learn(learnt[::3], tmp_path / "geyer.onnx")
    verdicts = np.array(
        [result.verdict for result in map(Detector(tmp_path / "geyer.onnx").detect, cases[len(learnt) :])]
    )
    assert np.mean(verdicts == "damaged") <= 0.02
    assert np.mean(verdicts == "no_damage_found") > 0.7


@pytest.mark.parametrize(
    ("degrees", "factors", "verdict", "score"),
    [
        (15, [1, 1, 1, 1], "no_damage_found", 0.4533),
        (-5, [1, 1, 1, 1], "no_damage_found", 0.5014),
        (15, [0.97, 1, 1, 1], "damaged", 130.2735),
        (-5, [1, 0.97, 1, 1], "damaged", 47.3032),
    ],
)
def test_a_file_of_format_2_keeps_its_scores(degrees, factors, verdict, score):
    result = Detector(STORED / "detector-modes-v2.onnx").detect(case(500, degrees, np.array(factors)))
    assert (result.verdict, result.score) == (verdict, pytest.approx(score, rel=1e-3))
