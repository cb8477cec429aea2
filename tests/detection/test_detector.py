import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from paraaf_keras.detection.channels import only
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.runtime.detector import Detector
from paraaf_keras.signals.record import Record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.training.learning import learn

FRAME = load_structure("frame7")
STORED = Path(__file__).parents[1] / "stored"


def ambient(seed, **options):
    random = np.random.default_rng(seed)
    usual = {"temperature": random.uniform(-10, 35), "excitation": 10 ** random.uniform(-0.5, 0.5)}
    return simulate_record(FRAME, seed=seed, **{"duration": 240, "rate": 80} | usual | options)


def impact(seed, storeys=(1, 1, 1)):
    """The free decay of a three-storey shear frame after a blow to its top."""
    random, springs = np.random.default_rng(seed), 1e4 * np.array(storeys)
    stiffness = np.diag(springs + np.r_[springs[1:], 0]) - np.diag(springs[1:], 1) - np.diag(springs[1:], -1)
    squares, shapes = np.linalg.eigh(stiffness)
    phases = np.maximum(np.arange(2048) / 256 - random.uniform(0, 0.5), 0)[:, None] * np.sqrt(squares)
    motion = (shapes[2] * np.exp(-0.006 * phases) * np.sin(phases)) @ shapes.T * random.uniform(0.3, 3)
    return Record(motion + random.normal(0, 1e-3, motion.shape), 256, ("a", "b", "c"))


def learnt(records, folder):
    learn(records, folder / "detector.onnx")
    return Detector(folder / "detector.onnx")


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return learnt(map(ambient, range(30)), tmp_path_factory.mktemp("frame"))


def test_healthy_records_pass(detector):
    assert {detector.detect(ambient(seed)).verdict for seed in range(100, 120)} == {"no_damage_found"}


@pytest.mark.parametrize(
    "day", [{"excitation": 0.05}, {"excitation": 1e3}, {"damping": 0.016}, {"temperature": 60}, {"duration": 1200}]
)
def test_conditions_beyond_the_learnt_ones_pass(detector, day):
    assert detector.detect(ambient(120, **day)).verdict == "no_damage_found"


@pytest.mark.parametrize("loss", [{7: 0.1}, {30: 0.3}, {1: 0.95}, np.full(70, 0.4)])
def test_damage_is_found(detector, loss):
    result = detector.detect(ambient(121, loss=loss))
    assert (result.verdict, result.faults) == ("damaged", ())
    assert result.score > result.threshold
    assert min(change.frequency_change for change in result.frequencies) < 0


def test_the_sensors_named_are_near_the_damage(detector):
    for element, floor in (1, 1), (10, 3), (21, 7):
        named = [detector.detect(ambient(seed, loss={element: 0.3})).sensors for seed in range(122, 125)]
        assert np.mean([int(name[1]) for names in named for name in names]) == pytest.approx(floor, abs=1.5)


@pytest.mark.parametrize(
    ("gain", "fault", "if_healthy"),
    [
        (0, "dead", "no_damage_found"),
        (np.nan, "dead", "no_damage_found"),
        (-1, "reversed", "cannot_tell"),
        (9.81, "scaled", "cannot_tell"),
    ],
)
@pytest.mark.parametrize("loss", [0, 0.3])
def test_a_fault_is_named_and_the_rest_judged(detector, gain, fault, if_healthy, loss):
    verdict = "damaged" if loss else if_healthy
    record = ambient(123, loss={7: loss})
    record.samples[:, 4] *= gain
    result = detector.detect(record)
    assert (result.verdict, result.faults) == (verdict, (Fault("L5", fault),))
    assert f"L5 ({fault})" in result.reason


def test_swapped_cables_are_named(detector):
    record = ambient(124)
    record.samples[:, [1, 12]] = record.samples[:, [12, 1]]
    result = detector.detect(record)
    assert (result.verdict, result.faults) == ("cannot_tell", (Fault("L2", "swapped"), Fault("R6", "swapped")))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda samples: np.roll(samples, 1, axis=1),
        lambda samples: np.column_stack([np.roll(samples[:, 0], 1), samples[:, 1:]]),
        lambda samples: samples * np.linspace(0.88, 1.12, 14),
    ],
    ids=["every cable moved", "one channel late", "all gains off"],
)
def test_where_a_fault_and_damage_both_fit_both_are_named(detector, spoil):
    record = ambient(125)
    result = detector.detect(replace(record, samples=spoil(record.samples)))
    assert result.verdict == "cannot_tell"
    assert "fault" in result.reason and "damage" in result.reason


