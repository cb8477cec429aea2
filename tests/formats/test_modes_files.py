import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from paraaf_keras.errors import InputError
from paraaf_keras.formats.tables import reading
from paraaf_keras.modal import files
from paraaf_keras.modal.files import read_modes, write_modes
from paraaf_keras.modal.pyoma import from_pyoma
from paraaf_keras.modal.types import BadCase, Modes

STORED = Path(__file__).parents[1] / "stored"
CLEAN = "case,mode,frequency_hz,L1,L2\na,1,2.5,0.5,1.0\na,2,7.25,1.0,-0.5\nb,1,2.4,0.25,1.0\nb,2,7.0,1.0,-0.75\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "modes.csv").write_bytes(text.encode())
        return read_modes(tmp_path / "modes.csv")

    return read_text


def assert_clean(cases):
    assert [(case.case, case.sensors) for case in cases] == [("a", ("L1", "L2")), ("b", ("L1", "L2"))]
    assert [case.frequencies.tolist() for case in cases] == [[2.5, 7.25], [2.4, 7.0]]
    assert cases[1].shapes.tolist() == [[0.25, 1.0], [1.0, -0.75]]


def with_column(name, *cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(CLEAN.split(), [name, *cells], strict=True))


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "\n".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"' for line in CLEAN.split()
    ),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "spaces": CLEAN.replace(",", " , "),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Frequency\nBridge 7, north span\nRate,200\n\n" + CLEAN,
    "comment header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\nb,1", "\n\n,,,,\n  \nb,1") + ",,,,\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "words": CLEAN.replace("case,mode,frequency_hz", "Case,Mode No.,Frequency (Hz)"),
    "symbol": CLEAN.replace("frequency_hz", "f [Hz]"),
    "units row": CLEAN.replace("L2\n", "L2\n,,Hz,-,-\n"),
    "merged case cells": CLEAN.replace("a,2", ",2").replace("b,2", ",2"),
    "header again": CLEAN.replace("b,1", CLEAN.split()[0] + "\nb,1"),
    "sorted by mode": "\n".join(CLEAN.split()[row] for row in (0, 1, 3, 2, 4)),
    "remarks": with_column("remark", "calm", '"wind, rain"', "", "3"),
    "spread": with_column("frequency_sd_hz", 0.1, 0.1, 0.1, 0.1),
    "totals": CLEAN + "Total,6,19.15,2.75,0.75\n",
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_in_which_people_save(read, form):
    assert_clean(read(FORMS[form]))


def test_cases_run_across_blocks(read, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", 50)
    assert_clean(read(FORMS["merged case cells"]))
    assert "line 5" in read(CLEAN.replace("7.0", "x"))[1].error


def test_units_of_frequency_and_damping(read):
    (case,) = read("Frequency (rad/s),Damping (%),F\n6.283185307179586,2,1\n")
    assert (case.frequencies[0], case.damping[0], case.sensors) == (pytest.approx(1), 0.02, ("F",))


@pytest.mark.parametrize("cell", ["", "nan", "0", "-2.4", "inf", "n/a", "#DIV/0!", "2.4 or so"])
def test_a_bad_frequency_spoils_only_its_case(read, cell):
    good, bad = read(CLEAN.replace("2.4", cell))
    assert isinstance(good, Modes)
    assert bad.case == "b"
    assert "modes.csv, line 4" in bad.error
    assert cell in bad.error
    assert "positive number" in bad.error


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25", "oops", "line 4: L1 is 'oops'"),
        ("0.25", "(0.25)", "line 4: L1 is '(0.25)'"),
        ("0.25", "inf", "line 4: L1 is 'inf'"),
        ("2.4,", "2,4,", "line 4: 6 cells stand under 5"),
        (",-0.75\n", "", "line 5: 4 cells stand under 5"),
        ("b,2", "b,1", "mode 1 twice"),
    ],
)
def test_a_bad_row_spoils_only_its_case(read, old, new, message):
    good, bad = read(CLEAN.replace(old, new))
    assert isinstance(good, Modes)
    assert message in bad.error


