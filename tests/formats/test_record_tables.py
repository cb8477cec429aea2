"""Records in text files."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from paraaf_keras.errors import InputError
from paraaf_keras.formats import guards as limits
from paraaf_keras.formats.records import table as text_format
from paraaf_keras.formats.tables import reading
from paraaf_keras.signals.files import read_record, write_record
from paraaf_keras.signals.record import Record

G = 9.80665
SAMPLES = np.random.default_rng(0).normal(size=(700, 2)).round(5)
TIMES = np.arange(len(SAMPLES)) / 200
START = datetime(2027, 1, 31, 23, 59, 58)  # the record runs over midnight


def table(header, row="{t},{a},{b}", times=TIMES):
    """`row` is filled with each sample's number n, time t and date d, and its values a and b."""
    rows = (
        row.format(
            n=n, t=t, ms=round(t * 1000), part=n % 200 * 5, d=START + timedelta(seconds=t), a=a, b=b, slow=20 + n // 300
        )
        for n, (t, (a, b)) in enumerate(zip(times.tolist(), SAMPLES.tolist(), strict=True))
    )
    return "".join(f"{line}\n" for line in [*header.splitlines(), *rows])


def without_lines(text, start, stop):
    lines = text.splitlines(keepends=True)
    return "".join(lines[:start] + lines[stop:])