def test_an_earthquake_is_neither_judged_nor_learnt(detector, tmp_path):
    def shaken(record):
        record.samples[8000:9000] *= 1 + 60 * np.hanning(1000)[:, None]
        return replace(record, name="earthquake")

    result = detector.detect(shaken(ambient(130, loss={7: 0.3})))
    assert (result.verdict, result.score, result.error) == ("cannot_tell", None, None)
    assert "transient" in result.reason
    learning = learn([shaken(ambient(131)), *map(ambient, range(20))], tmp_path / "detector.onnx")
    assert (learning.records, list(learning.left_out)) == (20, ["earthquake"])


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_no_vibration_is_not_health(detector, noise):
    result = detector.detect(ambient(126, excitation=0, noise=noise))
    assert (result.verdict, result.error) == ("cannot_tell", None)


@pytest.mark.parametrize("frequency", [2.2, 2.55, 9.5])
@pytest.mark.parametrize("excitation", [0, 1])
def test_a_machine_is_not_damage(detector, frequency, excitation):
    record = ambient(129, excitation=excitation)
    hum = np.sin(2 * np.pi * frequency * np.arange(len(record.samples)) / record.rate)
    record.samples[:] += np.outer(hum, np.linspace(0.002, 0.01, 14))
    assert detector.detect(record).verdict == ("no_damage_found" if excitation else "cannot_tell")


def test_channel_order_and_units_mean_nothing(detector):
    record = ambient(127)
    other = only(replace(record, samples=record.samples * 1e6), record.channels[::-1])
    assert detector.detect(other).score == pytest.approx(detector.detect(record).score, rel=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: replace(record, rate=100), "100 Hz, but the detector has 80 Hz"),
        (lambda record: only(record, record.channels[1:]), "missing here: L1"),
        (lambda record: replace(record, samples=record.samples[:800]), "at least 24 s"),
    ],
)
def test_an_unsuitable_record_gets_a_clear_error(detector, change, message):
    result = detector.detect(change(ambient(128)))
    assert (result.verdict, result.score) == ("cannot_tell", None)
    assert message in result.to_json()["error"]


@pytest.mark.parametrize("channels", [("a", "b", "c"), ("c",)])
def test_impact_records(tmp_path, channels):
    detector = learnt((only(impact(seed), channels) for seed in range(20)), tmp_path)
    for storeys, verdict in ((1, 1, 1), "no_damage_found"), ((1, 0.8, 1), "damaged"), ((0.3, 1, 1), "damaged"):
        assert {detector.detect(only(impact(seed, storeys), channels)).verdict for seed in range(30, 35)} == {verdict}


def test_frost_is_learnt_without_a_thermometer(tmp_path):
    def frosty(seed, **options):
        steepness = np.linspace(0.004, 0.012, 70)
        return ambient(seed, stiffness_law=lambda t: 1 - 0.002 * t + steepness * max(-t, 0), **options)

    detector = learnt(map(frosty, range(40)), tmp_path)
    assert {detector.detect(frosty(50, temperature=t)).verdict for t in (-10, -3, 5, 35)} == {"no_damage_found"}
    assert detector.detect(frosty(51, temperature=-8, loss={10: 0.2})).verdict == "damaged"


@pytest.mark.parametrize(
    ("name", "storeys", "verdict", "score"),
    [
        ("modal-v1", (1, 0.97, 1), "no_damage_found", 0.252716),
        ("modal-v1", (1, 0.8, 1), "damaged", 19.32495),
        ("modal-v1", (0.3, 1, 1), "damaged", 133.6330),
        ("modal-v1", (2, 2, 2), "damaged", 581.1524),
        ("modal-v2", (1, 0.97, 1), "no_damage_found", 0.251954),
        ("modal-v2", (1, 0.8, 1), "damaged", 19.3092),
        ("orsr-v1", (1, 1, 1), "no_damage_found", 0.729167),
        ("orsr-v1", (2, 2, 2), "damaged", 1.469239),
    ],
)
def test_stored_files_keep_their_scores(name, storeys, verdict, score):
    detector = Detector(STORED / f"detector-{name}.onnx")
    assert (detector.method, detector.rate, detector.channels) == (name[:-3], 256, ("a", "b", "c"))
    result = detector.detect(impact(40, storeys))
    assert (result.verdict, result.score) == (verdict, pytest.approx(score, rel=1e-4))


def test_incomplete_metadata_is_bad_input(tmp_path):
    model = onnx.load(STORED / "detector-modal-v1.onnx")
    onnx.helper.set_model_props(model, {"paraaf": json.dumps({"kind": "detector", "format_version": 1})})
    onnx.save(model, tmp_path / "bare.onnx")
    with pytest.raises(InputError, match="metadata is incomplete"):
        Detector(tmp_path / "bare.onnx")