def test_brackets_make_no_complex_number(read):
    assert "L1 is '(0.5)'" in read(CLEAN.replace(",0.5,", ",(0.5),"))[0].error


def test_a_mistyped_temperature_is_no_gap(read):
    a, b = read(with_column("temp", "ERR", 3, "(3)", 3))
    assert a.temperatures == {"temp": 3}
    assert "line 4: temp is '(3)'" in b.error


def test_the_other_decimal_mark_is_never_taken_for_one(read):
    assert "'1.250'" in read(FORMS["semicolons and decimal commas"].replace("2,4", "1.250"))[1].error


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A"])
def test_an_empty_entry_was_not_measured(read, cell):
    np.testing.assert_array_equal(read(CLEAN.replace("0.25", cell))[1].shapes[0], [np.nan, 1])


def test_names_that_look_the_same_are(read):
    assert len(read("case,freq\n# é 1,2\n# e\N{COMBINING ACUTE ACCENT}\N{NO-BREAK SPACE}1,7\n")[0].frequencies) == 2


def test_a_repeated_mode_number_starts_a_case(read):
    cases = read("mode,freq\n2,7\n1,2\n1,2.1\n3,9\n2,7.1\n")
    assert [(case.case, case.frequencies.tolist()) for case in cases] == [("1", [7, 2]), ("2", [2.1, 9, 7.1])]


