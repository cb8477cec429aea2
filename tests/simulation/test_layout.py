import numpy as np
import pytest

from paraaf_keras import InputError, Twin, load_structure, suggest_sensors, visibility
from paraaf_keras.modal.change import modal_change
from paraaf_keras.structures.solvers.exact import solve_exact


def test_horizontal_sensors_cannot_tell_left_from_right_and_mixed_ones_can(frame):
    horizontal, mixed = visibility(load_structure("frame7")), visibility(frame)
    assert 70 in horizontal[0].look_alikes
    assert 70 not in mixed[0].look_alikes
    assert mixed[0].detectable_loss < 0.15 < 0.3 < mixed[1].detectable_loss


def test_the_smallest_detectable_loss_is_found_nine_times_in_ten(frame, measure):
    twin = Twin.of(frame)
    evidence = twin.evidence()
    data = measure(frame, np.tile(np.diag(evidence.detectable_loss)[evidence.detectable_loss < 0.3], (30, 1)))
    whitened = modal_change(data.frequencies, data.mode_shapes, twin.reference) @ evidence.whitening
    assert np.mean(evidence.score(whitened) > evidence.score_limit) == pytest.approx(0.91, abs=0.04)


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
