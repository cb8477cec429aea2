from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras import Modes, compute_modes
from paraaf_keras.modal.change import align, apply_change, modal_change
from paraaf_keras.modal.pairing import close_groups, mac, pair, pair_batch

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


@pytest.fixture(scope="module")
def tower(states):
    return Modes([2.0, 2.0, 7.0, 12.0], states[0].shapes[:4], states[0].sensors)


def turned(shapes, angle):
    return np.r_[[[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] @ shapes[:2], shapes[2:]]


def test_only_modes_that_are_near_and_distinct_are_close(states, tower):
    assert (close_groups(states[0]), close_groups(tower)) == ([], [[0, 1]])
    assert close_groups(replace(tower, shapes=tower.shapes[[0, 0, 2, 3]])) == []
    assert close_groups(replace(tower, turning=np.arange(4))) == []


@given(st.floats(-np.pi, np.pi))
def test_a_repeated_pair_shows_the_same_change_at_any_angle(states, tower, angle):
    frequencies, shapes = np.array([1.98, 2.01, 7, 12]), align(states[1].shapes[:4], tower.shapes)
    straight = modal_change(*pair(Modes(frequencies, shapes, tower.sensors), tower), tower)
    case = Modes(frequencies, turned(shapes, angle) * [[3], [-0.2], [1], [1]], tower.sensors).only([3, 1, 2, 0])
    assert np.abs(straight[4:32]).max() > 1e-3
    assert modal_change(*pair(case, tower), tower) == pytest.approx(straight, abs=1e-9)
    assert modal_change(*pair_batch(case.frequencies[None], case.shapes[None], tower), tower)[0] == pytest.approx(
        straight, abs=1e-9
    )


@given(st.floats(-np.pi, np.pi))
def test_one_of_a_repeated_pair_is_no_change_at_any_angle(tower, angle):
    change = modal_change(*pair(replace(tower, shapes=turned(tower.shapes, angle)).only([0, 2, 3]), tower), tower)
    assert np.isnan(change[:4]).sum() == 1
    assert np.nanmax(np.abs(change)) < 1e-6
