"""The verdict of Giglioni et al. (2023): how badly each sensor's autoencoder reconstructs short windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime

from paraaf_keras.arrays import Floats
from paraaf_keras.detection.channels import usable_channels
from paraaf_keras.detection.results import Detection
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Fault
from paraaf_keras.signals.record import Record

BATCH = 512  # windows


def cut_windows(record: Record, length: int) -> Floats:
    """Windows (windows, channels, length) of each channel, standardised and then scaled into [-1, 1]."""
    count = len(record.samples) // length
    if not count:
        raise InputError(f"{record.name}: shorter than one window of {length} samples")
    windows = np.zeros((count, len(record.channels), length), np.float32)
    for channel, column in enumerate(record.samples[: count * length].T):
        known = np.isfinite(column)
        if known.any():
            centred = np.where(known, column - column[known].mean(dtype=float), 0)
            # Scaling to the largest value undoes the division by the standard deviation, so that step is left out.
            windows[:, channel] = centred.reshape(count, length) / (np.abs(centred).max() or 1)
    return windows


def orsr(original: Floats, reconstructed: Floats) -> Floats:
    """The original-to-reconstructed-signal ratio in dB, over the last axis."""
    return 10 * np.log10((np.sum(original**2, axis=-1) + 1e-20) / (np.sum(reconstructed**2, axis=-1) + 1e-20))


@dataclass(frozen=True)
class OrsrJudge:
    """A window is flagged above its sensor's `window_limits`; a sensor votes if their share passes `share_limits`."""

    session: onnxruntime.InferenceSession
    window: int
    window_limits: Floats
    share_limits: Floats

    @classmethod
    def from_file(cls, session: onnxruntime.InferenceSession, metadata: dict[str, Any]) -> "OrsrJudge":
        """Take the autoencoders and their thresholds."""
        limits = (np.array(metadata[name], dtype=float) for name in ("window_limits", "share_limits"))
        return cls(session, int(metadata["window"]), *limits)

    def judge(self, record: Record, faults: tuple[Fault, ...]) -> Detection:
        """The score is above 1 when more than half of the sensors without `faults` vote for damage."""
        windows = cut_windows(record, self.window)
        batches = np.split(windows, range(BATCH, len(windows), BATCH))
        ratios = np.concatenate([orsr(batch, self.session.run(None, {"windows": batch})[0]) for batch in batches])
        votes = np.mean(ratios > self.window_limits, axis=0) / self.share_limits
        usable = usable_channels(record.channels, faults)
        ranking = [index for index in np.argsort(-votes) if usable[index]]
        score = float(votes[ranking[len(ranking) // 2]])
        reason = f"{np.sum(votes[usable] > 1)} of {len(ranking)} sensors have more flagged windows than in health"
        sensors = tuple(record.channels[index] for index in ranking[:3])
        return Detection(
            record.name, "damaged" if score > 1 else "no_damage_found", reason, score, 1.0, faults, sensors
        )
