from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras import BadCase, InputError, Modes, Predictor, Twin, compute_modes, evaluate, load_structure, simulate
from paraaf_keras.inference.estimate import Estimate, find_damages
from paraaf_keras.runtime.assessment import assess
from paraaf_keras.training.cards import card_of_twin

INTACT = np.zeros((1, 70))


@pytest.fixture(scope="module")
def predictor(frame_model):
    return Predictor(frame_model)


@pytest.fixture(scope="module")
def as_built(frame):
    """6% stiffer than its model, with elements scattered by 5%."""
    return frame.rescaled(1.06 * np.random.default_rng(7).normal(1, 0.05, 70))


@pytest.fixture(scope="module")
def on_site(frame_model, as_built, measure):
    return Predictor(frame_model, list(measure(as_built, INTACT.repeat(30, 0), seed=1).cases()))


def shares(predictor, data):
    return Counter(
        {
            verdict: count / len(data)
            for verdict, count in Counter(case.verdict for case in predictor.predict_many(data.cases())).items()
        }
    )


def stiffer(modes, change):
    return replace(modes, frequencies=modes.frequencies * np.sqrt(1 + change))


def with_gain(modes, sensor, gain):
    return replace(modes, shapes=modes.shapes * np.where(np.array(modes.sensors) == sensor, gain, 1))


def test_a_damage_is_found_and_sized(predictor, frame):
    prediction = predictor.predict(compute_modes(frame, {22: 0.25}))
    (finding,) = prediction.findings
    assert (prediction.verdict, finding.elements[0], prediction.stiffness_loss.argmax()) == ("damaged", 22, 21)
    assert finding.low < 0.25 < finding.high
    assert "no baseline" in prediction.reason


def test_unseen_scenarios_are_scored_and_calibrated(frame_model, frame):
    data = simulate(frame, 3000, seed=99)
    assessment = assess(frame_model, data)
    stated, observed, counts = assessment.reliability()
    assert evaluate(frame_model, data).r > 0.78
    assert 0.86 < assessment.coverage < 0.94
    assert np.all(np.abs(stated - observed) < 0.04 + 1.5 / np.sqrt(counts))


def test_healthy_measurements_seldom_alarm(predictor, frame, measure):
    verdicts = shares(predictor, measure(frame, INTACT.repeat(6000, 0)))
    assert verdicts["damaged"] <= 0.01
    assert verdicts["cannot_tell"] <= 0.02
    assert "could have missed" in predictor.predict(compute_modes(frame)).reason


def test_a_uniform_change_is_temperature_up_to_3_percent(predictor, frame):
    mild, large = (predictor.predict(stiffer(compute_modes(frame), change)) for change in (-0.028, -0.08))
    assert (mild.verdict, mild.uniform_change) == ("no_damage_found", pytest.approx(-0.028, abs=1e-3))
    assert "2.8% lower" in mild.reason
    assert (large.verdict, large.beyond_range) == ("cannot_tell", True)
    assert "corrosion" in large.reason


def test_a_loss_past_the_trained_range_is_located_and_alarms_at_once(predictor, frame):
    severe = predictor.predict(compute_modes(frame, {4: 0.7}))
    assert (severe.verdict, severe.beyond_range, severe.findings[0].elements) == ("damaged", True, (4,))
    assert severe.findings[0].low < 0.7 < severe.findings[0].high < 0.75
    assert severe.probability.argmax() == 3


def test_frequencies_in_another_unit_are_named(predictor, frame):
    intact = compute_modes(frame)
    in_radians = predictor.predict(replace(intact, frequencies=2 * np.pi * intact.frequencies))
    assert in_radians.verdict == "cannot_tell"
    assert "rad/s" in in_radians.reason


def test_a_structure_that_differs_from_its_model_needs_a_baseline(predictor, on_site, as_built, measure):
    without = predictor.predict(compute_modes(as_built))
    assert without.verdict == "cannot_tell"
    assert "give a baseline" in without.reason
    assert shares(on_site, measure(as_built, INTACT.repeat(1000, 0)))["damaged"] <= 0.02
    assert on_site.predict(compute_modes(as_built, {7: 0.25})).findings[0].elements == (7,)


def test_a_baseline_with_a_wider_range_allows_a_wider_uniform_change(frame_model, frame, measure):
    cases = measure(frame, INTACT.repeat(20, 0)).cases()
    seasonal = Predictor(
        frame_model, [stiffer(case, change) for case, change in zip(cases, np.linspace(-0.07, 0.07, 20), strict=True)]
    )
    assert seasonal.predict(stiffer(compute_modes(frame), -0.06)).verdict == "no_damage_found"
    assert seasonal.predict(stiffer(compute_modes(frame, {7: 0.25}), -0.06)).findings[0].elements == (7,)
    assert seasonal.predict(stiffer(compute_modes(frame), -0.09)).verdict == "cannot_tell"


