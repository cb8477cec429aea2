"""The posterior of causes, with no network to propose any."""

from dataclasses import replace

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from paraaf_keras import Twin, compute_modes, load_structure, read_modes
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.inference.measurement import measure as against
from paraaf_keras.inference.measurement import pooled
from paraaf_keras.inference.metric import Metric, Spread, heavy_tail_gain
from paraaf_keras.modal.change import modal_change
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.runtime.decisions import Caveat
from paraaf_keras.runtime.reasons import explain
from paraaf_keras.runtime.verdicts import Decider
from paraaf_keras.training.cards import card_of_twin


class Site:
    """A structure's card as a model file would hold it."""

    def __init__(self, structure, baseline=None):
        metadata = card_of_twin(Twin.of(structure, baseline=baseline), "").to_metadata()
        self.card = ModelCard.from_metadata(orjson.loads(orjson.dumps(metadata, option=orjson.OPT_SERIALIZE_NUMPY)))
        self._decider = Decider(self.card)

    def decide(self, *cases):
        measurements = [against(case, self.card.healthy) for case in cases]
        silent = Estimate(*np.zeros((5, len(self.card.element_names))))
        return self._decider.decide(pooled(measurements) if cases[1:] else measurements[0], silent, None)


@pytest.fixture(scope="module")
def built(frame):
    return frame.rescaled(1.06 * np.random.default_rng(3).normal(1, 0.05, 70))


@pytest.fixture(scope="module")
def site(frame, built, measure):
    return Site(frame, list(measure(built, np.zeros((30, 70))).cases()))


@pytest.fixture(scope="module")
def asce():
    structure = load_structure("asce")
    return structure, Site(structure)


def with_sensors(modes, gains):
    return replace(modes, shapes=modes.shapes * [gains.get(sensor, 1) for sensor in modes.sensors])


@given(st.integers(0, 1000))
def test_the_metric_is_that_of_the_dense_covariance_over_what_was_measured(seed):
    rng = np.random.default_rng(seed)
    variances, factors, change = rng.uniform(0.1, 2, 40), rng.normal(size=(seed % 60, 40)), rng.normal(size=40)
    kept = rng.random(40) < 0.8
    metric = Metric(Spread(variances, factors).without(~kept))
    covariance = (np.diag(variances) + factors.T @ factors)[kept][:, kept]
    assert metric.energy(change) == pytest.approx(change[kept] @ np.linalg.solve(covariance, change[kept]))
    assert metric.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_a_heavy_tail_is_students_but_for_a_constant():
    points = np.random.default_rng(0).normal(size=(6, 5)) * np.arange(1, 7)[:, None]
    exact = stats.multivariate_t(shape=np.eye(5), df=4).logpdf(points) - stats.norm.logpdf(points).sum(axis=1)
    assert np.ptp(heavy_tail_gain(np, np.vecdot(points, points)[:, None], np.array([5.0]), 4) - exact) < 1e-9


@pytest.mark.parametrize("name", ["frame7-mixed", "tests/files/close-modes.toml"])
def test_healthy_measurements_stand_out_at_about_the_stated_rate(name, measure, pytestconfig):
    structure = load_structure(name if "/" not in name else pytestconfig.rootpath / name)
    card, data = Site(structure).card, measure(structure, np.zeros((8000, len(structure.element_names))), seed=5)
    changes = modal_change(data.frequencies, data.mode_shapes, card.reference)
    assert 0.001 < 1 - card.screen.statistics(np, changes).quiet.mean() < 0.015


@pytest.mark.parametrize("loss", [0.4, 0.6, 0.8, 0.95, 0.999])
def test_a_worse_loss_is_never_quieter(site, built, loss):
    decision = site.decide(compute_modes(built, {7: loss}))
    finding = decision.findings[0]
    assert (decision.verdict, finding.elements[0], decision.beyond_range) == ("damaged", 7, loss > 0.6)
    assert finding.low - 0.005 <= loss <= finding.high + 0.005
    assert (finding.at, finding.place) == (pytest.approx((0, 0.65)), "left column, 0.6 to 0.7 m up")


def test_a_whole_beam_is_one_finding(site, built):
    (finding,) = site.decide(compute_modes(built, dict.fromkeys(range(30, 34), 0.4))).findings
    assert (finding.elements, finding.extent) == ((30, 31, 32, 33), "all")
    assert finding.stiffness_loss == pytest.approx(0.4, abs=0.03)


