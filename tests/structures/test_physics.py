"""Frequencies against closed forms and an independent program."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.solvers import solve_exact

BENDING, LINE_MASS, LENGTH = 210e9 * 0.1 * 0.02**3 / 12, 7850 * 0.1 * 0.02, 2.0
CANTILEVER, CLAMPED, PROPPED = [1.875104, 4.694091, 7.854757], [4.730041, 7.853205, 10.995608], [3.926602, 7.068583]
SECTION = "[sections.s]\nyoungs_modulus = 210e9\ndensity = 7850\narea = 2e-3\ninertia = 6.666666667e-8"


def beam_frequencies(roots, length=LENGTH):
    return (np.array(roots) / length) ** 2 * np.sqrt(BENDING / LINE_MASS) / (2 * np.pi)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ({}, [2.50822, 7.54078, 12.59210, 17.54393, 22.15450, 26.01884, 28.63754]),  # OpenSees agrees to 0.001 Hz
        ({1: 0.3}, [2.48485, 7.47376, 12.49192, 17.42935, 22.05184, 25.95350, 28.61691]),
        ({22: 0.3}, [2.48979, 7.50258, 12.56595, 17.53948, 22.15231, 26.00548, 28.62840]),
        ({3: 0.1, 37: 0.25, 60: 0.2}, [2.49563, 7.49780, 12.54509, 17.45814, 22.10239, 25.96376, 28.61165]),
    ],
)
def test_seven_storey_frame(mixed, loss, expected):
    assert_allclose(compute_modes(mixed, loss).frequencies, expected, atol=6e-6)


@pytest.mark.parametrize(
    ("supports", "top", "roots"),
    [
        ('{ at = 0, type = "fixed" }', "", CANTILEVER),
        ("{ at = 0, springs = { x = 1e22, y = 1e22, rz = 1e22 } }", "", CANTILEVER),
        ('{ at = 0, type = "Pin" }, { at = 2, type = "roller" }', "", np.pi * np.arange(1, 4)),
        ('{ at = 0, type = "fixed" }, { at = 2, fixed = ["x", "y", "rz"] }', "", CLAMPED),
        ('{ at = 0, type = "pinned", springs = { rz = 1e15 } }, { at = 2, type = "roller" }', "", PROPPED),
        ("", "rigid_modes = 3", CLAMPED),
    ],
)
@pytest.mark.parametrize("elements", [40, 200])
def test_beams(beam, supports, top, roots, elements):
    frequencies, _ = solve_exact(beam(supports, elements, len(roots), top=top))
    assert_allclose(frequencies, beam_frequencies(roots), rtol=1e-5)


def test_a_very_fine_mesh_keeps_its_digits(beam):
    assert_allclose(solve_exact(beam(elements=1000))[0], beam_frequencies(CANTILEVER), rtol=1e-6)


def test_shapes_are_mass_normalised_sines(beam):
    _, shapes = solve_exact(beam('{ at = 0, type = "pinned" }, { at = 2, type = "roller" }', 40))
    sines = np.sin(np.outer([1, 2, 3], [0.4, 0.8, 1.2, 1.8]) * np.pi / LENGTH) * np.sqrt(2 / (LINE_MASS * LENGTH))
    assert_allclose(shapes * np.sign(shapes[:, :1]), sines, atol=1e-5)


@pytest.mark.parametrize("elements", [10, 200])
def test_tip_mass_on_a_massless_cantilever(beam, elements):
    structure = beam(elements=elements, modes=2, density=0, top="masses = [{ at = 2, mass = 5 }]")
    stiffnesses = np.array([3 * BENDING / LENGTH**3, 210e9 * 2e-3 / LENGTH])
    assert_allclose(solve_exact(structure)[0], np.sqrt(stiffnesses / 5) / (2 * np.pi), rtol=1e-8)


def test_two_spans_have_the_modes_of_one_span_pinned_or_clamped(beam):
    supports = '{ at = 0, type = "pinned" }, { at = 1, type = "roller" }, { at = 2, type = "roller" }'
    assert_allclose(solve_exact(beam(supports, 40, 2))[0], beam_frequencies([np.pi, PROPPED[0]], 1), rtol=1e-5)


@pytest.mark.parametrize(("pinned", "root"), [("true", np.pi), ('"from"', PROPPED[0]), ('"to"', PROPPED[0])])
def test_pinned_ends_release_clamps(load, pinned, root):
    structure = load(
        f'modes = 1\nmembers = [{{ from = 0, to = 2, section = "s", elements = 20, pinned = {pinned} }}]\n'
        f'supports = [{{ at = 0, type = "fixed" }}, {{ at = 2, type = "fixed" }}]\n{SECTION}'
    )
    assert_allclose(solve_exact(structure)[0], beam_frequencies([root]), rtol=1e-5)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(angle=st.floats(0, 2 * np.pi), x=st.floats(-100, 100))
def test_turning_and_moving_a_cantilever_changes_nothing(load, angle, x):
    tip = [float(x + 2 * np.cos(angle)), float(2 * np.sin(angle))]
    structure = load(
        f'modes = 3\nmembers = [{{ from = {tip}, to = [{x}, 0], section = "s", elements = 30 }}]\n'
        f'supports = [{{ at = [{x}, 0], type = "fixed" }}]\n{SECTION}'
    )
    assert_allclose(solve_exact(structure)[0], beam_frequencies(CANTILEVER), rtol=1e-5)


def test_two_bar_truss(load):
    structure = load("""
        modes = 2
        members = [
          { from = [0, 0], to = [4, 3], section = "s", type = "truss" },
          { from = [8, 0], to = [4, 3], section = "s", pinned = true },
        ]
        supports = [{ at = [0, 0], type = "pinned" }, { at = [8, 0], type = "pinned" }]
        masses = [{ at = [4, 3], mass = 100 }]
        sections.s = { youngs_modulus = 2e11, density = 6000, area = 1e-3 }
    """)
    stiffnesses, mass = 2 * 2e8 / 5 * np.array([0.6, 0.8]) ** 2, 100 + 2 * 30 / 3
    assert_allclose(solve_exact(structure)[0], np.sqrt(stiffnesses / mass) / (2 * np.pi))


def test_members_that_cross_at_a_node_are_joined(load):
    def cross(*members):
        rows = "".join(f'{{ from = {a}, to = {b}, section = "s", elements = {n} }},' for a, b, n in members)
        return load(f'modes = 4\nmembers = [{rows}]\nsupports = [{{ at = [0, -1], type = "fixed" }}]\n{SECTION}')

    whole = cross(([0, -1], [0, 1], 4), ([-1, 0], [1, 0], 4))
    arms = cross(*(([0, 0], tip, 2) for tip in ([0, -1], [0, 1], [-1, 0], [1, 0])))
    assert_allclose(solve_exact(whole)[0], solve_exact(arms)[0])


@pytest.mark.parametrize("storeys", [1, 5, 300])
def test_shear_buildings(building, storeys):
    modes = np.arange(1, min(storeys, 5) + 1)
    grounded, sliding = building(storeys, len(modes)), building(storeys, len(modes), "base_mass = 2")
    assert_allclose(solve_exact(grounded)[0], 20 / np.pi * np.sin((2 * modes - 1) * np.pi / (4 * storeys + 2)))
    assert_allclose(solve_exact(sliding)[0], 20 / np.pi * np.sin(modes * np.pi / (2 * storeys + 2)))


def test_loss_is_relative_to_a_rescaled_structure(mixed):
    first, second = np.random.default_rng(0).uniform(0.5, 1.5, (2, 70))
    assert_allclose(
        mixed.rescaled(first).stiffness(second).toarray(), mixed.stiffness(first * second).toarray(), atol=1e-5
    )