def test_with_modes_or_sensors_missing_it_answers_and_says_so(predictor, frame):
    whole = compute_modes(frame, {7: 0.2})
    no_modes = predictor.predict(Modes(whole.frequencies[:5], whole.shapes[:5], whole.sensors))
    renamed = predictor.predict(replace(whole, sensors=("X9", *whole.sensors[1:])))
    complete = predictor.predict(whole).findings[0]
    assert (no_modes.verdict, no_modes.missing_modes, renamed.missing_sensors) == ("damaged", (6, 7), ("L1",))
    assert 7 in no_modes.findings[0].elements
    assert no_modes.findings[0].high - no_modes.findings[0].low > complete.high - complete.low
    assert "modes 6 and 7" in no_modes.reason
    assert "X9" in renamed.reason


def test_few_modes_get_a_verdict_and_unnamed_sensors_an_error(predictor, frame):
    whole = compute_modes(frame)
    few, none = (predictor.predict(compute_modes(frame, {7: 0.8}).only(np.arange(count))) for count in (3, 0))
    assert (few.verdict, few.error, few.missing_modes) == ("damaged", None, (4, 5, 6, 7))
    assert (none.verdict, none.error) == ("cannot_tell", None)
    assert "sensors L1, L2" in predictor.predict(Modes(whole.frequencies)).error


@pytest.mark.parametrize(
    ("sensor", "gain", "name"), [("L3", -1, "reversed"), ("L7", 9.81, "wrongly scaled"), ("L2", 1.05, "wrongly scaled")]
)
def test_a_sensor_fault_is_named_and_the_rest_is_judged(on_site, as_built, sensor, gain, name):
    healthy, damaged = (
        on_site.predict(with_gain(compute_modes(as_built, loss), sensor, gain)) for loss in ({}, {13: 0.25})
    )
    assert (healthy.verdict, healthy.beyond_range, damaged.verdict) == ("cannot_tell", False, "damaged")
    assert [(fault.channel, fault.fault) for fault in healthy.faults + damaged.faults] == 2 * [(sensor, name)]
    assert 13 in damaged.findings[0].elements


def test_swapped_sensors_are_named(on_site, as_built):
    modes = compute_modes(as_built)
    prediction = on_site.predict(replace(modes, sensors=("L5", *modes.sensors[1:4], "L1", *modes.sensors[5:])))
    assert prediction.verdict == "cannot_tell"
    assert "sensors L1 and L5 being swapped" in prediction.reason


def test_one_misidentified_mode_is_not_taken_for_a_change_in_the_structure(on_site, as_built):
    modes = compute_modes(as_built)
    prediction = on_site.predict(replace(modes, frequencies=modes.frequencies * np.r_[1, 1, 1, 0.95, 1, 1, 1]))
    assert (prediction.verdict, prediction.beyond_range) == ("cannot_tell", False)
    assert "mode 4 being misidentified" in prediction.reason


def test_pooling_finds_what_one_measurement_misses(predictor, frame, measure):
    data = measure(frame, 0.05 * np.eye(70)[[6] * 16])
    pooled = predictor.pool(list(data.cases()))
    assert shares(predictor, data)["damaged"] < 0.5
    assert (pooled.verdict, pooled.findings[0].stiffness_loss) == ("damaged", pytest.approx(0.05, abs=0.02))
    assert 7 in pooled.findings[0].elements
    assert predictor.pool(list(measure(frame, INTACT.repeat(16, 0)).cases())).verdict == "no_damage_found"


def test_a_batch_gives_the_same_answers_in_order(predictor, frame):
    cases = [*simulate(frame, 20).cases()]
    cases.insert(3, BadCase("x", "unreadable"))
    assert [case.reason for case in predictor.predict_many(cases)] == [predictor.predict(case).reason for case in cases]


def test_mirror_elements_share_one_finding_of_the_whole_loss():
    probability = np.where(np.isin(np.arange(70), [0, 69]), 0.5, 0.001)
    estimate = Estimate(probability / 4, probability, *np.outer([0.25, 0.22, 0.28], np.ones(70)))
    (damage,) = find_damages(estimate, card_of_twin(Twin.of(load_structure("frame7")), "").screen, 0.3)
    assert (damage.elements, damage.probability, damage.loss) == ((0, 69), 1, pytest.approx(0.25))


@given(st.integers(0, 10_000))
def test_arbitrary_shapes_are_never_given_a_verdict(predictor, frame, seed):
    rng, intact = np.random.default_rng(seed), compute_modes(frame)
    shapes = np.where(rng.random((7, 14)) < 0.02, np.nan, rng.normal(size=(7, 14)) * 10.0 ** rng.integers(-9, 9))
    assert predictor.predict(replace(intact, shapes=shapes)).verdict == "cannot_tell"


def test_a_truncated_model_is_named(frame_model, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(frame_model.read_bytes()[:100_000])
    with pytest.raises(InputError, match="truncated"):
        Predictor(tmp_path / "cut.onnx")
