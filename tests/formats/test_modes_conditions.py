"""Temperatures in modes files, tracked frequencies, and tables that other programs write."""

import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import size_limit
from paraaf_keras.modal.files import holds_modes, read_modes, write_modes
from paraaf_keras.modal.types import Modes


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return tmp_path / "m.csv"

    return write


@pytest.mark.parametrize(
    ("heading", "cell", "name"),
    [
        ("temperature (°C)", 10, "temperature"),
        ("Temperature", 10, "Temperature"),
        ("Süd [°F]", 50, "Süd"),
        ("T (K)", 283.15, "T"),
        ("temp_F", 50, "temp"),
        ("AirTemp", 283.15, "AirTemp"),
        ("deck_degC", 10, "deck"),
        ("T_air", 10, "T_air"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_temperatures_are_in_celsius_and_no_sensors(file, heading, cell, name, encoding):
    rows = f"a,2,{cell},80,1\na,7,,80,2\nb,2,,80,1\nc,2,-999,80,1\n"
    a, b, c = read_modes(file(f"case,frequency_hz,{heading},humidity,T\n{rows}", encoding))
    assert (a.temperatures, a.sensors) == ({name: pytest.approx(10)}, ("T",))
    assert b.temperatures == c.temperatures == {}


@given(st.dictionaries(st.sampled_from(["temperature", "A", "f", "case", "=1", "a, (g)", "7"]), st.floats(-60, 90)))
def test_temperatures_come_back_exactly(tmp_path_factory, temperatures):
    path = tmp_path_factory.getbasetemp() / "temperatures.csv"
    write_modes(path, [Modes([1, 2, 3], np.ones((3, 1)), ("A",), "x", temperatures=temperatures), Modes([1.0])])
    first, second = read_modes(path)
    assert (first.temperatures, first.sensors, second.temperatures) == (temperatures, ("A",), {})


def test_dates_name_the_cases(file):
    cases = read_modes(file("Date,Mode,Freq\n1.2.2027,1,2\n1.2.2027,2,7\n1.2.2027,1,2.1\n2.2.2027,2,7.1\n"))
    assert [(case.case, len(case.frequencies)) for case in cases] == [
        ("1.2.2027", 2),
        ("1.2.2027 (2)", 1),
        ("2.2.2027", 1),
    ]


TRACKED = (
    "{},temp\n2027-01-01 00:00,2.5,7.25,-3\n2027-01-01 01:00,,7.5,\n2027-01-01 02:00,,,4\n2027-01-01 03:00,2.4,0,5\n"
)
HEADERS = ["date,f1,f2", "Time,Mode 1 (Hz),Mode 2 (Hz)", ",freq_1,freq_2", "date,Bending,Torsion", "when,B [Hz],T [Hz]"]


@pytest.mark.parametrize(
    "text",
    [
        *map(TRACKED.format, HEADERS),
        TRACKED.format("date,time,1st mode,2nd mode").replace("01 0", "01,0"),
        TRACKED.format(HEADERS[0]).replace(",", ";").replace(".", ","),
        TRACKED.format(HEADERS[0]).replace(",,,", ",NaN,NaN,").replace(",0,", ",-999,") + "Mean,2.4,7.3,2\n",
        "Date,2027-02-01\nTower\n" + TRACKED.format(HEADERS[3]),
    ],
)
def test_tracked_frequencies(file, text):
    cases = read_modes(file(text))
    assert [case.frequencies.tolist() for case in cases] == [[2.5, 7.25], [7.5], [], [2.4]]
    assert [case.temperatures.get("temp") for case in cases] == [-3, None, 4, 5]
    assert (cases[1].case, cases[1].sensors) == ("2027-01-01 01:00", ())
    assert holds_modes(file(text))


def test_tracked_modes_one_below_the_other(file):
    first, second = read_modes(
        file("date,mode,frequency\n2027-01-01,1,\n2027-01-01,2,7\n2027-01-02,1,2\n2027-01-02,2,NaN\n")
    )
    assert (first.frequencies.tolist(), second.frequencies.tolist()) == ([7], [2])


def test_daily_rows_whose_time_of_day_drifts(file):
    assert holds_modes(file("time,f1\n" + "".join(f"2027-01-{day} 00:00:{day},2.5\n" for day in range(10, 30))))


@pytest.mark.parametrize(("header", "first"), [("f1,f2", 46000), ("f1,f2", 740000), ("Mode 1,Mode 2", 0)])
def test_times_in_days(file, header, first):
    path = file(f"time,{header},rotor (rpm)\n" + "".join(f"{first + hour / 24},2.5,7,12\n" for hour in range(48)))
    assert holds_modes(path)
    assert read_modes(path)[47].frequencies.tolist() == [2.5, 7]


def test_a_setting_above_a_record(file):
    assert not holds_modes(file("Frequency (Hz),200\nA,B\n512,498\n511,503\n"))


def test_tracked_damping_and_bad_cells(file):
    good, bad = read_modes(file("f1,f1_sd,xi1 (%),f2,xi2 (%)\n,,,7,2\n2.5,0.1,1,7.o,2\n"))
    assert (good.frequencies.tolist(), good.damping.tolist()) == ([7], [0.02])
    assert "line 3: f2 is '7.o'" in bad.error


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,F1,F2", "{t},{a},{b}"),
        ("time,F1,F2", "{t},100{n},200{n}"),
        ("F1,F2", "{a},{b}"),
        ("Time,A,B", "2027-01-02 08:00:{t:06.3f},9.8{n},1.0{n}"),
        ("Frequency,200.0\nA,B", "{a},{b}"),
        ("Sampling frequency (Hz),200\nA,B", "{a},{b}"),
        ("Time,A,B", "{d},9.8{n},1.0{n}"),
        ("time,A,Frequency (Hz)", "{t},{a},50"),
    ],
)
def test_records_are_no_modes(file, header, row):
    values = np.random.default_rng(0).normal(size=(300, 2))
    midnight = np.datetime64("2027-01-01T23:59:59", "ms")
    path = file(
        "\n".join(
            [header, *(row.format(d=midnight + 5 * n, n=n % 7, t=n / 200, a=a, b=b) for n, (a, b) in enumerate(values))]
        )
    )
    assert not holds_modes(path)
    with pytest.raises(InputError):
        read_modes(path)


def test_an_analysis_programs_table(file):
    (case,) = read_modes(
        file(
            "TABLE: Periods\nOutputCase,StepNum,Period,Frequency,CircFreq,Eigenvalue\n"
            "Text,Unitless,Sec,Cyc/sec,rad/sec,rad2/sec2\nMODAL,1,0.5,2,12.566,157.91\nMODAL,2,0.2,5,31.416,986.96\n"
        )
    )
    assert (case.frequencies.tolist(), case.sensors) == ([2, 5], ())


def test_other_layouts_are_refused_by_name(file, tmp_path):
    with pytest.raises(InputError, match="transpose"):
        read_modes(file("Frequencies: 1.52 4.41\nDamping: 0.02 0.01\n\n0.3 0.7\n0.6 -0.3\n"))
    with pytest.raises(InputError, match="no frequency_hz column"):
        read_modes(file("sensor,Mode 1,Mode 2\nA,0.3,-0.7\nB,0.6,-0.3\nC,0.9,0.6\n"))
    savemat(tmp_path / "m.mat", {"frequency": [1.52, 4.41]})
    with pytest.raises(InputError, match="is a MATLAB file"):
        read_modes(tmp_path / "m.mat")


@pytest.fixture
def book():
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["Frequency", "Damping (%)"], [2.5, 0.012], [7.1, 0.9], [9.0, 0.03]):
        book.active.append(row)
    return book


