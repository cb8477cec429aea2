"""Imported models and space frames against the real OpenSees."""

import re
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

from paraaf_keras import from_opensees
from paraaf_keras.errors import InputError
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.opensees import building
from paraaf_keras.structures.starters import TEMPLATES

ops = pytest.importorskip("openseespy.opensees")
STEEL, SECTION = 2e11, (5e-3, 2e11, 8e10, 2e-6, 3e-5, 1e-5)
CORNERS = [(0.0, 0.0), (4.123456789, 0.0), (4.123456789, 3.0), (0.0, 3.0)]


def start(ndm, ndf):
    ops.wipe()
    ops.model("basic", "-ndm", ndm, "-ndf", ndf)


def opensees_modes(count, sensors):
    ops.wipeAnalysis()
    ops.constraints("Transformation")
    frequencies = np.sqrt(ops.eigen(count)) / (2 * np.pi)
    shapes = [[ops.nodeEigenvector(node, mode + 1, dof) for node, dof in sensors.values()] for mode in range(count)]
    return frequencies, shapes / np.linalg.norm(shapes, axis=1, keepdims=True)


def assert_same_modes(modes, expected, tolerance=1e-7):
    assert_allclose(modes.frequencies, expected[0], rtol=tolerance)
    signs = np.sign(np.vecdot(modes.shapes, expected[1]))[:, None]
    assert_allclose(signs * modes.shapes, expected[1], atol=10 * tolerance)


def building_model(kept=lambda tag: 1.0):
    """Two storeys with rigid floors, braces, a rigid link, and a corner on skew springs and tied to the ground."""
    start(3, 6)
    ops.geomTransf("Linear", 1, 1.0, 0.0, 0.0)
    ops.geomTransf("Linear", 2, 0.0, 0.0, 1.0)

    def beam(tag, first, second, axes):
        area, young, shear, *inertias = SECTION
        moduli = young * kept(tag), shear * kept(tag)
        ops.element("elasticBeamColumn", tag, first, second, area, *moduli, *inertias, axes, "-mass", 40.0, "-cMass")

    for level in range(3):
        for corner, (x, y) in enumerate(CORNERS, 1):
            ops.node(10 * level + corner, x, y, 3.0 * level)
    for level in 10, 20:
        ops.node(level, 2.2, 1.4, 0.3 * level, "-mass", 8e3, 8e3, 0.0, 0.0, 0.0, 2e4)
        ops.fix(level, 0, 0, 1, 1, 1, 0)
        ops.rigidDiaphragm(3, level, *range(level + 1, level + 5))
        for corner in range(1, 5):
            beam(100 + level + corner, level - 10 + corner, level + corner, 1)
            beam(200 + level + corner, level + corner, level + corner % 4 + 1, 2)
        ops.uniaxialMaterial("Elastic", level, STEEL * kept(level))
        ops.element("Truss", level, level - 9, level + 2, 2e-4, level, "-rho", 1.6)
    for node in 1, 2, 3:
        ops.fix(node, 1, 1, 1, *[int(node < 3)] * 3)
    ops.node(5, *CORNERS[3], 0.0)
    ops.fix(5, 1, 1, 1, 1, 1, 1)
    for material, stiffness in (1, 2e6), (2, 5e6), (3, 3e8):
        ops.uniaxialMaterial("Elastic", material, stiffness)
    ops.element("zeroLength", 900, 5, 4, "-mat", 1, 2, 3, "-dir", 1, 2, 3, "-orient", 2.0, 1.0, 0.0, -1.0, 2.0, 0.0)
    ops.equalDOF(5, 4, 6)
    ops.node(31, 0.0, 0.0, 8.0)
    ops.node(32, 0.7654321, 0.3, 8.2, "-mass", 300.0, 300.0, 300.0, 0.0, 0.0, 0.0)
    beam(300, 21, 31, 1)
    ops.rigidLink("beam", 31, 32)
    return {"A": (11, 1), "B": (13, 2), "C": (22, 1), "D": (24, 2), "E": (32, 3)}


