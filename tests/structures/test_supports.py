"""Restraints, members and zones, and letting rigid supports yield."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.solvers import solve_exact
from paraaf_keras.structures.starters import TEMPLATES

PIN_AND_SPRING = '{{ at = 0, type = "pinned" }}, {{ at = 2, springs = {{ y = {} }} }}'


@pytest.mark.parametrize("template", ["beam", "truss", "frame", "space"])
def test_a_released_structure_keeps_its_modes_after_any_tuning(template):
    drawn, random = load_structure(TEMPLATES / f"{template}.toml"), np.random.default_rng(0)
    extra = sparse.csr_array(100 * random.standard_normal((2, drawn.dofs)))
    tuned = (
        drawn.rescaled(random.uniform(0.3, 3, len(drawn.element_names))).with_mass(1.2).with_fixed_rows(extra, extra)
    )
    tuned = tuned.with_restraint_stiffness([2 * restraint.stiffness for restraint in tuned.restraints])
    released = tuned.released()
    assert released.dofs == drawn.dofs + sum(restraint.rigid for restraint in drawn.restraints)
    assert released.released() is released and released.drawn_motion.shape[1] == released.dofs
    (frequencies, shapes), expected = solve_exact(released), solve_exact(tuned)
    assert_allclose(frequencies, expected[0], rtol=1e-5)
    assert_allclose(shapes, expected[1], atol=1e-4 * np.abs(shapes).max())


def test_a_rigid_support_that_yields_is_a_spring_support(beam):
    rigid = beam('{ at = 0, type = "pinned" }, { at = 2, type = "roller" }').rescaled(np.full(20, 1.3))
    assert [(one.support, one.direction, one.rigid) for one in rigid.restraints[2:5]] == [
        ("support at 0 m", "rz", False),
        ("support at 2 m", "x", False),
        ("support at 2 m", "y", True),
    ]
    yielded = rigid.with_restraint_stiffness([np.inf, np.inf, 0, 0, 3e4, 0])
    expected = beam(PIN_AND_SPRING.format(3e4)).rescaled(np.full(20, 1.3))
    assert_allclose(solve_exact(yielded)[0], solve_exact(expected)[0], rtol=1e-5)


def test_a_free_direction_can_seize_and_a_spring_can_go(beam):
    seized = beam(PIN_AND_SPRING.format(3e4)).with_restraint_stiffness([np.inf, np.inf, np.inf, 0, 0, 0])
    assert_allclose(solve_exact(seized)[0], solve_exact(beam())[0], rtol=1e-5)


def test_members_zones_and_masses(load):
    structure = load("""
        modes = 1
        members = [
          { name = "deck", from = 0, to = 2, section = "s", elements = 2, zone = ["west", "all"] },
          { from = 2, to = 5, section = "s", zone = "all" },
          { name = "deck", from = 5, to = 6, section = "s", elements = 2 },
        ]
        supports = [{ at = 0, type = "fixed" }]
        sections.s = { E = 1e9, density = 100, width = 1, depth = 0.1 }
    """)
    assert structure.members == {"deck (member 1)": (0, 1), "member 2": (2,), "deck (member 3)": (3, 4)}
    assert structure.zones == {"west": (0, 1), "all": (0, 1, 2)}
    assert_allclose(structure.element_masses, [10, 10, 30, 5, 5])
