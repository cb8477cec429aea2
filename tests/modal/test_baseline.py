from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from paraaf_keras import BadCase, InputError, Modes, Twin, compute_modes, load_structure
from paraaf_keras.modal.baseline import make_baseline
from paraaf_keras.structures.model import NoiseLevels


@pytest.fixture(scope="module")
def healthy(frame, measure):
    return list(measure(frame, np.zeros((30, 70))).cases())


def test_noise_is_learned_from_the_scatter(frame, measure):
    noisy = replace(frame, noise=NoiseLevels(frequency=0.004, shape=0.002, stiffness=0.02))
    noise = Twin.of(frame, baseline=list(measure(noisy, np.zeros((100, 70))).cases())).noise
    assert noise.name == "measured"
    assert noise.frequency.mean() == pytest.approx(0.004, rel=0.2)
    assert noise.shape.mean() * np.sqrt(14) == pytest.approx(0.0021, rel=0.1)
    assert noise.stiffness == pytest.approx(0.02, rel=0.15)


def test_one_case_keeps_the_assumed_noise_and_doubles_its_variance(frame, healthy):
    noise = Twin.of(frame, baseline=healthy[:1]).noise
    assert (noise.name, noise.frequency[0]) == ("field", pytest.approx(0.001 * np.sqrt(2)))


def test_the_uniform_range_is_3_percent_or_the_baselines_own(frame, healthy):
    seasons = np.exp(np.linspace(-0.06, 0.06, 30) / 2)
    seasonal = [
        replace(case, frequencies=case.frequencies * factor) for case, factor in zip(healthy, seasons, strict=True)
    ]
    assert make_baseline(healthy, compute_modes(frame)).uniform_limit == 0.03
    assert make_baseline(seasonal, compute_modes(frame)).uniform_limit == pytest.approx(0.06, abs=0.005)


def test_a_misidentified_mode_does_not_move_the_mean(frame, healthy):
    wrong = replace(healthy[0], frequencies=healthy[0].frequencies * np.r_[1, 1, 1.2, 1, 1, 1, 1])
    model = compute_modes(frame)
    assert make_baseline([wrong, *healthy], model).modes.frequencies == pytest.approx(model.frequencies, rel=0.001)


def test_the_reference_follows_modes_that_tuning_reorders():
    spans = load_structure(Path(__file__).parents[1] / "files" / "close-modes.toml")
    drawn, real = (spans.rescaled(np.repeat(scales, 4)) for scales in ([0.85, 1.15], [1.15, 0.85]))
    twin = Twin.of(drawn, baseline=[compute_modes(real)])
    assert twin.reference.shapes == pytest.approx(twin.simulator.reference.shapes, abs=0.02)


def test_a_baseline_must_cover_the_model(frame, healthy):
    case, model = healthy[0], compute_modes(frame)
    for cases, message in (
        ([], "no cases"),
        ([BadCase("7", "line 3: junk")], "junk"),
        ([Modes(case.frequencies[:6], case.shapes[:6], case.sensors)], "mode 7"),
        ([Modes(case.frequencies, case.shapes[:, 1:], case.sensors[1:])], "sensor L1"),
        ([replace(case, shapes=case.shapes * np.where(np.arange(14) == 9, -1, 1))], "sensor V3 moves against"),
    ):
        with pytest.raises(InputError, match=message):
            make_baseline(cases, model)
