from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from paraaf_keras.errors import InputError
from paraaf_keras.modal.pairing import mac
from paraaf_keras.modal.types import Fault
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import transform
from paraaf_keras.signals.subspace import correlations_in
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.solvers import solve_exact

RATE = 100
SHAPES = np.array([[0.3, 0.6, 0.9, 1.0], [0.9, 0.8, -0.1, -1.0], [1.0, -0.4, -0.9, 0.7]])
FREQUENCIES = np.array([2.2, 6.9, 13.0])
WEIMAR = [1.228, 1.436, 2.100, 4.018, 4.770, 6.682, 7.616, 9.665, 12.166, 12.598, 13.855]


def as_record(samples):
    return Record(samples, RATE, tuple("abcd"[: samples.shape[1]]))


def ambient(frequencies=FREQUENCIES, damping=0.015, seconds=300, seed=0):
    """By recursion in time, with correlated modal forces: it shares nothing with the package's simulator."""
    random = np.random.default_rng(seed)
    forces = random.normal(size=(3, seconds * RATE)) + 0.7 * random.normal(size=seconds * RATE)
    poles = np.exp(2 * np.pi * np.array(frequencies) * (1j * np.sqrt(1 - damping**2) - damping) / RATE)
    modal = [signal.lfilter([1], [1, -pole], force).real for pole, force in zip(poles, forces, strict=True)]
    samples = np.transpose(modal) @ SHAPES
    return samples + 0.1 * samples.std() * random.normal(size=samples.shape)


def assert_modes(result, frequencies=FREQUENCIES, damping=0.015, least_mac=0.999):
    assert result.modes.frequencies == pytest.approx(frequencies, rel=0.008)
    assert result.modes.damping == pytest.approx(damping, rel=0.4)
    assert np.diag(mac(result.modes.shapes, SHAPES[:, : len(result.modes.sensors)])).min() > least_mac


def test_correlations_of_the_whole_band_are_those_in_time():
    samples = ambient(seconds=20)
    spectrum = transform(as_record(samples), range(4))
    found = correlations_in(spectrum, range(spectrum.lines.shape[1]), 4)
    scaled = signal.detrend(samples, axis=0) * spectrum.gains
    expected = np.array([scaled[lag:].T @ scaled[: len(scaled) - lag] for lag in range(4)]) / len(scaled)
    np.testing.assert_allclose(found / found[0, 0, 0], expected, atol=0.005)


def test_the_frame_gives_its_modes_and_no_others():
    frame = load_structure("frame7-mixed")
    frequencies, shapes = solve_exact(frame, count=14)
    modes = identify(simulate_record(frame)).modes
    assert modes.frequencies == pytest.approx(frequencies, rel=0.004)
    assert np.diag(mac(modes.shapes, shapes))[:7].min() > 0.9998


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_any_number_of_channels_will_do(channels):
    assert_modes(identify(as_record(ambient()[:, :channels])))


def test_modes_within_each_others_bandwidth_are_told_apart():
    frequencies = [5.0, 5.1, 13.0]
    assert_modes(identify(as_record(ambient(frequencies, seconds=600))), frequencies, least_mac=0.98)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_free_decay(noise):
    phase = 2 * np.pi * np.arange(20 * RATE)[:, None] / RATE * FREQUENCIES
    samples = (np.exp(-0.015 * phase) * np.cos(phase)) @ SHAPES
    result = identify(as_record(samples + np.random.default_rng(0).normal(0, noise, samples.shape)))
    assert_modes(result)
    assert result.modes.damping == pytest.approx(0.015, rel=0.15)


@pytest.mark.parametrize(
    ("frequency", "level", "wander"), [(25, 3, 0), (24.3, 1, 0.002), (7.03, 0.5, 0), (4, 0.1, 0), (19, 1, 0.005)]
)
def test_hum_is_named_and_is_no_mode(frequency, level, wander):
    samples = ambient()
    speed = frequency * (1 + wander * np.sin(np.arange(len(samples)) / 1500))
    samples += level * samples.std() * np.outer(np.sin(2 * np.pi * np.cumsum(speed) / RATE), [1, 0.8, 1.1, 0.9])
    result = identify(as_record(samples))
    assert_modes(result)
    assert result.hum == pytest.approx([frequency] * len(result.hum), rel=0.006) and "hum" in result.reason


