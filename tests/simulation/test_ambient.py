from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from paraaf_keras.errors import InputError
from paraaf_keras.simulation.ambient import USUAL_RMS, Earthquake, simulate_record
from paraaf_keras.structures.loading import build_structure


def building(storeys):
    """With one storey, an oscillator of 5 Hz."""
    table = {
        "modes": 1,
        "storeys": [{"mass": 2.0, "stiffness": 2 * (10 * np.pi) ** 2}] * storeys,
        "sensors": [{"name": f"F{floor}", "floor": floor} for floor in range(1, storeys + 1)],
    }
    return build_structure(table, Path("building"))


def density(record):
    return signal.welch(record.samples[:, 0], record.rate, nperseg=2048)


def centre(record):
    """The middle of the one resonance, in Hz."""
    frequencies, power = density(record)
    return np.average(frequencies, weights=power**2)


def test_an_oscillator_has_the_spectrum_of_its_closed_form():
    frequencies, power = density(simulate_record(building(1), duration=8000, rate=50, damping=0.03, noise=0))
    ratio = frequencies / 5
    expected = USUAL_RMS**2 * 4 * 0.03 / (5 * np.pi) * ratio**4 / ((1 - ratio**2) ** 2 + (0.06 * ratio) ** 2)
    agreement = (power[24:1024] / expected[24:1024]).reshape(-1, 20).mean(axis=1)
    assert agreement == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(
    ("change", "stiffness"),
    [
        ({"loss": {1: 0.36}}, 0.64),
        ({"loss": [0.19]}, 0.81),
        ({"temperature": 120}, 0.97),
        ({"temperature": -5, "stiffness_law": lambda degrees: [1.21 if degrees < 0 else 1]}, 1.21),
    ],
)
def test_frequency_goes_with_the_root_of_stiffness(change, stiffness):
    assert centre(simulate_record(building(1), rate=50, **change)) == pytest.approx(5 * stiffness**0.5, rel=0.003)


def test_higher_modes_are_there_but_do_not_alias():
    low, high = 5 * (5**0.5 - 1) / 2, 5 * (5**0.5 + 1) / 2
    frequencies, power = density(simulate_record(building(2), rate=50))
    assert np.interp(high, frequencies, power) > 100 * np.median(power)
    frequencies, power = density(simulate_record(building(2), rate=13))
    assert np.interp(13 - high, frequencies, power) < 0.01 * np.interp(low, frequencies, power)


def test_excitation_scales_the_motion_and_not_the_noise():
    quiet, usual, loud = (simulate_record(building(2), duration=60, excitation=x).samples for x in (0, 1, 3))
    assert quiet.std() == pytest.approx(5e-4, rel=0.02)
    np.testing.assert_allclose(loud - quiet, 3 * (usual - quiet), atol=1e-6)


def test_the_seed_decides_the_record():
    first, again, other = (simulate_record(building(2), duration=10, seed=seed).samples for seed in (1, 1, 2))
    assert first.shape == (2000, 2) and np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    "bad", [{"loss": {0: 0.1}}, {"loss": {1: 25}}, {"loss": [0.1] * 2}, {"rate": 4}, {"duration": 1e12}, {"damping": 0}]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        simulate_record(building(1), **bad)


def test_an_earthquake_moves_an_oscillator_as_its_equation_says():
    quake, omega = Earthquake(0.3, start=5, duration=10), 10 * np.pi
    options = {"duration": 40, "rate": 400, "excitation": 0, "noise": 0, "damping": 0.05, "earthquake": quake}
    ground = simulate_record(building(1), stiffness_law=lambda _: 1e6, **options).samples[:, 0]  # as good as rigid
    transmission = [0.1 * omega, omega**2], [1, 0.1 * omega, omega**2]
    expected = signal.lsim(transmission, ground, np.arange(len(ground)) / 400)[1]
    assert np.abs(ground).max() == pytest.approx(0.3, rel=0.01)
    np.testing.assert_allclose(
        simulate_record(building(1), **options).samples[:, 0], expected, atol=0.02 * expected.max()
    )
