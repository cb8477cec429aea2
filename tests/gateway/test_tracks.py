"""Alarms follow the damage, through clearings and earthquakes."""

import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import clear_alarm
from paraaf_keras.gateway.history import list_events, list_tracks, write_history_modes
from paraaf_keras.modal.files import read_modes, write_modes
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Finding, Prediction
from paraaf_keras.signals.identification import identify
from paraaf_keras.simulation.ambient import Earthquake

QUAKE = {"earthquake": Earthquake(peak=0.3, start=300)}


@pytest.fixture
def folder(folder):
    return folder.configure(parts=["model"])


@pytest.fixture
def log(folder):
    """Judges a record for each loss, an hour apart, and returns the alarm messages as (place, kind, state)."""
    hours = iter(range(100, 0, -1))

    def judge(*losses, **options):
        for loss in losses:
            folder.drop(loss=loss, hours_ago=next(hours) / 4, **options)
        entries = enumerate(folder.run())
        return [(place, alarm["kind"], alarm["state"]) for place, entry in entries for alarm in entry.alarms]

    return judge


def sizes(folder):
    (alarm,) = (each for each in folder.alarms() if each.kind == "damage" and not each.cleared)
    return {each["elements"][0]: each["stiffness_loss"] for each in alarm.findings if each["seen"]}


def test_a_new_place_and_real_growth_each_go_out_once_and_an_odd_record_never(folder, log, simulate):
    write_modes(folder.path / "healthy.csv", [identify(simulate(500 + seed)).modes for seed in range(8)])
    folder.configure('baseline = "healthy.csv"', parts=["model"])
    assert log(*[{2: 0.12}] * 6) == [(3, "damage", "raised")]
    assert log({2: 0.25, 4: 0.2}, *[{2: 0.12}] * 3) == []
    assert log(*[{2: 0.12, 4: 0.28}] * 4) == [(2, "damage", "updated")]
    assert sizes(folder) == pytest.approx({2: 0.12, 4: 0.28}, abs=0.05)
    assert log(*[{2: 0.25, 4: 0.28}] * 4) == [(2, "damage", "updated")]
    (folder.inbox / "junk.csv").write_text("junk")
    folder.run()
    assert sizes(folder) == pytest.approx({2: 0.25, 4: 0.28}, abs=0.05)
    (alarm,) = folder.alarms()
    assert ["New damage" in alarm.updates[0]["news"], "has grown" in alarm.updates[1]["news"]] == [True, True]
    assert f"{sizes(folder)[2]:.0%}" in alarm.reason
    ids = [alarm["id"] for entry in folder.entries() for alarm in entry.alarms]
    assert len(set(ids)) == 3
    first, second = list_tracks(folder.site)
    times = [entry.time for entry in folder.entries()]
    assert (first["first_seen"], second["first_seen"] in times[6:11]) == (times[0], True)
    assert first["sizes"][-1]["low"] < first["sizes"][-1]["stiffness_loss"] < first["sizes"][-1]["high"]


def test_a_clearing_says_what_is_still_seen_and_a_repair_ends_the_track(folder, log, paraaf):
    log(*[{2: 0.25}] * 4)
    said = paraaf("history", folder.file, "--clear", 1, "--note", "Ann saw nothing").stderr
    assert "Ann saw nothing" in said
    assert "still show a loss of 2" in said
    assert (folder.state(), "element 2" in folder.alarms()[0].still_seen) == ("cleared", True)
    assert log(*[{2: 0.25}] * 4) == [(3, "damage", "raised")]
    assert "Ann saw nothing" in folder.alarms()[1].reason
    clear_alarm(folder.site, 2, "Repaired")
    log(None, None)
    assert folder.state() == "no_damage_found"
    log(*[{3: 0.25}] * 4)
    assert [(track["elements"], bool(track["ended"])) for track in list_tracks(folder.site)] == [
        ([2], True),
        ([3], False),
    ]
    assert [each["elements"] for each in folder.alarms()[2].findings] == [[3]]


