"""Lines of CSV."""

import re
from collections.abc import Iterable

import numpy as np
import orjson

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.tables.cells import protect

TEXT_SUFFIXES = ("", ".csv", ".txt", ".dat")


def text_cells(texts: Iterable[str]) -> str:
    """`texts` as comma-separated cells that stay text in a spreadsheet, whichever separator it splits at."""
    cells = map(protect, texts)
    return ",".join('"' + cell.replace('"', '""') + '"' if re.search('[",;|\t\r\n]', cell) else cell for cell in cells)


def number_rows(numbers: Floats) -> list[str]:
    """Each row of `numbers` as comma-separated cells, in the fewest digits that read back exactly."""
    text = orjson.dumps(np.ascontiguousarray(numbers, dtype=float), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text[2:-2].replace("null", "nan").split("],[") if len(numbers) else []
