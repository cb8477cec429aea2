from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import paraaf_keras as paraaf
from paraaf_keras.modal.change import graph_inputs
from paraaf_keras.training import conversion

STORED = Path(__file__).parents[1] / "stored"


def test_the_graph_has_the_documented_inputs_and_ignores_sign_and_scale(frame, frame_model):
    session, data = onnxruntime.InferenceSession(frame_model), paraaf.simulate(frame, 50)
    assert {put.name: put.type for put in session.get_inputs()} == dict.fromkeys(data.inputs, "tensor(double)")
    scaled = data.mode_shapes * 1e4 * np.random.default_rng(0).normal(size=(50, 7, 1))
    (loss,) = session.run(["stiffness_loss"], graph_inputs(data.frequencies, scaled))
    np.testing.assert_allclose(loss, paraaf.load_model(frame_model.with_suffix(".keras"))(data.inputs), atol=1e-5)
    assert frame_model.stat().st_size < 4e6


@pytest.mark.parametrize("version", [1, 2])
def test_stored_models_open_and_export_to_the_same_verdict(shear4, tmp_path, version):
    paraaf.export_onnx(STORED / f"model-{version}.keras", tmp_path / "model.onnx")
    modes = paraaf.compute_modes(shear4, {3: 0.3})
    stored, again = (
        paraaf.Predictor(path).predict(modes) for path in (STORED / f"model-{version}.onnx", tmp_path / "model.onnx")
    )
    assert (stored.verdict, stored.findings[0].elements) == ("damaged", (3,))
    assert again.reason == stored.reason
    assert again.stiffness_loss == pytest.approx(stored.stiffness_loss, abs=1e-5)


def test_an_export_that_differs_from_keras_is_not_written(tmp_path):
    offsets = iter([0.0, 1.0])  # the first call is traced for the graph
    with pytest.raises(RuntimeError, match="differs"):
        conversion.write_onnx(
            lambda x: {"y": 2 * x["x"] + next(offsets)}, {"x": np.ones((2, 2), np.float32)}, {}, tmp_path / "m.onnx"
        )
    assert not list(tmp_path.iterdir())


def test_a_truncated_keras_file_is_named(tmp_path):
    (tmp_path / "cut.keras").write_bytes((STORED / "model-1.keras").read_bytes()[:5000])
    with pytest.raises(paraaf.InputError, match="truncated"):
        paraaf.export_onnx(tmp_path / "cut.keras", tmp_path / "model.onnx")
