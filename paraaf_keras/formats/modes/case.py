"""What a modes file holds for one measurement."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats


class Case(NamedTuple):
    """`frequencies`, `damping` and `shape_sd` are (modes,), and `shapes` (modes, sensors). An `error` spoils it."""

    name: str
    frequencies: Floats
    shapes: np.ndarray
    sensors: tuple[str, ...]
    damping: Floats | None
    shape_sd: Floats | None
    temperatures: Mapping[str, float]
    error: str = ""
    tracks: np.ndarray | None = None  # each mode's number, in a file that follows modes from case to case
