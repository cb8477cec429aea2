"""Simulation, an epoch, one prediction and a cold start, each beside its plain counterpart."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.linalg
from measuring import PARAAF, best_time, print_markdown, run_command
from reference_data import arguments, trained
from threadpoolctl import threadpool_limits

import paraaf_keras as paraaf
from paraaf_keras.modal.change import graph_inputs

BATCH = 64


def row(job, plain_name, plain, ours, unit):
    scale = {"µs": 1e6, "ms": 1e3, "s": 1}[unit]
    return job, f"{plain_name}: {plain * scale:.4g} {unit}", f"{ours * scale:.3g} {unit}", f"{plain / ours:.1f}x"


def simulation():
    frame = paraaf.load_structure("frame7")
    stiffness, mass = frame.stiffness().toarray(), frame.mass.toarray()
    plain = np.inf
    for threads in (1, None):  # whichever suits it
        with threadpool_limits(threads):
            plain = min(
                plain, best_time(lambda: scipy.linalg.eigh(stiffness, mass, subset_by_index=(0, 6)), number=100)
            )
    for samples in (12_400, 100_000):
        ours = best_time(lambda samples=samples: paraaf.simulate(frame, samples), repeat=2) / samples
        yield row(f"a noisy frame7 sample, of {samples:,}", "`scipy.linalg.eigh` alone", plain, ours, "µs")


def epoch():
    import keras

    class Clock(keras.callbacks.Callback):
        best = np.inf

        def on_epoch_begin(self, epoch, logs=None):
            self.start = time.perf_counter()

        def on_epoch_end(self, epoch, logs=None):
            self.best = min(self.best, time.perf_counter() - self.start)

    frame = paraaf.load_structure("frame7")
    training, validation, _ = paraaf.simulate(frame, 12_400).split()
    model = paraaf.build_model(paraaf.compute_modes(frame), 70, "para-af")
    paraaf.fit_scaling(model, training)
    data = {"x": training.inputs, "y": training.stiffness_loss.astype(np.float32), "epochs": 25, "batch_size": BATCH}
    data["validation_data"] = validation.inputs, validation.stiffness_loss.astype(np.float32)
    plain, whole, staged = Clock(), Clock(), Clock()
    model.compile("adam", "mse")
    model.fit(**data, callbacks=[plain], verbose=0)
    model.compile("adam", "mse")
    paraaf.fit(model, **data, callbacks=[whole])
    yield row("an epoch of the whole `para-af` model", "Keras `fit`", plain.best, whole.best, "ms")
    paraaf.fine_tune(model, training, validation, epochs=8, callbacks=[staged])
    yield row("an epoch of its fine-tuning stage", "Keras `fit`", plain.best, staged.best, "ms")


def prediction(model):
    keras_model, predictor = paraaf.load_model(model.with_suffix(".keras")), paraaf.Predictor(model)
    for name, loss in (("healthy", {}), ("damaged", {22: 0.25})):
        modes = paraaf.compute_modes(paraaf.load_structure("frame7-mixed"), loss)
        inputs = graph_inputs(modes.frequencies[None], modes.shapes[None])
        plain = best_time(lambda inputs=inputs: keras_model.predict_on_batch(inputs), 20, 50)
        ours = best_time(lambda modes=modes: predictor.predict(modes), 20, 200)
        yield row(f"one prediction with its verdict, {name}", "`predict_on_batch`", plain, ours, "µs")


def cold_start(model):
    with tempfile.TemporaryDirectory() as folder:
        modes = Path(folder) / "modes.csv"
        run_command(PARAAF, "modes", "frame7-mixed", "--loss", "22=0.25", "--out", modes)
        ours, megabytes = min(run_command(PARAAF, "predict", model, modes) for _ in range(7))
    plain, _ = min(run_command(sys.executable, "-c", "import tensorflow") for _ in range(3))
    yield row(f"`paraaf predict`, cold ({megabytes:.0f} MB)", "importing TensorFlow", plain, ours, "s")


if __name__ == "__main__":
    options = arguments(__doc__, ["simulation", "cold_start", "epoch", "prediction"])
    onnx_file, _ = trained(options.models / "frame7-mixed-field", "frame7-mixed")
    parts = {
        "simulation": simulation(),
        "cold_start": cold_start(onnx_file),
        "epoch": epoch(),
        "prediction": prediction(onnx_file),
    }
    print_markdown(["job", "plain", "ours", "ratio"], (line for part in options.parts for line in parts[part]))
    print(f"\nThe model file is {onnx_file.stat().st_size / 1e6:.2f} MB.")