def test_a_support_that_lets_go_is_named(site, built):
    loose = [100.0 if one.direction == "rz" and one.at[0] else one.stiffness for one in built.restraints]
    decision = site.decide(compute_modes(built.with_restraint_stiffness(loose)))
    finding = decision.findings[0]
    assert (decision.verdict, finding.kind, finding.elements, finding.at) == ("damaged", "support", (), (0.5, 0))


def test_added_mass_is_weighed_and_is_no_damage(site, built):
    node = built.drawn_motion[[4 * 29 + 2, 4 * 29 + 3]]  # the end of element 30
    decision = site.decide(compute_modes(replace(built, mass=sparse.csr_array(built.mass + 2.0 * node.T @ node))))
    (finding,) = decision.findings
    assert (decision.verdict, decision.beyond_range, finding.kind) == ("cannot_tell", False, "mass")
    assert (finding.mass, finding.at) == (pytest.approx(2, rel=0.1), pytest.approx((0.125, 0.9)))
    assert "2 kg of mass added" in explain(decision, site.card)


@pytest.mark.parametrize(
    ("gains", "fault"),
    [({"L4": 1.3}, "wrongly scaled"), ({"L4": 0}, "dead"), ({"L2": -1, "L5": -1}, "reversed")],
)
def test_faulty_sensors_are_named_and_are_no_damage(site, built, gains, fault):
    decision = site.decide(with_sensors(compute_modes(built), gains))
    assert (decision.verdict, decision.beyond_range, decision.findings) == ("cannot_tell", False, ())
    assert {(one.channel, one.fault) for one in decision.faults} == {(sensor, fault) for sensor in gains}


def test_damage_is_located_past_a_loose_sensor(site, built):
    modes = compute_modes(built, {13: 0.6})
    modes.shapes[:, 3] = np.random.default_rng(0).normal(0, 0.2, 7)
    decision = site.decide(modes)
    assert (decision.verdict, decision.findings[0].elements, decision.faults[0].fault) == ("damaged", (13,), "noisy")


def test_a_large_change_that_nothing_explains_is_beyond_range(site, built):
    decision = site.decide(compute_modes(built.rescaled(np.random.default_rng(1).uniform(0.6, 1, 70))))
    assert (decision.beyond_range, decision.faults) == (True, ())


@pytest.mark.parametrize(("stiffness", "alarms"), [(1.09, False), (0.96, False), (0.92, True), (0.25, True)])
def test_a_uniform_change_past_the_limit_is_never_temperature(site, built, stiffness, alarms):
    decision = site.decide(compute_modes(built.rescaled(np.full(70, stiffness))))
    assert (decision.verdict, decision.beyond_range) == ("cannot_tell", alarms)
    assert "such as temperature causes" not in explain(decision, site.card)


def test_one_mode_could_not_have_shown_enough(site, built):
    decision = site.decide(compute_modes(built).only(np.array([0])))
    assert (decision.verdict, decision.caveats) == ("cannot_tell", {Caveat.TOO_LITTLE})


def test_a_junk_mode_in_place_of_a_missing_one_is_ignored(site, built):
    modes = compute_modes(built)
    modes.shapes[3], modes.frequencies[3] = np.random.default_rng(0).normal(size=14), 5.0
    decision = site.decide(modes)
    assert (decision.verdict, decision.ignored) == ("no_damage_found", (3,))


def test_small_buildings_that_are_not_their_drawings_are_seldom_damaged(shear4):
    site, rng = Site(shear4), np.random.default_rng(0)
    verdicts = [site.decide(compute_modes(shear4.rescaled(rng.normal(1, 0.05, 4)))).verdict for _ in range(60)]
    assert verdicts.count("damaged") <= 3 < verdicts.count("cannot_tell")
    assert site.decide(compute_modes(shear4, {2: 0.4})).findings[0].elements == (2,)


@pytest.mark.parametrize("storeys", [(1,), (1, 3)])
def test_unbraced_storeys_are_named_in_full(asce, storeys):
    structure, site = asce
    braces = {tuple(np.add(structure.zones[f"storey {storey} bracing"], 1).tolist()) for storey in storeys}
    decision = site.decide(compute_modes(structure, {number: 0.999 for zone in braces for number in zone}))
    assert (decision.verdict, decision.beyond_range) == ("damaged", True)
    assert {finding.elements for finding in decision.findings} == braces


@pytest.mark.parametrize("seed", range(4))
def test_half_the_braces_gone_is_an_alarm(asce, seed):
    structure, site = asce
    braces = np.random.default_rng(seed).permutation(np.concatenate(list(structure.zones.values())))[:16] + 1
    assert site.decide(compute_modes(structure, dict.fromkeys(braces.tolist(), 0.999))).beyond_range


