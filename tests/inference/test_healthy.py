import json
from dataclasses import replace

import numpy as np
import pytest

from paraaf_keras import BadCase, InputError, Modes
from paraaf_keras.inference.healthy import HealthyState, learn_healthy_state
from paraaf_keras.inference.healthy.tracking import changes_from
from paraaf_keras.modal.change import apply_change, uniform_direction, unit_shapes
from paraaf_keras.modal.noise import Noise

PLACES = np.arange(1, 9) / 9
BEAM = Modes([2.0, 8, 18, 32], unit_shapes(np.sin(np.pi * np.outer([1, 2, 3, 4], PLACES))), tuple("abcdefgh"))
NOISE = Noise("field", np.full(4, 0.001), np.full((4, 8), 0.002), 0.01)
PATTERNS = np.random.default_rng(1000).normal(0, 0.06, (12, 36))
SLOPES = -np.r_[3, 5, 4, 6, np.zeros(32)] * 1e-4
FROST = np.r_[0.08, 0.15, 0.11, 0.14, np.random.default_rng(1001).normal(0, 0.01, 32)]


def measured(count, seed, degrees=None, noise=NOISE, extra=0.0, tail=None, logged=True):
    rng = np.random.default_rng(seed)
    changes = rng.standard_normal((count, 36)) * noise.deviations(BEAM)
    if tail:
        scales = np.sqrt(tail / rng.chisquare(tail, (count, 4)))
        changes *= np.hstack([scales, scales.repeat(8, axis=1)])
    changes += noise.stiffness * rng.standard_normal((count, 12)) @ PATTERNS + extra
    celsius = rng.uniform(*(degrees or (20, 20)), count)
    changes += np.outer(celsius - 20, SLOPES) + np.outer(np.clip(-celsius / 5, 0, 1), FROST)
    return [
        Modes(*apply_change(change, BEAM), BEAM.sensors, temperatures={"air": value} if degrees and logged else {})
        for change, value in zip(changes, celsius, strict=True)
    ]


def learnt(cases):
    return learn_healthy_state(cases, BEAM, NOISE, PATTERNS)


def expected(state, cases):
    changes = changes_from(state.reference, cases)
    return [(change, state.expect(change, case.temperatures)) for change, case in zip(changes, cases, strict=True)]


def energy(state, cases, unseen=False):
    """The mean squared distance for each entry that carries information: 1 if the stated spread is right."""
    energies = []
    for change, expectation in expected(state, cases):
        factors = np.vstack([expectation.factors, expectation.unseen[: None if unseen else 0]])
        residual = change - expectation.mean
        energies.append(residual @ np.linalg.solve(np.diag(expectation.deviations**2) + factors.T @ factors, residual))
    return np.mean(energies) / 31


@pytest.fixture(scope="module")
def year():
    return learnt(measured(100, 0, (-10, 30)))


@pytest.fixture(scope="module")
def summer():
    return learnt(measured(40, 0, (15, 30)))


@pytest.mark.parametrize("count", [1, 4, 12, 30, 200])
def test_new_healthy_cases_have_the_stated_spread(count):
    energies = [energy(learnt(measured(count, seed)), measured(60, 99)) for seed in range(1 if count > 100 else 4)]
    assert 0.75 < np.mean(energies) < 1.1


def test_levels_are_learnt_and_gaussian_data_gets_no_tail_or_factor():
    state = learnt(measured(150, 1, noise=Noise("field", np.full(4, 0.004), np.full((4, 8), 0.001), 0.02)))
    assert (state.noise.name, state.tail, len(state.hidden), state.uniform_limit) == ("measured", np.inf, 0, 0.03)
    assert state.noise.frequency.mean() == pytest.approx(0.004, rel=0.15)
    assert state.noise.shape.mean() == pytest.approx(0.001, rel=0.12)
    assert state.noise.stiffness == pytest.approx(0.02, rel=0.15)
    assert state.expect() is state.expect(np.zeros(36))


def test_one_case_keeps_the_assumed_noise_and_doubles_its_variance():
    state = learnt(measured(1, 0))
    assert (state.noise.name, state.noise.frequency[0], state.lasting) == ("field", pytest.approx(0.001 * 2**0.5), 0.5)


def test_a_few_cases_that_plainly_scatter_more_widen_the_assumed_noise():
    assert energy(learnt(measured(6, 0, noise=NOISE.scaled(4))), measured(60, 99, noise=NOISE.scaled(4))) < 1.5


def test_a_heavy_tail_is_learnt():
    assert 3 <= learnt(measured(120, 2, tail=4)).tail <= 6


def test_a_hidden_factor_is_learnt_through_gaps():
    rng = np.random.default_rng(3)
    sun = rng.normal(0, 0.01, 36)
    cases = [case.only(rng.random(4) < 0.6) for case in measured(120, 3, extra=np.outer(rng.normal(size=120), sun))]
    assert energy(learnt(cases), measured(40, 99, extra=2 * sun)) < 1.25


def test_junk_moves_neither_the_mean_nor_the_levels():
    cases = measured(40, 4)
    clean = learnt(cases)
    cases[:3] = [replace(case, frequencies=case.frequencies * [1, 1, 1.2, 1]) for case in cases[:3]]
    state = learnt(cases)
    assert state.reference.frequencies == pytest.approx(clean.reference.frequencies, rel=3e-4)
    assert state.noise.frequency == pytest.approx(clean.noise.frequency, rel=0.3)
    assert state.climate.frost is None


