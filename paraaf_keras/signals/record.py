"""An acceleration record."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_rate, check_size


@dataclass(frozen=True, eq=False)
class Record:
    """Evenly spaced `samples` (time, channels) at `rate` Hz: SI units where the file stated any, NaN in gaps.

    Samples in float32 stay so, and all others become float64.
    """

    samples: Floats
    rate: float
    channels: tuple[str, ...]
    name: str = "record"
    start: datetime | None = None  # of the first sample; without a time zone if the file names none
    temperatures: Mapping[str, float] = field(default_factory=dict)  # each thermometer's mean, in °C
    left_out: Mapping[str, str] = field(default_factory=dict)  # the file's other columns, and why each is no channel

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.dtype.kind not in "fiu" or samples.shape[1:] != (len(self.channels),) or not samples.size:
            raise InputError(
                f"{self.name}: expected real samples (time, {len(self.channels)} channels), "
                f"got {samples.dtype} {samples.shape}"
            )
        check_size(self.name, *samples.shape)
        check_rate(self.name, self.rate)
        for channel, count in Counter(self.channels).items():
            if count > 1:
                raise InputError(f"{self.name}: {count} channels are called {channel!r}; give each its own name")
        object.__setattr__(self, "samples", as_floats(samples))
        object.__setattr__(self, "rate", float(self.rate))
        object.__setattr__(self, "channels", tuple(map(str, self.channels)))

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.samples) / self.rate


def as_floats(values: np.ndarray) -> Floats:
    """`values` in float32 if they are so already, else in float64."""
    return values if values.dtype == np.float32 else values.astype(float, copy=False)
