from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

from paraaf_keras import InputError, compute_modes
from paraaf_keras.structures.diagnosis import checked_tuning

BRIDGE = (files("paraaf_keras.structures") / "templates" / "beam.toml").read_text()
CLAMPED = BRIDGE.replace('0.0, type = "pinned"', '0.0, type = "fixed"')
ONE_SPAN = BRIDGE.replace('{ at = 16.0, type = "roller" },', "")
LADEN = BRIDGE.replace("# masses = [{ at = 8.0, mass = 500.0", "masses = [{ at = 8.0, mass = 30e3")


def on_spring(stiffness):
    return BRIDGE.replace('16.0, type = "roller"', f"16.0, springs = {{ y = {stiffness} }}")


def as_built(structure):
    rng = np.random.default_rng(0)
    modes = compute_modes(structure.rescaled(rng.normal(1.06, 0.05, len(structure.element_names))))
    return replace(modes, shapes=rng.normal(modes.shapes, 0.001))


@pytest.mark.parametrize(
    ("drawn", "real", "cause"),
    [
        (CLAMPED, BRIDGE, "support at 0 m is free in rotation"),
        (BRIDGE, CLAMPED, "support at 0 m is fixed in rotation"),
        (ONE_SPAN, BRIDGE, "further support at 16 m"),
        (BRIDGE, ONE_SPAN, "support at 16 m is free in y"),
        (BRIDGE, on_spring(3e8), "support at 16 m is on a spring in y"),
    ],
    ids=lambda text: text[:40] if len(text) < 60 else "",
)
def test_a_wrong_support_is_refused_and_named(load, drawn, real, cause):
    with pytest.raises(InputError, match=f"does not fit its baseline.*{cause}"):
        checked_tuning(load(drawn), as_built(load(real)))


@pytest.mark.parametrize(
    ("order", "signs", "cause"),
    [
        (range(7), [1, 1, 1, 1, -1, 1, 1], "sensor B2 points the other way"),
        ([1, 0, 2, 3, 4, 5, 6], 1, "A1 and A2 change places"),
        (range(6, -1, -1), 1, "opposite order"),
        ([3, 0, 6, 2, 5, 1, 4], 1, "Check the supports"),
    ],
)
def test_wrong_wiring_is_refused_and_named(load, order, signs, cause):
    modes = as_built(bridge := load(BRIDGE))
    with pytest.raises(InputError, match=cause):
        checked_tuning(bridge, replace(modes, shapes=modes.shapes[:, order] * signs))


def test_a_reversed_sensor_that_moves_little_is_found(mixed):
    modes = as_built(mixed)
    with pytest.raises(InputError, match="sensor V3"):
        checked_tuning(mixed, replace(modes, shapes=np.where(np.array(modes.sensors) == "V3", -1, 1) * modes.shapes))


@pytest.mark.parametrize("factor", [2 * np.pi, 1000**-0.5, 9.81**0.5])
def test_wrong_units_are_refused(load, factor):
    modes = as_built(bridge := load(BRIDGE))
    with pytest.raises(InputError, match="wrong units"):
        checked_tuning(bridge, replace(modes, frequencies=factor * modes.frequencies))


@pytest.mark.parametrize(
    ("drawn", "real", "cause"),
    [(LADEN, BRIDGE, "30,000 at 8 m is not there"), (BRIDGE, LADEN, "further mass of roughly 30,000 at 8 m")],
    ids=["drawn", "real"],
)
def test_a_mass_that_only_implausible_elements_can_stand_for_is_a_concern(load, drawn, real, cause):
    distortion, hint = checked_tuning(load(drawn), as_built(load(real))).concerns
    assert "in element 4" in distortion
    assert cause in hint


def test_a_smaller_mass_that_is_not_there_is_still_named(load):
    (hint,) = checked_tuning(load(LADEN.replace("30e3", "10e3")), as_built(load(BRIDGE))).concerns
    assert "at 8 m is not there" in hint


def test_a_bearing_is_tuned_instead_of_the_deck(load):
    tuning = checked_tuning(load(on_spring(5e8)), as_built(load(on_spring(2e8))))
    assert list(tuning.spring_scale.values()) == pytest.approx([0.4], rel=0.03)
    assert (tuning.scale, tuning.concerns) == (pytest.approx(1.06, abs=0.1), ())


def test_elements_do_not_chase_a_wrong_gain(load):
    modes = compute_modes(bridge := load(BRIDGE))
    tuning = checked_tuning(bridge, replace(modes, shapes=modes.shapes * [1, 1.1, 1, 1, 0.9, 1, 1]))
    assert tuning.scale == pytest.approx(1, abs=0.02)
