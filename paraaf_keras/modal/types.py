"""One set of measured or computed modes, and what can go wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError


@dataclass(frozen=True, eq=False)
class Modes:
    """The modes of one case, in any order.

    `frequencies` is (modes,) in Hz. `shapes` is (modes, sensors) at any sign and scale, with NaN where a sensor gave
    nothing; complex shapes are turned to their nearest real ones. `damping` is (modes,), as a fraction of critical.
    `shape_sd` is (modes,): the standard deviation of one entry of a shape of unit length, if identification gave it.
    `temperatures` holds each thermometer's mean over the record, in °C; one that gave nothing is left out.
    `turning` is (modes,), for a reference: modes with the same label have shapes that turn into each other. Without it,
    their frequencies decide. `tracks` is (modes,), in a file that follows modes from case to case: each one's number.
    """

    frequencies: Floats
    shapes: Floats = field(default_factory=lambda: np.empty(0))
    sensors: tuple[str, ...] = ()
    case: str = "1"
    damping: Floats | None = None
    shape_sd: Floats | None = None
    temperatures: Mapping[str, float] = field(default_factory=dict)
    turning: Integers | None = None
    tracks: Integers | None = None

    def __post_init__(self) -> None:
        frequencies = np.asarray(self.frequencies, dtype=float)
        shapes = np.asarray(self.shapes) if np.size(self.shapes) else np.empty((frequencies.size, len(self.sensors)))
        if (
            frequencies.ndim != 1
            or shapes.shape != (frequencies.size, len(self.sensors))
            or (shapes.size != np.size(self.shapes))
        ):
            raise InputError(
                f"expected frequencies (modes,) and shapes (modes, {len(self.sensors)} sensors), "
                f"got {frequencies.shape} and {np.shape(self.shapes)}"
            )
        if not ((frequencies > 0) & (frequencies < np.inf)).all():
            raise InputError(f"frequencies must be positive numbers in Hz, got {frequencies.tolist()}")
        if np.isinf(shapes).any():
            raise InputError("a mode shape holds an infinite value: use NaN for an entry that was not measured")
        if len(set(self.sensors)) < len(self.sensors):
            raise InputError(f"a sensor is named twice in {', '.join(self.sensors)}")
        object.__setattr__(self, "frequencies", frequencies)
        object.__setattr__(self, "shapes", nearest_real(shapes))
        object.__setattr__(self, "sensors", tuple(self.sensors))

    def only(self, rows: np.ndarray) -> "Modes":
        """The modes that an index or mask selects."""
        columns = {
            name: getattr(self, name) for name in ("frequencies", "shapes", "damping", "shape_sd", "turning", "tracks")
        }
        return replace(self, **{name: np.asarray(value)[rows] for name, value in columns.items() if value is not None})


@dataclass(frozen=True)
class BadCase:
    """A case of a modes file that could not be read. The other cases of the file still count."""

    case: str
    error: str


@dataclass(frozen=True)
class Fault:
    """A sensor fault, such as `dead` or `reversed`, on one channel."""

    channel: str
    fault: str


def nearest_real(shapes: np.ndarray) -> Floats:
    """Turn each complex shape (last axis) to the phase at which its real part is largest, and keep that part."""
    if not np.iscomplexobj(shapes):
        return np.asarray(shapes, dtype=float)
    phase = np.angle(np.nansum(shapes**2, axis=-1, keepdims=True)) / 2
    return (shapes * np.exp(-1j * phase)).real
