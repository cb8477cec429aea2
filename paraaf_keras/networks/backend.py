"""Training and export need Keras on TensorFlow."""

import os

from paraaf_keras.errors import InputError, require_extra

REMEDY = "training and export need Keras on TensorFlow: set KERAS_BACKEND=tensorflow before Keras is imported"


def require_training() -> None:
    """Say how to install what training needs, if it is absent. This imports nothing."""
    require_extra("train", "tensorflow", "keras", "tf2onnx")


def require_tensorflow() -> None:
    """Import Keras, and refuse any other backend."""
    require_training()
    try:
        import keras
    except (ImportError, ValueError) as error:
        if os.environ.get("KERAS_BACKEND") == "tensorflow":
            raise
        raise InputError(f"Keras could not load its backend ({error}); {REMEDY}") from error
    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(f"Keras runs on {backend}, but {REMEDY}")
