"""Space frames against closed forms and published frequencies."""

import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from paraaf_keras.errors import InputError
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.solvers import solve_exact
from paraaf_keras.structures.starters import TEMPLATES

STEEL, DENSITY, CANTILEVER = 2e11, 8000, 1.875104
ANY = "area = 2e-3, inertia = 4e-6, lateral_inertia = 1e-6, torsion = 2e-6"
FIXED = '{ at = [0, 0, 0], type = "fixed" }'
SPACE = (TEMPLATES / "space.toml").read_text("utf-8")


def frame(members, supports=FIXED, section=ANY, density=DENSITY, modes=2, more=""):
    rows = "".join(f'{{ from = {start}, to = {end}, section = "s", {keys} }},' for start, end, keys in members)
    return (
        f"modes = {modes}\nmembers = [{rows}]\nsupports = [{supports}]\n{more}\n"
        f"sections.s = {{ youngs_modulus = {STEEL}, density = {density}, {section} }}"
    )


def bending(root, inertia, length=3, area=2e-3):
    return (root / length) ** 2 * np.sqrt(STEEL * inertia / (DENSITY * area)) / (2 * np.pi)


def hertz(stiffness, mass):
    return np.sqrt(np.divide(stiffness, mass)) / (2 * np.pi)


@pytest.mark.parametrize(
    ("storeys", "published"),
    [
        ([], [8.59, 9.18, 14.58, 23.45, 25.95, 36.81, 40.65, 42.21]),
        ([1], [5.47, 7.37, 9.69, 19.31, 22.77, 34.18, 35.29, 40.66]),
        ([1, 3], [4.96, 6.68, 8.70, 12.34, 17.79, 21.56, 34.79, 38.75]),
    ],
)
def test_the_asce_frame_has_its_published_frequencies(storeys, published):
    asce = load_structure("asce")
    gone = {element + 1: 1 - 1e-9 for storey in storeys for element in asce.zones[f"storey {storey} bracing"]}
    assert asce.dofs == 120
    assert_allclose(compute_modes(asce, gone).frequencies, published, rtol=0.015)


@pytest.mark.parametrize(
    ("section", "area", "inertias", "torsion"),
    [
        (ANY, 2e-3, (1e-6, 4e-6), 2e-6),
        ("width = 0.05, depth = 0.1", 5e-3, (0.1 * 0.05**3 / 12, 0.05 * 0.1**3 / 12), 0.2287 * 0.1 * 0.05**3),
        ("diameter = 0.1", np.pi * 0.05**2, [np.pi * 0.1**4 / 64] * 2, np.pi * 0.1**4 / 32),
        ("diameter = 0.1, thickness = 0.01", np.pi * 9e-4, [np.pi * 5.904e-5 / 64] * 2, np.pi * 5.904e-5 / 32),
    ],
)
def test_a_cantilever_bends_both_ways_twists_and_stretches(load, section, area, inertias, torsion):
    structure = load(frame([([0, 0, 0], [1, 2, 2], "elements = 30")], section=f"{section}, poisson = 0.25", modes=12))
    found = solve_exact(structure)[0]
    assert_allclose(found[:2], bending(CANTILEVER, np.array(inertias), area=area), rtol=1e-5)
    for speed in np.sqrt(STEEL / DENSITY * np.array([1, torsion / sum(inertias) / 2.5])):
        assert np.abs(found / (speed / 12) - 1).min() < 1e-3