@pytest.mark.parametrize("losses", [{}, {10: 0.99, 112: 0.4, 223: 0.3}])
def test_a_building_has_the_modes_that_opensees_gives_it(losses, tmp_path):
    sensors = building_model()
    from_opensees(ops, sensors, modes=6).save(tmp_path / "building.toml")
    structure = load_structure(tmp_path / "building.toml")
    numbers = {tag: number for number, tag in enumerate(sorted(ops.getEleTags()), 1)}
    building_model(lambda tag: 1 - losses.get(tag, 0))
    expected = opensees_modes(6, sensors)
    loss = {numbers[tag]: fraction for tag, fraction in losses.items()}
    assert_same_modes(compute_modes(structure, loss), expected)
    assert_same_modes(compute_modes(structure.released(), loss), expected, 1e-5)


def test_geometry_supports_and_zones_come_along():
    structure = from_opensees(ops, building_model(), modes=6, zones={"bracing": [20, 10]})
    assert (structure.element_names[:3], structure.zones) == (("tag 10", "tag 20", "tag 111"), {"bracing": (0, 1)})
    assert structure.geometry.elements[0] == ((0, 0, 0), (*CORNERS[1], 3))
    assert structure.geometry.sensor_directions == ("x", "y", "x", "y", "z")
    assert len(structure.geometry.supports) == 4
    assert np.bincount(structure.owners + 1)[1:4].tolist() == [1, 1, 6]
    assert not (structure.strains != structure.stresses).nnz
    assert_allclose(structure.element_masses[2], 120)
    corner = [(one.direction, one.stiffness) for one in structure.restraints if one.at == (0, 3, 0)]
    assert [direction for direction, _ in corner] == ["x", "y", "z", "rx", "ry", "rz"]
    assert_allclose([stiffness for _, stiffness in corner], [2e6, 5e6, 3e8, 0, 0, np.inf])


@pytest.mark.parametrize("forks", [True, False])
def test_a_loaded_model_goes_on_as_if_nothing_had_happened(forks, monkeypatch, capfd):
    def analysis():
        ops.constraints("Transformation")
        ops.numberer("RCM")
        ops.system("BandGeneral")
        ops.algorithm("Linear")
        ops.integrator("LoadControl", 0.5)
        ops.analysis("Static")

    def loaded():
        sensors = building_model()
        ops.timeSeries("Linear", 1)
        ops.pattern("Plain", 1, 1)
        ops.load(20, 1e4, 2e3, 0.0, 0.0, 0.0, 0.0)
        ops.eleLoad("-ele", 211, "-type", "-beamUniform", 0.0, -500.0)
        analysis()
        ops.analyze(1)
        return sensors

    def next_step():
        assert ops.analyze(1) == 0
        return [ops.getTime(), *ops.nodeDisp(32), *ops.eleForce(10), *ops.eleForce(900)]

    sensors, expected = loaded(), next_step()
    modes = opensees_modes(6, sensors)
    loaded()
    if not forks:
        monkeypatch.setattr(building, "on_a_copy", lambda work: work())
    capfd.readouterr()
    structure = from_opensees(ops, sensors, modes=6)
    assert capfd.readouterr() == ("", "")
    if not forks:
        analysis()
    assert_allclose(next_step(), expected, rtol=1e-9, atol=1e-12)
    assert_same_modes(compute_modes(structure), modes)


def plane_cantilever(kind, *mass, transformation="Linear"):
    start(2, 3)
    ops.geomTransf(transformation, 1)
    for node in range(7):
        ops.node(node, 0.6 * node, 0.8 * node)
    ops.fix(0, 1, 1, 1)
    for tag in range(1, 7):
        ops.section("Elastic", tag, STEEL * (1 + tag / 5), 5e-3, 3e-5)
        ops.beamIntegration("Lobatto", tag, tag, 4)
        properties = {"ElasticTimoshenkoBeam": (STEEL, 8e10, 5e-3, 3e-5, 2e-3, 1), "elasticBeamColumn": (tag, 1)}
        ops.element(kind, tag, tag - 1, tag, *properties.get(kind, (1, tag)), "-mass", 40.0, *mass)
    return {"A": (3, 1), "B": (6, 2), "C": (5, 3)}


