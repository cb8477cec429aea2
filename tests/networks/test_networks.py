from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.sparse import csr_array

from paraaf_keras import PRESETS, Corruption, KLSparsity, Twin, build_model, compute_modes, fit, fit_scaling, simulate
from paraaf_keras.modal.change import graph_inputs, modal_change


@pytest.fixture(scope="module")
def data(frame):
    return simulate(frame, 300)


@pytest.mark.parametrize("batch", [4, 64])
def test_the_penalty_is_equation_6_at_any_batch_size(batch):
    layer = keras.layers.Activation("linear", activity_regularizer=KLSparsity(rho=0.1, beta=2.0))
    means = np.array([0.05, 0.1, 0.6])
    layer(means + np.resize([[-0.03], [0.03]], (batch, 1)))
    expected = 2 * np.sum(0.1 * np.log(0.1 / means) + 0.9 * np.log(0.9 / (1 - means)))
    assert float(layer.losses[0]) == pytest.approx(expected, rel=1e-4)


def test_the_penalty_keeps_rising_where_the_divergence_is_undefined():
    penalties = [float(KLSparsity(0.1, 1.0)(np.float32([[mean]]))) for mean in (0.0, 0.001, 0.1, 0.95, 1.0, 3.0)]
    assert np.isfinite(penalties).all()
    assert penalties[0] > penalties[1] > penalties[2] < penalties[3] < penalties[4] < penalties[5]


@pytest.mark.parametrize(
    ("preset", "branches", "widths", "activation", "sparse"),
    [
        ("para-af", [9] + 7 * [13], [90, 85, 80, 75, 70], "relu", True),
        ("para-af-0", [9] + 7 * [13], [90, 80, 70], "relu", True),
        ("saf", [100], [90, 80, 70], "relu", True),
        ("autodnet", [100], [90, 80, 70], "tanh", False),
    ],
)
def test_the_presets_are_the_papers(frame, preset, branches, widths, activation, sparse):
    model = build_model(compute_modes(frame), 70, preset)
    (level,) = model.encoders
    assert list(model.input) == ["frequencies", *(f"mode_{mode}" for mode in range(1, 8))]
    assert ([layer.units for layer in level], [layer.units for layer in model.stack]) == (branches, widths)
    assert {layer.activation.__name__ for layer in level + model.stack} == {activation}
    assert {isinstance(layer.activity_regularizer, KLSparsity) for layer in level} == {sparse}


@pytest.mark.parametrize("preset", ["para-af", "para-af-plus"])
def test_a_branch_sees_only_its_own_input(frame, data, preset):
    model = build_model(compute_modes(frame), 70, preset)
    fit_scaling(model, data)
    codes = keras.Model(model.input, [layer.output for layer in model.encoders[0]])
    before, after = codes(data.inputs), codes(data.inputs | {"mode_3": data.inputs["mode_3"][::-1]})
    assert [not np.array_equal(old, new) for old, new in zip(before, after, strict=True)] == [i == 3 for i in range(8)]


def test_the_layer_and_the_function_give_the_same_change(frame, data):
    reference, frequencies = compute_modes(frame), data.frequencies.copy()
    shapes = data.mode_shapes * np.random.default_rng(0).normal(size=(300, 7, 1))
    frequencies[0, 2] = shapes[0, 2] = shapes[1, :, 5] = np.nan
    layer = build_model(reference, 70).change
    change = layer(list(graph_inputs(frequencies, shapes).values()))
    np.testing.assert_allclose(change, modal_change(frequencies, shapes, reference), atol=1e-12)


@pytest.mark.parametrize(
    "preset", [PRESETS["para-af-plus"], replace(PRESETS["para-af"], frequency_units=(9, 6), shape_units=(13, 8))]
)
def test_fit_summary_save_and_load_work(frame, data, preset, tmp_path):
    model = build_model(compute_modes(frame), 70, preset)
    fit_scaling(model, data)
    model.compile("adam", "mse")
    losses = model.fit(data.inputs, data.stiffness_loss, epochs=3, verbose=0).history["loss"]
    model.summary()
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert losses[-1] < losses[0]
    np.testing.assert_array_equal(loaded(data.inputs), model(data.inputs))
    assert loaded.encoders[-1][0].activity_regularizer.get_config() == {"rho": preset.rho, "beta": preset.beta}


def test_the_fast_fit_matches_keras_and_obeys_callbacks():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 32, 3)).astype(np.float32)
    models = [keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, kernel_initializer="ones")]) for _ in range(2)]
    for model in models:
        model.compile("adam", "mse")
    stop = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: setattr(models[1], "stop_training", epoch == 2))
    plain = models[0].fit(x, y, epochs=3, batch_size=32, validation_data=(y, x), verbose=0)
    fast = fit(models[1], x, y, epochs=9, batch_size=32, validation_data=(y, x), callbacks=[stop])
    assert fast.history == {name: pytest.approx(values, rel=1e-5) for name, values in plain.history.items()}


def test_a_model_is_its_config(frame):
    model = build_model(compute_modes(frame), 70, regions=np.arange(70) // 7, seed=3)
    model.metadata = {"limits": {"score": [1.5]}}
    again = type(model).from_config(model.get_config())
    assert (again.preset, again.metadata, again.reference.sensors) == (model.preset, model.metadata, frame.sensors)
    assert all(map(np.array_equal, again.get_weights(), model.get_weights()))


def test_a_region_has_its_largest_loss_and_shares_out_its_probability(frame):
    head = build_model(compute_modes(frame), 3, regions=[1, 0, 1]).head
    losses = np.array([[0.1, 0, 0.3], [0, 0.2, 0]])
    for form in (losses, csr_array(losses)):
        np.testing.assert_allclose(head.region_losses(form), [[0, 0.3], [0.2, 0]])
    estimate = head.estimate(np.zeros((1, head.detail.kernel.shape[0]), np.float32))
    np.testing.assert_allclose(estimate["probability"], [[0.25, 0.5, 0.25]])


def test_corruption_has_the_baselines_gaps(frame):
    twin = Twin.of(frame)
    baseline = [twin.reference.only(np.arange(7 - case % 2)) for case in range(20)]
    changes = np.asarray(Corruption.of(twin.healthy, baseline)(np.zeros((4000, 105)), training=True))
    assert np.isnan(changes[:, [0, 6]]).mean(axis=0) == pytest.approx([0.01, 0.4], abs=0.03)
    assert np.nanstd(changes[:, 7:], axis=0) == pytest.approx(
        twin.healthy.sample(4000, np.random.default_rng(0)).std(axis=0)[7:], rel=0.1
    )


def test_the_quick_steps_of_a_model_match_its_own(frame, data):
    models = [build_model(compute_modes(frame), 70, replace(PRESETS["para-af"], stack=(9,)), seed=0) for _ in range(2)]
    for model in models:
        fit_scaling(model, data)
        model.compile(keras.optimizers.SGD(0.5), "mse", metrics=["mae"])
    x, y = data.inputs, data.stiffness_loss
    plain = models[0].fit(x, y, epochs=3, batch_size=300, validation_data=(x, y), verbose=0)
    fast = fit(models[1], x, y, epochs=3, batch_size=300, validation_data=(x, y), jit_compile=False)
    assert fast.history == {name: pytest.approx(values, rel=1e-4) for name, values in plain.history.items()}
