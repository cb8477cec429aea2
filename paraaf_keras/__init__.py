"""Damage identification for structural health monitoring.

`__init__.pyi` lists the public names. Each is imported on first use, so a gateway never loads TensorFlow.
"""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.2.0"

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it once, on import

_OPENMP_SETTING = "KMP_DUPLICATE_LIB_OK"  # importing threadpoolctl sets it, which is not ours to do to a user
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_MODULES = {name: module for module, name in re.findall(r"from (\S+) import \(?\s*(\w+) as", _STUB)}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    had_setting = _OPENMP_SETTING in os.environ
    try:
        return getattr(import_module(_MODULES[name], __name__), name)
    except (ImportError, ValueError):
        if _MODULES[name].startswith((".networks", ".training")):
            import_module(".networks.backend", __name__).require_tensorflow()  # names the cause, if it is Keras
        raise
    finally:
        if not had_setting:
            os.environ.pop(_OPENMP_SETTING, None)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
