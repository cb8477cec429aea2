"""The ONNX file without the package: from the minimal script, and from a second runtime."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
import pytest

import paraaf_keras as paraaf
from paraaf_keras.modal.change import graph_inputs

ROOT = Path(__file__).parents[2]
WEB = ROOT / "tests" / "web"


@pytest.fixture(scope="module")
def cases(frame):
    """Measurements in the model's order, each with the verdict that the graph must give."""
    intact, damaged = paraaf.compute_modes(frame), paraaf.compute_modes(frame, {4: 0.25})
    swapped, gap = intact.shapes.copy(), damaged.shapes.copy()
    swapped[:, [2, 4]], gap[3] = intact.shapes[:, [4, 2]], np.nan
    return [
        (intact, 0),
        (damaged, 1),
        (damaged.only([0, 2, 1, 3, 4, 5, 6]), 2),
        (replace(intact, shapes=swapped), 2),
        (replace(intact, frequencies=2 * np.pi * intact.frequencies), 2),
        (replace(intact, shapes=0 * swapped), 2),
        (paraaf.compute_modes(frame, {1: 0.9}), 2),
        (replace(damaged, shapes=gap), 2),
    ]


def inputs_of(cases):
    return graph_inputs(*(np.array([getattr(modes, name) for modes, _ in cases]) for name in ("frequencies", "shapes")))


def test_the_graph_gives_a_verdict(frame_model, cases):
    (verdicts,) = onnxruntime.InferenceSession(frame_model).run(["verdict"], inputs_of(cases))
    assert verdicts.tolist() == [verdict for _, verdict in cases]


def test_the_graph_never_contradicts_predict(frame, frame_model):
    data = paraaf.simulate(frame, 120, healthy=0.3, seed=5)
    (verdicts,) = onnxruntime.InferenceSession(frame_model).run(["verdict"], data.inputs)
    told = np.flatnonzero(verdicts < 2)
    full = [one.verdict for one in paraaf.Predictor(frame_model).predict_many(data.cases(told))]
    assert full == [("no_damage_found", "damaged")[verdict] for verdict in verdicts[told]]
    assert len(told) > 0.6 * len(data)


def test_the_package_reads_the_same_estimate_as_the_whole_graph_gives(frame_model, cases):
    (whole,) = onnxruntime.InferenceSession(frame_model).run(["stiffness_loss"], inputs_of(cases[1:2]))
    np.testing.assert_allclose(paraaf.Predictor(frame_model).predict(cases[1][0]).stiffness_loss, whole[0], atol=1e-5)


@pytest.mark.skipif(not (WEB / "node_modules").exists(), reason="run npm install in tests/web")
def test_onnxruntime_web_gives_the_same_outputs(frame_model, cases):
    inputs, session = inputs_of(cases), onnxruntime.InferenceSession(frame_model)
    text = orjson.dumps({name: values.tolist() for name, values in inputs.items()})
    web = orjson.loads(subprocess.check_output(["node", WEB / "run.mjs", frame_model], input=text))
    assert web["inputs"] == list(inputs)
    assert web["verdict"] == [verdict for _, verdict in cases]
    np.testing.assert_allclose(web["estimate"], session.run(["estimate"], inputs)[0].ravel(), atol=1e-3)


def test_the_minimal_script_takes_what_identify_writes_and_agrees_with_predict(frame_model, cases, tmp_path):
    intact, damaged, miswired = (cases[index][0] for index in (0, 1, 3))
    extra = paraaf.Modes(
        np.append(damaged.frequencies, 50.0)[::-1],
        np.vstack([-3 * damaged.shapes, np.eye(14)[:1]])[::-1, ::-1],
        damaged.sensors[::-1],
        damping=np.full(8, 0.01),
    )
    named = {
        "a": intact,
        "b, too": extra,
        "c": miswired,
        "d": damaged.only(np.arange(6)),
        "e": damaged.only(np.arange(0)),
    }
    paraaf.write_modes(tmp_path / "modes.csv", [replace(modes, case=name) for name, modes in named.items()])
    script = [sys.executable, ROOT / "export" / "predict.py", frame_model, tmp_path / "modes.csv"]
    printed = subprocess.check_output(script, text=True)
    loss = paraaf.Predictor(frame_model).predict(extra).findings[0].stiffness_loss
    assert re.fullmatch(
        rf"case a: no_damage_found\ncase b, too: damaged\n  element 4 .*: loss {loss:.1%},.*\n"
        r"case c: cannot_tell.*\ncase d: cannot_tell.*missing.*\ncase e: cannot_tell.*\n",
        printed,
    )