def test_complex_shapes_ignore_other_columns(read):
    (case,) = read("frequency_hz,A,B,C,temperature\n2,0.3+0.4j,(-0.6-0.8j),0.9 + 1.2i,20\n")
    np.testing.assert_allclose(case.shapes[0, :3], [0.5, -1, 1.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no frequency_hz column"),
        ("mode,frequency_hz\n", "no modes"),
        ("frequency_hz,A,A\n1,2,3\n", "2 columns are called 'A'"),
        ("frequency,freq\n1,2\n", "mean the same"),
        ("frequency (s)\n1\n", "give it in Hz"),
        (CLEAN.encode("utf-16-le").decode(), "UTF-8"),
    ],
)
def test_files_that_cannot_be_read(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_MODES_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(CLEAN)


@given(st.data())
def test_a_changed_file_gives_cases_or_a_message(tmp_path_factory, data):
    text = data.draw(st.sampled_from(list(FORMS.values())))
    start = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / "changed.csv"
    path.write_bytes((text[:start] + data.draw(st.text(',;"\n.-e1 j#[', max_size=4)) + text[start + 3 :]).encode())
    try:
        cases = read_modes(path)
    except InputError as error:
        assert "changed.csv" in str(error)
    else:
        for case in cases:  # a tracked row may have no modes
            assert "line" in case.error if isinstance(case, BadCase) else (case.frequencies > 0).all()


@given(
    arrays(float, 3, elements=st.floats(1e-9, 1e9)),
    arrays(float, (3, 2), elements=st.floats(allow_infinity=False)),
    st.text("ab1 ,;\t\"'=+-@<>#é", min_size=1, max_size=8).map(str.strip).filter(bool),
)
def test_written_modes_come_back_exactly(tmp_path_factory, frequencies, shapes, name):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_modes(path, [Modes(frequencies, shapes, (name, "Z"), name, frequencies / 7)], [{"shape_sd": [1, 2, 3]}])
    (case,) = read_modes(path)
    assert (case.case, case.sensors) == (name, (name, "Z"))
    for found, written in ((case.frequencies, frequencies), (case.shapes, shapes), (case.damping, frequencies / 7)):
        np.testing.assert_array_equal(found, written)


def test_formulas_stay_text(tmp_path):
    write_modes(tmp_path / "m.csv", [Modes([1.0], [[1.0]], ("@x",), "=1+1")])
    header, row = csv.reader((tmp_path / "m.csv").read_text().splitlines())
    assert (header[-1], row[0]) == ("'@x", "'=1+1")


def test_no_written_case_is_lost(tmp_path):
    write_modes(tmp_path / "m.csv", [Modes([1.0], [[1.0]], ("A",)), Modes([2.0], [[3.0]], ("B",)), Modes([], case="x")])
    first, second, empty = read_modes(tmp_path / "m.csv")
    assert (first.case, second.case, empty.case) == ("1", "1 (2)", "x")
    np.testing.assert_array_equal(second.shapes, [[np.nan, 3]])
    assert isinstance(empty, BadCase)


def test_a_sensor_that_would_not_come_back_is_refused(tmp_path):
    with pytest.raises(InputError, match="'Damping'"):
        write_modes(tmp_path / "m.csv", [Modes([1.0], [[1.0]], ("Damping",))])


def test_stored_file():
    (case,) = read_modes(STORED / "modes-1.csv")
    assert (case.case, case.sensors, case.frequencies[1], case.damping[0]) == ("=1+1", ("L1", "L2"), 7.25, 0.01)
    np.testing.assert_array_equal(case.shapes, [[0.5, 1], [1, np.nan]])


def test_csv_needs_no_heavy_library():
    script = (
        f"import sys; from paraaf_keras.modal.files import read_modes; read_modes({str(STORED / 'modes-1.csv')!r});"
        "assert not {'scipy', 'pyuff', 'python_calamine', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_excel(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("modes")
    sheet.append(["Bridge 7"])
    for row in csv.reader(CLEAN.split()):
        sheet.append([None, *(float(cell) if cell[0] in "-0123456789" else cell for cell in row)])
    book.save(tmp_path / "m.xlsx")
    assert_clean(read_modes(tmp_path / "m.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(InputError, match="each of the sheets"):
        read_modes(tmp_path / "m.xlsx")


def test_uff(tmp_path):
    pyuff = pytest.importorskip("pyuff")
    common = {"model_type": 1, "analysis_type": 2, "data_ch": 2, "spec_data_type": 8, "data_type": 2, "load_case": 1}
    shape = {"node_nums": np.array([4, 9]), "r1": np.zeros(2), "r2": np.zeros(2), "r3": np.array([0.5, 1.0])}
    sets = [
        pyuff.prepare_55(**common, **shape, n_data_per_node=3, mode_n=mode, freq=frequency, modal_damp_vis=0.02)
        for mode, frequency in ((1, 2.5), (2, 7.0), (1, 0.0))
    ]
    pyuff.UFF(str(tmp_path / "m.uff")).write_sets(sets, "overwrite")
    good, bad = read_modes(tmp_path / "m.uff")
    assert (good.sensors, good.frequencies.tolist(), good.damping[0]) == (("4+Z", "9+Z"), [2.5, 7], 0.02)
    assert good.shapes[1].tolist() == [0.5, 1]
    assert isinstance(bad, BadCase)


def test_uff_with_a_complex_mode(shared_data):
    (case,) = read_modes(shared_data / "formats/uff/uff55 sample_test record10.uff")
    assert case.frequencies[0] == pytest.approx(41.11126 / (2 * np.pi))
    assert case.damping[0] == pytest.approx(0.1111111 / 41.11126)


def test_from_pyoma():
    shapes = np.array([[1, 2], [np.nan, np.nan], [2, -1]]).T * np.exp(0.7j)
    modes = from_pyoma([2.0, np.nan, 5.0], shapes, ["A", "B"], damping=[0.01, np.nan, 0.02])
    np.testing.assert_allclose(modes.shapes, [[1, 2], [2, -1]])
    assert (modes.frequencies.tolist(), modes.damping.tolist()) == ([2, 5], [0.01, 0.02])
    with pytest.raises(InputError, match="2 sensors, 3 modes"):
        from_pyoma([2.0, 3.0, 5.0], shapes.T, ["A", "B"])


@pytest.mark.parametrize(
    "text",
    [
        "frequency_hz;A;B;remark\n2,5;0,1;0.7;1.5\n7,5;0,2;0.8;calm\n9,5;0,3;0.9;windy\n",
        "date;A;B;C\n2026-03-13;2,5;0.7;9,1\n2026-03-14;2,6;0.7;9,2\n",
    ],
)
def test_a_column_with_the_other_decimal_mark_is_named_and_not_dropped(tmp_path, text):
    (path := tmp_path / "modes.csv").write_text(text)
    assert "line 2: B is '0.7'; give a number like 0,5" in read_modes(path)[0].error
