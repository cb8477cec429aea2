import json

import pytest
from click.testing import CliRunner

from paraaf_keras.cli.main import main
from paraaf_keras.signals.files import write_record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure


def paraaf(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("site"), load_structure("frame7")
    for seed, name in enumerate([*(f"healthy{number}.npz" for number in range(20)), "sound.csv", "$x^$.npz"]):
        loss = {4: 0.3} if seed == 21 else None
        write_record(folder / name, simulate_record(frame, loss=loss, duration=60, rate=80, seed=seed))
    done = paraaf("learn", *folder.glob("healthy*"), "--out", folder / "detector.onnx", "--json")
    assert json.loads(done.stdout)["records"] == 20
    return folder


def test_detect_prints_a_table_and_draws_a_chart(site):
    done = paraaf("detect", site / "detector.onnx", site / "sound.csv", site / "$x^$.npz", "--plot", site / "c.svg")
    assert done.exit_code == 0
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["verdict", "no_damage_found", "damaged"]
    assert "$x^$.npz" in (site / "c.svg").read_text()


def test_a_bad_record_does_not_stop_the_batch(site):
    done = paraaf("detect", site / "detector.onnx", site / "absent.csv", site / "sound.csv", "--json")
    bad, good = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 2
    assert (bad["verdict"], good["verdict"]) == ("cannot_tell", "no_damage_found")
    assert "absent.csv" in bad["error"] and "error" not in good
    assert good["score"] < good["threshold"] and good["faults"] == []


def test_learn_says_how_many_records_it_needs(site):
    done = paraaf("learn", site / "sound.csv", "--out", site / "other.onnx")
    assert done.exit_code == 2 and "at least 20" in done.stderr


def test_learn_never_overwrites_a_record(site):
    before = (site / "sound.csv").read_bytes()
    assert paraaf("learn", "--out", site / "sound.csv", *site.glob("healthy*")).exit_code == 2
    assert (site / "sound.csv").read_bytes() == before
