import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.places import place_of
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
    io.mmwrite(tmp_path / "half.mtx", sparse.tril(structure.mass, 1))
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


MARKET = "%%MatrixMarket matrix coordinate {} {}\n% a comment\n2 2 {}\n"
TWO_MASSES = 'modes = 2\nmass = [[1, 0], [0, 1]]\ngroups = [{ stiffness = "K.mtx" }]'


@pytest.mark.parametrize(
    "text",
    [
        MARKET.format("real", "symmetric", 3) + "1 1 0.25D+01\n2 1 -1.5d0\n2 2 25.D-1\n",
        MARKET.format("real", "symmetric", 4) + "1 1 2.5\n2 1 -1.5\n1 2 -1.5\n2 2 2.5",
        MARKET.format("integer", "general", 3) + "1 1 2.5\n1 2 -1.5\n2 2 2.5\n\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n2.5\n-1.5\n2.5\n",
        "1 1 2.5\n2 1 -1.5\n1 2 -1.5\n2 2 2.5\n",
        "** stiffness\n1, 1, 2.5\n2, 1, -1.5\n2, 2, 2.5\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_matrix_as_programs_write_it(load, tmp_path, text, encoding):
    (tmp_path / "K.mtx").write_text(text, encoding, newline="\r\n")
    assert_allclose(load(TWO_MASSES).stiffness().toarray(), [[2.5, -1.5], [-1.5, 2.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MARKET.format("real", "general", 2) + "1 1 2,5\n2 2 2,5\n", "has the line '1 1 2,5'"),
        (MARKET.format("real", "general", 2) + "1 1 2.5+100\n2 2 2.5\n", "has the line"),
        ("1 1 2,5\n2 2 2,5\n", "with decimal points"),
        ("0 0 2.5\n1 1 2.5\n", "counted from 1"),
        ("1 1 2.5\n1 1 2.5\n2 2 1\n", "an entry twice"),
        ("1 1 2.5\n3 3 2.5\n", "is 3 x 3"),
        ("1,1, 1,1, 2.5\n", "only one of mass and groups[1]"),
        ("** ELEMENT NUMBER 1\n*USER ELEMENT, NODES=2, LINEAR\n", "use *MATRIX GENERATE"),
    ],
)
def test_text_that_could_be_misread_is_refused(load, tmp_path, text, message):
    (tmp_path / "K.mtx").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load(TWO_MASSES)


@pytest.mark.parametrize("name", ["fortranD", "abaqus_coordinate", "penalty_tri"])
def test_other_programs_files(shared_data, name):
    files = (shared_data / "hard-inputs" / "matrices" / f"{stem}.toml" for stem in (name, "ok"))
    assert_allclose(*(solve_exact(load_structure(file))[0] for file in files))


@pytest.fixture
def from_abaqus(beam, tmp_path):
    """A cantilever of 5 elements as Abaqus writes it: lower triangles by node, with 1e36 where it is held."""
    floating = beam("", 5, top="rigid_modes = 3", at=())
    labels = [f"{10 * node},{direction}" for node in range(1, 7) for direction in (1, 2, 6)]

    def write(name, matrix, held=()):
        matrix = sparse.lil_array(matrix)
        matrix[held, held] = 1e36
        entries = zip(*sparse.find(sparse.tril(matrix)), strict=True)
        (tmp_path / name).write_text("".join(f"{labels[i]}, {labels[j]}, {value:.15e}\n" for i, j, value in entries))

    write("M.mtx", floating.mass)
    for element in range(5):
        rows = floating.strains[floating.owners == element]
        write(f"K{element}.mtx", rows.T @ rows, [0, 1, 2])
    nodes = "".join(f"  {10 * node + 10}, {0.4 * node}, 0., 0.\n" for node in range(6))
    (tmp_path / "job.inp").write_text(
        f"*Heading\n** *Node\n*Node, nset=all\n{nodes}*Element\n1, 10, 20\n*Node Output\nU\n"
    )
    (tmp_path / "nodes.csv").write_text(
        "node;x;y;z\n" + nodes.replace(",", ";").replace("0.;", "0;").replace("0.\n", "0\n").replace(".", ",")
    )
    groups = ", ".join(f'{{ stiffness = "K{element}.mtx", zone = "all" }}' for element in range(5))
    return f"""
        modes = 3
        mass = "M.mtx"
        groups = [{groups}]
        nodes = "job.inp"
        sensors = [
          {{ name = "A", node = 20, dof = 2 }}, {{ name = "B", node = 30, direction = "y" }},
          {{ name = "C", at = [1.2, 0], direction = "y" }}, {{ name = "D", dof = 17 }},
        ]
    """


@pytest.mark.parametrize("nodes", ["job.inp", "nodes.csv"])
def test_abaqus_matrices_with_their_nodes(from_abaqus, load, beam, nodes):
    structure, scale = load(from_abaqus.replace("job.inp", nodes)), np.array([0.5, 1, 0.8, 1, 1])
    found, expected = solve_exact(structure, scale), solve_exact(beam(elements=5, at=(0.4, 0.8, 1.2, 2)), scale)
    assert_allclose(found[0], expected[0], rtol=1e-9)
    assert_allclose(found[1], expected[1], rtol=1e-7)
    assert np.bincount(structure.owners).tolist() == [3] * 5 and not (structure.strains != structure.stresses).nnz
    assert place_of(structure.geometry, structure.element_names, [0, 1]) == "groups 1 to 2, 0 to 0.8 m"
    assert_allclose(structure.geometry.sensors, [(0.4, 0), (0.8, 0), (1.2, 0), (2, 0)])
    assert (structure.geometry.supports, structure.zones) == (((0, 0),), {"all": (0, 1, 2, 3, 4)})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("node = 20", "node = 10", "(A) would read nothing"),
        ("node = 30", "node = 31", "has no node 31"),
        ("[1.2, 0]", "[1.3, 0]", "the nearest node is [1.2, 0.0]"),
        ('"job.inp"', "[[10, 0, 0], [20, 1, 0]]", "which `nodes` lacks"),
        ('nodes = "job.inp"', "", "give the tables"),
    ],
)
def test_faults_of_nodes_are_named(from_abaqus, load, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(from_abaqus.replace(old, new))


def test_a_table_of_rows_gives_any_matrices_a_drawing(load, tmp_path):
    (tmp_path / "dofs.csv").write_text("direction,node\n1,8\n1,9\n")
    structure = load("""
        modes = 1
        mass = [[1, 0], [0, 1]]
        groups = [{ stiffness = [[4, 0], [0, 0]], nodes = [7, 8] }, { stiffness = [[3, -3], [-3, 3]] }]
        nodes = [[7, 0, 0, 0], [8, 0, 0, 3], [9, 0, 0, 6]]
        dofs = "dofs.csv"
    """)
    assert structure.geometry.elements == (((0, 0, 0), (0, 0, 3)), ((0, 0, 3), (0, 0, 6)))
    assert_allclose((structure.drawn_motion @ [1, 2]).reshape(4, 3)[:, 0], [0, 1, 1, 2])
    assert structure.with_candidate_sensors().sensors == ("N8x", "N9x")
