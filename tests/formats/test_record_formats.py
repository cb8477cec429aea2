"""Records in binary and instrument formats."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from paraaf_keras.errors import InputError
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.record import Record

G = 9.80665
SAMPLES = np.random.default_rng(0).normal(size=(600, 2))
TIMES = np.arange(600) / 200
NAMES = ["A", "B"]


def assert_record(path, factor=1.0):
    record = read_record(path)
    assert (record.rate, record.channels) == (200, ("A", "B"))
    np.testing.assert_allclose(record.samples, SAMPLES * factor)


def assert_cut_short(path):
    path.write_bytes(path.read_bytes()[:-333])
    with pytest.raises(InputError, match="cut short"):
        read_record(path)


@pytest.mark.parametrize(
    "variables",
    [
        {"samples": SAMPLES, "rate": 200, "channels": NAMES},
        {"acc": SAMPLES.T, "Fs": 200.0, "channel_names": NAMES, "geometry": np.eye(3)},
        {"x": SAMPLES / G, "dt": 0.005, "labels": NAMES, "unit": "g"},
        {"t": TIMES, "A": SAMPLES[:, 0], "B": SAMPLES[:, 1], "temperature": np.full(600, 20.0)},
        {"data": np.column_stack([TIMES * 1000, SAMPLES]), "columns": ["time (ms)", *NAMES]},
    ],
)
@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_named_arrays(tmp_path, variables, suffix):
    path = tmp_path / f"r.{suffix}"
    savemat(path, variables) if suffix == "mat" else np.savez(path, **variables)
    assert_record(path)
    assert_cut_short(path)


def test_matlab_struct(tmp_path):
    savemat(tmp_path / "r.mat", {"run": {"data": SAMPLES, "fs": 200, "names": np.array(NAMES, object)}})
    assert_record(tmp_path / "r.mat")


def test_matlab_7_3(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "r.mat", "w", userblock_size=512) as file:
        file["data"], file["fs"], file["names"] = SAMPLES.T, [[200.0]], np.array([[65, 66]], np.uint16)
        file["names"].attrs["MATLAB_class"] = np.bytes_("char")
    with (tmp_path / "r.mat").open("rb+") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_record(tmp_path / "r.mat")


def test_bare_arrays(tmp_path):
    path = tmp_path / "r.npy"
    for array in (SAMPLES, SAMPLES.T, np.column_stack([TIMES, SAMPLES])):
        np.save(path, array)
        np.testing.assert_array_equal(read_record(path, 200, NAMES).samples, SAMPLES)
    np.save(path, np.rec.fromarrays([TIMES, *SAMPLES.T], names="time,A,B"))
    assert_record(path)
    assert_cut_short(path)


@pytest.mark.parametrize("array", [np.array([{}, {}]), np.zeros((4, 4, 4)), np.zeros((0, 3)), SAMPLES * 1j])
def test_arrays_that_are_no_record(tmp_path, array):
    np.save(tmp_path / "r.npy", array)
    with pytest.raises(InputError, match=r"plain arrays|no time history"):
        read_record(tmp_path / "r.npy", 200)


def test_excel(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Operator", 7])
    sheet = book.create_sheet()
    for row in [["Time (s)", "A (g)", "B (g)"], *np.column_stack([TIMES, SAMPLES]).tolist()]:
        sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    assert_record(tmp_path / "r.xlsx", G)
    assert_cut_short(tmp_path / "r.xlsx")


def write_tdms(path, *channels):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])


def test_tdms(tmp_path):
    path, waveform = tmp_path / "r.tdms", {"wf_increment": 0.005, "unit_string": "g"}
    sensors = [("fast", name, values.copy(), waveform) for name, values in zip(NAMES, SAMPLES.T, strict=True)]
    write_tdms(path, *sensors, ("slow", "Temperature", np.full(3, 20.0), {"wf_increment": 2.0}))
    assert_record(path, G)
    assert_cut_short(path)

    write_tdms(path, *sensors, ("slow", "C", SAMPLES[:300, 0].copy(), waveform | {"wf_increment": 0.01}))
    with pytest.raises(InputError, match="different clocks"):
        read_record(path)
    assert read_record(path, channels=["C"]).rate == 100

    stamps = np.datetime64("2027-01-02") + np.arange(600) * np.timedelta64(5000, "us")
    write_tdms(path, ("fast", "Time", stamps), *(sensor[:3] for sensor in sensors))
    assert_record(path)


def test_miniseed_with_a_gap(tmp_path):
    traces = pytest.importorskip("pymseed").MS3TraceList()
    counts = (SAMPLES[:, 0] * 1000).astype(np.int32)
    for code, start, values in (("Z", 0, counts), ("E", 0, counts[:200]), ("E", 2, counts[400:])):
        traces.add_data(f"FDSN:XX_PIER__H_N_{code}", values, "i", 200.0, starttime_str=f"2027-01-02T00:00:0{start}Z")
    traces.to_file(str(tmp_path / "r.mseed"), max_record_length=512, format_version=3)
    record = read_record(tmp_path / "r.mseed")
    assert (record.rate, record.channels) == (200, ("HNE", "HNZ"))
    np.testing.assert_array_equal(record.samples[:, 0], np.where((TIMES >= 1) & (TIMES < 2), np.nan, counts))
    assert_cut_short(tmp_path / "r.mseed")


@pytest.mark.parametrize(
    ("name", "rate", "shape", "first"),
    [
        ("formats/lvm/long_single_header_multi_ch.lvm", 1024, (16384, 3), 0.052530 * G),
        ("formats/lvm/no_decimal_separator.lvm", 4000, (4, 3), -0.008807 * G),
        ("formats/lvm/short.lvm", 25600, (10, 1), 1.204792),
        ("formats/miniseed/ut.stn11.a2_c50.mseed", 100, (180001, 3), 130),
        ("formats/tdms/Digital_Input.tdms", 2000, (20000, 1), 0),
        ("formats/tdms/raw1.tdms", 50000, (2000, 7), -0.1840266),
        ("formats/uff/MPSTD#Set001_2024_10_08_10_27_07.uff", 3200, (222400, 4), 0.0801483),
        ("formats/uff/Sample_UFF58_ascii.uff", 65536, (79292, 1), -0.0147553),
        ("formats/uff/Sample_UFF58b_bin.uff", 65536, (79292, 1), -0.0147553),
        ("phone/Example02_Smartphone_Data.csv", 425.08, (25291, 3), 0.01510695),
        ("grandstand/a11/0.csv", 1, (1024, 1), 0.004954129),
        ("weimar/measurement_1.npy", 1, (61440, 6), 0),
    ],
)
def test_samples_of_others(shared_data, name, rate, shape, first):
    record = read_record(shared_data / name, default_rate=1)
    assert record.samples.shape == shape
    assert (record.rate, record.samples[0, 0]) == pytest.approx((rate, first), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lvm/multi_time_column.lvm", "cut short, at 3 of 51200"),
        ("uff/dataset_milestone_in_header.uff", "cut short"),
        ("uff/sample_dataset58_psd.uff", "no time history"),
        ("uff/mesh_Oros-modal_uff15_uff2412.uff", "no time history"),
        ("toa5/TestLogger_Hourly_1.dat", "no time history"),
    ],
)
def test_samples_without_a_record(shared_data, name, message):
    with pytest.raises(InputError, match=message):
        read_record(shared_data / "formats" / name)


@pytest.mark.parametrize("name", ["Sample_UFF58_ascii.uff", "MPSTD#Set001_2024_10_08_10_27_07.uff"])
def test_uff_cut_short(shared_data, tmp_path, name):
    (tmp_path / "r.uff").write_bytes((shared_data / "formats/uff" / name).read_bytes())
    assert_cut_short(tmp_path / "r.uff")


@pytest.mark.parametrize("name", ["record-1.csv", "record-1.npz"])
def test_stored_files(name):
    record = read_record(Path(__file__).parents[1] / "stored" / name)
    assert (record.rate, record.channels) == (200, ("L1", "L2"))
    np.testing.assert_array_equal(record.samples, [[0.5, -1], [0.25, np.nan], [-0.5, 2]])


def test_a_later_format_is_refused(tmp_path):
    np.savez(tmp_path / "r.npz", samples=SAMPLES, rate=200, format_version=3)
    with pytest.raises(InputError, match="later version"):
        read_record(tmp_path / "r.npz")


@pytest.mark.parametrize(
    "arguments", [(SAMPLES.T, 200, NAMES), (SAMPLES[:0], 200, NAMES), (SAMPLES, np.nan, NAMES), (SAMPLES, 200, "AA")]
)
def test_a_record_checks_itself(arguments):
    with pytest.raises(InputError):
        Record(*arguments)


@pytest.mark.parametrize("name", ["record-2.csv", "record-2.npz"])
def test_stored_files_with_conditions(name):
    record = read_record(Path(__file__).parents[1] / "stored" / name)
    assert (record.start.isoformat(), record.temperatures) == ("2027-01-02T08:00:00+00:00", {"deck": -3.5})
    np.testing.assert_array_equal(record.samples, [[0.5, -1], [0.25, np.nan], [-0.5, 2]])


def test_a_bridge_in_an_earthquake(shared_data):
    record = read_record(shared_data / "records/CHAN004.v2")
    assert (record.rate, record.samples.shape, record.start.hour) == (200, (11980, 1), 18)
    assert (record.samples.max(), record.samples.argmax() / 200) == pytest.approx((0.42615, 25.72), rel=1e-4)
