import os
import signal
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

import paraaf_keras  # switches telemetry off before anything imports onnxruntime
from paraaf_keras.simulation import datasets

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def process_left_as_found():
    """Fail the test that changes the process for those after it, whichever they are on this worker."""

    def state():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)], Path.cwd(), np.geterr()

    before = state()
    yield
    assert state() == before


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's measurements and format samples."""
    if "PARAAF_TEST_DATA" not in os.environ:
        pytest.skip("PARAAF_TEST_DATA is not set")
    return Path(os.environ["PARAAF_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def shear4():
    return paraaf_keras.load_structure(Path(__file__).parent / "files" / "shear4.toml")


@pytest.fixture(scope="session")
def frame():
    return paraaf_keras.load_structure("frame7-mixed")


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """trained_once(name, make): the model.onnx that make(folder) writes, once for all workers of a parallel run."""
    base = tmp_path_factory.getbasetemp()

    def model(name, make):
        folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
        with FileLock(f"{folder}.lock"):
            if not (folder / "model.onnx").exists():
                make(folder)
        return folder / "model.onnx"

    return model


@pytest.fixture(scope="session")
def small_model(shear4, trained_once):
    """The model.onnx of a four-storey shear building, beside its model.keras and report.html."""
    return trained_once("shear4", lambda folder: paraaf_keras.train(shear4, folder))


@pytest.fixture(scope="session")
def frame_model(trained_once):
    """The model.onnx of frame7-mixed that a short demo writes."""
    return trained_once("demo", lambda folder: paraaf_keras.run_demo(folder, effort=0.2))


@pytest.fixture(scope="session")
def measure():
    """measure(structure, losses): a noisy measurement for each row of losses, as a Dataset."""

    def measurements(structure, losses, seed=0):
        twin = paraaf_keras.Twin.of(structure)
        return datasets.measure(twin.simulator, twin.noise, np.asarray(losses, float), np.random.default_rng(seed))

    return measurements
