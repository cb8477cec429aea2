"""From healthy acceleration records, or healthy modes, to a detector file."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from paraaf_keras.detection.baseline import learn_from_modes, learn_from_records
from paraaf_keras.detection.files import stored
from paraaf_keras.detection.records import MAX_RECORDS, RecordFiles, store
from paraaf_keras.detection.verdict import ModalJudge
from paraaf_keras.errors import InputError
from paraaf_keras.formats.onnx_files import model_of_constants
from paraaf_keras.modal.types import BadCase, Fault, Modes
from paraaf_keras.outputs import DETECTOR, atomic_path
from paraaf_keras.runtime.detector import FORMAT_VERSION
from paraaf_keras.signals.record import Record

METHODS = ("modal", "orsr")
MIN_RECORDS = 20
MAX_CASES = 1_000_000
MOST_BAD_CASES = 0.05  # share of a modes file's cases that may be unreadable, and are left out
BLUNT = 5.0  # a threshold this far above what chance gives deserves a warning
WINDOWS = range(8, 2049)  # samples


@dataclass(frozen=True)
class Learning:
    """What `learn` found."""

    method: str
    records: int  # or cases of modes
    channels: tuple[str, ...]  # those that the detector judges
    faults: dict[str, tuple[Fault, ...]]  # by record
    threshold: float = 1.0
    frequencies: tuple[float, ...] = ()  # Hz, of the resonances that it follows
    odd_records: tuple[str, ...] = ()  # above the threshold while held out
    left_out: dict[str, str] = field(default_factory=dict)  # records or cases that it did not learn from, and why
    temperatures: tuple[float, float] | None = None  # the range that it saw, in °C
    frosty_records: int = 0

    def to_json(self) -> dict[str, Any]:
        """The object that `paraaf learn --json` prints."""
        faults = [{"record": name} | vars(fault) for name, each in self.faults.items() for fault in each]
        return vars(self) | {"faults": faults}


def _require_count(count: int, most: int = MAX_RECORDS) -> None:
    """Refuse too few or too many healthy records."""
    if count < MIN_RECORDS:
        raise InputError(
            f"{count} healthy records are too few to set a threshold: it needs at least {MIN_RECORDS}, "
            f"so add {MIN_RECORDS - count} more. About 100, from all seasons, are best"
        )
    if count > most:
        raise InputError(f"{count} healthy records are above the limit of {most}: choose some from each season")


def learn(
    records: Iterable[Record] | Iterable[Modes | BadCase],
    out: str | Path,
    method: str = "modal",
    *,
    window: int = 64,
    seed: int = 0,
) -> Learning:
    """Learn from healthy `records` or cases of modes, best given in order of time, and write the detector to `out`.

    Only a few records are in memory at a time, so pass a generator; copies are kept beside `out` until the end.
    `window` (samples) and `seed` are for the `orsr` method.
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose {' or '.join(METHODS)}")
    if window not in WINDOWS:
        raise InputError(f"expected a window of {WINDOWS[0]} to {WINDOWS[-1]} samples, got {window}")
    if Path(out).suffix.lower() != ".onnx":  # a slip of the shell must not overwrite a record
        raise InputError(f"{out}: a detector's name must end in .onnx")
    remaining = iter(records)
    first = records if isinstance(records, RecordFiles) else next(remaining, None)
    of_modes = isinstance(first, Modes | BadCase)
    if first is None or isinstance(records, Sized):
        _require_count(len(records) if isinstance(records, Sized) else 0, MAX_CASES if of_modes else MAX_RECORDS)
    if method == "orsr":
        if of_modes:
            raise InputError("the orsr method needs acceleration records: leave out --method to learn from modes")
        from paraaf_keras.networks.backend import require_tensorflow

        require_tensorflow()
    every = chain([first], remaining)
    with atomic_path(out, DETECTOR) as scratch:
        if of_modes:
            return _from_modes([_of_kind(case, (Modes, BadCase)) for case in every], scratch)
        with TemporaryDirectory(dir=scratch.parent) as folder:
            checked = records if isinstance(records, RecordFiles) else (_of_kind(each, (Record,)) for each in every)
            return _from_records(checked, Path(folder), scratch, method, window, seed)


def _of_kind(item: Any, kinds: tuple[type, ...]) -> Any:
    if not isinstance(item, kinds):
        raise InputError("a detector learns from acceleration records or from modes files, not from both at once")
    return item


def _from_modes(cases: Sequence[Modes | BadCase], path: Path) -> Learning:
    bad = {case.case: case.error for case in cases if isinstance(case, BadCase)}
    if len(bad) > MOST_BAD_CASES * len(cases):
        raise InputError(f"{len(bad)} of {len(cases)} cases cannot be read, such as: {next(iter(bad.values()))}")
    healthy = [case for case in cases if isinstance(case, Modes) and len(case.frequencies)]
    _require_count(len(healthy), MAX_CASES)
    judge, scores = learn_from_modes(healthy)
    learning = Learning("modal", len(healthy), judge.channels, {}, left_out=bad)
    metadata = _metadata(learning, 0.0, 0.0, judge.channels, ambient=True)
    return _written(judge, {healthy[row].case: score for row, score in scores.items()}, learning, metadata, path)


def _from_records(records: Iterable[Record], folder: Path, path: Path, method: str, window: int, seed: int) -> Learning:
    kept = store(records, folder)
    ambient = 2 * sum(each.transient for each in kept) < len(kept)  # else they are records of blows
    left_out = {each.name: "a transient dominates it" for each in kept if ambient and each.transient}
    healthy = [each for each in kept if each.usable.any() and not (ambient and each.transient)]
    if MIN_RECORDS > len(healthy) < len(kept):
        raise InputError(
            f"only {len(healthy)} records have a channel without a fault, and no transient: it needs {MIN_RECORDS}"
        )
    _require_count(len(healthy))
    first, faults = healthy[0], {each.name: each.faults for each in kept if each.faults}
    learning = Learning(method, len(healthy), first.channels, faults, left_out=left_out)
    metadata = _metadata(
        learning, first.rate, float(np.median([each.duration for each in healthy])), first.stored, ambient
    )
    if method == "orsr":
        from paraaf_keras.training.orsr import learn_orsr

        learn_orsr(healthy, metadata, path, window, seed)
        return learning
    judge, scores = learn_from_records(healthy)
    return _written(judge, {healthy[row].name: score for row, score in scores.items()}, learning, metadata, path)


def _metadata(
    learning: Learning, rate: float, duration: float, channels: Sequence[str], ambient: bool
) -> dict[str, Any]:
    return {
        "kind": "detector",
        "format_version": FORMAT_VERSION,
        "method": learning.method,
        "rate": float(rate),
        "duration": duration,
        "ambient": ambient,
        "channels": channels,
        "learnt_channels": learning.channels,
        "records": learning.records,
    }


def _written(
    judge: ModalJudge, scores: Mapping[str, float], learning: Learning, metadata: dict[str, Any], path: Path
) -> Learning:
    tables, own = stored(judge)
    path.write_bytes(model_of_constants("detector", tables, metadata | own))
    state = judge.health.state
    climate = state.climate
    return replace(
        learning,
        threshold=judge.threshold,
        frequencies=tuple(state.reference.frequencies.tolist()),
        odd_records=tuple(name for name, score in scores.items() if score > judge.threshold),
        temperatures=(climate.coldest, climate.hottest) if climate.thermometers else None,
        frosty_records=round(climate.frost.share * state.cases) if climate.frost else 0,
    )
