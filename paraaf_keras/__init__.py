"""Damage identification for structural health monitoring.

The names in `__all__` are the public API. Each is imported on first use, so a gateway never loads TensorFlow.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# These libraries read their settings once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

_NAMES_BY_MODULE = {
    "errors": "InputError",
    "modal.types": "Modes BadCase",
    "modal.files": "read_modes write_modes",
    "modal.pyoma": "from_pyoma",
    "modal.dataset": "Dataset load_dataset",
    "structures.loading": "load_structure",
    "structures.starters": "write_template",
    "structures.modes": "compute_modes",
    "signals.record": "Record",
    "signals.files": "read_record write_record",
    "signals.identification": "identify write_identifications",
    "simulation.datasets": "simulate",
    "simulation.ambient": "simulate_record",
    "simulation.layout": "visibility suggest_sensors",
    "simulation.twin": "Twin",
    "networks.presets": "PRESETS Preset",
    "networks.sparsity": "KLSparsity",
    "networks.builder": "build_model",
    "networks.fitting": "fit",
    "runtime.predictor": "Predictor",
    "runtime.results": "Prediction",
    "runtime.evaluation": "evaluate",
    "runtime.detector": "Detector",
    "reports.prediction_plot": "plot_predictions",
    "training.workflow": "train",
    "training.scaling": "fit_scaling",
    "training.stages": "pretrain_encoders pretrain_stack fine_tune",
    "training.calibration": "calibrate",
    "training.export": "export_onnx load_model",
    "training.demo": "run_demo",
    "training.learning": "learn",
    "gateway.site": "load_site",
    "gateway.monitor": "monitor",
    "gateway.history": "read_history write_history_page",
    "gateway.alarms": "list_alarms clear_alarm",
    "gateway.server": "serve",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
