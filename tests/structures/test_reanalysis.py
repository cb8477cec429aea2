import numpy as np
import pytest

from paraaf_keras.modal.pairing import mac
from paraaf_keras.structures.solvers.exact import eigenpairs, hertz, solve_exact
from paraaf_keras.structures.solvers.reanalysis import Combination, Reanalysis, basis_size, lowest_modes


@pytest.mark.parametrize(
    "losses",
    [{(21,): 0.3}, {(1,): 0.95}, {(22,): 0.95}, {(0,): 0.6, (1,): 0.6, (30, 31): 0.8}, {tuple(range(55)): 0.5}],
)
def test_modes_after_any_loss_are_those_of_the_full_model(frame, losses):
    intact = Reanalysis(frame.stiffness(), frame.sensor_rows, *eigenpairs(frame, None, basis_size(frame.modes)))
    rows = [np.isin(frame.owners, elements) for elements in losses]
    parts = Combination([intact.part(frame.strains[some], frame.stresses[some]) for some in rows])
    added = parts.after(np.array([list(losses.values())]))
    eigenvalues, coordinates, loads = lowest_modes(np.diag(1 / intact.eigenvalues) + added.flexibility, frame.modes)
    shapes = (intact.readings @ coordinates + added.readings @ loads)[0].T

    scale = np.ones(70)
    for elements, loss in losses.items():
        scale[list(elements)] = 1 - loss
    frequencies, true_shapes = solve_exact(frame, scale)
    assert hertz(eigenvalues[0]) == pytest.approx(frequencies, rel=2e-4)
    assert mac(shapes, true_shapes).diagonal() == pytest.approx(1, abs=1e-5)
