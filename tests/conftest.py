import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import paraaf_keras  # switches telemetry off before anything imports onnxruntime
from paraaf_keras.simulation import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
def small_model(shear4, tmp_path_factory):
    """The model.onnx of a four-storey shear building, beside its model.keras and report.html."""
    folder = tmp_path_factory.mktemp("shear4")
    paraaf_keras.train(shear4, folder)
    return folder / "model.onnx"


@pytest.fixture(scope="session")
def frame_model(tmp_path_factory):
    """The model.onnx of frame7-mixed that a short demo writes."""
    folder = tmp_path_factory.mktemp("demo")
    paraaf_keras.run_demo(folder, effort=0.2)
    return folder / "model.onnx"


@pytest.fixture(scope="session")
def measure():
    """measure(structure, losses): a noisy measurement for each row of losses, as a Dataset."""

    def measurements(structure, losses, seed=0):
        twin = paraaf_keras.Twin.of(structure)
        return datasets.measure(twin.simulator, twin.noise, np.asarray(losses, float), np.random.default_rng(seed))

    return measurements
