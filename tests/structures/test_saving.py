from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from paraaf_keras.errors import InputError
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.starters import TEMPLATES

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def saved(tmp_path):
    load_structure(TEMPLATES / "space.toml").save(tmp_path / "saved.toml")
    return tmp_path / "saved.toml"


@pytest.mark.parametrize("template", ["frame", "truss", "space", "shear", "matrices"])
def test_any_structure_comes_back_as_it_was(template, tmp_path):
    drawn = replace(load_structure(TEMPLATES / f"{template}.toml"), name='Brücke "Süd"\\')
    tuned = drawn.rescaled(np.linspace(0.8, 1.2, len(drawn.element_names)))
    tuned.save(tmp_path / "a.b.toml")
    back = load_structure(tmp_path / "a.b.toml")
    for name in "name", "element_names", "placements", "candidates", "geometry", "members", "zones", "restraints":
        assert getattr(back, name) == getattr(tuned, name)
    assert (back.max_loss, back.max_elements, back.noise) == (tuned.max_loss, tuned.max_elements, tuned.noise)
    assert_array_equal(back.element_masses, tuned.element_masses)
    assert_allclose(*(compute_modes(one.released(), {2: 0.3}).shapes for one in (back, tuned)), atol=1e-9)


def test_sensors_and_zones_can_be_edited(saved):
    before = load_structure(saved)
    text = saved.read_text().replace('[0.0, 0.0, 7.0], direction = "y"', '[0, 0, 3.5], direction = "-X"')
    saved.write_text(text.replace('"bracing" =', "columns = [1, 2]\nbracing ="))
    after = load_structure(saved)
    assert after.zones == {"columns": (0, 1), "bracing": (32, 33)}
    assert_allclose(after.sensor_rows[[4]].toarray(), -before.sensor_rows[[0]].toarray())
    saved.write_text(text.replace("[0, 0, 3.5]", "[0, 0, 3]"))
    with pytest.raises(InputError, match=r"sensors\[5\] \(R1y\).*no place"):
        load_structure(saved)


def test_only_a_saved_structure_is_replaced(saved, mixed, tmp_path):
    mixed.save(saved)
    assert load_structure(saved).name == "frame7-mixed"
    (tmp_path / "mine.toml").write_text("my work")
    with pytest.raises(InputError, match="is kept"):
        mixed.save(tmp_path / "mine.toml")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.toml", "saved.matrices.npz", "saved.toml"]


def test_missing_or_cut_matrices_are_named(saved):
    archive = saved.with_suffix(".matrices.npz")
    archive.write_bytes(archive.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        load_structure(saved)
    archive.unlink()
    with pytest.raises(InputError, match="copy it along"):
        load_structure(saved)


@pytest.mark.parametrize("name", ["structure-space-1.toml", "structure-saved-1.toml"])
def test_stored_files_give_the_same_numbers(name):
    structure = load_structure(STORED / name)
    modes = compute_modes(structure.released(), {33: 0.5})
    assert_allclose(modes.frequencies, [1.921128, 2.544135, 3.659403, 5.844015, 7.881804, 11.087388], rtol=1e-5)
    assert_allclose(modes.shapes[0], [0.02577, 0.342308, 0.40073, 0.038466, 0.662528, 0.53024], atol=1e-5)
    assert (structure.zones, len(structure.restraints)) == ({"bracing": (32, 33)}, 24)
