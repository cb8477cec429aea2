"""What an instrument's format states is honoured: starts, segments, types, directions and lengths."""

import gzip
import math
import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.io import savemat

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import size_limit
from paraaf_keras.signals.files import read_record

G = 9.80665
NOISE = np.random.default_rng(0).normal(size=(600, 3)).round(5)
TEN = datetime(2026, 5, 1, 10)


def wave(start=0.0, rate=50.0, count=600):
    return np.sin(2 * np.pi * 7.1 * (start + np.arange(count) / rate))


def tdms(path, *channels):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])
    return path


def waveform(seconds=0.0, step=0.02, **more):
    return {
        "wf_increment": step,
        "wf_start_time": np.datetime64(TEN) + np.timedelta64(round(seconds * 1e6), "us"),
    } | more


@pytest.mark.parametrize("late", [0.2, 0.207])
def test_tdms_channels_are_aligned(tmp_path, late):
    channels = [("1", "A", wave(), waveform()), ("2", "B", wave(late), waveform(late))]
    channels.append(("2", "C", wave(late), waveform(wf_start_offset=late)))
    record = read_record(tdms(tmp_path / "r.tdms", *channels))
    first = math.ceil(late * 50)
    assert record.start == TEN.replace(tzinfo=UTC) + timedelta(seconds=first / 50)
    assert np.isfinite(record.samples).all()
    np.testing.assert_allclose(record.samples[10:], np.tile(wave()[first + 10 :, None], 3), atol=1e-3)


@pytest.mark.parametrize(("seconds", "gap"), [(2.26, 13), (2.004, 0), (0, 0)])
def test_tdms_segments_keep_their_places(tmp_path, seconds, gap):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(tmp_path / "r.tdms") as writer:
        for rows, properties in ((NOISE[:50], waveform()), (NOISE[50:100], {}), (NOISE[100:], waveform(seconds))):
            writer.write_segment(
                [nptdms.ChannelObject("g", str(at), rows[:, at].copy(), properties) for at in range(3)]
            )
    record = read_record(tmp_path / "r.tdms")
    assert record.start == TEN.replace(tzinfo=UTC)
    np.testing.assert_array_equal(record.samples, np.insert(NOISE, [100] * gap, np.nan, axis=0))


def test_a_channel_that_stops_early_does_not_shorten_the_record(tmp_path):
    path = tdms(tmp_path / "r.tdms", ("g", "A", wave(), waveform()), ("g", "B", wave(count=100), waveform()))
    assert np.isnan(read_record(path).samples).sum(axis=0).tolist() == [0, 500]


def test_tdms_runs_are_not_mixed(tmp_path):
    path = tdms(tmp_path / "r.tdms", ("Run 1", "A", wave(), waveform()), ("Run 2", "A", wave(), waveform(3600)))
    with pytest.raises(InputError, match="not measured together: Run 2/A start 3,600 s"):
        read_record(path)
    assert read_record(path, channels=["Run 2/A"]).start.hour == 11


def test_tdms_with_slow_readings(tmp_path):
    slow = [
        ("w", name, np.array([50.0, 52, 48]), {"wf_increment": 4.0, "unit_string": unit})
        for name, unit in (("x", ""), ("deck", "°F"))
    ]
    record = read_record(tdms(tmp_path / "r.tdms", ("a", "A", wave(), waveform()), *slow))
    assert (record.channels, record.temperatures) == (("A",), {"deck": pytest.approx(10)})
    assert record.left_out == {"x": "on a slower clock than the channels", "deck": "a temperature"}


