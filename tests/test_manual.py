"""The tutorial and the examples, run as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(folder, *words):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_ends_as_it_says(tmp_path):
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL):
        if language == "toml":
            (tmp_path / block.split()[1]).write_text(block)
        else:
            printed = run(tmp_path, *{"sh": ["bash", "-e"], "python": [sys.executable]}[language], "-c", block)
    assert re.search(r"case winter.csv: no_damage_found\n.*higher, a uniform change", printed)
    assert re.search(r"case after-storm.csv: damaged\n.*about (19|20|21)% in element 2\.", printed)


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("train_and_predict", r"R on test cases: 0\.9.*\ndamaged: .* in element 5\."),
        ("paper_stage_by_stage", r"R on test cases: 0\.[6-9]"),
        ("identify_modes", r"L3(.*\n){7}.*the model has 28\.638 Hz"),
        (
            "learn_detector",
            r"healthy: no_damage_found.*\nelement 7 lost 15%: damaged.*\nL3 mounted backwards: (?!damaged)",
        ),
    ],
)
def test_an_example_tells_its_story(tmp_path, example, expected):
    assert re.search(expected, run(tmp_path, sys.executable, ROOT / "examples" / f"{example}.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(page):
    from paraaf_keras.cli.main import COMMANDS, main

    text = page.read_text()
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    for name, rest in re.findall(rf"paraaf ({'|'.join(COMMANDS)})\b([^`#\n]*)", text):
        options = {option for parameter in main.get_command(None, name).params for option in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options | {"--help"}, f"paraaf {name}{rest}"
