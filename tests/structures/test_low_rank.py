import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from paraaf_keras import load_structure
from paraaf_keras.modal.change import align, unit_shapes
from paraaf_keras.structures.solvers import exact_solver, low_rank, make_low_rank_solver
from paraaf_keras.structures.solvers.checking import hard_losses, worst_error
from paraaf_keras.structures.solvers.exact import eigenpairs
from paraaf_keras.structures.solvers.low_rank import FIELDS, ElementTables, LowRankSolver, element_roots
from paraaf_keras.structures.solvers.perturbation import by_lapack, largest_eigenpairs


@pytest.fixture(scope="module")
def tower():
    return load_structure("lumo")


@pytest.mark.parametrize("name", ["lumo", "asce", "frame7"])
def test_each_elements_own_flexibility_is_that_of_the_whole_inverse(name):
    tables = ElementTables.of(structure := load_structure(name))
    roots = tables.roots.toarray().reshape(len(structure.element_names), -1, structure.dofs)
    assert tables.own == pytest.approx(roots @ np.linalg.inv(structure.stiffness().toarray()) @ roots.mT, abs=1e-7)


def test_elements_given_as_matrices_have_the_same_roots(mixed):
    parts = [mixed.strains[mixed.owners == element] for element in range(70)]
    touched = [np.unique(part.indices) for part in parts]
    as_matrices = replace(
        mixed,
        strains=sparse.eye_array(mixed.dofs, format="csr")[np.concatenate(touched)],
        stresses=sparse.vstack([(part.T @ part)[dofs] for part, dofs in zip(parts, touched, strict=True)], "csr"),
        owners=np.repeat(np.arange(70), [len(dofs) for dofs in touched]),
    )
    root = element_roots(as_matrices)[6 * 22 : 6 * 23]
    assert (root.T @ root).toarray() == pytest.approx((parts[22].T @ parts[22]).toarray(), rel=1e-9, abs=1e-3)


@pytest.mark.parametrize("few_rows", [2000, 0], ids=["every coupling", "neighbours alone"])
def test_damaged_modes_are_the_exact_ones(tower, monkeypatch, few_rows):
    monkeypatch.setattr(low_rank, "FEW_ROWS", few_rows)
    solver = LowRankSolver.build(tower, ElementTables.of(tower), 5, *eigenpairs(tower, None, 26))
    losses = hard_losses(tower, 12, np.random.default_rng(0))
    losses[:3] = 0
    losses[1, [1, 13, 38]] = losses[2, 40] = 0.5  # none, neighbours, and one alone
    found, exact = solver(sparse.csr_array(losses)), exact_solver(tower, 6)(1 - losses)
    assert worst_error(found, exact, 5) < (3e-4 if few_rows else 3e-3)
    assert worst_error(*(tuple(part[:3] for part in modes) for modes in (found, exact)), 5) < 3e-4
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(solver))(sparse.csr_array(losses))[1], found[1])


def test_a_free_structure(building):
    structure = building(160, 4, "base_mass = 2")
    losses = hard_losses(structure, 8, np.random.default_rng(0))
    found = make_low_rank_solver(structure, 4, 1e-3)(sparse.csr_array(losses))
    assert worst_error(found, exact_solver(structure, 5)(1 - losses), 4) < 1e-3


def test_sampled_fields_scatter_the_modes_as_the_elements_do():
    structure, rng = load_structure("asce"), np.random.default_rng(0)
    exact = exact_solver(structure, 8)(1 + 0.01 * rng.standard_normal((400, 116)))
    quick = make_low_rank_solver(structure, 8, 1e-3)(sparse.csr_array((400, 116)), rng.normal(0, 0.01, (400, FIELDS)))
    assert quick[0].std(axis=0) == pytest.approx(exact[0].std(axis=0), rel=0.2)
    spreads = [align(shapes, unit_shapes(exact[1][0])).var(axis=0).sum(axis=1) ** 0.5 for _, shapes in (quick, exact)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.2)


@pytest.mark.parametrize("coupling", [0.001, 0.03, 1])
@pytest.mark.parametrize("diagonal", [[9, 5, 3, 2, 1, 0.5], [9, 9, 3, 3, 3, 1], [9, 5, 1, 2, 4, 0.5]])
def test_perturbation_agrees_with_lapack_or_hands_over(coupling, diagonal):
    noise = coupling * np.random.default_rng(0).standard_normal((200, 6, 6))
    matrices = np.diag(diagonal) + noise + noise.mT
    values, vectors = largest_eigenpairs(matrices, 3, 1e-8, lambda rest: by_lapack(rest, 3))
    assert values == pytest.approx(by_lapack(matrices, 3)[0], abs=1e-9)
    assert matrices @ vectors == pytest.approx(vectors * values[:, None], abs=1e-6)
