"""What the gateway stores and publishes: an entry for each record, a track for each damage, and alarms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import orjson

from paraaf_keras.gateway.clock import timestamp
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime.results import Verdict

Json = dict[str, Any]
AlarmKind = Literal["beyond_range", "damage", "cannot_tell", "silence"]

DAMAGE_ALARMS: tuple[AlarmKind, ...] = ("beyond_range", "damage")


def encode(value: object) -> str:
    """JSON text. NumPy values are allowed, and NaN becomes null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The verdict on one record, with the results behind it as `predict`, `detect` and `identify` print them."""

    record: str  # the file's path within the inbox
    verdict: Verdict
    reason: str
    id: str = ""
    time: str = ""  # of the first sample, if the record has stamps; else when the file was last written
    end: str = ""  # likewise, of the last sample
    dated_by: Literal["stamps", "file"] = "file"
    judged: str = field(default_factory=timestamp)
    digest: str = ""  # of the file's bytes
    content: str | None = None  # the digest of its samples
    repeats: str | None = None  # an earlier record with the same samples
    replaces: str | None = None  # the id of a verdict on the same file before it grew
    model: str | None = None  # digests of the files that gave the verdict
    detector: str | None = None
    baseline: str | None = None
    findings: list[Json] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    faults: list[Json] = field(default_factory=list)
    temperatures: dict[str, float] = field(default_factory=dict)
    modes: list[Json] = field(default_factory=list)
    prediction: Json | None = None
    detection: Json | None = None
    event: Json | None = None  # the transient that dominates the record: time, duration, peak and channel
    after_event: Json | None = None  # the event just before it, and how it compares with the records before that
    alarms: list[Json] = field(default_factory=list)  # those that this record raised or updated
    error: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "end", self.end or self.time)

    @property
    def has_verdict(self) -> bool:
        return self.verdict != "cannot_tell"

    @property
    def is_beyond_range(self) -> bool:
        return bool(self.prediction and self.prediction["beyond_range"])

    @property
    def score(self) -> float | None:
        """The detector's score, over its threshold."""
        result = self.detection or {}
        return result["score"] / result["threshold"] if result.get("score") and result["threshold"] else None

    def to_json(self) -> Json:
        """The object that `monitor` and `history` print and MQTT carries."""
        return {key: value for key, value in vars(self).items() if key != "error" or value}


@dataclass(frozen=True, kw_only=True)
class Track:
    """One damage, followed over time. Its sizes are stored beside it."""

    number: int  # counts a store's tracks from 1
    model: str | None
    first_seen: str
    last_seen: str
    finding: Json  # the latest
    announced: Json  # as it was when an alarm last told of it
    seen: bool = True  # in the latest pool of records
    ended: str | None = None  # once it is gone after a clearing

    def as_finding(self) -> Json:
        """The latest finding, as an alarm lists it."""
        since = {"first_seen": self.first_seen, "last_seen": self.last_seen, "seen": self.seen}
        return self.finding | {"track": self.number} | since


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """A call for a person to act. It is open until `cleared` is set."""

    id: str
    number: int  # counts a store's alarms from 1
    kind: AlarmKind
    reason: str  # the grounds, and the damage as it is now
    grounds: str = ""  # why it was raised
    raised: str = field(default_factory=timestamp)
    time: str = ""  # when its grounds arose, by the records' time
    after_record: str | None = None  # the newest record when it was raised or updated
    after_id: str | None = None
    model: str | None = None
    findings: list[Json] = field(default_factory=list)
    score: float | None = None  # the detector's, over its threshold, when the alarm last went out
    located: str | None = None  # when it got its findings, if it was raised without
    updates: list[Json] = field(default_factory=list)  # each with the records' `time`, its `news`, and if it `locates`
    cleared: str | None = None
    until: str | None = None  # when it ended: the time of the record that cleared it, or of a person's clearing
    note: str | None = None  # why it was cleared
    still_seen: str | None = None  # what the latest records showed when a person cleared it

    def __post_init__(self) -> None:
        for name, default in (("grounds", self.reason), ("time", self.raised), ("until", self.cleared)):
            object.__setattr__(self, name, getattr(self, name) or default)

    @property
    def state(self) -> str:
        if self.cleared:
            return "cleared"
        if self.updates and not self.updates[-1]["locates"]:
            return "updated"
        return "located" if self.located else "raised"

    def to_json(self) -> Json:
        """The object that `history --alarms` prints and MQTT carries. Each change of state has its own id."""
        count = f"-{len(self.updates)}" if self.state == "updated" else ""
        return vars(self) | {"id": f"{self.id}-{self.state}{count}", "state": self.state}


def modes_of(entry: Entry) -> Modes:
    """The modes that were identified in an entry's record."""
    return modes_from_json(entry.record, entry.modes, entry.temperatures)


def modes_from_json(case: str, modes: list[Json], temperatures: Mapping[str, float]) -> Modes:
    """The inverse of the `modes` list that `identify --json` prints."""
    sensors = tuple(dict.fromkeys(name for mode in modes for name in mode["shape"]))
    shapes = np.array([[mode["shape"].get(name) for name in sensors] for mode in modes], dtype=float)
    frequencies, damping, shape_sd = (
        np.array([mode.get(name) for mode in modes], dtype=float) for name in ("frequency_hz", "damping", "shape_sd")
    )
    return Modes(frequencies, shapes, sensors, case, damping, shape_sd, temperatures)
