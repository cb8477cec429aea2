import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from paraaf_keras.batches import MAX_WORKERS
from paraaf_keras.detection.baseline import threshold_for
from paraaf_keras.detection.orsr import cut_windows, orsr
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.detector import Detector
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.record import Record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.training.learning import learn

FRAME = load_structure("frame7")
OLD = (Path(__file__).parents[1] / "stored" / "detector-modal-v1.onnx").read_bytes()


def ambient(seed, **options):
    return simulate_record(FRAME, duration=60, rate=80, seed=seed, **options)


def test_records_are_streamed_and_one_valid_file_is_left(tmp_path):
    alive = weakref.WeakSet()

    def records():
        for record in map(ambient, range(20)):
            alive.add(record)
            assert len(alive) <= 2 * MAX_WORKERS + 3
            yield record

    result = learn(records(), tmp_path / "detector.onnx")
    assert result.frequencies == pytest.approx([2.508, 7.541, 12.592, 17.544, 22.155, 26.019, 28.638], rel=0.003)
    assert [path.name for path in tmp_path.iterdir()] == ["detector.onnx"]
    onnx.checker.check_model(tmp_path / "detector.onnx", full_check=True)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (lambda: map(ambient, range(3)), "at least 20, so add 17 more"),
        (lambda: [], "at least 20"),
        (lambda: [ambient(0), *[replace(ambient(1), rate=90)] * 20], "90 Hz, but the first record"),
        (lambda: (ambient(seed, excitation=0) for seed in range(20)), "no resonance"),
        (lambda: [ambient(0, excitation=0, noise=0)] * 20, "every channel is faulty"),
    ],
)
def test_a_refusal_says_why_and_keeps_the_old_file(tmp_path, records, message):
    (tmp_path / "old.onnx").write_bytes(OLD)
    with pytest.raises(InputError, match=message):
        learn(records(), tmp_path / "old.onnx")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [OLD]


def test_faults_and_odd_records_are_reported_and_do_not_blunt_the_detector(tmp_path):
    records = [ambient(seed) for seed in range(24)] + [ambient(24, loss={1: 0.6}, name="odd")]
    for record in records:
        record.samples[:, 0] = 0
    records[3].samples[:, 5] = np.nan
    result = learn(records, tmp_path / "detector.onnx")
    assert result.channels == FRAME.sensors[1:]
    assert Fault("L6", "dead") in result.faults[records[3].name]
    assert result.odd_records == ("odd",)
    detector = Detector(tmp_path / "detector.onnx")
    assert detector.detect(ambient(30)).reason.endswith("healthy scatter; left out: L1 (faulty when learning)")
    assert detector.detect(ambient(31, loss={13: 0.3})).verdict == "damaged"


def test_the_threshold_is_never_below_chance_and_has_room_above_a_wide_scatter():
    scores = np.random.default_rng(0).chisquare(10, 2000) / 10
    assert threshold_for(0.01 * scores[:50]) == 1
    assert np.mean(1.5 * 10 * scores[50:] > threshold_for(10 * scores[:50])) < 0.01


def test_the_grandstands_damage_scores_above_its_health(tmp_path, shared_data):
    def windows(state, numbers):
        return [read_record(shared_data / "grandstand" / state / f"{number}.csv", 1024) for number in numbers]

    learn(windows("a01", range(21)), tmp_path / "detector.onnx")
    detector = Detector(tmp_path / "detector.onnx")
    healthy, damaged = ([detector.detect(one) for one in windows(state, range(21, 29))] for state in ("a01", "a11"))
    assert {each.verdict for each in healthy} == {"no_damage_found"}
    assert np.median([each.score for each in damaged]) > max(each.score for each in healthy)


def test_orsr_is_the_papers_ratio_on_scaled_windows():
    windows = cut_windows(Record(np.arange(10.0, 19)[:, None], 1, ("a",)), 3)
    assert windows.ravel() == pytest.approx(np.linspace(-1, 1, 9))
    assert orsr(windows, windows / 10) == pytest.approx(np.full((3, 1), 20))


def test_orsr_learns_and_finds_a_gross_change(tmp_path):
    learn(map(ambient, range(20)), tmp_path / "orsr.onnx", "orsr", window=32)
    detector = Detector(tmp_path / "orsr.onnx")
    assert detector.detect(ambient(30, excitation=3)).verdict == "no_damage_found"
    assert detector.detect(ambient(31, loss=np.full(70, 0.3))).verdict == "damaged"
