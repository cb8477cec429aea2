import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras.detection.wiring import channel_gains, wiring_faults
from paraaf_keras.modal.types import Fault

CHANNELS = list("abcdefgh")
SHAPES = np.sin(np.outer([1, 3, 5, 7, 9], np.arange(1, 9)) * np.pi / 17)
SCALES = np.array([[1], [-2], [0.5], [30], [-1]])


@given(st.integers(0, 7), st.sampled_from([-1, 1e-3, 0.5, 1.3, 9.81, 1e3]))
def test_one_wrong_gain_is_named_whatever_the_shapes_scales(channel, gain):
    gains = np.where(np.arange(8) == channel, gain, 1)
    expected = Fault(CHANNELS[channel], "reversed" if gain < 0 else "scaled")
    assert wiring_faults(SHAPES * SCALES * gains, SHAPES, CHANNELS) == [expected]
    assert np.allclose(channel_gains(SHAPES * SCALES * gains, SHAPES), gains)


@given(st.lists(st.integers(0, 7), min_size=2, max_size=2, unique=True).map(sorted))
def test_swapped_channels_are_named(pair):
    measured = SHAPES * SCALES
    measured[:, pair] = measured[:, pair[::-1]]
    assert wiring_faults(measured, SHAPES, CHANNELS) == [Fault(CHANNELS[index], "swapped") for index in pair]


def test_a_change_that_differs_by_mode_is_no_fault():
    measured = SHAPES.copy()
    measured[:, 3] *= [1.5, 0.6, 1.4, 0.7, 1.0]
    assert wiring_faults(measured, SHAPES, CHANNELS) == []


def test_two_modes_are_too_few_to_be_sure():
    assert wiring_faults(SHAPES[:2] * np.r_[-1, np.ones(7)], SHAPES[:2], CHANNELS) == []
