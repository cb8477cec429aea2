"""Training from a user's own Keras script and arrays."""

import os
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest

import paraaf_keras as paraaf
from paraaf_keras.training.activations import estimates
from paraaf_keras.training.head import calibrate_head

SMALL = replace(paraaf.PRESETS["para-af-0"], stack=(24,))


@pytest.fixture(scope="module")
def arrays(shear4):
    """No names, and shapes at any sign and scale."""
    data = paraaf.simulate(shear4, 2500, healthy=0.2)
    scales = np.random.default_rng(0).choice([-40.0, 7.0], (len(data), 4, 1))
    return paraaf.Dataset(data.frequencies.tolist(), data.mode_shapes * scales, data.stiffness_loss)


def test_the_reference_of_a_data_set_is_the_mean_of_its_healthy_samples(shear4, arrays):
    reference, intact = arrays.healthy_modes(), paraaf.compute_modes(shear4)
    np.testing.assert_allclose(reference.frequencies, intact.frequencies, rtol=1e-3)
    np.testing.assert_allclose(np.abs(np.vecdot(reference.shapes, intact.shapes)), 1, atol=1e-5)
    with pytest.raises(paraaf.InputError, match="no healthy sample"):
        arrays[np.flatnonzero(~arrays.healthy)].healthy_modes()


def test_a_paper_preset_trained_by_its_own_fit_gets_probabilities(arrays):
    training, validation, test = arrays.split()
    model = paraaf.build_model(arrays.healthy_modes(), 4, SMALL, seed=0)
    paraaf.fit_scaling(model, training)
    model.compile(keras.optimizers.Adam(0.01), "mse")
    model.fit(training.inputs, training.stiffness_loss, epochs=6, verbose=0)
    before = model(test.inputs)
    calibrate_head(model, validation)
    after = estimates(model, test)
    np.testing.assert_allclose(after["stiffness_loss"], before, atol=1e-4)
    assert after["probability"][test.stiffness_loss > 0.15].mean() > 0.9
    assert after["probability"][test.stiffness_loss == 0].mean() < 0.25


def test_callbacks_set_the_learning_rate_and_the_seed_fixes_the_order(arrays):
    training, validation, _ = arrays[:600].split()

    def tuned(seed, callbacks=()):
        model = paraaf.build_model(arrays.healthy_modes(), 4, SMALL, seed=0)
        model.seed = seed
        paraaf.fit_scaling(model, training)
        return paraaf.fine_tune(model, training, validation, epochs=3, callbacks=callbacks)["fine-tuning"]

    halted = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.0 if epoch else rate)
    first, again, other = tuned(0, [halted, keras.callbacks.ReduceLROnPlateau()]), tuned(0), tuned(1)
    assert first["val_error"] == 3 * again["val_error"][:1]
    assert again["val_error"][2] < again["val_error"][0] != other["val_error"][0]


SCRIPT = """
import logging, os, random, sys
import keras, numpy as np, onnxruntime

def state():
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return environment, random.getstate(), np.random.get_state()[1].tolist(), list(logging.root.handlers)

before = state()
import paraaf_keras as paraaf
data = paraaf.load_dataset(sys.argv[1])
paraaf.train(None, sys.argv[2], data=data)
assert state() == before, set(before[0].items()) ^ set(state()[0].items())
"""


def test_arrays_alone_give_verdicts_and_leave_the_process_as_it_was(shear4, arrays, tmp_path):
    arrays.save(tmp_path / "data.npz")
    environment = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "data.npz", tmp_path], env=environment, check=True)
    states = [paraaf.compute_modes(shear4, loss) for loss in ({}, {3: 0.25})]
    unseen = paraaf.Dataset([one.frequencies for one in states], [one.shapes for one in states], np.zeros((2, 4)))
    healthy, damaged = paraaf.Predictor(tmp_path / "model.onnx").predict_many(unseen.cases())
    assert (healthy.verdict, damaged.verdict, damaged.findings[0].elements) == ("no_damage_found", "damaged", (3,))


def test_bad_input_is_refused_without_tensorflow_and_another_backend_is_named(tmp_path):
    program = """
import sys, numpy as np, paraaf_keras as paraaf
data = paraaf.Dataset(np.ones((30, 1)), np.ones((30, 1, 0)), np.full((30, 2), 0.1))
for attempt in (lambda: paraaf.train(None, "out", data=data), lambda: paraaf.build_model(paraaf.Modes([1.0]), 1)):
    try:
        attempt()
    except paraaf.InputError as error:
        print("tensorflow" in sys.modules, error)
"""
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=tmp_path, text=True)
    assert printed.startswith("False the data set has no healthy sample")
    assert "KERAS_BACKEND=tensorflow" in printed
    assert not list(tmp_path.iterdir())
