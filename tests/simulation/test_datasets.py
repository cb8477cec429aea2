from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras import InputError, compute_modes, simulate
from paraaf_keras.modal.change import modal_change
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.scenarios import draw_losses


def test_random_scenarios_have_the_papers_mix_anywhere(frame):
    losses = draw_losses(frame, "random", 62_000, 0, np.random.default_rng(0)).toarray()
    assert np.bincount((losses > 0).sum(axis=1)) / 5 == pytest.approx([0, 2100, 5150, 5150], rel=0.03)
    assert (losses > 0).mean(axis=0) == pytest.approx((losses > 0).mean(), rel=0.1)
    assert np.unique(losses).tolist() == [percent / 100 for percent in range(31)]


def test_grouped_scenarios_are_the_whole_grid_once(frame):
    losses = draw_losses(frame, "grouped", 12_400, 0, np.random.default_rng(0)).toarray()
    assert np.bincount((losses > 0).sum(axis=1)).tolist() == [0, 2100, 6300, 4000]
    assert len(np.unique(losses, axis=0)) == 12_400
    assert ((losses[:, [1, 22]] > 0).all(axis=1) & ((losses > 0).sum(axis=1) == 2)).sum() == 900


@given(st.sampled_from(["random", "grouped"]), st.integers(1, 4), st.floats(0.01, 0.9), st.floats(0, 1))
def test_scenarios_keep_to_the_structures_limits(shear4, kind, most, max_loss, healthy):
    structure = replace(shear4, max_elements=most, max_loss=max_loss)
    losses = draw_losses(structure, kind, 100, healthy, np.random.default_rng(0)).toarray()
    assert losses.max() <= max_loss + 1e-9
    assert (losses > 0).sum(axis=1).max() <= most
    assert (~losses.any(axis=1)).sum() == round(100 * healthy)


def test_clean_samples_equal_the_exact_modes(frame):
    data, intact = simulate(frame, 5, "clean"), compute_modes(frame)
    for sample, losses in enumerate(data.stiffness_loss):
        exact = compute_modes(frame, dict(enumerate(losses, 1)))
        simulated = modal_change(data.frequencies[sample], data.mode_shapes[sample], intact)
        assert simulated == pytest.approx(modal_change(exact.frequencies, exact.shapes, intact), abs=2e-7)


@pytest.mark.parametrize("name", ["field", "relative", "paper"])
def test_each_noise_has_its_stated_size(frame, name):
    intact, spread = compute_modes(frame), simulate(frame, 3000, "clean", seed=5)
    frequency, shape = {
        "field": (0.001 * intact.frequencies, np.full((7, 14), 0.005 / np.sqrt(14))),
        "relative": (0.01 * intact.frequencies, 0.05 * np.abs(intact.shapes)),
        "paper": (0.01 * spread.frequencies.std(axis=0), 0.05 * spread.mode_shapes.std(axis=0)),
    }[name]
    noise = named_noise(Intact.of(frame), name)
    frequencies, shapes = noise.add(
        np.tile(intact.frequencies, (4000, 1)), np.tile(intact.shapes, (4000, 1, 1)), np.random.default_rng(0)
    )
    assert frequencies.std(axis=0) == pytest.approx(frequency, rel=0.15)
    assert np.median(shapes.std(axis=0) / shape) == pytest.approx(1, abs=0.08)
    assert noise.stiffness == 0.01


def test_a_seed_repeats_and_another_differs(shear4):
    first, again, other = (simulate(shear4, 2500, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.mode_shapes, again.mode_shapes)
    assert not np.isin(first.frequencies, other.frequencies).any()


def test_too_many_samples_are_refused_at_once(frame):
    with pytest.raises(InputError, match="from 1 to"):
        simulate(frame, 10**12)
