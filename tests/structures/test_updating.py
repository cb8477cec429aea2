from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from paraaf_keras.errors import InputError
from paraaf_keras.modal.files import read_modes
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.sensitivity import sensitivities
from paraaf_keras.structures.updating import tune


@pytest.mark.parametrize("sliding", [False, True])
def test_sensitivities_match_finite_differences(mixed, building, sliding):
    structure = building(25, 3, "base_mass = 3") if sliding else mixed
    frequencies, shapes = sensitivities(structure)
    intact = compute_modes(structure)
    for element in 0, 4, 21:
        damaged = compute_modes(structure, {element + 1: 1e-5})
        aligned = damaged.shapes * np.sign(np.vecdot(damaged.shapes, intact.shapes))[:, None]
        assert_allclose(frequencies[element], np.log(damaged.frequencies / intact.frequencies) / 1e-5, atol=2e-6)
        assert_allclose(shapes[element], (aligned - intact.shapes) / 1e-5, atol=1e-5)


def test_sensitivities_stay_small_for_equal_frequencies(beam):
    assert np.abs(sensitivities(beam('{ at = 1, type = "fixed" }', modes=4))[1]).max() < 10


def test_storey_stiffnesses_are_recovered_from_an_untidy_baseline(building):
    structure, true = building(5, 4), np.array([0.7, 1.1, 0.9, 1.3, 1.0])
    modes = compute_modes(structure.rescaled(true))
    shapes = modes.shapes * [[1], [-3], [1], [0.1]]
    shapes[0, 2] = np.nan
    kept = [3, 0, 1]  # out of order, and mode 3 is missing
    tuning = tune(structure, Modes(modes.frequencies[kept], shapes[kept, ::-1], modes.sensors[::-1]))
    assert_allclose(tuning.scale, true, rtol=0.005)
    assert_allclose(tuning.frequencies_after, modes.frequencies, rtol=0.002)
    assert np.isnan(tuning.measured).tolist() == np.isnan(tuning.mac_after).tolist() == [False, False, True, False]
    assert np.nanmin(tuning.mac_after) > 0.9999 > np.nanmin(tuning.mac_before)


@pytest.mark.parametrize("factor", [0.6, 1.06, 1.7])
def test_frequencies_alone_give_the_uniform_factor(building, factor):
    structure = building(8, 6, sensors=False)
    tuning = tune(structure, Modes(compute_modes(structure).frequencies * np.sqrt(factor)))
    assert_allclose(tuning.scale, factor, rtol=0.002)


def test_noise_is_not_chased(mixed):
    random, modes = np.random.default_rng(0), compute_modes(mixed.rescaled(np.full(70, 1.06)))
    noisy = replace(modes, shapes=modes.shapes + 0.0013 * random.standard_normal(modes.shapes.shape))
    assert_allclose(tune(mixed, noisy).scale, 1.06, atol=0.025)


def test_tuning_brings_sensitivities_nearer_to_the_real_ones(mixed):
    real = mixed.rescaled(1.06 + 0.05 * np.random.default_rng(0).standard_normal(70))
    tuned = tune(mixed, compute_modes(real)).structure
    before, after = (np.linalg.norm(abs(sensitivities(s)[1]) - abs(sensitivities(real)[1])) for s in (mixed, tuned))
    assert after < before / 3


def test_a_baseline_of_another_structure_is_refused(mixed):
    modes = compute_modes(mixed)
    with pytest.raises(InputError, match="wrong units"):
        tune(mixed, replace(modes, frequencies=1000 * modes.frequencies))


def test_measured_four_storey_frame(load, shared_data):
    """Georgia Tech's laboratory frame, from ywang-structures/Structural-Model-Updating."""
    storeys = "{ mass = 5.47, stiffness = 1751.3 }," * 4
    sensors = "".join(f'{{ name = "F{floor}", floor = {floor} }},' for floor in range(1, 5))
    structure = load(f"modes = 4\nstoreys = [{storeys}]\nsensors = [{sensors}]")
    tuning = tune(structure, read_modes(shared_data / "shear4" / "healthy.csv")[0])
    assert_allclose(tuning.frequencies_after, tuning.measured, rtol=0.01)
    assert_allclose(tuning.scale, [0.72, 0.81, 0.90, 1.47], atol=0.05)


def test_a_reversed_sensor_does_not_distort_the_model(mixed):
    modes = compute_modes(mixed)
    signs = np.where(np.array(modes.sensors) == "V3", -1, 1)
    assert_allclose(tune(mixed, replace(modes, shapes=modes.shapes * signs)).scale, 1, atol=0.1)


def test_a_repeated_pair_is_split_as_measured():
    tower = load_structure("lumo")
    real = compute_modes(tower.rescaled(np.where(np.arange(225) < 12, 0.85, 1)))  # one leg is softer
    tuning = tune(tower, real)
    assert real.frequencies[1] / real.frequencies[0] > 1.02
    assert_allclose(tuning.frequencies_after, real.frequencies, rtol=0.005)
    assert_allclose(np.abs(np.vecdot(compute_modes(tuning.structure).shapes, real.shapes)), 1, atol=0.005)
