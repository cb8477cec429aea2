"""LabVIEW's TDMS and LVM files, through npTDMS and lvm_read."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import CUT_SHORT, check_file, check_size, parsing
from paraaf_keras.formats.records.arrays import with_clock
from paraaf_keras.formats.records.clock import simplest_rate
from paraaf_keras.formats.records.columns import describe
from paraaf_keras.formats.records.recording import Recording, Trace, gather
from paraaf_keras.formats.units import Unit, find_unit

MAX_LVM_BYTES = 1_000_000_000  # lvm_read holds each number as a Python object


def read_tdms(path: Path) -> list[Recording]:
    """Waveforms by their rates, and each group's other channels as a table that may have a time column."""
    require_extra("formats", "nptdms")
    from nptdms import TdmsFile

    with parsing(path, "a TDMS file"):
        outline = TdmsFile.read_metadata(path)
        if outline.file_status.incomplete_final_segment:
            raise InputError(f"{path} is cut short: {CUT_SHORT}")
        check_size(path, sum(len(channel) for group in outline.groups() for channel in group.channels()), 1)
        groups = [
            [channel for channel in group.channels() if len(channel) > 1 and channel.dtype.kind in "fiuM"]
            for group in TdmsFile.read(path).groups()
        ]
        traces, recordings = [], []
        uses = Counter((channel.name, _tdms_rate(channel)) for group in groups for channel in group)
        for group in groups:
            for channel in filter(_tdms_rate, group):
                rate = _tdms_rate(channel)
                name = channel.name if uses[channel.name, rate] == 1 else f"{channel.group_name}/{channel.name}"
                traces.append(Trace(describe([name], [_tdms_unit(channel)])[0], channel[:], rate))
            if plain := [channel for channel in group if not _tdms_rate(channel)]:
                recordings.append(_tdms_table(plain))
    return gather(traces, path) + recordings


def _tdms_rate(channel: Any) -> float:
    """The waveform's rate, or 0. LabVIEW writes a step of 1 where none was given."""
    step = channel.properties.get("wf_increment", 1)
    axis = find_unit(channel.properties.get("wf_xunit_string", "")) or Unit("time")
    return 1 / (step * axis.factor) if step > 0 and step != 1 and axis.kind == "time" else 0.0


def _tdms_unit(channel: Any) -> Unit | None:
    if channel.dtype.kind == "M":
        return Unit("time")
    return find_unit(channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription", ""))


def _tdms_table(channels: list[Any]) -> Recording:
    values = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in zip(values.T, channels, strict=True):
        data = channel[:]
        column[: len(data)] = (data - data[0]) / np.timedelta64(1, "s") if data.dtype.kind == "M" else data
    return with_clock(values, describe([channel.name for channel in channels], list(map(_tdms_unit, channels))))


def read_lvm(path: Path) -> list[Recording]:
    """All segments, one after the other."""
    require_extra("formats", "lvm_read")
    import lvm_read

    check_file(path, MAX_LVM_BYTES)
    with parsing(path, "a LabVIEW measurement file"):
        file = lvm_read.read_str(path.read_text(encoding="utf-8-sig", errors="replace"))  # `read` loads pickles
        segments = [file[number] for number in range(file["Segments"]) if "data" in file[number]]
        first, values = segments[0], np.concatenate([segment["data"] for segment in segments])
        expected = int(np.nanmax(segments[-1]["Samples"]))
        if len(segments[-1]["data"]) < expected:
            raise InputError(f"{path} is cut short, at {len(segments[-1]['data'])} of {expected} samples: {CUT_SHORT}")
        if first.get("X_Dimension", ["Time"])[0] != "Time":
            raise InputError(
                f"{path} holds values by {first['X_Dimension'][0]}, no time history: save the time signals"
            )

        # The header's lists start at the second column, whether or not the first one holds times.
        names, has_times = first["Channel names"], first["Channel names"][0] == "X_Value"
        kept = [
            index
            for index, name in enumerate(names[: values.shape[1]])
            if name not in ("X_Value", "Comment") and first["Samples"][index - has_times]
        ]
        labels = first.get("Y_Unit_Label", [""] * len(names))
        columns = describe([names[index] for index in kept], [find_unit(labels[index - has_times]) for index in kept])
        steps = {first["Delta_X"][index - has_times] for index in kept}
    if len(steps) > 1:
        raise InputError(f"{path} has channels at different rates: save those of each rate in a file of their own")
    step = steps.pop()
    if has_times:
        return [Recording(values[:, kept], columns, times=values[:, 0])]
    # A step such as 0.000977 is rounded to six decimals.
    error = 5e-7 / step if round(step, 6) == step else 1e-6
    return [Recording(values[:, kept], columns, None if step == 1 else simplest_rate(1 / step, error))]
