"""Damage identification for structural health monitoring."""

import os

__version__ = "0.1.0"

# These libraries read their settings once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
