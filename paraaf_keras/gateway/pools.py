"""The mean modes of several records, which show a smaller damage than one record does, and size it better."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from paraaf_keras.gateway.clock import seconds_of, timestamp
from paraaf_keras.gateway.results import Entry, Json, modes_of

if TYPE_CHECKING:  # reading a history needs no onnxruntime
    from paraaf_keras.runtime.predictor import Predictor

POOL = 6  # records
STEP = 4  # half-widths of a record's 90% interval: two records of one state differ by as much once in 300,000 times
GROWTH = 0.05  # of stiffness: a smaller change is neither a step nor worth a message, however sure

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pool:
    """What the model finds in the mean of `entries`."""

    entries: Sequence[Entry]
    predictor: "Predictor"

    @cached_property
    def findings(self) -> list[Json] | None:
        """The damages, most probable first. None if the model cannot tell, or cannot place what it sees."""
        try:
            pooled = self.predictor.pool([modes_of(entry) for entry in self.entries])
        except Exception:  # the same records would stop the monitor again at every start
            log.exception("The records up to %s could not be pooled", self.entries[-1].record)
            return None
        if pooled.verdict == "damaged":
            return damages(pooled.to_json()["findings"]) or None
        return [] if pooled.verdict == "no_damage_found" else None


def size_from(finding: Json, entries: Sequence[Entry]) -> Json:
    """A finding with the records that it rests on. A size that changes is the size at their mean time."""
    middle = timestamp(fmean(seconds_of(entry.time) for entry in entries))
    return {"time": middle, "start": entries[0].time, "end": entries[-1].time, "records": len(entries)} | finding


def finding_of(size: Json) -> Json:
    """The inverse of `size_from`."""
    return {name: value for name, value in size.items() if name not in ("time", "start", "end", "records")}


def poolable(entries: Sequence[Entry], like: Entry) -> list[Entry]:
    """Those that the model and baseline which judged `like` could judge."""
    return [
        entry
        for entry in entries
        if (entry.model, entry.baseline) == (like.model, like.baseline)
        and entry.prediction
        and entry.prediction["verdict"] != "cannot_tell"
    ]


def steady_run(entries: Sequence[Entry], least: int, since: str) -> Sequence[Entry]:
    """The last `least` entries, and up to `POOL` in all: back to a step in the damage, or to the time `since`."""
    count = least
    while count < min(POOL, len(entries)):
        earlier = entries[-count - 1]
        if earlier.time < since or _is_apart(earlier, entries[-count:]):
            break
        count += 1
    return entries[-count:]


def damages(findings: Sequence[Json]) -> list[Json]:
    """Added mass is no damage."""
    return [finding for finding in findings if finding.get("kind") != "mass"]


def at_same_place(finding: Json, other: Json) -> bool:
    if finding["elements"] or other["elements"]:
        return not set(finding["elements"]).isdisjoint(other["elements"])
    return (finding["kind"], finding["place"]) == (other["kind"], other["place"])


def _is_apart(entry: Entry, run: Sequence[Entry]) -> bool:
    """Whether a damage has clearly another size in `entry` than in the `run` of records after it.

    An interval also holds errors that all records share, so the run's own scatter can tell of a smaller step.
    """
    for finding in (*entry.findings, *run[-1].findings):
        size, *sizes = (_size_in(each, finding) for each in (entry, *run))
        if abs(size - sizes[-1]) > STEP * (finding["high"] - finding["low"]) / 2:
            return True
        if size and all(sizes) and abs(size - fmean(sizes)) > max(GROWTH, STEP * (max(sizes) - min(sizes))):
            return True
    return False


def _size_in(entry: Entry, place: Json) -> float:
    return next((each["stiffness_loss"] for each in entry.findings if at_same_place(place, each)), 0)
