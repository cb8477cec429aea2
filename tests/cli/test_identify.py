import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from paraaf_keras.cli.main import main
from paraaf_keras.modal.files import read_modes
from paraaf_keras.signals.files import write_record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    record = simulate_record(load_structure("frame7-mixed"), duration=120, rate=70)
    write_record(folder / "good.csv", record)
    write_record(folder / "dead.npz", replace(record, samples=record.samples * (np.arange(14) != 2)))
    write_record(folder / "zeros.npz", replace(record, samples=record.samples * 0))
    np.save(folder / "noise $x_$.npy", np.random.default_rng(0).normal(size=(5000, 2)))
    return folder


def run(*words):
    return CliRunner().invoke(main, ["identify", *map(str, words)])


def test_the_modes_file_has_a_case_a_record_and_goes_on_past_a_bad_one(folder, tmp_path):
    done = run(folder / "good.csv", folder / "absent.csv", folder / "dead.npz", "--json", "--out", tmp_path / "m.csv")
    good, absent, dead = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 2 and absent["verdict"] == "cannot_tell" and "absent.csv" in absent["error"]
    assert dead["faults"] == [{"channel": "L3", "fault": "dead"}]
    first, second = read_modes(tmp_path / "m.csv")
    assert (first.case, second.case, len(first.sensors)) == ("good.csv", "dead.npz", 14)
    assert first.frequencies.tolist() == [mode["frequency_hz"] for mode in good["modes"]]
    assert len(second.frequencies) == 7 and np.isnan(second.shapes[:, 2]).all()
    assert {"frequency_sd_hz", "damping_sd", "shape_sd"} <= set((tmp_path / "m.csv").read_text().split(","))


def test_the_table_for_chosen_channels(folder):
    done = run(folder / "good.csv", "--channels", "L1, L4,L7")
    assert done.exit_code == 0 and "good.csv: 7 modes" in done.stdout and len(done.stdout.splitlines()) == 9


def test_the_plot_says_why_poles_went_and_copes_without_any(folder, tmp_path):
    records = (folder / name for name in ("good.csv", "zeros.npz", "noise $x_$.npy"))
    done = run(*records, "--rate", 70, "--plot", tmp_path / "p.svg")
    assert done.exit_code == 0 and "no resonance stands out" in done.stdout
    assert "no stronger than noise" in (tmp_path / "p.svg").read_text()


def test_a_record_is_not_overwritten(folder):
    before = (folder / "good.csv").read_bytes()
    assert run(folder / "good.csv", "--out", folder / "good.csv").exit_code == 2
    assert (folder / "good.csv").read_bytes() == before


@pytest.mark.parametrize("option", ["--out", "--plot"])
def test_a_forgotten_output_name_costs_no_record(folder, option):
    before = (folder / "good.csv").read_bytes()
    done = run(option, folder / "good.csv", folder / "dead.npz")
    assert done.exit_code == 2 and not done.stdout and (folder / "good.csv").read_bytes() == before


def test_other_columns_are_named_and_temperatures_reach_the_modes_file(folder, tmp_path):
    header, *rows = (folder / "good.csv").read_text().splitlines()
    lines = [f"{header},air (°C),load (kN)", *(f"{row},-2.5,{number % 7}" for number, row in enumerate(rows))]
    (tmp_path / "r.csv").write_text("\n".join(lines), encoding="utf-8")
    done = run(tmp_path / "r.csv", "--out", tmp_path / "m.csv")
    assert "left out: load" in done.stdout and "air: -2.5 °C" in done.stdout
    assert read_modes(tmp_path / "m.csv")[0].temperatures == {"air": -2.5}
    assert any("load" in name for name in json.loads(run(tmp_path / "r.csv", "--json").stdout)["left_out"])


def test_it_starts_without_slow_imports(folder):
    command = [sys.executable, "-X", "importtime", "-c", "from paraaf_keras.cli.main import main; main()"]
    imports = subprocess.run([*command, "identify", folder / "good.csv"], capture_output=True, text=True, check=True)
    assert "numpy" in imports.stderr and "scipy" not in imports.stderr and "matplotlib" not in imports.stderr