@pytest.mark.parametrize("memory", [0, 0.95, 1])
@pytest.mark.parametrize("shape", [(3000, 1), (3000, 4), (40_000, 2)])
def test_noise_gives_no_modes_and_says_so(memory, shape):
    result = identify(as_record(signal.lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=shape), axis=0)))
    assert not result.modes.frequencies.size and not result.hum and result.reason.startswith("no modes")


def test_spreads_agree_with_the_scatter():
    results = [identify(as_record(ambient(seconds=200, seed=seed))) for seed in range(30)]
    shapes = np.array([result.modes.shapes for result in results])
    shapes *= np.sign(np.vecdot(shapes, SHAPES))[..., None]
    scatter = {
        "frequency_sd_hz": np.std([result.modes.frequencies for result in results], axis=0),
        "damping_sd": np.std([result.modes.damping for result in results], axis=0),
        "shape_sd": np.sqrt(shapes.var(axis=0).mean(axis=1)),
    }
    for name, seen in scatter.items():
        ratios = np.mean([result.spreads[name] for result in results], axis=0) / seen
        assert ((ratios > 0.5) & (ratios < 2)).all(), name


def test_a_faulty_channel_is_left_empty_and_the_others_count():
    samples = ambient()
    samples[:, 1] = 0
    result = identify(as_record(samples))
    assert_modes(result)
    assert result.faults == (Fault("b", "dead"),) and np.isnan(result.modes.shapes[:, 1]).all()
    assert list(result.to_json()["modes"][0]["shape"]) == ["a", "c", "d"]


def test_gaps_offsets_and_drift_do_no_harm():
    samples = ambient() + 1000 + np.linspace(0, 50, 300 * RATE)[:, None]
    samples[9000:10_000] = samples[77, 2] = np.nan
    result = identify(as_record(samples))
    assert_modes(result)
    assert "10 s of gaps" in result.reason


def test_units_and_rate_only_scale_the_answer():
    record, units = as_record(ambient(seconds=100)), np.array([1e-6, 1, -1e3, 9.81])
    plain, scaled = identify(record).modes, identify(replace(record, samples=record.samples * units, rate=700)).modes
    assert scaled.frequencies == pytest.approx(7 * plain.frequencies, rel=1e-5)
    assert np.diag(mac(scaled.shapes / units, plain.shapes)) == pytest.approx(1, abs=1e-6)


def test_no_sound_channel_gives_no_modes():
    assert identify(as_record(np.zeros((1000, 2)))).reason.startswith("no modes: every channel has a fault")


def test_a_short_record_is_refused():
    with pytest.raises(InputError, match="record for longer"):
        identify(as_record(np.ones((100, 2))))


@pytest.mark.filterwarnings("error")
@given(
    st.integers(256, 1500),
    st.lists(
        st.sampled_from(["noise", "sine", "square", "ramp", "step", "chirp", "holes", "knock", "burst"]),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([1e-30, 1.0, 1e30]),
)
def test_odd_signals_give_finite_answers(length, kinds, scale):
    time, noise = np.arange(length), np.random.default_rng(length).normal(size=length)
    signals = {
        "noise": noise,
        "sine": np.sin(time * np.pi / 8),
        "square": time // 7 % 2,
        "ramp": time,
        "step": time > 99,
        "chirp": np.sin(time**2 / length),
        "knock": (time > 60) * np.exp(-time / 90) * np.sin(time),
        "burst": noise * (0.01 + np.exp(-(((time - 150) / 30) ** 2))),
        "holes": np.where(noise > 3, np.inf, noise),
    }
    result = identify(as_record(scale * np.column_stack([signals[kind] * (1.0 + n) for n, kind in enumerate(kinds)])))
    assert np.isfinite([result.modes.damping, *result.spreads.values()]).all() and (result.modes.damping > 0).all()


@pytest.mark.parametrize("channels", ["12345", "123456"])
def test_the_weimar_frame(shared_data, channels):
    found = identify(read_record(shared_data / "weimar/measurement_1.npy", 256, list(channels))).modes.frequencies
    assert np.abs(found[:, None] / WEIMAR - 1).min(axis=0).max() < 0.005
    assert np.count_nonzero(found < 15) <= 12


@pytest.mark.parametrize("channels", [None, ["Z-Axis"]])
def test_the_slab(shared_data, channels):
    found = identify(read_record(shared_data / "phone/Example02_Smartphone_Data.csv", channels=channels)).modes
    assert found.frequencies[0] == pytest.approx(17.85, rel=0.005)