def test_the_measured_tower(shared_data):
    healthy = read_modes(shared_data / "lumo" / "healthy.csv")
    site = Site(load_structure("lumo"), healthy[::2] + healthy[1::4])
    assert [site.decide(case).verdict for case in healthy[3::4]].count("damaged") <= 1
    for state, foot in (("one-diagonal-at-0.5m", 0.5), ("three-diagonals-at-3.5m", 3.5)):
        decision = site.decide(*read_modes(shared_data / "lumo" / f"{state}.csv"))
        assert (decision.verdict, decision.findings[0].at[2]) == ("damaged", pytest.approx(foot + 0.2, abs=0.5))


GIRDER = """
modes = 6
members = [{ from = 0, to = 12, section = "s", elements = 12 }, { from = 12, to = 24, section = "s", elements = 12 }]
supports = [
  { at = 0, springs = { y = 1e8 } }, { at = 12, springs = { x = 1e10, y = 1e8 } }, { at = 24, springs = { y = 1e8 } },
]
sections.s = { E = 30e9, density = 2500, width = 0.1, depth = 0.6 }
""" + "".join(f'[[sensors]]\nname = "A{at}"\nat = {at}\ndirection = "y"\n' for at in (2, 4, 7, 10, 14, 17, 20, 22))


@pytest.fixture(scope="module")
def girder(tmp_path_factory):
    """A site that saw only even frosts, and measured(°C, factors on the spans, factor on the first bearing)."""
    (path := tmp_path_factory.mktemp("girder") / "girder.toml").write_text(GIRDER)
    structure = load_structure(path)

    def measured(celsius, spans=(1, 1), bearing=1):
        rng = np.random.default_rng(abs(hash((celsius, spans, bearing))))  # the same in whatever order tests run
        frozen = 1 + 0.2 * np.clip(-rng.normal(celsius, 1) / 5, 0, 1)
        springs = [frozen * one.stiffness * (bearing if one.at[0] == 0 else 1) for one in structure.restraints]
        scale = frozen * np.repeat(spans, 12) * rng.normal(1, 0.003, 24)
        modes = compute_modes(structure.with_restraint_stiffness(springs).rescaled(scale))
        shapes = modes.shapes + rng.normal(0, 0.001, modes.shapes.shape)
        frequencies = modes.frequencies * rng.normal(1, 0.001, 6)
        return replace(modes, frequencies=frequencies, shapes=shapes, temperatures={"deck": celsius})

    return Site(structure, [measured(celsius) for celsius in np.random.default_rng(0).uniform(-10, 25, 100)]), measured


@pytest.mark.parametrize(
    ("celsius", "spans", "verdict"),
    [
        (-1, (0.96, 1), "no_damage_found"),
        (20, (0.96, 1), "damaged"),
        (-1, (0.75, 1), "damaged"),
    ],
)
def test_a_span_that_lags_is_frost_only_if_it_may_freeze_and_only_a_little(girder, celsius, spans, verdict):
    site, measured = girder
    assert site.decide(measured(celsius, spans)).verdict == verdict


def test_a_stiffer_bearing_is_damage_unless_the_weather_is_new(girder):
    site, measured = girder
    (finding,) = site.decide(measured(20, bearing=3)).findings
    assert (finding.kind, finding.at[0]) == ("support", 0) and finding.stiffness_loss < 0
    for celsius in (-20, 35):
        decision = site.decide(measured(celsius, (0.95, 0.95), bearing=3))
        assert (decision.verdict, decision.findings) == ("cannot_tell", ())


def test_a_softer_bearing_is_never_put_down_to_frost(girder):
    site, measured = girder
    assert site.decide(measured(-1, bearing=0.7)).verdict == "damaged"


def test_a_clear_verdict_in_frost_says_how_much_softening_could_pass(girder):
    site, measured = girder
    frosty, mild = (explain(site.decide(measured(celsius)), site.card) for celsius in (-2, 15))
    assert "less stiffness throughout could pass for weather" in frosty
    assert "could pass" not in mild


def test_a_loss_at_a_foot_leads_over_the_support_that_looks_the_same(measure):
    structure = load_structure("frame7")  # its horizontal sensors tell neither from the other, nor left from right
    site = Site(structure)
    firsts = [site.decide(case).findings[0] for case in measure(structure, 0.25 * np.eye(70)[[0] * 30]).cases()]
    assert sum({1, 70} <= set(first.elements) for first in firsts) >= 28
