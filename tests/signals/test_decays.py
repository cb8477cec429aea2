import numpy as np
import pytest
from scipy import io

from paraaf_keras.modal.pairing import mac
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record

RATE = 1000
FREQUENCIES = np.array([7.3, 26, 47, 51, 163])
SHAPES = np.array([[0.1, 0.3], [-0.4, 0.2], [1, 0.1], [-0.6, 0.9], [2, -1]])


def knocked(starts=(0.4,), damping=0.02, noise=1e-3, seconds=6, channels=1, frequencies=FREQUENCIES, seed=0):
    age = np.arange(seconds * RATE)[:, None, None] / RATE - np.array(starts)[:, None]
    phase = 2 * np.pi * frequencies * age.clip(0)
    modal = np.sum(np.exp(-damping * phase) * np.sin(phase * np.sqrt(1 - damping**2)), axis=1)
    samples = modal @ SHAPES[: len(frequencies), :channels]
    return samples + np.random.default_rng(seed).normal(0, noise, samples.shape)


def modes_of(samples):
    return identify(Record(samples, RATE, tuple("ab"[: samples.shape[1]])))


@pytest.mark.parametrize("damping", [0.0003, 0.003, 0.03])
@pytest.mark.parametrize("starts", [(-0.01,), (0.4,), (0.2, 2.11, 3.9)], ids=["released", "pre-trigger", "three"])
def test_one_channel_gives_every_mode(damping, starts):
    result = modes_of(knocked(starts, damping))
    assert result.modes.frequencies == pytest.approx(FREQUENCIES, rel=0.001) and not result.hum
    assert result.modes.damping == pytest.approx(damping, rel=0.1)


def test_shapes_survive_gravity_lost_samples_and_mains():
    samples = knocked(channels=2, frequencies=FREQUENCIES * 1.3) + 9.81
    samples += 0.02 * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / RATE)[:, None]
    samples[[600, 1500], 1] = np.nan
    modes = modes_of(samples).modes
    assert modes.frequencies == pytest.approx(FREQUENCIES * 1.3, rel=0.002)
    assert np.diag(mac(modes.shapes, SHAPES)).min() > 0.999


def test_spreads_agree_with_the_scatter():
    results = [modes_of(knocked(noise=3e-3, seconds=3, frequencies=FREQUENCIES[:3], seed=seed)) for seed in range(15)]
    ratios = np.mean([r.frequency_sd for r in results], axis=0) / np.std([r.modes.frequencies for r in results], axis=0)
    assert ((ratios > 0.5) & (ratios < 2)).all()


def test_a_square_of_the_motion_adds_no_mode():
    samples = knocked(damping=0.004, frequencies=FREQUENCIES[:2], noise=1e-4)
    assert modes_of(samples + 0.1 * samples**2).modes.frequencies == pytest.approx(FREQUENCIES[:2], rel=0.001)


def test_modes_of_like_size_may_be_multiples_of_each_other():
    frequencies = np.array([10.0, 20, 30])
    found = modes_of(knocked(damping=0.01, frequencies=frequencies)).modes.frequencies
    assert found == pytest.approx(frequencies, rel=0.001)


def test_a_measured_hammer_test(shared_data):
    samples = io.loadmat(shared_data / "records/wsu_case1.mat")["Time_chan_2"]
    found = identify(Record(samples, 1280, ("a",))).modes.frequencies
    assert np.abs(found[:, None] / [34.06, 212.09] - 1).min(axis=0).max() < 0.001


def test_twenty_modes_on_one_channel_of_a_coarse_converter():
    frequencies = np.geomspace(5, 400, 20)
    phase = 2 * np.pi * frequencies * (np.arange(8 * RATE)[:, None] / RATE - 0.1).clip(0)
    samples = np.round(200 * np.sum(np.exp(-0.01 * phase) * np.sin(phase), axis=1, keepdims=True))
    assert modes_of(samples).modes.frequencies == pytest.approx(frequencies, rel=0.001)
