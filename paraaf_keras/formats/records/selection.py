"""Which of a file's columns become the record's channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column
from paraaf_keras.formats.records.sensors import is_other_quantity, why_no_sensor
from paraaf_keras.formats.records.source import Source

SLOW = 10  # a column with so many times fewer samples than the channels is a slow reading beside them


@dataclass(frozen=True)
class Selection:
    """Columns of one source, their names, and why the file's other columns are no channels."""

    source: Source
    indices: list[int]
    names: list[str]
    left_out: dict[str, str]


@dataclass(frozen=True)
class _Sorted:
    """A source's possible sensors by column, with their names, and the reasons against its other columns."""

    source: Source
    sensors: dict[int, str]
    reasons: dict[int, str]

    def leave_out(self, indices: Sequence[int], reason: str) -> None:
        for index in indices:
            del self.sensors[index]
            self.reasons[index] = reason

    @property
    def has_vibration(self) -> bool:
        return any(self.source.columns[index].is_vibration for index in self.sensors)


def select(sources: Sequence[Source], channels: Sequence[str] | None, path: Path) -> Selection:
    """The `channels` in their order, or without them the vibration sensors."""
    found = [_sort(source) for source in sorted(sources, key=lambda source: -source.length)]
    if not found:
        raise InputError(f"{path} holds no time history: export the time signals")
    others = [[at for at in one.sensors if is_other_quantity(one.source.columns[at])] for one in found]
    is_slow = [SLOW * one.source.length < found[0].source.length for one in found]
    if any(len(one.sensors) > len(some) and not slow for one, some, slow in zip(found, others, is_slow, strict=True)):
        for one, some in zip(found, others, strict=True):
            one.leave_out(some, "a force, strain, angle or other quantity than motion")
    if channels:
        source, indices, names = _named(found, [str(channel).strip() for channel in channels], path)
    else:
        chosen = _one_clock(found, path)
        source, indices, names = chosen.source, list(chosen.sensors), list(chosen.sensors.values())
    left_out = {name: reason for one in found for name, reason in one.source.left_out.items()}
    for one in found:
        for index, reason in sorted(one.reasons.items()):
            if one.source is not source or index not in indices:
                left_out[one.source.columns[index].name or f"unnamed column {index + 1}"] = reason
    return Selection(source, indices, names, {name: why for name, why in left_out.items() if name not in names})


def _sort(source: Source) -> _Sorted:
    """Sensors without a name are called 1, 2, ... among the sensors."""
    reasons = {at: why_no_sensor(column, partial(source.head, at)) for at, column in enumerate(source.columns)}
    sensors = [index for index, reason in reasons.items() if not reason]
    names = {index: source.columns[index].name or str(number) for number, index in enumerate(sensors, 1)}
    return _Sorted(source, names, {index: reason for index, reason in reasons.items() if reason})


def _one_clock(found: list[_Sorted], path: Path) -> _Sorted:
    """The source with the vibration sensors, where no other has an equal claim."""
    candidates = sorted((one for one in found if one.sensors), key=lambda one: not one.has_vibration)
    if not candidates:
        raise InputError(
            f"{path} holds no time history of vibration, only {_listing(found) or 'times and text'}: "
            "if one is a sensor, name it with --channels"
        )
    chosen, *others = candidates
    for other in others:
        is_shorter = other.source.length < chosen.source.length
        is_copy = is_shorter and set(other.sensors.values()) <= set(chosen.sensors.values())  # decimated
        is_slow = SLOW * other.source.length < chosen.source.length
        if not (is_copy or is_slow or (is_shorter and chosen.has_vibration and not other.has_vibration)):
            groups = " and ".join(f"[{', '.join(one.sensors.values())}]" for one in candidates)
            raise InputError(
                f"{path} has the channels {groups} on different clocks: choose from one set with --channels"
            )
    for other in others:
        other.leave_out(list(other.sensors), "on a slower clock than the channels")
    return chosen


def _named(found: list[_Sorted], channels: list[str], path: Path) -> tuple[Source, list[int], list[str]]:
    missing = channels
    for one in found:
        source, sensors = one.source, one.sensors
        names = [sensors.get(index, column.name) for index, column in enumerate(source.columns)]
        matches = {channel: _matches(channel, names, source.columns) for channel in channels}
        matches = {channel: [at for at in every if at in sensors] or every for channel, every in matches.items()}
        for channel, indices in matches.items():
            if len(indices) > 1:
                raise InputError(f"{path}: {len(indices)} columns are called {channel!r}; give each its own name")
        if all(matches.values()):
            indices = [matches[channel][0] for channel in channels]
            return source, indices, [names[index] for index in indices]
        if sensors and all(map(str.isdigit, sensors.values())):
            if len(channels) == len(sensors):
                return source, list(sensors), channels
            raise InputError(
                f"{path} has {len(sensors)} channels without names, so {', '.join(channels)} cannot be found: "
                f"give {len(sensors)} names, one for each, or choose among {', '.join(sensors.values())}"
            )
        missing = min(missing, [channel for channel in channels if not matches[channel]], key=len)
    together = " on the clock of the others" if len(found) > 1 else ""
    raise InputError(f"{path} has no channel {', '.join(missing)}{together}: choose among {_listing(found)}")


def _matches(channel: str, names: list[str], columns: Sequence[Column]) -> list[int]:
    def loose(name: str) -> str:
        return "".join(name.casefold().split())

    return [index for index, name in enumerate(names) if name == channel] or [
        index
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
        if channel and loose(channel) in (loose(name), loose(column.heading))
    ]


def _listing(found: Sequence[_Sorted]) -> str:
    return ", ".join(dict.fromkeys(column.name for one in found for column in one.source.columns if column.name))
