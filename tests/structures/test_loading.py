import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from paraaf_keras.errors import InputError
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.solvers import solve_exact
from paraaf_keras.structures.starters import TEMPLATES

TEXTS = {path.stem: path.read_text("utf-8") for path in TEMPLATES.glob("*.toml")}


def test_format_version_1_still_opens():
    structure = load_structure(Path(__file__).parents[1] / "stored" / "structure-1.toml")
    assert (len(structure.element_names), structure.sensors[0], structure.max_elements) == (14, "H1", 2)
    assert structure.element_names[8] == "floor beam (1/3)"


def test_defaults_and_noise(building):
    small, large = building(3, 3), building(12, 3, "noise = { frequency = 0.03 }")
    assert (small.max_loss, small.max_elements, large.max_elements) == (0.5, 1, 3)
    assert (large.noise.frequency, large.noise.shape) == (0.03, None)


def test_spelling_does_not_matter(load):
    loose = TEXTS["frame"]
    for clean, typed in {
        "youngs_modulus": "E",
        "max_loss": "Max-Loss",
        "modes = ": "modes\N{NO-BREAK SPACE}= ",
        '"x"': '"Horizontal"',
        "[4.0,": "[4.001,",
    }.items():
        loose = loose.replace(clean, typed)
    for found, expected in zip(solve_exact(load("\ufeff" + loose)), solve_exact(load(TEXTS["frame"])), strict=True):
        assert_allclose(found, expected)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_files_from_windows_read_as_written(tmp_path, encoding):
    (tmp_path / "s.toml").write_text(TEXTS["beam"].replace("span 1", "Brücke Süd"), encoding, newline="\r\n")
    assert load_structure(tmp_path / "s.toml").element_names[0] == "Brücke Süd (1/8)"


def test_a_sensor_may_point_backwards(load):
    turned = load(TEXTS["beam"].replace('at = 4.0, direction = "y"', 'at = 4.0, direction = "-y"'))
    assert_allclose(turned.sensor_rows.sum(axis=1), [-1, 1, 1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("template", "old", "new", "message"),
    [
        ("frame", "modes = 4", "modes = 90", "this model has only"),
        ("frame", "modes = 4", "", "modes: this is required"),
        ("frame", "modes = 4", "modes = 4,5", "not valid TOML"),
        ("frame", "format_version = 1", "format_version = 2", "upgrade"),
        (
            "frame",
            "density = 7850.0",
            "densty = 7850.0",
            "sections.column: unknown key 'densty': did you mean 'density'",
        ),
        ("frame", "density = 7850.0", "density = nan", "sections.column.density"),
        ("frame", "area = 7.81e-3", "area = 7.81e-3\nwidth = 1", "width and depth, or area and inertia"),
        ("frame", "inertia = 5.70e-5", "", "has no inertia"),
        ("frame", 'section = "beam"', 'section = "baem"', "did you mean 'beam'"),
        ("frame", "[0.0, 1.75]", "[0.0, 1.8]", "(HL): there is no node at [0.0, 1.8]; the nearest is [0.0, 1.75]"),
        ("frame", "[0.0, 1.75]", "[0.0, 0.0]", "(HL) would read nothing"),
        ("frame", '"HL"', '"h1"', "2 are named"),
        ("frame", '"HL"', '"Damping"', "another name"),
        ("frame", "elements = 4", "elements = 3", "not joined"),
        ("frame", "elements = 4", "elements = 4000000", "more than the limit"),
        ("frame", "from = [0.0, 7.0], to = [6.0, 7.0]", "from = [0.0, 3.5], to = [6.0, 3.5]", "lie on each other"),
        ("frame", "to = [0.0, 7.0]", "to = [0.0, 0.0]", "no length"),
        ("frame", "rz = 2e7", "y = 2e7", "both held and on a spring"),
        ("frame", "max_loss = 0.5", "max_loss = 50", "damage.max_loss"),
        ("frame", "max_loss = 0.5", "masses = []", "move it above"),
        ("beam", 'type = "pinned"', 'type = "roller"', "mechanism: x at"),
        ("beam", "density = 2500.0", "density = 0", "nothing that can move has mass"),
        ("beam", "modes = 4", "modes = 4\nrigid_modes = 1", "exactly 1 rigid"),
        ("truss", '{ name = "diagonal 4"', "# ", "mechanism"),
        ("truss", 'type = "truss" }', 'type = "truss", elements = 2 }', "truss bar in several elements"),
        ("shear", "floor = 5", "floor = 6", "floor must be 1 to 5"),
        ("shear", "stiffness = 3.4e8", "stiffness = -1", "storeys[2].stiffness"),
        ("shear", "storeys =", "floors =", "expected `members`"),
    ],
)
def test_faults_are_named(load, template, old, new, message):
    assert old in TEXTS[template]
    with pytest.raises(InputError, match=f"structure.toml.*{re.escape(message)}"):
        load(TEXTS[template].replace(old, new))


@pytest.mark.parametrize("elements", [10, 400])
def test_a_beam_on_one_pin_is_a_mechanism(beam, elements):
    with pytest.raises(InputError, match="mechanism"):
        beam('{ at = 0, type = "pinned" }', elements)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    template=st.sampled_from(["frame", "beam", "truss", "space", "shear", "matrices"]),
    place=st.integers(0, 1000),
    value=st.sampled_from(["0", "-1", "2", "1e300", "1e-300", "1e30", "inf", '""', '"x"', "[]", "[1]", "{}", "true"]),
)
@example(template="matrices", place=119, value="1e30")
@example(template="space", place=204, value="1e30")
def test_any_value_gives_modes_or_a_message(load, template, place, value):
    text = re.sub("#.*", "", TEXTS[template])
    values = list(re.finditer(r'"[^"]*"|(?<=[ \[])-?\d[\d.e-]*', text))
    start, end = values[place % len(values)].span()
    try:
        structure = load(text[:start] + value + text[end:])
    except InputError as error:
        assert "structure.toml" in str(error)
    else:
        frequencies, shapes = solve_exact(structure)
        assert (frequencies > 0).all() and np.isfinite(frequencies).all() and np.isfinite(shapes).all()


@pytest.mark.parametrize("template", ["frame", "truss", "space", "shear", "matrices"])
def test_suggested_sensors_can_be_pasted_back(load, template):
    candidates = load(TEXTS[template]).with_candidate_sensors()
    chosen = [0, len(candidates.sensors) - 1]
    pasted = load(re.sub(r"(?ms)^sensors = \[.*?^\]", candidates.sensor_toml(chosen), TEXTS[template]))
    assert pasted.sensors == tuple(candidates.sensors[index] for index in chosen)
    assert_allclose(pasted.sensor_rows.toarray(), candidates.sensor_rows[chosen].toarray())
