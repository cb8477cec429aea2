from pathlib import Path

import numpy as np
import pytest

from paraaf_keras import Twin, load_structure
from paraaf_keras.modal.change import modal_change

FILES = Path(__file__).parents[1] / "files"


@pytest.mark.parametrize("name", ["close-modes", "shear4", "lanl3"])
def test_under_one_percent_of_healthy_cases_stand_out(name, measure):
    structure = load_structure(FILES / f"{name}.toml")
    twin = Twin.of(structure)
    evidence, data = twin.evidence(), measure(structure, np.zeros((20_000, len(structure.element_names))), seed=5)
    whitened = modal_change(data.frequencies, data.mode_shapes, twin.reference) @ evidence.whitening
    assert 0.001 < np.mean(evidence.score(whitened) > evidence.score_limit) < 0.01
    assert np.mean(np.vecdot(whitened, whitened) > evidence.energy_limit) < 0.004


def test_what_stands_in_a_gap_is_ignored(shear4):
    gaps = np.arange(20) % 5 == 1
    change = np.random.default_rng(0).normal(size=20)
    whitening = Twin.of(shear4).evidence().without(gaps).whitening
    assert change @ whitening == pytest.approx(np.where(gaps, 0, change) @ whitening, abs=1e-8)
