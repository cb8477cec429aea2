from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras import InputError, compute_modes, load_dataset, simulate

STORED = Path(__file__).parents[1] / "stored" / "dataset-1.npz"


def test_a_stored_data_set_of_version_1_opens():
    data = load_dataset(STORED)
    assert (data.mode_shapes.shape, data.sensors, data.noise) == ((20, 4, 4), ("F1", "F2", "F3", "F4"), "field")
    assert data.stiffness_loss.any(axis=1).all()


def test_the_split_is_70_15_15_without_overlap(shear4):
    parts = simulate(shear4, 200).split()
    assert [len(part) for part in parts] == [140, 30, 30]
    assert len(np.unique(np.concatenate([part.frequencies[:, 0] for part in parts]))) == 200


def test_sensors_match_by_name_and_modes_by_pairing(shear4, tmp_path):
    data = load_dataset(STORED)
    np.savez(
        tmp_path / "d.npz",
        **dict(np.load(STORED))
        | {
            "frequencies": data.frequencies[:, ::-1],
            "mode_shapes": data.mode_shapes[:, ::-1, ::-1],
            "sensors": data.sensors[::-1],
        },
    )
    matched = load_dataset(tmp_path / "d.npz").matched_to(compute_modes(shear4), 4)
    np.testing.assert_array_equal(matched.mode_shapes, data.mode_shapes)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"format_version": 2}, "newer"),
        ({"frequencies": -np.ones((20, 4))}, "sample 1 has a frequency"),
        ({"stiffness_loss": np.full((20, 4), 25.0)}, "fraction"),
        ({"frequencies": np.ones((20, 3))}, r"got \(20, 3\)"),
        ({"sensors": np.array([{}], dtype=object)}, "plain arrays"),
    ],
)
def test_bad_data_are_refused_with_the_cause(tmp_path, changed, message):
    np.savez(tmp_path / "d.npz", **dict(np.load(STORED)) | changed)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / "d.npz")


@given(st.floats(0, 0.99))
def test_a_truncated_file_is_refused(tmp_path_factory, share):
    path, content = tmp_path_factory.getbasetemp() / "cut.npz", STORED.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="not a whole"):
        load_dataset(path)
