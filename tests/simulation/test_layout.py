import numpy as np
import pytest

from paraaf_keras import InputError, Twin, load_structure, suggest_sensors, visibility
from paraaf_keras.modal.change import modal_change
from paraaf_keras.simulation.layout import screen_of, single_changes
from paraaf_keras.structures.solvers.exact import solve_exact


def test_horizontal_sensors_cannot_tell_left_from_right_and_mixed_ones_can(frame):
    horizontal, mixed = visibility(load_structure("frame7")), visibility(frame)
    assert 70 in horizontal[0].look_alikes
    assert 70 not in mixed[0].look_alikes
    assert mixed[0].detectable_loss < 0.15 < 0.3 < mixed[1].detectable_loss


def test_the_smallest_detectable_loss_is_found_nine_times_in_ten(frame, measure):
    twin, losses = Twin.of(frame), np.array([row.detectable_loss for row in visibility(frame)])
    screen = screen_of(twin, single_changes(twin, frame.max_loss))
    data = measure(frame, np.tile(np.diag(losses)[losses < 0.3], (30, 1)))
    quiet = screen.statistics(np, modal_change(data.frequencies, data.mode_shapes, twin.reference)).quiet
    assert 0.9 < 1 - quiet.mean() < 0.97


def test_a_few_sensors_on_a_space_frame_see_every_mode():
    assert Twin.of(suggest_sensors(load_structure("asce"), 4)).skipped_modes == {}


def test_a_suggested_layout_sees_more_elements(frame):
    suggested = suggest_sensors(frame, 14)
    seen = [sum(row.detectable_loss < 0.3 for row in visibility(layout)) for layout in (suggested, frame)]
    assert len(set(suggested.sensors)) == 14
    assert seen[0] > seen[1]


@pytest.mark.parametrize("count", [1, 3])
def test_even_a_few_suggested_sensors_see_every_mode_move(frame, count):
    few, usual = (np.abs(solve_exact(layout)[1]).max(axis=1) for layout in (suggest_sensors(frame, count), frame))
    assert (few > 0.1 * usual).all()


def test_more_sensors_than_places_are_refused(shear4):
    with pytest.raises(InputError, match="4 places"):
        suggest_sensors(shear4, 5)