@pytest.fixture(params=[1 << 18, 6000], ids=["one block", "several blocks"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", request.param)

    def read_text(text, *arguments, encoding="utf-8", **options):
        (tmp_path / "record.csv").write_bytes(text.encode(encoding))
        return read_record(tmp_path / "record.csv", *arguments, **options)

    return read_text


CLEAN = table("time,A,B")
TOA5 = '"TOA5","Pier","CR6","1","OS","CPU:x","2","Fast"\n"TIMESTAMP","RECORD","A","B","BattV"\n"TS","RN","m/s^2","m/s^2","Volts"\n"","","Smp","Smp","Smp"'  # noqa: E501
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "blanks and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "aligned": table("#  Time (s)  A (m/s2)  B (m/s2)", "{t:10.3f} {a:+12.5f} {b:14.6E}"),
    "quoted": table('"time","A","B"', '"{t}","{a}","{b}"'),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "trailing commas": table("time,A,B", "{t},{a},{b},"),
    "empty first column": table(",time,A,B", ",{t},{a},{b}"),
    "preamble": "Logger 7\nDate,2027-01-31\nChannels,2\nSite,north,pier\n\n" + CLEAN,
    "units and gains": table("time,A,B\ns,m/s²,m/s²\ngain,1,1"),
    "empty rows and a footer": CLEAN.replace("\n1.0,", "\n\n,,\n1.0,") + "End of data\n\n",
    "header again": CLEAN.replace("\n1.0,", "\ntime,A,B\n1.0,"),
    "newest first": "time,A,B\n" + "\n".join(CLEAN.split()[:0:-1]),
    "time last": table("A,B,t", "{a},{b},{t}"),
    "milliseconds": table("time_ms,A,B", "{ms},{a},{b}"),
    "milliseconds since 1970": table("timestamp,A,B", "18000000{ms:05d},{a},{b}"),
    "ISO dates": table("when,A,B", "{d:%Y-%m-%dT%H:%M:%S.%f}+01:00,{a},{b}"),
    "European dates": table("Datum;Zeit;A;B", "{d:%d.%m.%Y;%H:%M:%S,%f};{a};{b}"),
    "American dates": table("Time,A,B", "{d:%m/%d/%Y %I:%M:%S.%f %p},{a},{b}"),
    "Excel's minutes": table("Time,A,B", "{d:%M:%S.%f},{a},{b}"),
    "dates among blanks": table("Timestamp A B", "{d:%Y-%m-%d %H:%M:%S.%f} {a} {b}"),
    "whole seconds": table("time,A,B", "{d:%H:%M:%S},{a},{b}"),
    "milliseconds apart": table("time,ms,A,B", "{d:%H:%M:%S},{part},{a},{b}"),
    "neighbours swapped": "\n".join(CLEAN.split()[line] for line in [0, 1, 3, 2, *range(4, 701)]),
    "rate above": table("# Sample rate: 0.2 kHz\nA,B", "{a},{b}"),
    "step above": table("dt (ms);5\nA;B", "{a};{b}"),
    "TOA5": table(TOA5, '"{d:%Y-%m-%d %H:%M:%S.%f}",{n},{a},{b},12.5'),
    "housekeeping": table(",time,A,Temp_C,B,tick,state,T (°C)", "{n},{t},{a},{slow},{b},{n},ok,{slow}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_in_which_loggers_and_people_save(read, form):
    record = read(FORMS[form])
    assert (record.rate, record.channels) == (200, ("A", "B"))
    np.testing.assert_array_equal(record.samples, SAMPLES)


@pytest.mark.parametrize(
    "text",
    [table("", "{a},{b}"), table("0,1", "{a},{b}"), table("Rate,200", "{a},{b}"), table("", "{n},{a},{b}"), table("")],
    ids=["bare", "pandas", "setting", "counter", "time"],
)
def test_files_without_names(read, text):
    np.testing.assert_array_equal(read(text, 200).samples, SAMPLES)
    assert read(text, 200, ["L1", "L2"]).channels == ("L1", "L2")
    with pytest.raises(InputError, match="give 2 names"):
        read(text, 200, ["L1"])


def test_channels_are_chosen_in_order(read):
    np.testing.assert_array_equal(read(CLEAN, channels=["b", "A"]).samples, SAMPLES[:, ::-1])
    np.testing.assert_array_equal(read(table(""), channels=["2", "1"]).samples, SAMPLES[:, ::-1])
    assert read(FORMS["housekeeping"], channels=["Temp_C"]).samples[0, 0] == 20
    with pytest.raises(InputError, match="no channel C: choose among A, B"):
        read(CLEAN, channels=["A", "C"])


def test_one_column_with_decimal_commas(read):
    np.testing.assert_array_equal(read(table("A", "{a}").replace(".", ","), 200).samples, SAMPLES[:, :1])
    assert read("A,B\n" + "512,498\n511,503\n" * 9, 200).samples.shape == (18, 2)
    with pytest.raises(InputError, match="one number or two"):
        read("9,81\n9,79\n" * 9, 200)


@pytest.mark.parametrize(
    ("header", "factors"),
    [
        ("time,A (g),B [mg]", [G, G / 1000]),
        ("time,A_g,B_mps2", [G, 1]),
        ("time,A,B\ns,cm/s^2,mm/s", [0.01, 0.001]),
        ("Units: g\ntime,A,B", [G, G]),
        ("time,A (µg),B (mm/s²)", [G / 1e6, 0.001]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_units(read, header, factors, encoding):
    record = read(table(header), encoding=encoding)
    assert record.channels == ("A", "B")
    np.testing.assert_allclose(record.samples, SAMPLES * factors)


@pytest.mark.parametrize("names", ["pier_f,pier_g", "P1 (N),P1 (S)", "deck_lat,deck_m", "T1,RH1", "101,102", "S,N"])
def test_names_that_only_look_like_something_else(read, names):
    record = read(table("time," + names))
    assert record.channels == tuple(names.split(","))
    np.testing.assert_array_equal(record.samples, SAMPLES)


def test_dead_sensors_stay_channels(read):
    assert read(table("time,A,B,C,D", "{t},{a},0,9.81,")).channels == ("A", "B", "C", "D")


def test_other_quantities_beside_accelerations(read):
    assert read(table("time,A (g),load (kN),turn (rad/s)", "{t},{a},{b},{b}")).channels == ("A",)


def test_the_rate_is_never_guessed(read):
    for text in (table("A,B", "{a},{b}"), table("time,A,B", "{ms},{a},{b}")):
        with pytest.raises(InputError, match="--rate"):
            read(text)
        assert read(text, default_rate=50).rate == 50
    assert read(CLEAN, default_rate=50).rate == 200
    assert read(CLEAN, 201).rate == 200
    assert read(table("dt = 0.0039\nA,B", "{a},{b}"), 256).rate == 256
    with pytest.raises(InputError, match="sampled at 200 Hz, not the 50 Hz"):
        read(CLEAN, 50)
    with pytest.raises(InputError, match="positive"):
        read(CLEAN, 0)


@pytest.mark.parametrize("rate", [51.2, 256, 700, 1024, 2048])
def test_rounded_times_leave_the_samples_alone(read, rate):
    record = read(table("time,A,B", "{t:.3f},{a},{b}", np.arange(len(SAMPLES)) / rate))
    assert record.rate == pytest.approx(rate, rel=1e-3)
    np.testing.assert_array_equal(record.samples, SAMPLES)


@pytest.mark.parametrize("rate", [200, 256])
def test_missing_rows_are_gaps(read, rate):
    record = read(without_lines(table("time,A,B", "{t:.3f},{a},{b}", TIMES * 200 / rate), 101, 151))
    expected = SAMPLES.copy()
    expected[100:150] = np.nan
    assert record.rate == rate
    np.testing.assert_array_equal(record.samples, expected)


def test_empty_cells_are_gaps(read):
    record = read("A,B\n1.5,NAN\n,2.5\n,\n,\n3.5,inf\n0.5,0.5\n", 10)
    assert np.isnan(record.samples).tolist() == [[0, 1], [1, 0], [1, 1], [1, 1], [0, 1], [0, 0]]


def test_a_sensor_that_starts_late(read):
    assert np.isnan(read("A,B\n,2.5\n,0.5\n1.5,3.5\n", 10).samples[:, 0]).tolist() == [1, 1, 0]


def test_uneven_steps_are_resampled(read):
    times = np.cumsum(np.random.default_rng(1).uniform(0.003, 0.007, 2000))
    times[1000:] += 0.5
    record = read("t,A\n" + "".join(f"{time},{np.sin(10 * time)}\n" for time in times))
    exact = np.sin(10 * (times[0] + np.arange(len(record.samples)) / record.rate))
    assert np.nanmax(np.abs(record.samples[:, 0] - exact)) < 1e-3
    assert np.isnan(record.samples).sum() / record.rate == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-12], "line 701: 2 cells where 3 are expected, so the file is cut short"),
        (CLEAN.replace("\n3.0,", "\n3.0,7,"), "line 602: 4 cells"),
        (CLEAN.replace("\n3.0,", "\n3.0,x"), "line 602: A is 'x"),
        (CLEAN.replace("\n3.0,", "\n1.0,"), "backwards at sample 601"),
        (table("time;A;B", "{t};{a};1 500.{n}"), "line 2: B is '1 500.0'"),
        (CLEAN + "9e9,1,1\n", "clock jumps"),
        (table("time,A,B", "{t:.3f},{a:.5f},{b:.5f}").replace(".", ","), "decimal commas"),
        (table("time,A,A"), "2 channels are called 'A'"),
        (table("time,temperature,battery"), "no time history of vibration"),
        (table("frequency_hz,A,B"), "no time history"),
        ("time,A,B\n", "no rows"),
        ("time,A,B\n0,1.5,2.5\n", "fewer than two"),
        (",".join(["0.5"] * 2000), "over the limit"),
    ],
    ids=lambda value: value[:30] if len(value) < 70 else "",
)
def test_bad_files(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_junk_in_a_channel_that_is_not_chosen(read):
    assert read(CLEAN.replace("\n3.0,", "\n3.0,x"), channels=["B"]).channels == ("B",)


def test_limit_on_samples(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 1000)
    with pytest.raises(InputError, match="split it"):
        read(CLEAN)


def test_large_files_take_single_precision_unless_offsets_forbid(read, monkeypatch):
    monkeypatch.setattr(text_format, "SINGLE_PRECISION_BYTES", 0)
    assert read(CLEAN).samples.dtype == np.float32
    assert read(table("time,A,B", "{t},{a},100000{slow}.5")).samples[0, 1] == 10000020.5


@given(st.data())
def test_a_changed_file_gives_a_record_or_a_message(tmp_path_factory, data):
    text = data.draw(st.sampled_from(list(FORMS.values())))[:700]
    start = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / "changed.csv"
    path.write_bytes((text[:start] + data.draw(st.text(',;"\n.-e1 :#[', max_size=4)) + text[start + 3 :]).encode())
    try:
        assert not np.isinf(read_record(path, default_rate=200).samples).any()
    except InputError as error:
        assert "changed.csv" in str(error)


@given(
    samples=arrays(float, (9, 2), elements=st.floats(allow_infinity=False)),
    rate=st.sampled_from([0.5, 51.2, 200, 1024]),
    channels=st.sampled_from([("1", "2"), ("=1+1", '<b>, "x"'), ("L1", "L2")]),
    suffix=st.sampled_from(["csv", "npz"]),
)
@example(samples=np.full((9, 2), np.nan), rate=0.5, channels=("1", "2"), suffix="csv")
@example(samples=np.arange(18.0).reshape(9, 2), rate=0.5, channels=("1", "2"), suffix="npz")
@example(samples=np.tile([np.nan, 0], (9, 1)), rate=0.5, channels=("1", "2"), suffix="csv")
def test_written_records_come_back_exactly(tmp_path_factory, samples, rate, channels, suffix):
    rising = [len(known := one[~np.isnan(one)]) > 3 and (known[1:] > known[:-1]).all() for one in samples.T]
    assume(suffix == "npz" or not any(rising))  # in a table, that may be a logger's counter
    path = tmp_path_factory.getbasetemp() / f"written-record.{suffix}"
    write_record(path, Record(samples, rate, channels))
    record = read_record(path)
    assert (record.rate, record.channels) == (rate, channels)
    np.testing.assert_array_equal(record.samples, samples)


@pytest.mark.parametrize("names", ["L,T", "P1 (N),P1 (E)", "NO,SW", "LH,RH", "Süd,Söd", "acc_wind_side,Time_chan_2"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_common_names_are_channels(read, names, encoding):
    record = read(table("time (s)," + names), encoding=encoding)
    assert (record.channels, record.left_out) == (tuple(names.split(",")), {})


@pytest.mark.parametrize(
    ("heading", "name", "reason"),
    [
        ("Gyr_X", "Gyr_X", "other quantity"),
        ("Force", "Force", "other quantity"),
        ("DMS1 [um/m]", "DMS1", "other quantity"),
        ("M (Nm)", "M", "other quantity"),
        ("Imaginary Part", "Imaginary Part", "computed"),
        ("wind (m/s)", "wind", "weather"),
        ("battery", "battery", "bookkeeping"),
    ],
)
def test_columns_that_are_left_out_say_why(read, heading, name, reason):
    record = read(table(f"Units: g\ntime,A,{heading}"))
    assert (record.channels, list(record.left_out)) == (("A",), [name])
    assert reason in record.left_out[name]


def test_temperatures_are_averaged(read):
    text = table("Units: g\ntime,A,temp,deck (°F),broken (°C)", "{t},{a},{slow},50,-127").replace(",20,50", ",,ERR", 1)
    for record in (read(text), read(text, channels=["A"])):
        assert record.temperatures == pytest.approx({"temp": 20 + 500 / 699, "deck": 10})


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (CLEAN, None),
        (FORMS["whole seconds"], None),
        (FORMS["European dates"], START),
        (FORMS["American dates"], START),
        (FORMS["American dates"].replace("01/31/", "01/02/"), None),
        (FORMS["dates among blanks"], START),
        (FORMS["TOA5"], START),
        (FORMS["ISO dates"], START.replace(tzinfo=timezone(timedelta(hours=1)))),
        (FORMS["milliseconds since 1970"], datetime.fromtimestamp(1.8e9, UTC)),
        ("Date,31-Jan-2027\n" + FORMS["whole seconds"], START),
        ("Date: 31.1.2027\nTime: 23:59:58 UTC\n" + CLEAN, START.replace(tzinfo=UTC)),
        (table(";Start_time, 2027-01-31, 23:59:58.000\n;Headers, time,A,B"), START),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_start(read, text, start):
    record = read(text)
    assert (record.start, record.channels) == (start, ("A", "B"))


def test_a_jump_by_whole_days_is_seen(read):
    with pytest.raises(InputError, match="jumps by days"):
        read(FORMS["ISO dates"].replace("2027-02-01", "2027-02-03"))


@pytest.mark.parametrize("cell", ["", "NaN", "late"])
def test_a_bad_time_costs_its_row(read, cell):
    for text in (
        CLEAN.replace("\n3.0,", f"\n{cell},"),
        FORMS["ISO dates"].replace("2027-02-01T00:00:01.000000+01:00", cell),
    ):
        record = read(text + "Mean,0.1,0.2\n")
        assert record.rate == 200
        np.testing.assert_array_equal(record.samples, np.where(TIMES[:, None] == 3, np.nan, SAMPLES))


def test_times_on_every_tenth_row(read):
    rows = [row if number % 10 == 0 else row[row.index(",") :] for number, row in enumerate(CLEAN.split()[1:])]
    record = read("\n".join(["time,A,B", *rows]))
    assert record.rate == 200
    np.testing.assert_array_equal(record.samples, SAMPLES)


def test_a_failed_reading_costs_its_sample(read):
    record = read(CLEAN.replace(f"\n3.0,{SAMPLES[600, 0]}", "\n3.0,#DIV/0!").replace(f",{SAMPLES[5, 1]}\n", ",OVF\n"))
    assert np.argwhere(np.isnan(record.samples)).tolist() == [[5, 1], [600, 0]]


def test_one_lost_row_is_no_rounding(read):
    record = read(without_lines(table("time,A,B", "{t:.2f},{a},{b}", TIMES * 2), 351, 352))
    assert (record.rate, np.isnan(record.samples).any(axis=1).nonzero()[0].tolist()) == (100, [350])


def test_times_without_a_unit_must_fit_the_given_rate(read):
    text = table("Time Stamp,A,B", "{t:.0f},{a},{b}", (2**32 - 9e5 + np.arange(700) * 1e6 / 460) % 2**32)
    assert read(text, 460).rate == 460
    with pytest.raises(InputError, match="sampled at 460 Hz, not the 500 Hz"):
        read(text, 500)


@pytest.mark.parametrize("suffix", ["csv", "npz"])
@pytest.mark.parametrize("start", [None, START, START.replace(microsecond=5, tzinfo=timezone(timedelta(hours=-3.5)))])
def test_start_and_temperatures_come_back(tmp_path, suffix, start):
    temperatures = {"temperature": -3.1, "A": 0.1}
    for _ in range(2):  # a record may replace an earlier one
        write_record(tmp_path / f"r.{suffix}", Record(SAMPLES, 200, ("A", "B"), "r", start, temperatures))
    record = read_record(tmp_path / f"r.{suffix}")
    assert (record.channels, record.start, record.temperatures) == (("A", "B"), start, temperatures)
