import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from paraaf_keras.errors import InputError
from paraaf_keras.structures.solvers import make_solver, solve_exact


def scenarios(structure, count=24):
    random = np.random.default_rng(7)
    scales = 1 + 0.01 * random.standard_normal((count, len(structure.element_names)))
    for scale in scales:
        damaged = random.choice(len(scale), structure.max_elements, replace=False)
        scale[damaged] *= 1 - random.uniform(0, structure.max_loss, len(damaged))
    return scales


def assert_meets_tolerance(structure, tolerance, method, spare=2):
    solver, scales = make_solver(structure, structure.modes + spare, tolerance), scenarios(structure)
    assert solver.name.startswith(method)
    for scale, frequencies, shapes in zip(scales, *solver(scales), strict=True):
        true_frequencies, true_shapes = solve_exact(structure, scale, solver.count)
        assert_allclose(frequencies, true_frequencies, rtol=0.01)
        assert_allclose(frequencies[: structure.modes], true_frequencies[: structure.modes], rtol=tolerance / 10)
        for found, true in zip(shapes[: structure.modes], true_shapes, strict=False):
            found, true = found / np.linalg.norm(found), true / np.linalg.norm(true)
            assert np.linalg.norm(found * np.sign(found @ true) - true) <= tolerance


@pytest.mark.parametrize("tolerance", [2e-4, 1e-7])
class TestAccuracy:
    def test_frame(self, mixed, tolerance):
        assert_meets_tolerance(mixed, tolerance, "force method")

    def test_very_stiff_springs(self, beam, tolerance):
        assert_meets_tolerance(beam("{ at = 0, springs = { x = 1e22, y = 1e22, rz = 1e22 } }"), tolerance, "force")

    def test_massless_degrees_of_freedom(self, beam, tolerance):
        masses = "masses = [{ at = 0.6, mass = 3 }, { at = 1.2, mass = 3 }, { at = 2, mass = 1 }]"
        assert_meets_tolerance(beam(density=0, top=masses), tolerance, "force method", spare=0)

    def test_rigid_modes(self, beam, tolerance):
        assert_meets_tolerance(beam("", top="rigid_modes = 3"), tolerance, "reduced basis")

    def test_many_elements(self, building, tolerance):
        assert_meets_tolerance(building(160, 4, "base_mass = 2"), tolerance, "subspace iteration")


def test_equal_frequencies_do_not_force_the_exact_solver(beam):
    twins = beam('{ at = 1, type = "fixed" }', modes=4)
    solver, scales = make_solver(twins, 4, 2e-4), np.vstack([np.ones(20), scenarios(twins)])
    assert solver.name.startswith("force method")
    assert_allclose(solver(scales)[0], [solve_exact(twins, scale)[0] for scale in scales], rtol=2e-5)


def test_an_unreachable_tolerance_gives_the_exact_solver(building):
    assert make_solver(building(6, 2), 2, 1e-30).name == "exact"


def test_frequencies_alone(building):
    structure = building(3, 3, "base_mass = 2", sensors=False)
    frequencies, shapes = make_solver(structure, 3, 2e-4)(np.full((2, 3), 0.25))
    assert shapes.shape == (2, 3, 0)
    assert_allclose(frequencies[1], solve_exact(structure)[0] / 2)


@pytest.mark.parametrize("storeys", [20, 160])
def test_copies_and_threads_give_the_same_numbers(building, storeys):
    structure = building(storeys, 4, "base_mass = 2")
    solver, scales = make_solver(structure, 4, 2e-4), scenarios(structure)
    others = [solver, solver, pickle.loads(pickle.dumps(solver)), make_solver(replace(structure), 4, 2e-4)]
    with ThreadPoolExecutor(2) as pool:
        for _, shapes in pool.map(lambda other: other(scales), others):
            assert_array_equal(shapes, solver(scales)[1])


@pytest.mark.parametrize("scales", [np.ones((2, 4)), np.ones(3), [[1, 0, 1]], [[1, np.nan, 1]]])
def test_bad_scales_are_refused(building, scales):
    with pytest.raises(InputError, match="scales"):
        make_solver(building(3, 2), 2, 1e-4)(scales)
