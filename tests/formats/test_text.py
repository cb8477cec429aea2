import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraaf_keras.formats.text import read_text

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16"]
TEXTS = ["", "a,b\n", "°", "ä", "T (°C)\n1\n", 'name = "Brücke"\n', "Schalt_Ü;ÄÖÜ\n1;2", "5 € \N{EN DASH} “x”", "µm/s²"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", [*TEXTS, "1.0\n" * 50_000 + "Süd\n", "Süd\n" * 50_000], ids=lambda text: text[:12])
def test_text_reads_as_it_was_written(tmp_path, text, encoding):
    (tmp_path / "t").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "t") == text


@given(st.text("aT1,; \n(äöüÜéñ°µ²€", max_size=12), st.sampled_from(ENCODINGS))
def test_any_short_western_text(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "short.txt"
    path.write_bytes(("x".join(text)).encode(encoding))
    assert read_text(path) == "x".join(text)


@pytest.mark.parametrize("content", [b"\xff\xfe\x00\xd8a\x00", b"\xef\xbb\xbf1,\xfc", bytes(range(256))])
def test_any_bytes_give_text(tmp_path, content):
    (tmp_path / "t").write_bytes(content)
    assert read_text(tmp_path / "t")
