import numpy as np
import pytest
from scipy import ndimage, signal

from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record

RATE, LENGTH = 100, 20_000
FREQUENCIES = np.array([3.1, 7.7, 17.0])
SHAPES = np.array([[0.3, 0.6, 0.9, 1.0], [0.9, 0.8, -0.1, -1.0], [1.0, -0.4, -0.9, 0.7]])


def motion(random, strength=1, damping=0.015):
    poles = np.exp(2 * np.pi * FREQUENCIES * (1j - damping) / RATE)
    samples = np.transpose([signal.lfilter([1], [1, -p], strength * random.normal(size=LENGTH)).real for p in poles])
    return samples @ SHAPES / samples.std()


def wobble(random, scale, count=1):
    course = ndimage.gaussian_filter1d(random.normal(size=(LENGTH, count)), scale, axis=0)
    return course / course.std()


def found_in(samples, random):
    return identify(Record(samples + random.normal(0, 0.03, samples.shape), RATE, tuple("abcd")))


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def test_a_burst_of_noise_has_no_modes(random):
    ground = 30 * random.normal(size=LENGTH) * np.exp(-(((np.arange(LENGTH) - 4000) / 150) ** 2))
    result = found_in(np.outer(ground, SHAPES[0]), random)
    assert result.transient and not len(result.modes.frequencies)


def test_a_rotor_that_wanders_and_swells_is_hum(random):
    phase = 2 * np.pi * 4.6 / RATE * np.cumsum(1 + 0.001 * wobble(random, 500))[:, None]
    tones = sum(
        np.cos(n * phase + random.normal(size=4)) * (1 + 0.25 * wobble(random, 150, 4)) / n for n in range(1, 7)
    )
    result = found_in(motion(random) + tones, random)
    assert result.modes.frequencies == pytest.approx(FREQUENCIES, rel=0.01)
    assert set(np.round(np.array(result.hum) / 4.6, 1)) == set(range(1, 7))


@pytest.mark.parametrize("period", [30_000, 9000])
def test_a_machine_that_is_switched_on_and_off_is_hum(period):
    random, time = np.random.default_rng(0), np.arange(LENGTH)
    result = found_in(motion(random) + np.outer(np.sin(0.7 * time) * (time % period < 0.4 * period), SHAPES[1]), random)
    assert result.modes.frequencies == pytest.approx(FREQUENCIES, rel=0.01)
    assert result.hum == pytest.approx([0.7 * RATE / (2 * np.pi)], rel=0.001)


@pytest.mark.parametrize("power", [2, 3])
def test_the_harmonics_of_modes_are_none(random, power):
    samples = motion(random, damping=0.005)
    samples[:, 3] += 0.3 * samples[:, 2] ** power / (samples[:, 2] ** power).std()
    assert found_in(samples, random).modes.frequencies == pytest.approx(FREQUENCIES, rel=0.005)


def test_a_shape_that_wavers_leaves_no_ghost(random):
    samples = motion(random) * (1 + 0.15 * wobble(random, 100, 4))
    assert found_in(samples, random).modes.frequencies == pytest.approx(FREQUENCIES, rel=0.01)


@pytest.mark.parametrize(
    ("name", "frequencies"),
    [
        ("hammer_shifted", [6.1, 58, 190]),
        ("hammer_missed", [6.1, 23, 41, 45, 58, 190]),
        ("light_decay_called_hum", [27, 169, 447]),
        ("earthquake_burst", [3.1, 5.4, 8.2]),
        ("rotor_harmonics", [0.31, 1.9]),
        ("fan_harmonics", []),
        ("ghost_beside_mode", [1.6, 2.2, 2.9]),
        ("harmonic_of_mode", [4.2, 12.3, 18.6]),
    ],
)
def test_hard_records(shared_data, name, frequencies):
    found = identify(read_record(shared_data / f"hard-inputs/{name}.npz")).modes.frequencies
    assert found == pytest.approx(frequencies, rel=0.01)


def test_a_frame_on_a_shaking_table(shared_data):
    found = identify(read_record(shared_data / "records/xsens_top.csv", 120)).modes.frequencies
    assert found[0] == pytest.approx(3.66, rel=0.01)
