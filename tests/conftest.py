import os
from pathlib import Path

import pytest
from hypothesis import settings

import paraaf_keras  # noqa: F401  (switches telemetry off before anything imports onnxruntime)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's measurements and format samples."""
    if "PARAAF_TEST_DATA" not in os.environ:
        pytest.skip("PARAAF_TEST_DATA is not set")
    return Path(os.environ["PARAAF_TEST_DATA"]).resolve()