@pytest.mark.parametrize(
    ("verdict", "finding", "kinds"),
    [
        ("damaged", {"kind": "support", "stiffness_loss": -0.5, "low": -0.6, "high": -0.4}, ["damage"]),
        ("cannot_tell", {"kind": "mass", "mass": 1234.0, "stiffness_loss": 0, "low": 0, "high": 0}, ["cannot_tell"]),
    ],
)
def test_a_support_is_tracked_and_a_mass_is_no_damage(folder, log, monkeypatch, verdict, finding, kinds):
    found = Prediction("", verdict, "Because.", (Finding((), 1.0, **finding, at=(0, 0), place="the foot"),))
    for method in ("predict", "pool"):
        monkeypatch.setattr(Predictor, method, lambda *_: found)
    log(*[None] * 6)
    assert [alarm.kind for alarm in folder.alarms()] == kinds
    assert folder.alarms()[0].findings[0]["place"] == "the foot"
    assert [len(track["sizes"]) for track in list_tracks(folder.site)] == [3] * (verdict == "damaged")


def test_a_harmless_earthquake_and_its_aftershocks_raise_no_alarm(folder, log, paraaf):
    assert log(*[None] * 4) + log(None, None, None, **QUAKE) == []
    assert folder.state() == "event"
    assert log(None, None) == []
    events, entries = list_events(folder.site), folder.entries()
    assert [event["verdict"] for event in events] == ["no_damage_found"] * 3
    assert (entries[4].prediction, entries[4].modes, entries[4].verdict) == (None, [], "cannot_tell")
    assert entries[4].time < events[0]["time"] < entries[4].end
    assert entries[-1].after_event["verdict"] == "no_damage_found"
    assert entries[-1].reason.startswith(events[-1]["reason"])
    assert "no damage found" in paraaf("history", folder.file, "--events").stdout


def test_two_records_after_an_earthquake_are_enough(folder, log):
    assert log(*[None] * 4) + log(None, **QUAKE) == []
    assert log({2: 0.2}, {2: 0.2}) == [(1, "damage", "raised")]
    assert sizes(folder) == pytest.approx({2: 0.2}, abs=0.05)
    assert "element 2" in list_events(folder.site)[0]["reason"]


def test_the_comparison_never_makes_a_verdict_quieter(folder, log):
    log(*[{2: 0.25}] * 4)
    assert log({2: 0.25}, **QUAKE) + log({2: 0.25}, {2: 0.25}) == []
    last = folder.entries()[-1]
    assert (last.verdict, last.after_event["verdict"]) == ("damaged", "no_damage_found")
    assert "no change" in list_events(folder.site)[0]["reason"]


def test_temperatures_reach_the_model_and_the_modes_file_which_holds_only_healthy_records(folder, log, monkeypatch):
    given, predict, pool = [], Predictor.predict, Predictor.pool
    monkeypatch.setattr(Predictor, "predict", lambda it, modes: given.append(modes.temperatures) or predict(it, modes))
    monkeypatch.setattr(Predictor, "pool", lambda it, cases: given.append(cases[0].temperatures) or pool(it, cases))
    log(None, None, celsius=-5.0)
    log(None, **QUAKE)
    log(*[{2: 0.25}] * 2, celsius=7.0)
    assert ({"air": -5} in given, given[-1]) == (True, {"air": 7})

    path = folder.path / "winter.csv"
    assert write_history_modes(folder.site, path) == (2, 3)
    assert [case.temperatures for case in read_modes(path)] == [{"air": -5}] * 2
    assert write_history_modes(folder.site, folder.path / "all.csv", everything=True) == (4, 1)
    with pytest.raises(InputError, match="other dates"):
        write_history_modes(folder.site, path, end="2001-01-01")

    folder.configure('baseline = ["winter.csv", "winter.csv"]', parts=["model"]).drop(celsius=-5.0)
    (entry,) = folder.run()
    assert (entry.verdict, bool(entry.baseline)) == ("no_damage_found", True)
    for own in (path, folder.inbox / "modes.csv"):
        with pytest.raises(InputError, match=r"own files|inbox"):
            write_history_modes(folder.site, own)
