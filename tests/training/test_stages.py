from dataclasses import replace

import keras
import numpy as np
import pytest

import paraaf_keras as paraaf
from paraaf_keras.runtime.evaluation import score
from paraaf_keras.training.activations import activations

DEEP = replace(
    paraaf.PRESETS["para-af-0"],
    frequency_units=(9, 8),
    shape_units=(13, 8),
    stack=(40, 30),
    rho=0.1,
    beta=0.1,
    weight_decay=0.0,
)


@pytest.fixture(scope="module")
def sets(shear4):
    return paraaf.simulate(shear4, 3000).split()


def weights(layers):
    return np.concatenate([weight.ravel() for layer in layers for weight in layer.get_weights()])


def test_each_stage_trains_its_own_layers_and_no_others(shear4, sets, tmp_path):
    training, validation, test = sets
    keras.utils.set_random_seed(0)
    model = paraaf.build_model(paraaf.compute_modes(shear4), 4, DEEP)
    with pytest.raises(paraaf.InputError, match="calibrate"):
        paraaf.export_onnx(model, tmp_path / "model.onnx")
    paraaf.fit_scaling(model, training)
    scaled = activations(model, model.scaling, training)
    assert (scaled.min(axis=0), scaled.max(axis=0)) == (pytest.approx(0, abs=1e-6), pytest.approx(1))

    groups, epochs = [*model.encoders, model.stack], []
    counter = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: epochs.append(epoch))
    for stage, trained, fits in (
        (paraaf.pretrain_encoders, [True, True, False], ["encoders 1", "encoders 2"]),
        (paraaf.pretrain_stack, [False, False, True], ["stack 1", "stack 2"]),
        (paraaf.fine_tune, [False, False, True], ["fine-tuning"]),
    ):
        before = [weights(group) for group in groups]
        histories = stage(model, training, validation, epochs=40, callbacks=[counter])
        assert [not np.array_equal(old, weights(group)) for old, group in zip(before, groups, strict=True)] == trained
        assert list(histories) == fits
    assert len(epochs) == 5 * 40
    tuning = histories["fine-tuning"]
    assert np.ptp(np.divide(tuning["loss"], tuning["error"])) < 1e-4  # a multiple of the error: no sparsity term

    codes = activations(model, lambda change: model.branches(model.scaling(change), 1)[1], training)
    assert np.median(codes.mean(axis=0)) == pytest.approx(DEEP.rho, abs=0.03)
    assert score(test.stiffness_loss, np.asarray(model(test.inputs))).r > 0.9

    paraaf.calibrate(model, paraaf.Twin.of(shear4))
    paraaf.export_onnx(model, tmp_path / "model.onnx")
    prediction = paraaf.Predictor(tmp_path / "model.onnx").predict(paraaf.compute_modes(shear4, {2: 0.3}))
    assert (prediction.verdict, prediction.findings[0].elements) == ("damaged", (2,))


def test_training_on_given_data_uses_its_split_and_its_noise(shear4, tmp_path):
    data = paraaf.simulate(shear4, 2000, "clean")
    result = paraaf.train(shear4, tmp_path, data=data, seed=4)
    np.testing.assert_array_equal(result.assessment.true, data.split(4)[2].stiffness_loss)
    assert result.assessment.scores.r > 0.98
    assert (
        "without realistic noise"
        in paraaf.Predictor(tmp_path / "model.onnx").predict(paraaf.compute_modes(shear4)).reason
    )


def test_data_of_another_structure_are_refused_and_nothing_is_written(shear4, frame, tmp_path):
    with pytest.raises(paraaf.InputError, match="lacks sensor F1"):
        paraaf.train(shear4, tmp_path / "out", data=paraaf.simulate(frame, 50))
    assert not list(tmp_path.iterdir())
