"""Modes from pyOMA2's results."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Modes


def from_pyoma(
    frequencies: ArrayLike,
    shapes: ArrayLike,
    sensors: Sequence[str],
    damping: ArrayLike | None = None,
    case: str = "1",
) -> Modes:
    """Modes from a result's `Fn` (modes,), `Phi` (sensors, modes) and `Xi`. Modes with a NaN frequency are left out."""
    frequencies, shapes = np.asarray(frequencies, dtype=float).ravel(), np.asarray(shapes)
    if shapes.ndim == 1 and frequencies.size == 1:
        shapes = shapes[:, None]
    if shapes.shape != (len(sensors), frequencies.size):
        raise InputError(
            f"expected shapes ({len(sensors)} sensors, {frequencies.size} modes) like pyOMA2's Phi, got {shapes.shape}"
        )
    if damping is not None and np.size(damping) != frequencies.size:
        raise InputError(f"expected damping for {frequencies.size} modes, got {np.size(damping)}")
    found = ~np.isnan(frequencies)
    ratios = None if damping is None else np.asarray(damping, dtype=float).ravel()[found]
    return Modes(frequencies[found], shapes.T[found], tuple(sensors), case, ratios)
