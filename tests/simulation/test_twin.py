from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from paraaf_keras import InputError, Twin, compute_modes, load_structure, read_modes, simulate
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.pairing import close_groups, pair

MAST = """
modes = {modes}
members = [{{ from = [0, 0, 0], to = [0, 0, 12], section = "tube", elements = 6 }}]
supports = [{{ at = [0, 0, 0], type = "fixed" }}]
sensors = [{sensors}]
[sections.tube]
youngs_modulus = 210e9
density = 7850
diameter = 0.2
thickness = 0.01
"""


@pytest.fixture
def mast(tmp_path):
    """A round tube, whose bending modes all come in pairs of one frequency."""

    def mast(modes, directions):
        places = [(way, height) for way in directions for height in (4, 6, 8, 12)]
        sensors = ", ".join(f'{{ name = "{way}{z}", at = [0, 0, {z}], direction = "{way}" }}' for way, z in places)
        (tmp_path / "mast.toml").write_text(MAST.format(modes=modes, sensors=sensors))
        return load_structure(tmp_path / "mast.toml")

    return mast


def test_modes_in_which_no_sensor_moves_are_skipped(mast):
    structure = mast(4, "x")
    twin = Twin.of(structure)
    assert twin.skipped_modes == {2: "no sensor moves in it", 4: "no sensor moves in it"}
    assert simulate(structure, 3).frequencies.shape == (3, 2)
    losses = 0.4 * np.eye(6)
    data = twin.measure(losses, np.random.default_rng(0), measured=False)
    for element, (frequencies, shapes) in enumerate(zip(data.frequencies, data.mode_shapes, strict=True)):
        exact = compute_modes(structure, {element + 1: 0.4}).only([0, 2])
        assert frequencies == pytest.approx(exact.frequencies, rel=0.01)
        assert np.abs(np.vecdot(shapes, exact.shapes)) == pytest.approx(1, abs=0.01)


def test_half_of_a_repeated_pair_is_skipped(mast):
    assert list(Twin.of(mast(3, "xy")).skipped_modes) == [3]
    with pytest.raises(InputError, match="raise `modes`"):
        Twin.of(mast(1, "xy"))


def test_sensors_that_never_move_are_refused(mast):
    with pytest.raises(InputError, match="no sensor of mast moves"):
        Twin.of(mast(2, "z"))


def test_a_mode_that_the_baseline_lacks_is_skipped(frame):
    twin = Twin.of(frame, baseline=[compute_modes(frame).only([0, 1, 3, 4, 5])])
    assert twin.skipped_modes == dict.fromkeys([3, 7], "the baseline has no mode like it")
    data = twin.measure(np.eye(70)[[21]] * 0.3, np.random.default_rng(0), measured=False)
    assert data.frequencies[0] == pytest.approx(compute_modes(frame, {22: 0.3}).frequencies[twin.used_modes], rel=0.003)


def test_a_repeated_pair_is_turned_onto_the_measured_one(mast):
    structure = mast(4, "xy")
    modes, turn = compute_modes(structure), np.kron(np.eye(2), [[0.8, 0.6], [-0.6, 0.8]])
    measured = replace(modes, frequencies=modes.frequencies * [0.995, 1.005, 0.995, 1.005], shapes=turn @ modes.shapes)
    twin = Twin.of(structure, baseline=[measured])
    assert twin.tuning.scale == pytest.approx(1, abs=0.01)
    assert twin.simulator.reference.shapes == pytest.approx(twin.reference.shapes, abs=0.002)
    assert np.abs(np.vecdot(twin.reference.shapes, measured.shapes)) == pytest.approx(1, abs=1e-3)
    damaged = compute_modes(twin.structure, {2: 1e-4})
    change = modal_change(*pair(damaged, twin.simulator.reference), twin.simulator.reference)
    assert change / 1e-4 == pytest.approx(twin.patterns[1], abs=1e-3)


def test_the_reference_follows_modes_that_tuning_reorders():
    spans = load_structure(Path(__file__).parents[1] / "files" / "close-modes.toml")
    drawn, real = (spans.rescaled(np.repeat(scales, 4)) for scales in ([0.85, 1.15], [1.15, 0.85]))
    twin = Twin.of(drawn, baseline=[compute_modes(real)])
    assert twin.reference.shapes == pytest.approx(twin.simulator.reference.shapes, abs=0.02)


def test_healthy_samples_scatter_as_the_structure_does(frame):
    twin, real = Twin.of(frame), simulate(frame, 3000, healthy=1)
    drawn = twin.measure(np.zeros((3000, 70)), np.random.default_rng(0))
    spreads = [modal_change(data.frequencies, data.mode_shapes, twin.reference).std(axis=0) for data in (real, drawn)]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.1)


def test_the_measured_tower_is_tuned_without_distortion(shared_data):
    twin = Twin.of(load_structure("lumo"), baseline=read_modes(shared_data / "lumo" / "healthy.csv"))
    assert (twin.skipped_modes, twin.tuning.concerns) == ({}, ())
    assert [0, 1] in close_groups(twin.reference)
    assert twin.simulator.reference.frequencies == pytest.approx(twin.reference.frequencies, rel=0.005)
    assert twin.tuning.scale / np.median(twin.tuning.scale) == pytest.approx(1, abs=0.35)


def test_without_a_baseline_scatter_acts_on_the_damaged_structure(shear4):
    """A storey that has lost 90% decides the first frequency nearly alone, so the others no longer average it out."""
    losses = np.zeros((4000, 4))
    losses[2000:, 0] = 0.9
    logs = np.log(Twin.of(shear4).measure(losses, np.random.default_rng(0)).frequencies[:, 0])
    assert logs[2000:].std() > 1.3 * logs[:2000].std()
