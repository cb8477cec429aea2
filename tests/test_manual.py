"""The tutorial and the examples, run as a reader would, and the manual checked against the package."""

import math
import os
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest

import paraaf_keras as paraaf
from paraaf_keras.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

# What the manual and the examples of 0.1.0 showed. Programs that follow them must keep working.
RELEASED_NAMES = """
    InputError Modes BadCase read_modes write_modes from_pyoma Dataset load_dataset load_structure write_template
    compute_modes Record read_record write_record identify write_identifications simulate simulate_record visibility
    suggest_sensors Twin PRESETS Preset KLSparsity build_model fit Predictor Prediction evaluate Detector
    plot_predictions train fit_scaling pretrain_encoders pretrain_stack fine_tune calibrate export_onnx load_model
    run_demo learn load_site monitor read_history write_history_page list_alarms clear_alarm serve
"""
RELEASED_MODULES = {
    "gateway.alarms": "list_alarms clear_alarm",
    "gateway.history": "read_history write_history_page",
    "gateway.monitor": "monitor",
    "gateway.server": "serve create_app",
    "gateway.site": "load_site",
    "modal.files": "read_modes write_modes",
    "modal.pyoma": "from_pyoma",
    "reports.figures": "save_figure",
    "reports.stabilisation": "stabilisation_figure",
    "runtime.detector": "Detector",
    "signals.files": "read_record write_record",
    "signals.identification": "identify singular_values write_identifications",
    "signals.record": "Record",
    "simulation.ambient": "simulate_record",
    "structures.loading": "load_structure",
    "structures.sensitivity": "sensitivities",
    "structures.solvers": "make_solver solve_exact",
    "structures.updating": "tune",
    "training.learning": "learn",
    "training.workflow": "train",
}


def follow(section, folder):
    """What the blocks of a part of the tutorial print, with the files that the tutorial has its reader save."""
    text = (ROOT / "docs" / "tutorial.md").read_text()
    for language, block in BLOCK.findall(text):
        if language == "toml":
            (folder / block.split()[1]).write_text(block)
    script = "".join(part for part in text.split("\n## ") if re.match(section, part))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, block in BLOCK.findall(script):
        if runner := {"sh": ["bash", "-e"], "python": [sys.executable]}.get(language):
            done = subprocess.run([*runner, "-c", block], cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed += done.stdout
    return printed


def test_the_tutorial_finds_the_damage_and_not_the_weather(tmp_path):
    printed = follow(r"\d\.", tmp_path)
    assert "Can I deploy this? Yes" in printed
    assert "case january.csv: no_damage_found" in printed
    assert "case july.csv: no_damage_found" in printed
    assert re.search(r"case october.csv: damaged\n.*about 2[2-8]%.*\n.*\n13 .*span 2, 24 to 26 m", printed)
    site = paraaf.load_site(tmp_path / "site.toml")
    assert [entry.record for entry in paraaf.read_history(site) if entry.verdict == "damaged"] == ["october.csv"]
    assert not paraaf.list_alarms(site)


def test_the_tutorial_trains_on_arrays_alone(tmp_path):
    assert re.search(r": damaged\n.*about [23]\d% in element 5\b", follow("Your own arrays", tmp_path))


def test_the_tutorial_takes_over_an_opensees_model(tmp_path):
    pytest.importorskip("openseespy.opensees")
    first = float(re.search(r"^ *1 +([\d.]+)", follow("An OpenSees model", tmp_path), re.MULTILINE)[1])
    assert first == pytest.approx(math.pi / 2 / 20**2 * (34e9 * 0.086 / 5250) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("train_and_predict", r"R on test cases: 0\.9.*\ndamaged: .* in element 5\b"),
        ("paper_stage_by_stage", r"R on test cases: 0\.[6-9]"),
        ("identify_modes", r"L3(.*\n){7}.*the model has 28\.638 Hz"),
        (
            "learn_detector",
            r"healthy: no_damage_found.*\nelement 7 lost 15%: damaged.*\nL3 mounted backwards: (?!damaged)",
        ),
    ],
)
def test_an_example_tells_its_story(tmp_path, monkeypatch, capsys, example, expected):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert re.search(expected, capsys.readouterr().out)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (link or page.name)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def options_of(name):
    parameters = main.get_command(None, name).params
    return {option for parameter in parameters if isinstance(parameter, click.Option) for option in parameter.opts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_shown_exist(page):
    for name, rest in re.findall(rf"(?:paraaf |`)({'|'.join(COMMANDS)}) ([^`#\n]*)", page.read_text()):
        assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(name) | {"--help"}, f"paraaf {name} {rest}"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_option(name):
    usage = " ".join(re.findall(rf"^\| `{name} [^`]*", REFERENCE, re.MULTILINE))
    assert usage
    assert set(re.findall(r"--[a-z-]+", usage)) == options_of(name) - {"--json"}


def test_every_public_name_exists_and_is_in_the_reference():
    documented = set(re.findall(r"`(\w+)[`(]", REFERENCE))
    assert [name for name in paraaf.__all__ if name not in documented or getattr(paraaf, name) is None] == []


@pytest.mark.parametrize("source", PAGES + EXAMPLES, ids=lambda source: source.name)
def test_only_top_level_names_are_shown(source):
    text = source.read_text()
    shown = re.findall(r"(?<![\w/-])paraaf(?:_keras)?\.(\w+)", text)
    for names in re.findall(r"from paraaf_keras import (\([^)]*|.*)", text):
        shown += re.findall(r"\w+", names)
    assert set(shown) <= set(dir(paraaf))


def test_the_released_manuals_python_still_imports():
    assert set(RELEASED_NAMES.split()) <= set(paraaf.__all__)
    for module, names in RELEASED_MODULES.items():
        assert set(names.split()) <= set(dir(import_module(f"paraaf_keras.{module}"))), module
