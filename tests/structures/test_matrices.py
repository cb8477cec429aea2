import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.solvers import solve_exact

FILE = """
modes = 3
mass = "M.mtx"
fixed_stiffness = "model.mat:rest"
groups = [{ stiffness = "model.mat:root" }, { name = "middle", stiffness = "middle.mat" }]
sensor_rows = "C.mtx"
"""


@pytest.fixture
def exported(beam, tmp_path):
    """A cantilever whose elements 1 and 2-10 have been written as two groups."""
    structure = beam()
    total = structure.stiffness()
    root, middle = (structure.stiffness(1.0 + np.isin(range(20), group)) - total for group in ([0], range(1, 10)))
    io.mmwrite(tmp_path / "M.mtx", structure.mass)
    io.mmwrite(tmp_path / "C.mtx", structure.sensor_rows.toarray())
    io.mmwrite(tmp_path / "half.mtx", sparse.tril(structure.mass))
    io.savemat(tmp_path / "middle.mat", {"K": middle.toarray()})
    others = {"rest": total - root - middle, "total": total, "nan": total * np.nan, "minus": -root, "text": "abc"}
    io.savemat(tmp_path / "model.mat", {"root": root, **others})
    (tmp_path / "cut.mtx").write_bytes((tmp_path / "M.mtx").read_bytes()[:900])
    (tmp_path / "cut.mat").write_bytes((tmp_path / "middle.mat").read_bytes()[:900])
    (tmp_path / "huge.mtx").write_text("%%MatrixMarket matrix coordinate real general\n900000000 900000000 1\n1 1 1\n")
    return structure


@pytest.mark.parametrize("rest", ['fixed_stiffness = "model.mat:rest"', 'total_stiffness = "model.mat:total"'])
def test_matrices_give_the_modes_of_their_source(exported, load, rest):
    structure = load(FILE.replace('fixed_stiffness = "model.mat:rest"', rest))
    assert (structure.element_names, structure.sensors) == (("group 1", "middle"), ("1", "2", "3", "4"))
    expected = solve_exact(exported, np.repeat([0.6, 0.8, 1], [1, 9, 10]))
    for found, true in zip(solve_exact(structure, np.array([0.6, 0.8])), expected, strict=True):
        assert_allclose(found, true, rtol=1e-7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("M.mtx", "absent.mtx", "no matrix file"),
        ("M.mtx", "half.mtx", "mass is not symmetric"),
        ("M.mtx", "cut.mtx", "export it again"),
        ("M.mtx", "huge.mtx", "the limits are"),
        ("middle.mat", "cut.mat", "export it again"),
        ("middle.mat", "C.mtx", "groups[2] is 4 x 60"),
        (":root", ":rot", "did you mean 'root'"),
        (":root", ":nan", "finite"),
        (":root", ":text", "groups[1]"),
        (":root", ":minus", "negative on its diagonal"),
        ("fixed_stiffness", "total_stiffness", "stiffer than total_stiffness"),
        ('fixed_stiffness = "model.mat:rest"', "", "mechanism"),
        ('sensor_rows = "C.mtx"', 'sensors = [{ name = "A", dof = 61 }]', "from 1 to 60"),
        ('sensor_rows = "C.mtx"', 'sensors = [{ name = "A", row = 1 }]', "row 1 of `sensor_rows` is missing"),
    ],
)
def test_faults_are_named(exported, load, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(FILE.replace(old, new))


def test_an_indefinite_stiffness_is_refused(load):
    with pytest.raises(InputError, match="not positive definite"):
        load("modes = 1\nmass = [[1, 0], [0, 1]]\ngroups = [{ stiffness = [[1, 2], [2, 1]] }]")
