import numpy as np
import pytest
from scipy import sparse

from paraaf_keras import Twin, load_structure, simulate
from paraaf_keras.simulation import datasets
from paraaf_keras.simulation.regions import MOST_REGIONS, find_regions, whitened, worth_damaging


def test_whitened_healthy_changes_have_unit_variance(frame):
    usual, rng = Twin.of(frame).healthy.expect(), np.random.default_rng(0)
    changes = usual.deviations * rng.standard_normal((4000, len(usual.deviations)))
    changes += rng.standard_normal((4000, len(usual.factors))) @ usual.factors
    assert np.cov(whitened(changes, usual).T) == pytest.approx(np.eye(changes.shape[1]), abs=0.1)


def test_alike_elements_share_a_region_and_so_do_unseen_ones():
    rng = np.random.default_rng(0)
    kinds = rng.integers(150, size=3000)
    signals = 3 * rng.standard_normal((150, 40))[kinds] + 0.1 * rng.standard_normal((3000, 40))
    signals[:2000] *= 0.01
    regions = find_regions(signals)
    assert set(regions) == set(range(regions.max() + 1))
    assert regions.max() < MOST_REGIONS
    assert (regions[:2000] == 0).all()
    assert all(len(set(kinds[regions == region])) == 1 for region in range(1, regions.max() + 1))
    assert np.bincount(worth_damaging(signals) >= 2000).tolist() == [333, 1000]


def test_a_large_structure_has_regions_and_sparse_losses(frame, monkeypatch):
    monkeypatch.setattr(datasets, "MOST_DENSE", 100)
    tower = load_structure("lumo")
    assert Twin.of(tower).regions.max() < MOST_REGIONS
    assert sparse.issparse(simulate(tower, 10).stiffness_loss)
    assert Twin.of(frame).regions.tolist() == list(range(70))
    assert isinstance(simulate(frame, 10).stiffness_loss, np.ndarray)
