"""Which of a file's columns become the record's channels."""

from collections.abc import Sequence
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.records.columns import is_sensor
from paraaf_keras.formats.records.recording import Column, Recording

Selection = tuple[Recording, list[int], list[str]]  # a recording, columns of it, and their names


def select(recordings: Sequence[Recording], channels: Sequence[str] | None, path: Path) -> Selection:
    """The `channels` in their order, or without them the vibration sensors."""
    recordings = sorted(recordings, key=lambda recording: -len(recording.values))
    if not recordings:
        raise InputError(f"{path} holds no time history: export the time signals")
    if channels:
        return _select_named(recordings, [str(channel).strip() for channel in channels], path)

    found = [(recording, _sensors(recording)) for recording in recordings]
    if any(_is(recording.columns[index], "motion") for recording, sensors in found for index in sensors):
        # Beside accelerometers, a force, a strain or a rate of turn is no vibration sensor.
        found = [
            (
                recording,
                {at: name for at, name in sensors.items() if not _is(recording.columns[at], "other", "frequency")},
            )
            for recording, sensors in found
        ]
    found = [(recording, sensors) for recording, sensors in found if sensors]
    if not found:
        raise InputError(
            f"{path} holds no time history of vibration, only {_listing(recordings) or 'times and text'}: "
            "if one is a sensor, name it with --channels"
        )
    (recording, sensors), *others = found
    if any(set(more.values()) - set(sensors.values()) for _, more in others):  # else they are decimated copies
        groups = " and ".join(f"[{', '.join(group.values())}]" for _, group in found)
        raise InputError(f"{path} has the channels {groups} on different clocks: choose from one set with --channels")
    return recording, list(sensors), list(sensors.values())


def _is(column: Column, *kinds: str) -> bool:
    return column.unit is not None and column.unit.kind in kinds


def _sensors(recording: Recording) -> dict[int, str]:
    """The columns that may be sensors. Those without a name are called 1, 2, ... among these."""
    found = [index for index, column in enumerate(recording.columns) if is_sensor(column, recording.values[:, index])]
    return {index: recording.columns[index].name or str(number) for number, index in enumerate(found, 1)}


def _select_named(recordings: Sequence[Recording], channels: list[str], path: Path) -> Selection:
    missing = channels
    for recording in recordings:
        sensors = _sensors(recording)
        names = [sensors.get(index, column.name) for index, column in enumerate(recording.columns)]
        matches = {channel: _matches(channel, names, recording.columns) for channel in channels}
        for channel, found in matches.items():
            if len(found) > 1:
                raise InputError(f"{path}: {len(found)} columns are called {channel!r}; give each its own name")
        if all(matches.values()):
            indices = [matches[channel][0] for channel in channels]
            return recording, indices, [names[index] for index in indices]
        if all(map(str.isdigit, sensors.values())):
            if len(channels) == len(sensors):
                return recording, list(sensors), channels
            raise InputError(
                f"{path} has {len(sensors)} channels without names, so {', '.join(channels)} cannot be found: "
                f"give {len(sensors)} names, one for each, or choose among {', '.join(sensors.values())}"
            )
        missing = min(missing, [channel for channel in channels if not matches[channel]], key=len)
    together = " on the clock of the others" if len(recordings) > 1 else ""
    raise InputError(f"{path} has no channel {', '.join(missing)}{together}: choose among {_listing(recordings)}")


def _matches(channel: str, names: list[str], columns: Sequence[Column]) -> list[int]:
    def loose(name: str) -> str:
        return "".join(name.casefold().split())

    return [index for index, name in enumerate(names) if name == channel] or [
        index
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
        if channel and loose(channel) in (loose(name), loose(column.heading))
    ]


def _listing(recordings: Sequence[Recording]) -> str:
    return ", ".join(dict.fromkeys(column.name for item in recordings for column in item.columns if column.name))
