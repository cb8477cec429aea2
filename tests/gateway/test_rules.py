from dataclasses import replace

import numpy as np
import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import clear_alarm
from paraaf_keras.gateway.rules import POOL, update_alarms
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Finding, Prediction
from paraaf_keras.structures.solvers import solve_exact

VERDICTS = {".": "no_damage_found", "D": "damaged", "?": "cannot_tell"}


@pytest.fixture
def play(bare, entry):
    """Stores entries, or letters that stand for them, and returns the alarms by the place that raised them."""

    def store_all(entries, predictor=None):
        raised = {}
        with bare.store(create=True) as store, store.transaction():
            for place, each in enumerate(entries):
                each = entry(store.count(), VERDICTS[each]) if isinstance(each, str) else each
                for alarm in update_alarms(store, each, predictor):
                    raised[place] = alarm.kind
                store.add(each)
        return raised

    return store_all


@pytest.mark.parametrize(
    ("verdicts", "raised"),
    [
        ("..D..DDD..D.D.D.D", {}),
        ("..DDDDDDD.....DDDD", {5: "damage"}),
        ("DD.DD", {4: "damage"}),
        ("D?D?D?D", {6: "damage"}),
        ("??.??.", {}),
        (".?????.???", {3: "cannot_tell", 9: "cannot_tell"}),
    ],
)
def test_runs_of_verdicts(play, verdicts, raised):
    assert play(verdicts) == raised


def test_odd_records_in_a_long_spell_of_cannot_tell_do_not_add_up(play, entry):
    spell = [entry(n, "cannot_tell" if n % 5 else "damaged", modes=[{"frequency_hz": 1}]) for n in range(40)]
    assert set(play(spell).values()) == {"cannot_tell"}


def test_only_a_person_clears_a_damage_alarm_and_it_then_needs_new_evidence(play, bare):
    play("DDDD???......DDD")
    assert [(alarm.kind, bool(alarm.cleared)) for alarm in bare.alarms()] == [("damage", False), ("cannot_tell", True)]
    assert clear_alarm(bare.site, 1, "Bolts tightened").note == "Bolts tightened"
    with pytest.raises(InputError, match="not open"):
        clear_alarm(bare.site, 1)
    assert play("DDDDD") == {3: "damage"}


def test_a_change_beyond_the_range_alarms_at_once_even_during_a_damage_alarm(play, entry):
    gross = [
        entry(100 + number, "damaged", prediction={"beyond_range": True, "reason": "Far.", "verdict": "damaged"})
        for number in range(5)
    ]
    assert play([*"DDDD", *gross]) == {3: "damage", 4: "beyond_range"}


@pytest.fixture
def faint(shear4, entry):
    """Entries whose modes have a loss in one storey, but which were each passed as healthy."""

    def make(storeys):
        for number, storey in enumerate(storeys):
            frequencies, shapes = solve_exact(shear4, 1 - 0.15 * (np.arange(1, 5) == storey))
            modes = [
                {"frequency_hz": frequency, "shape": dict(zip(shear4.sensors, shape, strict=True))}
                for frequency, shape in zip(frequencies.tolist(), shapes.tolist(), strict=True)
            ]
            yield entry(
                number, modes=modes, model="a", prediction={"verdict": "no_damage_found", "beyond_range": False}
            )

    return lambda storeys: list(make(storeys))


def test_two_pools_that_agree_raise_an_alarm_with_the_place(play, faint, small_model, bare):
    assert play(faint([3] * 2 * POOL), Predictor(small_model)) == {2 * POOL - 1: "damage"}
    assert bare.alarms()[0].findings[0]["elements"] == [3]


@pytest.mark.parametrize("first", [None, 1])
def test_one_pool_or_two_that_disagree_raise_none(play, faint, small_model, first):
    assert play(faint([first] * POOL + [3] * POOL), Predictor(small_model)) == {}


@pytest.mark.parametrize("difference", [{"model": "b"}, {"baseline": "b"}])
def test_pools_mix_neither_models_nor_baselines(play, faint, small_model, difference):
    first, *rest = faint([3] * 2 * POOL)
    assert play([replace(first, **difference), *rest], Predictor(small_model)) == {}


def test_growth_that_only_the_detector_sees_goes_out_at_each_doubling(play, entry):
    scores = [2, 2, 2, 2, 50, 3, 5, 5, 5, 9, 9, 9, 20, 20, 20]
    entries = [entry(n, "damaged", detection={"score": score, "threshold": 1}) for n, score in enumerate(scores)]
    assert play(entries) == {3: "damage", 11: "damage"}


def test_damage_that_the_model_can_no_longer_place_is_news_and_not_gone(play, faint, small_model, bare, monkeypatch):
    predictor, entries = Predictor(small_model), faint([3] * 20)
    play(entries[:12], predictor)
    monkeypatch.setattr(Predictor, "pool", lambda *_: Prediction("", "damaged", "Nothing explains it."))
    worse = {"verdict": "damaged", "prediction": {"verdict": "damaged", "beyond_range": False}}
    assert play([replace(entry, **worse) for entry in entries[12:]], predictor) == {2: "damage"}
    assert [(each["elements"], each["seen"]) for each in bare.alarms()[0].findings] == [([3], True)]


def test_a_first_size_that_is_vague_and_too_large_hides_no_growth(play, faint, small_model, monkeypatch):
    predictor, raised = Predictor(small_model), []
    sizes = [(0.3, 0.05, 0.6)] * 4 + [(0.08, 0.07, 0.09)] * 4 + [(0.2, 0.19, 0.21)] * 4
    for entry, size in zip(faint([3] * 12), sizes, strict=True):
        found = Prediction("", "damaged", "", (Finding((3,), 1.0, *size),))
        monkeypatch.setattr(Predictor, "pool", lambda *_, found=found: found)
        raised.append(bool(play([replace(entry, verdict="damaged", findings=found.to_json()["findings"])], predictor)))
    assert np.flatnonzero(raised).tolist() == [3, 10]


def test_an_alarm_from_the_detector_alone_gets_its_place_later(play, faint, small_model, bare):
    entries = [replace(entry, verdict="damaged") for entry in faint([3] * 12)]
    assert list(play(entries[:4])) == [3]
    assert bare.alarms()[0].findings == []
    assert len(play(entries[4:], Predictor(small_model))) == 1
    (alarm,) = bare.alarms()
    assert (alarm.to_json()["state"], alarm.findings[0]["elements"]) == ("located", [3])
