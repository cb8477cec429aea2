"""From healthy acceleration records to a detector file."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.modal.types import Fault
from paraaf_keras.outputs import atomic_path
from paraaf_keras.runtime.detector import FORMAT_VERSION, JUDGES
from paraaf_keras.signals.record import Record
from paraaf_keras.training.detector_records import MAX_RECORDS, store

METHODS = tuple(JUDGES)
MIN_RECORDS = 20
BLUNT = 5.0  # a threshold this far above what chance gives deserves a warning
WINDOWS = range(8, 2049)  # samples


@dataclass(frozen=True)
class Learning:
    """What `learn` found."""

    method: str
    records: int
    channels: tuple[str, ...]  # those that the detector judges
    faults: dict[str, tuple[Fault, ...]]  # by record
    threshold: float = 1.0
    frequencies: tuple[float, ...] = ()  # Hz, of the resonances that it follows
    odd_records: tuple[str, ...] = ()  # above the threshold while held out

    def to_json(self) -> dict[str, Any]:
        """The object that `paraaf learn --json` prints."""
        faults = [{"record": name} | vars(fault) for name, each in self.faults.items() for fault in each]
        return vars(self) | {"faults": faults}


def require_count(count: int) -> None:
    """Refuse too few or too many healthy records."""
    if count < MIN_RECORDS:
        raise InputError(
            f"{count} healthy records are too few to set a threshold: it needs at least {MIN_RECORDS}, "
            f"so add {MIN_RECORDS - count} more. About 100, from all seasons, are best"
        )
    if count > MAX_RECORDS:
        raise InputError(f"{count} healthy records are above the limit of {MAX_RECORDS}: choose some from each season")


def learn(
    records: Iterable[Record], out: str | Path, method: str = "modal", *, window: int = 64, seed: int = 0
) -> Learning:
    """Learn from healthy `records`, best given in order of time, and write the detector to `out`.

    One record is in memory at a time, so pass a generator; copies are kept beside `out` until the end.
    `window` (samples) and `seed` are for the `orsr` method.
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose {' or '.join(METHODS)}")
    if window not in WINDOWS:
        raise InputError(f"expected a window of {WINDOWS[0]} to {WINDOWS[-1]} samples, got {window}")
    if Path(out).suffix.lower() != ".onnx":  # a slip of the shell must not overwrite a record
        raise InputError(f"{out}: a detector's name must end in .onnx")
    if isinstance(records, Sized):
        require_count(len(records))
    require_extra("train", "onnx", *(("tensorflow", "keras", "tf2onnx") if method == "orsr" else ()))
    with atomic_path(out) as scratch, TemporaryDirectory(dir=scratch.parent) as folder:
        stored = store(records, Path(folder))
        healthy = [each for each in stored if each.usable.any()]
        if MIN_RECORDS > len(healthy) < len(stored):
            raise InputError(f"only {len(healthy)} records have a channel without a fault: it needs {MIN_RECORDS}")
        require_count(len(healthy))
        first = healthy[0]
        learning = Learning(
            method, len(healthy), first.channels, {one.name: one.faults for one in stored if one.faults}
        )
        metadata = {
            "kind": "detector",
            "format_version": FORMAT_VERSION,
            "method": method,
            "rate": float(first.rate),
            "duration": float(np.median([each.duration for each in healthy])),
            "channels": first.stored,
            "learnt_channels": first.channels,
            "records": len(healthy),
        }
        if method == "orsr":
            from paraaf_keras.training.detector_orsr import learn_orsr

            learn_orsr(healthy, metadata, scratch, window, seed)
            return learning

        from paraaf_keras.training.detector_modal import learn_modal, write_modal

        judge, scores = learn_modal(healthy)
        write_modal(judge, metadata | {"threshold": judge.threshold}, scratch)
    return replace(
        learning,
        threshold=judge.threshold,
        frequencies=tuple(np.exp(judge.health.mean[:, 0]).tolist()),
        odd_records=tuple(each.name for each, score in zip(healthy, scores, strict=True) if score > judge.threshold),
    )
