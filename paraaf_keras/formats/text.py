"""Bytes to text: UTF-8, Excel's UTF-16 or Windows-1252."""

import io
from pathlib import Path
from typing import TextIO

# In order of preference. UTF-16 needs its byte-order mark, and Latin-1 takes any bytes.
ENCODINGS = ["utf_16", "utf_8", "cp1252", "latin_1"]
_SAMPLE_BYTES = 1 << 16


def read_text(path: Path) -> str:
    """The whole text of a small file, such as a TOML file."""
    with open_text(path) as file:
        return file.read()


def open_text(path: Path) -> TextIO:
    """A file of any size as text, with `\\n` for every kind of line end."""
    file = path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # a pipe can be read only once
    blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")  # the first that tells encodings apart
    file.seek(0)
    return io.TextIOWrapper(file, _encoding(sample) if sample else "utf_8", errors="replace")


def _encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes  # 10 ms, which a file in plain ASCII is spared

    sample += b" " * (len(sample) % 2)  # a line of UTF-16 ends one byte after its `\n`
    # Tables are no prose, so the library's scores for plausible language are switched off.
    matches = from_bytes(sample, steps=1, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return min(fitting, key=ENCODINGS.index).replace("utf_8", "utf_8_sig")
