"""What a measurement lacks, and whether that is too much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.modal.pairing import NOT_FOUND, sensor_columns
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime.reasons import counted, listed

MOST_MISSING = 2  # modes, or sensors; a tenth of them where that is more, but never over half


def may_be_missing(count: int) -> int:
    return min(max(MOST_MISSING, count // 10), count // 2)


@dataclass(frozen=True, eq=False)
class Gaps:
    """The `entries` of a modal change that were not measured, and the modes (from 1) and sensors they belong to."""

    reference: Modes
    entries: Flags
    modes: tuple[int, ...]
    sensors: tuple[str, ...]

    @classmethod
    def of(cls, entries: Flags, reference: Modes) -> "Gaps":
        count = len(reference.frequencies)
        shapes = entries[count:].reshape(reference.shapes.shape)
        modes = entries[:count] | (shapes.all(axis=1) & bool(reference.sensors))
        sensors = tuple(reference.sensors[column] for column in np.flatnonzero(shapes[~modes].any(axis=0)))
        return cls(reference, entries, tuple((np.flatnonzero(modes) + 1).tolist()), sensors)

    @cached_property
    def too_many(self) -> bool:
        modes, sensors = self.reference.shapes.shape
        blind = self.entries[modes:].reshape(modes, sensors).mean(axis=0) > 0.5
        return len(self.modes) > may_be_missing(modes) or int(blind.sum()) > may_be_missing(sensors)

    def input_error(self, measured: Modes) -> str | None:
        """Why the case could never have been enough, whatever its values."""
        (modes, sensors), given = self.reference.shapes.shape, len(measured.frequencies)
        if given < modes - may_be_missing(modes):
            return (
                f"the case has {given} mode{'s' * (given != 1)} and the model {modes}: "
                f"give at least {modes - may_be_missing(modes)} of them"
            )
        columns = sensor_columns(measured.sensors, self.reference.sensors)
        absent = [
            name
            for name, column in zip(self.reference.sensors, columns, strict=True)
            if column == NOT_FOUND or np.isnan(measured.shapes[:, column]).all()
        ]
        if len(absent) <= may_be_missing(sensors):
            return None
        return (
            f"the case has no values (no column, empty cells or NaN) for {counted('sensor', absent)}, and at most "
            f"{may_be_missing(sensors)} may be missing: name the columns as in the structure file."
            f"{self._unknown(measured)}"
        )

    def note(self, measured: Modes) -> str:
        """A sentence for the verdict's reason."""
        missing = [counted(noun, names) for noun, names in (("mode", self.modes), ("sensor", self.sensors)) if names]
        unknown = self._unknown(measured) if self.sensors else ""
        return f"Judged without {'; '.join(missing)} (missing, NaN or left out).{unknown}"

    def _unknown(self, measured: Modes) -> str:
        used = sensor_columns(measured.sensors, self.reference.sensors)
        unknown = [name for column, name in enumerate(measured.sensors) if column not in used]
        return f" Unknown to the model: {listed(unknown)}." if unknown else ""
