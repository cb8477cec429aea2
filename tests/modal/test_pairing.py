import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras import Modes, compute_modes
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.pairing import mac, pair, pair_batch

seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def states(frame):
    return compute_modes(frame), compute_modes(frame, {1: 0.3, 22: 0.3, 60: 0.3})


def test_mac_is_the_squared_cosine_over_shared_entries():
    assert mac(np.array([[1.0, 1.0]]), np.array([[-3.0, 0.0]])) == pytest.approx(0.5)
    assert mac(np.array([[1.0, 2.0, np.nan]]), np.array([[2.0, 4.0, 9.0]])) == pytest.approx(1)


@given(seeds)
def test_order_sign_scale_phase_and_extra_modes_do_not_matter(states, seed):
    reference, damaged = states
    rng = np.random.default_rng(seed)
    frequencies = np.r_[damaged.frequencies, rng.uniform(1, 60, 2)]
    shapes = np.r_[damaged.shapes, rng.normal(size=(2, 14))] * (rng.normal(size=(9, 1)) + 1j * rng.normal(size=(9, 1)))
    rows, columns = rng.permutation(9), rng.permutation(14)
    names = tuple(damaged.sensors[column].lower() for column in columns)
    change = modal_change(*pair(Modes(frequencies[rows], shapes[rows][:, columns], names), reference), reference)
    assert change == pytest.approx(modal_change(damaged.frequencies, damaged.shapes, reference), abs=1e-12)


@given(st.sets(st.integers(0, 6), min_size=1, max_size=3))
def test_missing_modes_are_nan_and_the_rest_keep_their_places(states, missing):
    reference, damaged = states
    kept = [mode not in missing for mode in range(7)]
    frequencies, _ = pair(Modes(damaged.frequencies[kept], damaged.shapes[kept], damaged.sensors), reference)
    np.testing.assert_array_equal(frequencies, np.where(kept, damaged.frequencies, np.nan))


def test_modes_that_cross_keep_their_identity():
    reference = Modes([10.0, 10.2], np.eye(2), ("A", "B"))
    crossed = Modes([9.5, 10.0], np.eye(2)[::-1], ("A", "B"))
    assert pair(crossed, reference)[0].tolist() == [10.0, 9.5]
    assert pair_batch(crossed.frequencies[None], crossed.shapes[None], reference)[0].tolist() == [[10.0, 9.5]]


def test_frequencies_alone_pair_in_order():
    assert pair(Modes([9.0, 7.0, 8.0]), Modes([9.0, 10.0, 11.0]))[0].tolist() == [7.0, 8.0, 9.0]


def test_applying_a_change_gives_the_modes_back(states):
    reference, damaged = states
    frequencies, shapes = apply_change(modal_change(damaged.frequencies, damaged.shapes, reference), reference)
    assert frequencies == pytest.approx(damaged.frequencies)
    assert np.abs(shapes) == pytest.approx(np.abs(damaged.shapes))
