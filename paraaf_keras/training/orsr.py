"""Learning the ORSR detector of Giglioni et al. (2023)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from paraaf_keras.detection.orsr import BATCH, cut_windows, orsr
from paraaf_keras.detection.records import Healthy
from paraaf_keras.networks.fitting import fit
from paraaf_keras.networks.orsr import build_autoencoders
from paraaf_keras.progress import progress
from paraaf_keras.training.conversion import write_onnx

SIGNIFICANCE = 0.05  # of the first threshold
SHARE_MARGIN = 3.0  # standard deviations from the healthy share of flagged windows to the second threshold
TRAINING_SAMPLES = 500_000  # of each sensor
STEPS, BATCH_SIZE = 3000, 64


def learn_orsr(records: Sequence[Healthy], metadata: Mapping[str, Any], path: Path, window: int, seed: int) -> None:
    """Train on every other record, set both thresholds on the rest, and write the file."""
    training, held_out = records[::2], records[1::2]
    random = np.random.default_rng(seed)
    quota = max(TRAINING_SAMPLES // window // len(training), 1)
    windows = np.concatenate([random.permutation(_windows(each, window))[:quota].copy() for each in training])
    model = build_autoencoders(windows.shape[1], window, seed)
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(3e-3, STEPS)), "mse")
    epochs = STEPS // max(len(windows) // BATCH_SIZE, 1)
    fit(model, {"windows": windows}, {"reconstruction": windows}, epochs=epochs, batch_size=BATCH_SIZE, seed=seed)

    ratios = []
    for each in progress(held_out, "setting thresholds"):
        original = _windows(each, window)
        rebuilt = model.predict({"windows": original}, batch_size=BATCH, verbose=0)["reconstruction"]
        ratios.append(np.where(each.usable, orsr(original, rebuilt), np.nan))
    window_limits = np.nanquantile(np.concatenate(ratios), 1 - SIGNIFICANCE, axis=0)
    shares = np.array([np.where(np.isnan(each[0]), np.nan, np.mean(each > window_limits, axis=0)) for each in ratios])
    share_limits = np.clip(SIGNIFICANCE + SHARE_MARGIN * np.nanstd(shares, axis=0), 1.5 * SIGNIFICANCE, 0.9)
    limits = {"window": window, "window_limits": window_limits.tolist(), "share_limits": share_limits.tolist()}
    write_onnx(model, {"windows": windows[:8]}, {**metadata, **limits, "threshold": 1.0}, path)


def _windows(record: Healthy, length: int) -> np.ndarray:
    """Faulty channels are silenced, so that they teach nothing."""
    return cut_windows(record.load(), length) * record.usable[:, None]
