from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import paraaf_keras as paraaf
from paraaf_keras.reports.readiness import judge_readiness
from paraaf_keras.reports.training_report import training_report
from paraaf_keras.runtime.assessment import assess

CURVES = {"fit": {"error": [2.0, 1.0], "val_error": [2.0, 1.5]}}


@pytest.fixture(scope="module")
def data(shear4):
    return paraaf.simulate(shear4, 80, healthy=0.5)


@pytest.fixture(scope="module")
def assessment(small_model, data):
    return assess(small_model, data)


def judged(
    assessment, cases=40, detectable=(0.1, 0.1), matrices=True, concerns=(), skipped=None, regions=False, **changes
):
    """A model with nothing against it, but for the arguments."""
    card = SimpleNamespace(
        baseline_cases=cases,
        stored_matrices=matrices,
        noise=SimpleNamespace(name="measured"),
        element_names=("deck", "pier"),
        detectable_loss=np.array(detectable),
        max_loss=0.5,
        names_elements=not regions,
    )
    tuning = SimpleNamespace(concerns=concerns, frequencies_after=np.ones(1), measured=np.ones(1), mac_after=np.ones(1))
    good = {
        "healthy_verdicts": Counter(no_damage_found=297, damaged=3),
        "damaged_verdicts": Counter(damaged=60),
        "located": 57,
        "baseline_temperatures": np.array([-5.0, 25.0]),
    }
    return judge_readiness(card, replace(assessment, **good | changes), tuning, skipped)


@pytest.mark.parametrize(
    ("fault", "answer", "words"),
    [
        ({}, "yes", "Right location in 95%"),
        ({"cases": 0}, "not_yet", "no baseline"),
        ({"cases": 0, "matrices": None}, "with_limits", "no structure"),
        ({"cases": 2}, "not_yet", "2 cases"),
        ({"cases": 12}, "with_limits", "12 cases"),
        ({"concerns": ("A mass is wrong.",)}, "not_yet", "A mass is wrong."),
        ({"baseline_temperatures": np.array([15.0, 25.0])}, "with_limits", "15 to 25 °C"),
        ({"baseline_temperatures": np.array([2.0, 35.0])}, "with_limits", "frost"),
        ({"baseline_verdicts": Counter(damaged=8, no_damage_found=32)}, "not_yet", "8 of 40 baseline cases"),
        ({"healthy_verdicts": Counter(damaged=10, no_damage_found=290)}, "with_limits", "10 of 300"),
        ({"healthy_verdicts": Counter(cannot_tell=300)}, "not_yet", "No answer"),
        ({"located": 10}, "not_yet", "17%"),
        ({"regions": True}, "with_limits", "only regions"),
        ({"located": 0, "damaged_verdicts": Counter()}, "not_yet", "No test case"),
        ({"detectable": (0.1, np.inf)}, "with_limits", "total loss can be missed in 1 of 2 elements: pier"),
        ({"skipped": {3: "no sensor moves in it"}}, "with_limits", "Mode 3 is not used: no sensor"),
    ],
)
def test_each_fault_lowers_the_answer_and_is_named_first(assessment, fault, answer, words):
    readiness = judged(assessment, **fault)
    assert readiness.answer == answer
    assert words in " ".join(readiness.sections[0][1])


def test_wrong_labels_are_not_counted_as_located(small_model, data, assessment):
    single = data[np.flatnonzero(np.count_nonzero(data.stiffness_loss, axis=1) == 1)]
    shifted = assess(small_model, replace(single, stiffness_loss=np.roll(single.stiffness_loss, 2, axis=1)))
    assert assessment.located > 0.8 * assessment.damaged_verdicts.total() > 10
    assert shifted.located < 0.2 * shifted.damaged_verdicts.total()


def test_a_small_test_set_still_gets_the_full_number_of_verdicts(shear4, tmp_path):
    assessment = paraaf.train(shear4, tmp_path, effort=0.01).assessment
    assert len(assessment.true) == 500  # of which 5% are healthy
    assert (assessment.healthy_verdicts.total(), assessment.damaged_verdicts.total()) == (300, 60)


@pytest.mark.parametrize("drawn", [True, False])
def test_the_report_opens_with_the_answer(small_model, assessment, drawn):
    card = paraaf.Predictor(small_model).card
    page = training_report(card if drawn else replace(card, geometry=None), assessment, CURVES, None, 80)
    assert page.index("Can I deploy this? Not yet.") < page.index("no baseline") < page.index("<svg")