def sheet(kind):
    """A cantilever of 5 by 2 panels, in its plane or as a slab."""
    is_shell = "Shell" in kind
    start(*((3, 6) if is_shell else (2, 2)))
    ops.nDMaterial("ElasticIsotropic", 1, 3e10, 0.2, 2500.0)
    if is_shell:
        ops.section("ElasticMembranePlateSection", 1, 3e10, 0.2, 0.2, 2500.0)
    for node in range(18):
        ops.node(node, node // 3 + 0.1 * (node % 3), 0.7 * (node % 3), *[0.0] * is_shell)
    for node in range(3):
        ops.fix(node, *[1] * (6 if is_shell else 2))
    for node in (node for node in range(15) if node % 3 < 2):
        properties = {"quad": (0.2, "PlaneStress", 1), "SSPquad": (1, "PlaneStress", 0.2)}.get(kind, (1,))
        ops.element(kind, node, node, node + 3, node + 4, node + 1, *properties)
    return {"A": (17, 2), "B": (9, 1), "C": (15, 3 if is_shell else 1)}


def bricks(kind):
    start(3, 3)
    ops.nDMaterial("ElasticIsotropic", 1, 3e10, 0.2, 2500.0)
    for node in range(20):
        ops.node(node, *CORNERS[node % 4], 3.0 * (node // 4))
    ops.fixZ(0.0, 1, 1, 1)
    for tag in range(4):
        ops.element(kind, tag, *range(4 * tag, 4 * tag + 8), 1)
    return {"A": (19, 1), "B": (18, 2), "C": (9, 3)}


def chain():
    start(1, 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    for node in range(1, 9):
        ops.node(node, 0.0, "-mass", 2.0 + node)
        ops.uniaxialMaterial("Steel01", node, 1e3, 8e3 - 300 * node, 0.1)
        ops.element("zeroLength", node, node - 1, node, "-mat", node, "-dir", 1)
    return {"A": (2, 1), "B": (8, 1)}


def shaken():
    """Held at its tip by a load pattern."""
    sensors = plane_cantilever("forceBeamColumn")
    ops.timeSeries("Constant", 1)
    ops.pattern("MultipleSupport", 1)
    ops.groundMotion(1, "Plain", "-disp", 1)
    ops.imposedMotion(6, 1, 1)
    return sensors


def compressed():
    start(2, 3)
    ops.geomTransf("PDelta", 1)
    for node in range(6):
        ops.node(node, 0.0, float(node))
    ops.fix(0, 1, 1, 1)
    for tag in range(1, 6):
        ops.element("elasticBeamColumn", tag, tag - 1, tag, 5e-3, STEEL, 3e-5, 1, "-mass", 40.0)
    ops.timeSeries("Constant", 1)
    ops.pattern("Plain", 1, 1)
    ops.load(5, 0.0, -3e5, 0.0)
    ops.analysis("Static", "-noWarnings")
    ops.analyze(1)
    return {"A": (2, 1), "B": (5, 1), "C": (5, 2)}


MODELS = {
    "imposed motion": shaken,
    "under gravity": compressed,
    "lumped": lambda: plane_cantilever("elasticBeamColumn"),
    "corotational": lambda: plane_cantilever("elasticBeamColumn", "-cMass", transformation="Corotational"),
    "Timoshenko": lambda: plane_cantilever("ElasticTimoshenkoBeam", "-cMass"),
    "force-based": lambda: plane_cantilever("forceBeamColumn"),
    "displacement-based": lambda: plane_cantilever("dispBeamColumn", "-cMass"),
    **{kind: lambda kind=kind: sheet(kind) for kind in ("quad", "SSPquad", "ShellMITC4", "ShellDKGQ", "ASDShellQ4")},
    **{kind: lambda kind=kind: bricks(kind) for kind in ("stdBrick", "SSPbrick")},
    "springs": chain,
}


@pytest.mark.parametrize("kind", MODELS)
def test_kinds_of_element(kind):
    sensors = MODELS[kind]()
    structure = from_opensees(ops, sensors, modes=3)
    assert_same_modes(compute_modes(structure), opensees_modes(3, sensors), 1e-6)


def test_a_shear_building_of_springs_keeps_its_first_storey():
    assert len(from_opensees(ops, chain(), modes=2).element_names) == 8


def test_a_straight_run_of_elements_is_one_member():
    structure = from_opensees(ops, plane_cantilever("elasticBeamColumn"), modes=2)
    assert structure.members == {"tags 1 to 6": (0, 1, 2, 3, 4, 5)}


def test_a_model_with_y_up_is_turned_upright():
    sensors = building_model()
    given, turned = from_opensees(ops, sensors, modes=4), from_opensees(ops, sensors, modes=4, up="y")
    assert turned.geometry.elements[0][1] == (CORNERS[1][0], -3, 0) and turned.geometry.sensor_directions[1] == "z"
    assert_allclose(compute_modes(turned).shapes, compute_modes(given).shapes, atol=1e-9)


def corotational():
    ops.geomTransf("Corotational", 3, 0.0, 0.0, 1.0)
    ops.element("elasticBeamColumn", 78, 2, 13, *SECTION, 3)


def slack_cable():
    ops.uniaxialMaterial("Elastic", 7, STEEL, 0.0, 0.0)
    ops.element("Truss", 77, 2, 13, 1e-4, 7)


@pytest.mark.parametrize(
    ("spoil", "sensors", "message"),
    [
        (corotational, {}, "element 78 (ElasticBeam3d) is not linear: its forces"),
        (slack_cable, {}, "element 77 (Truss) is not linear"),
        (lambda: ops.equalDOF(32, 31, 1), {}, "node 31 to node 32 is part of a loop"),
        (lambda: ops.equalDOF(22, 32, 3), {}, "node 32 to node 22 and the constraint of node 32 to node 31"),
        (lambda: ops.node(40, 9.0, 9.0, 9.0, "-mass", *[1.0] * 6), {}, "mechanism: node 40"),
        (lambda: ops.node(41, 9.0, 9.0, 9.0, "-ndf", 4), {}, "node 41 has 4 degrees of freedom"),
        (ops.wipe, {}, "has no elements"),
        (lambda: None, {"A": (99, 1)}, "sensor A: the model has no node 99"),
        (lambda: None, {"A": (11, 0)}, "count from 1 to 6"),
        (lambda: None, {"A": (1, 1)}, "(A) would read nothing"),
        (lambda: None, {"A": 11}, "sensors.A"),
    ],
)
def test_faults_are_named(spoil, sensors, message):
    building_model()
    spoil()
    with pytest.raises(InputError, match=re.escape(message)):
        from_opensees(ops, sensors, modes=3)


def test_our_lattice_tower_is_the_same_tower_in_opensees():
    """Round sections, for which OpenSees and we agree on the inertia about a member's axis."""
    table, nodes = tomllib.loads((TEMPLATES / "lumo.toml").read_text("utf-8")), {}
    start(3, 6)

    def node(point):
        if tuple(point) not in nodes:
            ops.node(nodes.setdefault(tuple(point), len(nodes)), *map(float, point))
        return nodes[tuple(point)]

    ops.geomTransf("Linear", 1, 0.3, 1.0, 0.17)
    for tag, member in enumerate(table["members"], 1):
        section = table["sections"][member["section"]]
        outer = section["diameter"] / 2
        inner = outer - section.get("thickness", outer)
        area, inertia = np.pi * (outer**2 - inner**2), np.pi / 4 * (outer**4 - inner**4)
        young = section["youngs_modulus"] * (0.3 if tag == 2 else 1)
        ends, properties = (
            (node(member["from"]), node(member["to"])),
            (young, young / 2.6, 2 * inertia, inertia, inertia),
        )
        ops.element("elasticBeamColumn", tag, *ends, area, *properties, 1, "-mass", section["density"] * area, "-cMass")
    for mass in table["masses"]:
        ops.mass(node(mass["at"]), *(np.array(ops.nodeMass(node(mass["at"]))) + mass["mass"] * (np.arange(6) < 3)))
    ops.fixZ(0.0, *[1] * 6)
    sensors = {one["name"]: (node(one["at"]), "xy".index(one["direction"]) + 1) for one in table["sensors"]}
    assert_same_modes(compute_modes(load_structure("lumo"), {2: 0.7}), opensees_modes(5, sensors), 1e-6)
