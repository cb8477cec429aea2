"""Several thermometers, any of which may fail, as one temperature and their differences from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.healthy.tracking import median

COLDEST, HOTTEST = -60.0, 80.0  # °C; past these lie loggers' codes for a broken wire, such as -99, 85 and 999
LEAST_TOLERANCE = 3.0  # °C between one thermometer and the rest


def plausible(temperatures: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in temperatures.items() if COLDEST < value < HOTTEST}


@dataclass(frozen=True, eq=False)
class Thermometers:
    """The baseline's thermometers, and how each one usually differs from the rest."""

    names: Sequence[str]
    offsets: Floats
    tolerances: Floats  # a reading further from the others' is not believed

    @classmethod
    def of(cls, readings: Sequence[Mapping[str, float]]) -> "Thermometers":
        """Those that work in a third of the cases, and are not stuck while another moves."""
        believed = [plausible(reading) for reading in readings]
        names = list(dict.fromkeys(name for reading in believed for name in reading))
        table = np.array([[reading.get(name, np.nan) for name in names] for reading in believed])
        spreads = np.where(np.isfinite(table).mean(axis=0) >= 1 / 3, np.nanstd(table, axis=0), -1)
        working = spreads >= 0.1 * spreads.max(initial=0)
        table = table[:, working]
        differences = table - median(table.T, np.nan)[:, None] if working.any() else table
        offsets = median(differences)
        usual = np.nanquantile(np.abs(differences - offsets), 0.9, axis=0) if working.any() else offsets
        return cls(
            [name for name, works in zip(names, working, strict=True) if works], offsets, LEAST_TOLERANCE + 3 * usual
        )

    def read(self, temperatures: Mapping[str, float]) -> tuple[float, list[float], list[str]]:
        """The temperature (NaN if unknown), each thermometer's difference from it, and those that were not believed."""
        if len(self.names) == 1 == len(temperatures):  # the only one, whatever a file calls it
            temperatures = dict(zip(self.names, temperatures.values(), strict=True))
        valid = plausible(temperatures)
        readings = {
            name: (valid[name] - offset, tolerance)
            for name, offset, tolerance in zip(self.names, self.offsets.tolist(), self.tolerances.tolist(), strict=True)
            if name in valid
        }
        ordered = sorted(value for value, _ in readings.values()) or [np.nan]
        middle = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
        agreed = {name: value for name, (value, tolerance) in readings.items() if abs(value - middle) <= tolerance}
        temperature = sum(agreed.values()) / len(agreed) if agreed else np.nan
        differences = [agreed[name] - temperature if name in agreed else 0.0 for name in self.names[1:]]
        return temperature, differences, [name for name in self.names if name in temperatures and name not in agreed]
