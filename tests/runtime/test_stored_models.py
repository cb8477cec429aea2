"""Model files of each released version give the numbers that they gave then."""

from dataclasses import replace
from pathlib import Path

import pytest

from paraaf_keras import Predictor, compute_modes

STORED = Path(__file__).parents[1] / "stored"


def numbers(prediction):
    return [(one.elements, [one.probability, one.stiffness_loss, one.low, one.high]) for one in prediction.findings]


@pytest.mark.parametrize(
    ("element", "loss", "expected"),
    [
        (1, 0.08, [0.9963, 0.0831, 0.0621, 0.1041]),
        (2, 0.12, [1.0, 0.127, 0.1088, 0.1451]),
        (3, 0.3, [1.0, 0.295, 0.2792, 0.3109]),
        (1, 0.45, [1.0, 0.4561, 0.4441, 0.4681]),
    ],
)
def test_version_1_locates_and_sizes_as_it_did(shear4, element, loss, expected):
    prediction = Predictor(STORED / "model-1.onnx").predict(compute_modes(shear4, {element: loss}))
    assert (prediction.verdict, numbers(prediction)) == ("damaged", [((element,), pytest.approx(expected, abs=1e-4))])


def test_version_1_keeps_its_other_verdicts(shear4):
    predictor = Predictor(STORED / "model-1.onnx")
    healthy, two, severe = (predictor.predict(compute_modes(shear4, loss)) for loss in ({}, {1: 0.3, 3: 0.2}, {2: 0.8}))
    assert (healthy.verdict, two.verdict, severe.verdict) == ("no_damage_found", "damaged", "cannot_tell")
    assert {finding.elements for finding in two.findings} == {(1,), (3,)}
    assert severe.beyond_range
    assert predictor.card.detectable_loss == pytest.approx([0.0506, 0.0525, 0.0531, 0.0485], rel=0.02)


@pytest.mark.parametrize(
    ("element", "loss", "expected"),
    [(3, 0.3, [1.0, 0.2993, 0.2815, 0.3171]), (2, 0.8, [1.0, 0.8001, 0.7864, 0.8137])],
    ids=["by the network", "by the physics"],
)
def test_version_2_locates_and_sizes_as_it_did(shear4, element, loss, expected):
    modes = replace(compute_modes(shear4, {element: loss}), temperatures={"air": 15.0})
    prediction = Predictor(STORED / "model-2.onnx").predict(modes)
    assert (prediction.verdict, numbers(prediction)) == ("damaged", [((element,), pytest.approx(expected, abs=2e-4))])
