"""What the gateway stores and publishes: an entry for each record, and alarms."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import orjson

from paraaf_keras.runtime.results import Verdict

Json = dict[str, Any]
AlarmKind = Literal["beyond_range", "damage", "cannot_tell", "silence"]


def timestamp(seconds: float | None = None) -> str:
    """A POSIX time, by default the present, in ISO 8601 and UTC."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="seconds")


def seconds_since(stamp: str) -> float:
    """How long ago a `timestamp` was; zero if the clock has since been set back past it."""
    return max(0.0, (datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds())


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
    time: str = ""  # when the file was last written
    judged: str = field(default_factory=timestamp)
    digest: str = ""  # of the file's bytes
    replaces: str | None = None  # the id of a verdict on the same file before it grew
    model: str | None = None  # digests of the files that gave the verdict
    detector: str | None = None
    baseline: str | None = None
    findings: list[Json] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    faults: list[Json] = field(default_factory=list)
    modes: list[Json] = field(default_factory=list)
    prediction: Json | None = None
    detection: Json | None = None
    alarms: list[Json] = field(default_factory=list)  # those that this record raised or located
    error: str | None = None

    def to_json(self) -> Json:
        """The object that `monitor` and `history` print and MQTT carries."""
        return {key: value for key, value in vars(self).items() if key != "error" or value}


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """A call for a person to act. It is open until `cleared` is set."""

    id: str
    number: int  # counts a store's alarms from 1
    kind: AlarmKind
    reason: str
    raised: str = field(default_factory=timestamp)
    after_record: str | None = None  # the newest record when it was raised
    after_id: str | None = None
    model: str | None = None
    findings: list[Json] = field(default_factory=list)
    located: str | None = None  # when it got its findings, if it was raised without
    cleared: str | None = None
    note: str | None = None  # why it was cleared

    def to_json(self) -> Json:
        """The object that `history --alarms` prints and MQTT carries. Each state is an event with its own id."""
        state = "cleared" if self.cleared else "located" if self.located else "raised"
        return vars(self) | {"id": f"{self.id}-{state}", "state": state}