def test_percentages_count_once(book, file, tmp_path):
    book.active["B2"].number_format, book.active["B4"].number_format = "0.0%", '0.00"%"'
    book.save(tmp_path / "m.xlsx")
    for path in (tmp_path / "m.xlsx", file("Frequency;Damping (%)\n2,5;1,2%\n7,1;0,9\n9;0,03 %\n")):
        np.testing.assert_allclose(read_modes(path)[0].damping, [0.012, 0.009, 0.0003])


def test_a_workbook_is_sized_before_it_is_read(book, tmp_path):
    book.active["Z1048576"].number_format = "0.0"  # a format alone takes no room
    book.save(tmp_path / "m.xlsx")
    assert len(read_modes(tmp_path / "m.xlsx")[0].frequencies) == 3
    with size_limit(100), pytest.raises(InputError, match="would expand"):
        read_modes(tmp_path / "m.xlsx")
    book.active["Z1048576"] = "x"
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(InputError, match="row 1,048,576 and column 26"):
        read_modes(tmp_path / "m.xlsx")


def open_document(path, *rows):
    names = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table"))
    table = f'<table:table table:name="A &amp; B">{"".join(rows)}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {names}>{table}</office:document-content>")
    return path


def test_so_is_an_open_document(tmp_path):
    def row(*cells, repeats=1):
        inside = "".join(f"<table:table-cell {cell}></table:table-cell>" for cell in cells)
        return f'<table:table-row table:number-rows-repeated="{repeats}">{inside}</table:table-row>'

    text, number = 'office:value-type="string" office:string-value="{}"', 'office:value-type="{}" office:value="{}"'
    rows = [row(text.format("Frequency"), text.format("Damping (%)"))]
    rows.append(row(number.format("float", 2.5), number.format("percentage", 0.012)))
    assert read_modes(open_document(tmp_path / "m.ods", *rows))[0].damping == pytest.approx([0.012])
    rows += [row("", repeats=999_997), row('table:number-columns-repeated="25"', text.format("x"))]
    with pytest.raises(InputError, match="row 1,000,000 and column 26"):
        read_modes(open_document(tmp_path / "m.ods", *rows))


def test_stresses_are_no_mode_shapes(tmp_path):
    pyuff = pytest.importorskip("pyuff")
    common = {"model_type": 1, "analysis_type": 2, "data_type": 2, "load_case": 1, "node_nums": np.array([4, 9])}
    sets = [
        pyuff.prepare_55(
            **common,
            **{f"r{axis + 1}": np.ones(2) for axis in range(count)},
            data_ch=character,
            spec_data_type=kind,
            n_data_per_node=count,
            mode_n=mode,
            freq=2.0 * mode,
        )
        for mode in (1, 2)
        for character, kind, count in ((2, 8, 3), (4, 2, 6), (2, 9, 3))
    ]
    pyuff.UFF(str(tmp_path / "m.uff")).write_sets(sets, "overwrite")
    (case,) = read_modes(tmp_path / "m.uff")
    assert (case.frequencies.tolist(), len(case.sensors)) == ([2, 4], 6)
    assert holds_modes(tmp_path / "m.uff")


def test_measured_towers(shared_data):
    lumo, geyer = read_modes(shared_data / "lumo/healthy.csv"), read_modes(shared_data / "geyer/modes.csv")
    assert (len(lumo), len(lumo[0].sensors), lumo[0].temperatures) == (32, 18, {"temperature": 33.73})
    assert (len(geyer), len(geyer[0].sensors), geyer[0].temperatures["temperature 4"]) == (468, 8, 11.0)