@pytest.mark.parametrize("suffix", ["tdms", "npy", "h5"])
def test_channels_that_are_not_chosen_are_not_held(tmp_path, suffix):
    path, samples = tmp_path / f"r.{suffix}", np.random.default_rng(0).random((64, 100_000), np.float32)
    if suffix == "tdms":
        tdms(path, *(("g", str(number), values, waveform()) for number, values in enumerate(samples, 1)))
    elif suffix == "npy":
        np.save(path, samples.T.copy())
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            file["samples"] = samples
    tracemalloc.start()
    record = read_record(path, 50, ["7", "2"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(record.samples.T, samples[[6, 1]])
    assert peak < samples.nbytes / 3


def lvm(path, *segments):
    """Each segment is its names, its values, its time stamp's seconds, its X0 and its step."""
    pytest.importorskip("lvm_read")
    lines = [
        "LabVIEW Measurement\t",
        "Separator\tTab",
        "Decimal_Separator\t.",
        "X_Columns\tNo",
        "***End_of_Header***\t",
    ]
    for names, values, seconds, offset, step in segments:
        fields = {"Samples": len(values), "Date": "2026/05/01", "Time": f"10:00:{seconds:09.6f}", "X0": offset}
        lines += ["\t", f"Channels\t{len(names)}" + "\t" * len(names)]
        lines += [
            key + f"\t{value}" * len(names) + "\t" for key, value in (fields | {"Delta_X": f"{step:.6f}"}).items()
        ]
        lines += ["***End_of_Header***", "\t".join(["X_Value", *names, "Comment"])]
        lines += ["\t" + "\t".join(map(str, row)) for row in values.tolist()]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    ("seconds", "offset", "gap"), [(2.26, 0, 13), (2.26, 2.26, 13), (0, 2.26, 13), (2.004, 0, 0), (0, 0, 0)]
)
def test_lvm_segments_keep_their_places(tmp_path, seconds, offset, gap):
    segments = ("ABC", NOISE[:100], 0, 0, 0.02), ("CBA", NOISE[100:200, ::-1], seconds, offset, 0.02)
    record = read_record(lvm(tmp_path / "r.lvm", *segments))
    assert (record.rate, record.start) == (50, TEN)
    np.testing.assert_array_equal(record.samples, np.insert(NOISE[:200], [100] * gap, np.nan, axis=0))


def test_lvm_with_a_segment_for_each_channel(tmp_path):
    path = lvm(tmp_path / "r.lvm", *((name, NOISE[:, [at]], 0, 0, 0.02) for at, name in enumerate("ABC")))
    np.testing.assert_array_equal(read_record(path).samples, NOISE)


def test_lvm_whose_rate_changes(tmp_path):
    with pytest.raises(InputError, match="changes from 50 to 200 Hz"):
        read_record(lvm(tmp_path / "r.lvm", ("ABC", NOISE[:100], 0, 0, 0.02), ("ABC", NOISE, 2, 0, 0.005)))


@pytest.mark.parametrize("rate", [51.2, 300, 1024, 2048, 5120, 25600])
def test_lvm_steps_are_rounded(tmp_path, rate):
    assert read_record(lvm(tmp_path / "r.lvm", ("ABC", NOISE, 0, 0, 1 / rate))).rate == rate


def test_content_beats_the_suffix(tmp_path):
    for name in ("r.lvm", "r.xls"):
        np.savetxt(tmp_path / name, np.column_stack([np.arange(600) / 50, NOISE]), delimiter="\t")
        np.testing.assert_array_equal(read_record(tmp_path / name).samples, NOISE)
    (tmp_path / "r.csv").write_bytes(gzip.compress(b"1,2\n"))
    with pytest.raises(InputError, match="is a compressed archive"):
        read_record(tmp_path / "r.csv")


def miniseed(path, *channels, version=2):
    traces = pytest.importorskip("pymseed").MS3TraceList()
    for code, rate, values in channels:
        traces.add_data(f"FDSN:{code}", values, "d", rate, starttime_str="2026-05-01T10:00:00Z")
    encoding = pytest.importorskip("pymseed").DataEncoding.FLOAT64
    traces.to_file(str(path), max_record_length=4096, format_version=version, encoding=encoding)
    return path


@pytest.mark.parametrize("version", [2, 3])
def test_miniseed_stations_share_a_clock(tmp_path, version):
    rates = {"XX_S1__H_N_Z": 50.0, "XX_S2__H_N_Z": 50.004, "YY_S2__H_N_Z": 49.996}
    channels = [(code, rate, wave(0, rate, 5000)) for code, rate in rates.items()]
    mass = ("XX_S1__V_M_Z", 50.0, wave())
    record = read_record(miniseed(tmp_path / "XX.S1..HNZ.D.2026.121", *channels, mass, version=version))
    assert (record.rate, record.channels) == (50, ("XX.S1.HNZ", "XX.S2.HNZ", "YY.S2.HNZ"))
    np.testing.assert_allclose(record.samples[20:4980], np.tile(wave(count=5000)[20:4980, None], 3), atol=2e-3)


def uff(path, *histories):
    """Each history is its entity, node, direction, type, unit and values, of which the first 60 are declared."""
    lines = []
    for entity, node, direction, kind, unit, values in histories:
        lines += ["    -1", "    58", "NONE", "NONE", "01-May-26 10:00:00", "NONE", "NONE"]
        lines.append(f"{1:5}{0:10}{0:5}{0:10} {entity:10}{node:10}{direction:4} {'NONE':10}{0:10}{0:4}")
        lines.append(f"{2:10}{60:10}{1:10}{0:13.5E}{0.02:13.5E}{0:13.5E}")
        axes = (17, "s"), (kind, unit), (0, "NONE"), (0, "NONE")
        lines += [f"{code:10}{0:5}{0:5}{0:5} {'NONE':20} {label:20}" for code, label in axes]
        lines += ["".join(f"{value:13.5E}" for value in row) for row in values.reshape(-1, 6)] + ["    -1"]
    pytest.importorskip("pyuff")
    path.write_text("\n".join(lines) + "\n")
    return path


def test_uff_types_lengths_and_directions(tmp_path):
    a, b, c = NOISE[:66].T
    others = ("F", 1, 3, 13, "lbf", c), ("S", 8, 1, 3, "NONE", c), ("deck", 7, 0, 5, "C", c * 0 + 20)
    record = read_record(uff(tmp_path / "r.uff", ("L1", 1, 3, 12, "g", a), ("L2", 2, -3, 12, "g", b), *others))
    assert (record.channels, record.temperatures, record.start) == (("L1", "L2"), {"deck": 20}, TEN)
    np.testing.assert_allclose(record.samples, NOISE[:60, :2] * [G, -G])

    record = read_record(uff(tmp_path / "r.uff", ("NONE", 2, -3, 12, "NONE", a), ("NONE", 2, -3, 13, "N", b)))
    assert record.channels == ("2-Z",)
    np.testing.assert_allclose(record.samples[:, 0], a[:60])


def test_uff_runs_are_not_mixed(tmp_path):
    path = uff(tmp_path / "r.uff", *[("NONE", node, 3, 12, "g", NOISE[:60, node]) for node in (1, 2)] * 2)
    with pytest.raises(InputError, match=r"\[1\+Z, 2\+Z\] and \[1\+Z run 2, 2\+Z run 2\]"):
        read_record(path)


def wrapped(width, form):
    values = NOISE[:597, 0]
    return "".join("".join(form % value for value in values[at : at + width]) + "\n" for at in range(0, 597, width))


def test_strong_motion_files_hold_one_channel(tmp_path):
    block = "  597 points of {} data equally spaced at  .020 sec, in cm/sec2. (8f8.5)\n" + wrapped(8, "%8.5f")
    files = {
        "QUAKE\nROOF\nACCELERATION TIME HISTORY IN UNITS OF G\nNPTS= 597, DT= .0200 SEC\n" + wrapped(5, "%15.7E"): G,
        "Corrected accelerogram  Chan  4: Tran\n  1  2\n" + block.format("accel") + block.format("veloc"): 0.01,
    }
    for text, factor in files.items():
        (tmp_path / "r").write_text(text)
        record = read_record(tmp_path / "r")
        assert record.rate == 50
        np.testing.assert_allclose(record.samples, NOISE[:597, :1] * factor)
    (tmp_path / "r").write_text("597 values\n" + wrapped(3, "%12.5f"))
    with pytest.raises(InputError, match="run on from line to line"):
        read_record(tmp_path / "r", 50)


def test_an_analysers_variables(tmp_path):
    spectra = {"Freq_domain": np.arange(900.0), "PSD_chan_1": np.ones(900), "Cross_Correlation": wave(count=1199)}
    signals = {"Time_domain": np.arange(600) / 50, "Time_chan_1": NOISE[:, 0], "Time_chan_2": NOISE[:, 1]}
    savemat(tmp_path / "r.mat", spectra | signals | {"temperature": 12.5})
    record = read_record(tmp_path / "r.mat")
    assert (record.rate, record.channels) == (50, ("Time_chan_1", "Time_chan_2"))
    assert record.temperatures == {"temperature": 12.5}


def test_a_struct_array(tmp_path):
    rows = [(name, values, 50.0, unit) for name, values, unit in zip("ABC", NOISE.T, ["g", "m/s2", "N"], strict=True)]
    savemat(tmp_path / "r.mat", {"ch": np.array(rows, [(field, object) for field in ("name", "data", "fs", "unit")])})
    record = read_record(tmp_path / "r.mat")
    assert (record.rate, record.channels) == (50, ("A", "B"))
    np.testing.assert_allclose(record.samples, NOISE[:, :2] * [G, 1])


def test_other_variables_beside_a_record(tmp_path):
    np.savez(tmp_path / "r.npz", acc=NOISE, fs=50, settings={"gain": 1}, start="2026-05-01T10:00")
    assert read_record(tmp_path / "r.npz").start == TEN
    with pytest.importorskip("h5py").File(tmp_path / "r.h5", "w") as file:
        file["run/data"], file["channels"], file["comment"] = NOISE.T, np.ones((1, 6), "u4"), np.zeros(2, "u8")
        file["run/data"].attrs["sample_rate"], file["run/loop"] = 50, file["run"]
        file["channels"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
        file["comment"].attrs.update(MATLAB_class=np.bytes_("cell"), MATLAB_empty=1)
    record = read_record(tmp_path / "r.h5")
    assert record.rate == 50
    np.testing.assert_array_equal(record.samples, NOISE)


@pytest.mark.parametrize(
    "variables",
    [
        {"a": NOISE[:9, 0]},
        {"data": NOISE[:5]},
        {"K": np.random.default_rng(0).normal(size=(300, 300))},
        {"mask": np.eye(600, 2)},
        {"f": np.arange(600.0), "H": NOISE, "fs": 50},
        {"mode_shape": NOISE},
        {"nodes": NOISE},
        {"x": NOISE, "y": NOISE[:400]},
    ],
    ids=lambda variables: " ".join(variables),
)
@pytest.mark.parametrize("suffix", ["mat", "npz"])
def test_variables_that_are_no_record(tmp_path, variables, suffix):
    path = tmp_path / f"r.{suffix}"
    savemat(path, variables) if suffix == "mat" else np.savez(path, **variables)
    with pytest.raises(InputError, match="no time history"):
        read_record(path, 50)


def test_expanded_sizes_are_checked_first(tmp_path):
    variables = {"samples": NOISE, "fs": 50, "other": {"zeros": np.zeros(100_000)}}
    savemat(tmp_path / "r.mat", variables, do_compression=True)
    np.savez_compressed(tmp_path / "r.npz", **variables | {"other": np.zeros(100_000)})
    for path in tmp_path.iterdir():
        assert read_record(path).samples.shape == (600, 3)
        with size_limit(10_000), pytest.raises(InputError, match="would expand"):
            read_record(path)