@pytest.mark.parametrize(
    ("tip", "keys", "stiff"),
    [
        ([3, 0, 0], "", "z"),
        ([0, 0, 3], "", "x"),
        ([0, 0, 3], ', depth_along = "-y"', "y"),
        ([0, 3, 0], ", depth_along = [1, 1, 0]", "x"),
    ],
)
def test_the_depth_lies_where_the_file_says(load, tip, keys, stiff):
    sensors = f'sensors = [{{ name = "A", at = {tip}, direction = "{stiff}" }}]'
    shapes = solve_exact(load(frame([([0, 0, 0], tip, "elements = 4" + keys)], more=sensors)))[1]
    assert_allclose(shapes[:, 0], [0, 2 / np.sqrt(48)], atol=1e-3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(turn=st.tuples(*[st.floats(-3, 3)] * 3))
def test_turning_a_frame_with_its_sensors_changes_nothing(load, turn):
    def modes(rotation):
        knee, elbow, tip, depth, along = rotation.apply(
            [[0, 0, 2], [2, 0, 2], [2, 1, 3], [1, 2, 3], [1, -1, 2]]
        ).tolist()
        keys = f"elements = 2, depth_along = {depth}"
        members = [
            ([0, 0, 0], knee, keys),
            (knee, elbow, keys),
            (elbow, tip, keys),
            (tip, [0, 0, 0], keys + ", pinned = true"),
        ]
        return solve_exact(
            load(frame(members, modes=4, more=f'sensors = [{{ name = "A", at = {tip}, direction = {along} }}]'))
        )

    for found, expected in zip(modes(Rotation.from_rotvec(turn)), modes(Rotation.identity()), strict=True):
        assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("supports", ["fixed", "pinned"])
def test_a_member_between_hinges_is_simply_supported_and_does_not_spin(load, supports):
    held = ", ".join(f'{{ at = {point}, type = "{supports}" }}' for point in ([0, 0, 0], [1, 2, 2]))
    structure = load(frame([([0, 0, 0], [1, 2, 2], "elements = 20, pinned = true")], held))
    assert_allclose(solve_exact(structure)[0], bending(np.pi, np.array([1e-6, 4e-6])), rtol=1e-5)


def test_a_hinge_passes_twist(load):
    members = [([0, 0, 0], [1, 0, 0], 'pinned = "to"'), ([1, 0, 0], [2, 0, 0], "elements = 1")]
    supports, disc = (
        FIXED + ', { at = [2, 0, 0], type = "pinned" }',
        "masses = [{ at = [2, 0, 0], mass = 0, inertia = [5, 0, 0] }]",
    )
    structure = load(frame(members, supports, density=0, modes=1, more=disc))
    assert_allclose(solve_exact(structure)[0], hertz(STEEL / 2.6 * 2e-6 / 2, 5))


def test_a_tripod(load):
    feet = [[3 * float(np.cos(angle)), 3 * float(np.sin(angle)), 0] for angle in np.arange(3) * 2 * np.pi / 3]
    supports = ", ".join(f'{{ at = {foot}, type = "pinned" }}' for foot in feet)
    members = [(foot, [0, 0, 4], 'type = "truss"') for foot in feet]
    structure = load(frame(members, supports, "area = 1e-3", 0, 3, "masses = [{ at = [0, 0, 4], mass = 50 }]"))
    assert_allclose(solve_exact(structure)[0], hertz(2e8 / 5 * np.array([1.5 * 0.36, 1.5 * 0.36, 3 * 0.64]), 50))


CORNERS = [[x, y] for x in (-2, 2) for y in (-1, 1)]
COLUMNS = [([*corner, 0], [*corner, 3], "elements = 1") for corner in CORNERS]


def test_a_rigid_floor_on_four_cantilevers(load):
    supports = ", ".join(f'{{ at = {[*corner, 0]}, type = "fixed" }}' for corner in CORNERS)
    floor = "floors = [{ at = [0, 0, 3], mass = 900, inertia = 700 }]"
    along_x, along_y = 3 * STEEL * np.array([4e-6, 1e-6]) / 27
    turning = along_x + 4 * along_y + STEEL / 2.6 * 2e-6 / 3
    structure = load(frame(COLUMNS, supports, density=0, modes=3, more=floor))
    assert_allclose(solve_exact(structure)[0], hertz(4 * np.array([along_y, along_x, turning]), [900, 900, 700]))


def test_supports_act_on_a_rigid_floor(load):
    """A base slab on isolators, and then with one corner held in x."""
    spring = 'fixed = ["z", "rx", "ry"], springs = { x = 3e3, y = 2e3 }'
    supports = ", ".join(f"{{ at = {[*corner, 0]}, {spring} }}" for corner in CORNERS)
    text = frame(COLUMNS, supports, density=0, modes=3, more="floors = [{ at = [0, 0, 0], mass = 900, inertia = 700 }]")
    assert_allclose(solve_exact(load(text))[0], hertz([8e3, 12e3, 44e3], [900, 900, 700]))
    held = load(text.replace(spring, 'fixed = ["x", "z", "rx", "ry"], springs = { y = 2e3 }', 1))
    assert_allclose(solve_exact(held)[0][:2], hertz([8e3, 56e3], [900, 1600]), rtol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("to = [0, 0, 7]", "to = [0, 7]", "members[1]: the structure's first point is [x, y, z]"),
        ("at = [6, 0, 0]", "at = 6", "supports[2]: the structure's first point"),
        ("[-1, 1, 0]", "[-1, 1]", "sensor R2: the structure's first point"),
        ("[-1, 1, 0]", "[0, 0, 0]", "a vector that is not zero"),
        ("[-1, 1, 0]", '"horizontal"', "sensor R2: 'horizontal' is no direction"),
        ('depth_along = "y"', 'depth_along = "z"', "members[3]: depth_along must point across"),
        ("torsion = 5.93e-7", "", "section 'column' has no torsion"),
        ("thickness = 0.01", "thickness = 10", "at most half its diameter"),
        ("[3, 2, 3.5]", "[3, 2, 3.6]", "floors[1]: there is no node at the height 3.6; the nearest is at 3.5"),
        ("[3, 2, 3.5]", "[3, 2, 7]", "at one height"),
        ('to = [6, 4, 3.5], section = "rod"', 'to = [6, 4, 3], section = "rod"', "not joined"),
    ],
)
def test_faults_are_named(load, old, new, message):
    assert old in SPACE
    with pytest.raises(InputError, match=re.escape(message)):
        load(SPACE.replace(old, new, 1))
