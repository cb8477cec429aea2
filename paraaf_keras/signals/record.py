"""An acceleration record."""

from dataclasses import dataclass

from paraaf_keras.arrays import Floats


@dataclass(frozen=True, eq=False)
class Record:
    """Evenly spaced `samples` (time, channels) at `rate` Hz: SI units where the file stated any, NaN in gaps."""

    samples: Floats
    rate: float
    channels: tuple[str, ...]
    name: str = "record"

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.samples) / self.rate