def test_modes_are_tracked_through_frost_gaps_and_junk():
    rng = np.random.default_rng(5)
    cases = [case.only(rng.random(4) < 0.6) for case in measured(150, 5, (-10, 30), logged=False)]
    cases = [
        Modes(np.r_[case.frequencies, rng.uniform(1, 40)], np.r_[case.shapes, rng.normal(size=(1, 8))], case.sensors)
        for case in cases
    ]
    assert learn_healthy_state(cases).reference.frequencies == pytest.approx(BEAM.frequencies, rel=0.006)


@pytest.mark.parametrize("degrees", [(-10, -5), (-5, 2), (2, 30)])
@pytest.mark.parametrize("reading", [None, {}, {"air": 999.0}], ids=["thermometer", "none", "broken"])
def test_a_year_is_expected_in_any_weather(year, degrees, reading):
    cases = [case if reading is None else replace(case, temperatures=reading) for case in measured(30, 99, degrees)]
    assert 0.6 < energy(year, cases) < 1.25


def test_each_frequency_gets_its_own_slope(year):
    warm, cool = (year.expect(None, {"air": degrees}).mean for degrees in (30, 10))
    assert (warm - cool)[:4] / 20 == pytest.approx(SLOPES[:4], abs=1e-4)


def test_frost_does_not_widen_the_allowance_for_softening(year):
    blind = learnt(measured(100, 0, (-10, 30), logged=False))
    assert (year.uniform_limit, blind.uniform_limit) == (0.03, 0.03)
    softer = measured(5, 99, (15, 25), extra=-0.08 * uniform_direction(BEAM), logged=False)
    assert all(expectation is blind.expect() for _, expectation in expected(blind, softer))


def test_a_softer_structure_does_not_pass_for_less_frost(year):
    for change, expectation in expected(year, measured(10, 99, (-10, -6), extra=-0.08 * uniform_direction(BEAM))):
        assert np.mean((change - expectation.mean)[:4]) < -0.03


def test_a_thermometer_that_is_stuck_through_a_frost_is_not_believed(year):
    cases = [replace(case, temperatures={"air": 20.0}) for case in measured(10, 99, (-10, -5))]
    assert energy(year, cases) < 1.25
    assert all("check the thermometer" in expectation.note for _, expectation in expected(year, cases))


def test_one_of_several_thermometers_may_lie():
    def tripled(case, error=0.0):
        air = case.temperatures["air"]
        return replace(case, temperatures={"north": air - 1, "south": air + 2 + error, "web": air})

    state, case = learnt([*map(tripled, measured(40, 0, (5, 30)))]), measured(1, 9, (10, 10))[0]
    right, wrong = (state.expect(None, tripled(case, error).temperatures) for error in (0, 18))
    assert wrong.mean == pytest.approx(right.mean, abs=1e-6)
    assert (right.note, "south" in wrong.note) == ("", True)


@pytest.mark.parametrize("logged", [True, False])
def test_a_first_frost_is_unseen_and_frees_no_frequency_that_fell(summer, logged):
    frosty = measured(10, 99, (-10, -3), logged=logged)
    assert all(len(expectation.unseen) and "frost" in expectation.note for _, expectation in expected(summer, frosty))
    assert energy(summer, frosty, unseen=True) < 1
    fallen = replace(frosty[0], frequencies=np.r_[1.9, frosty[0].frequencies[1:]])
    assert np.linalg.norm(expected(summer, [fallen])[0][1].unseen[:, 0]) < 0.02


def test_samples_scatter_as_stated():
    state = HealthyState.assumed(BEAM, NOISE, PATTERNS)
    cases = [Modes(*apply_change(change, BEAM), BEAM.sensors) for change in state.sample(200, np.random.default_rng(0))]
    assert energy(state, cases) == pytest.approx(1, abs=0.07)


def test_a_stored_state_expects_the_same(year):
    restored = HealthyState.from_metadata(json.loads(json.dumps(year.to_metadata(), allow_nan=False)))
    cases = measured(10, 99, (-12, 36))
    assert energy(restored, cases, unseen=True) == pytest.approx(energy(year, cases, unseen=True), rel=1e-3)


@pytest.mark.parametrize(("turn", "labels"), [(0.005, [0, 1, 2, 3]), (0.5, [0, 1, 1, 3])])
def test_a_close_pair_is_turned_only_if_its_shapes_turn(turn, labels):
    model, cases = replace(BEAM, frequencies=np.array([2, 8, 8.1, 32])), []
    for angle in np.random.default_rng(0).normal(0, turn, 20):
        shapes = model.shapes.copy()
        shapes[1:3] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] @ shapes[1:3]
        cases.append(replace(model, shapes=shapes))
    assert learn_healthy_state(cases, model).reference.turning.tolist() == labels


def test_a_mode_that_the_baseline_lacks_is_dropped():
    state = learnt([case.only([0, 1, 3]) for case in measured(12, 0)])
    assert (state.kept.tolist(), state.scatter.shape[1]) == ([0, 1, 3], 27)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "no cases"),
        ([BadCase("7", "line 3: junk")], "junk"),
        ([replace(BEAM, frequencies=1000 * BEAM.frequencies)], "check the units"),
        ([Modes(BEAM.frequencies, BEAM.shapes[:, 1:], BEAM.sensors[1:])], "lacks sensor a"),
        ([replace(BEAM, shapes=BEAM.shapes * np.where(np.arange(8) == 2, -1, 1))], "sensor c moves against"),
    ],
)
def test_a_baseline_must_suit_the_model(cases, message):
    with pytest.raises(InputError, match=message):
        learnt(cases)
