"""What a column measures, going by its heading and unit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.units import CELSIUS, Unit, find_scale, split_suffix, split_unit

COLDEST, HOTTEST = -90.0, 150.0  # °C: readings beyond are a logger's error codes, such as -127, -999 or 7999

# Each is matched against a name's words in lower case, with one blank between them.
_TIME = r"\b((date|unix|epoch)?time(stamps?|s)?|elapsed|zeit|tijd|temps|tempo|tiempo|millis|micros)\b(?! chan)"
_TIME_ALONE = r"t|ts|s|ms|secs?|seconds?|epoch|unix|utc|x value"
_TEMPERATURE = r"\b(([a-z]|air|amb|ext|int)?temp(?! (sd|std))|tmp|temp[eé]rat\w*|thermo\w*)\b"
_TEMPERATURE_ALONE = r"air ?tc?( \w+)?|t ?(air|amb\w*|ext|int)( \w+)?|t [cfk]"
_WEATHER = r"\b(\w*humid\w*|wind(speed|dir\w*)?|rain(fall)?|precip\w*|snow|solar|radiation|baro(met\w*)?|water level)\b"
_VIBRATION = r"\b(acc|acce?l\w*|acc[xyz]|beschl\w*|vibr\w*|geophone)\b"


@dataclass(frozen=True)
class Column:
    """A column's name ("" if none), its unit and its full heading. `is_certain` if the format calls it a sensor."""

    name: str = ""
    unit: Unit | None = None
    heading: str = ""
    is_certain: bool = False

    @property
    def kind(self) -> str:
        """The kind of its unit, or "" without one."""
        return self.unit.kind if self.unit else ""

    @property
    def words(self) -> str:
        """The name's words and numbers in lower case, with one blank between them."""
        return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()))

    @property
    def is_vibration(self) -> bool:
        """Whether its unit or name says that it is an acceleration, a velocity or a displacement."""
        return self.kind == "motion" or (self.kind in ("", "raw") and re.search(_VIBRATION, self.words) is not None)

    @property
    def is_thermometer(self) -> bool:
        return self.kind == "temperature" or (not self.kind and _names_temperature(self.words))

    @property
    def is_weather(self) -> bool:
        """Whether it tells of the surroundings, in another way than by their temperature."""
        return self.kind == "ambient" or (bool(re.search(_WEATHER, self.words)) and not self._names_vibration)

    @property
    def says_time(self) -> bool:
        """Whether a word of the name means time."""
        return self.kind != "motion" and re.search(_TIME, self.words) is not None

    @property
    def may_be_time(self) -> bool:
        """Whether it says time, or has a short name such as `t` that only its values can confirm."""
        return self.says_time or (self.kind != "motion" and re.fullmatch(_TIME_ALONE, self.words) is not None)

    @property
    def _names_vibration(self) -> bool:
        return re.search(_VIBRATION, self.words) is not None


def describe(headings: Sequence[str], units: Sequence[Unit | None]) -> tuple[Column, ...]:
    """Columns from their headings, and from the units stated apart from these."""
    letters = [re.fullmatch(r"(.*)[(\[]([A-Z])[)\]]", heading) for heading in headings]
    letters = [None if match and Column(match[1]).may_be_time else match for match in letters]
    has_directions = any(match[2] in "SEWXYZULT" for match in letters if match)
    columns = []
    for heading, stated, letter in zip(headings, units, letters, strict=True):
        name, unit = split_unit(heading)
        if letter and has_directions and letter[2] in "NSV":
            name, unit = heading, None  # north, south or vertical
        elif unit is None and (scale := _split_scale(heading)):
            name, unit = scale
        elif unit is None and _ends_in_unit(heading, headings):
            name, unit = split_suffix(heading)
        is_unstated = stated is None or stated.kind == "raw"  # such as a dash in a row of units
        columns.append(Column(name, (unit or stated) if is_unstated else stated, heading))
    uses = Counter((column.name, column.is_thermometer) for column in columns)
    # What tells `P1 (N)` from `P1 (V)` is part of their names.
    return tuple(
        column if uses[column.name, column.is_thermometer] == 1 or not column.name else _keep_heading(column, stated)
        for column, stated in zip(columns, units, strict=True)
    )


def to_celsius(column: Column, readings: np.ndarray) -> Floats:
    """A thermometer's readings in °C, with NaN for error codes. Without a unit, those near 300 are in kelvin."""
    readings = np.asarray(readings, float)
    if column.unit:
        degrees = readings * column.unit.factor + column.unit.offset
    else:
        degrees = np.where((readings > 220) & (readings < 340), readings - 273.15, readings)
    return np.where((degrees > COLDEST) & (degrees < HOTTEST), degrees, np.nan)


def thermometer_heading(name: str) -> str:
    """The heading under which a thermometer comes back with that name."""
    return f"{name} (°C)"


def _names_temperature(words: str) -> bool:
    is_named = re.search(_TEMPERATURE, words) or re.fullmatch(_TEMPERATURE_ALONE, words)
    return bool(is_named) and not re.search(_VIBRATION, words)


def _split_scale(heading: str) -> tuple[str, Unit] | None:
    """The name and scale of `Temp_F` or `T (K)`. Such a letter is a unit only after the name of a temperature."""
    match = re.fullmatch(r"(.{1,200}?)[\s_/]*(?:[(\[]([CFK])[)\]]|[\s_/]([CFKcfk])|(?<=[a-z])([CF]))", heading)
    if match and (
        _names_temperature(words := Column(match[1]).words) or (match[2] and re.fullmatch(r"t( \d+)?", words))
    ):
        return match[1], find_scale(match[2] or match[3] or match[4]) or CELSIUS
    return None


def _keep_heading(column: Column, stated: Unit | None) -> Column:
    return replace(
        column, name=column.heading, unit=column.unit if column.kind in ("motion", "temperature") else stated
    )


def _ends_in_unit(heading: str, headings: Sequence[str]) -> bool:
    """`time_ms` and `acc_g` do; `pier_s` does not, nor `pier_g` beside `pier_f`."""
    name, unit = split_suffix(heading)
    if unit is None:
        return False
    ending = heading[len(name) :].lower()
    if unit.kind == "time":
        return Column(name).may_be_time
    if ending[1:] == "g":
        return not any(re.fullmatch(re.escape(name) + ".[a-fh]", other, re.IGNORECASE) for other in headings)
    if unit.kind in ("ambient", "temperature"):
        return ending[1:] not in ("ts", "rn", "ut", "oc")  # as likely the end of a name
    return unit.kind == "motion" and re.search("g|2|/s|²", ending) is not None
