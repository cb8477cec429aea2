"""Times as the gateway stores them: ISO 8601 in UTC, to the second, so that they sort as text."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from paraaf_keras.errors import InputError

When = str | date | datetime | None


def timestamp(seconds: float | None = None) -> str:
    """A POSIX time, by default the present."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="seconds")


def seconds_of(stamp: str) -> float:
    """The inverse of `timestamp`."""
    return datetime.fromisoformat(stamp).timestamp()


def seconds_since(stamp: str) -> float:
    """How long ago a `timestamp` was; zero if the clock has since been set back past it."""
    return max(0.0, seconds_of(timestamp()) - seconds_of(stamp))


@dataclass(frozen=True)
class Period:
    """From one `timestamp` to another, both included. By default all time."""

    start: str = "0"
    end: str = "9"

    @classmethod
    def between(cls, start: When = None, end: When = None) -> "Period":
        """Dates count as whole days. Without a time zone they are in UTC, like every time that the gateway shows."""
        period = cls(_parse(start, time.min) if start else cls.start, _parse(end, time.max) if end else cls.end)
        if period.start > period.end:
            raise InputError(f"the period ends ({end}) before it starts ({start}): swap the dates")
        return period

    @classmethod
    def so_far(cls) -> "Period":
        """Leaves out what a clock that has since been set back dated in the future."""
        return cls(end=timestamp())

    def __contains__(self, stamp: str) -> bool:
        return self.start <= stamp <= self.end


def _parse(when: str | date, time_of_day: time) -> str:
    text = str(when).strip()
    try:
        is_day = len(text) <= len("2026-03-31")
        moment = datetime.combine(date.fromisoformat(text), time_of_day) if is_day else datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat(timespec="seconds")
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text!r} is no date: write it year first, as 2026-03-31 or 2026-03-31T14:30") from error
