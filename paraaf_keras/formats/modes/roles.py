"""What each column of a modes table is, going by its heading."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.columns import Column, describe
from paraaf_keras.formats.tables.cells import is_number
from paraaf_keras.formats.tables.header import Header
from paraaf_keras.formats.units import Unit, split_suffix, split_unit

# Each pattern is matched against a heading in lower case, without its unit, spaces and punctuation.
CASE = "case(id|name|no|nr|number|label)?"
DATE = "(start|record)?(date(and)?time|date|time(stamp)?|datum|zeit|uhrzeit|data|ora|fecha|tijd)(utc|local)?"
DATE_PART = "year|month|day|hour|minute"
MODE = "mode(id|no|nr|number|index|shape)?|stepnum"
FREQUENCY = "(natural|nat|eigen|modal|measured|identified|mean)?fr[eé]q(uency|uencies|uenz|uenza|uentie|uence)?(hz)?"
FREQUENCY_SYMBOL = "fn?(hz)?"
DAMPING = "(modal)?damp(ing)?(ratio|factor)?|zeta|xi"
TRACKED = rf"({FREQUENCY}|fn?|mod[eo]){{1,2}}\d+({FREQUENCY}|f|hz)?|\d+(st|nd|rd|th)?({FREQUENCY}|mode){{1,2}}"
NOT_SENSOR = (
    f"({FREQUENCY}|{DAMPING}|shape)(sd|std|cov)(hz)?|period|mpc|mpd|mac|unnamed\\d+|"
    "eigenvalue.*|(circ|circular|angular)freq.*|omega|(modal|generali[sz]ed|effective)(mass|stiffness).*|participation.*"
)
# And these against its words: they make a frequency no mode's.
NO_MODE = r"\b(sd|std|cov|var|err(or)?|sigma|min|max|rate|sampling|speed|rpm)\b"


@dataclass(frozen=True)
class Roles:
    """Column numbers. `further` maps each column that may be a sensor to its name, and `factors` take all to SI.

    `dates` name the cases of a table that has no `case`.
    """

    frequency: int
    case: int | None
    dates: list[int]
    mode: int | None
    damping: int | None
    shape_sd: int | None
    thermometers: dict[int, Column]
    further: dict[int, str]
    factors: list[float]


def is_frequency(heading: str) -> bool:
    """Whether `heading` can head the frequencies."""
    return "f" in heading.lower() and re.fullmatch(f"{FREQUENCY}|{FREQUENCY_SYMBOL}", parse(heading)[0]) is not None


def is_tracked(heading: str) -> bool:
    """Whether `heading` names one mode's frequency, as `f1`, `Mode 2` and `Torsion (Hz)` do."""
    if not heading.strip() or is_number(heading):
        return False
    word, unit = parse(heading)
    is_named = unit.kind == "frequency" if unit else re.fullmatch(TRACKED, word) is not None
    return is_named and not re.search(NO_MODE, Column(heading).words)


def is_date(heading: str) -> bool:
    """Whether `heading` can head the dates."""
    return heading[:1].isalpha() and re.fullmatch(DATE, parse(heading)[0]) is not None


def find_roles(header: Header, path: Path) -> Roles:
    """The roles of the columns of a header that has a frequency."""
    described = describe(header.names, header.units)
    thermometers = {at: column for at, column in enumerate(described) if column.is_thermometer}
    parsed = [("", None) if at in thermometers else parse(name) for at, name in enumerate(header.names)]

    def matching(pattern: str) -> list[int]:
        return [column for column, (word, _) in enumerate(parsed) if re.fullmatch(pattern, word)]

    def only(columns: list[int]) -> int | None:
        if len(columns) > 1:
            names = " and ".join(repr(header.names[column]) for column in columns)
            raise InputError(f"{path}: the columns {names} mean the same; remove or rename all but one")
        return columns[0] if columns else None

    units = [stated or unit for stated, (_, unit) in zip(header.units, parsed, strict=True)]
    factors = [unit.factor if unit and at not in thermometers else 1.0 for at, unit in enumerate(units)]
    frequencies = matching(FREQUENCY) or matching(FREQUENCY_SYMBOL)
    in_hertz = [column for column in frequencies if units[column] == Unit("frequency")]
    frequency = only(in_hertz or frequencies) or 0
    if not frequencies or ((unit := units[frequency]) and unit.kind not in ("frequency", "raw")):
        raise InputError(f"{path}: {header.names[frequency]!r} is not in a unit of frequency; give it in Hz")

    dates = matching(f"{DATE}|{DATE_PART}")
    taken = {*frequencies, *dates, *thermometers, *matching(f"{CASE}|{MODE}|{DAMPING}|{NOT_SENSOR}")}
    taken |= {at for at, column in enumerate(described) if column.is_weather}
    further = {column: name for column, name in enumerate(header.names) if name and column not in taken}
    for column, name in further.items():
        bare, unit = split_unit(name)
        if unit and unit.kind in ("motion", "raw") and described[column].unit:
            further[column] = bare
        elif header.units[column] is None:
            factors[column] = 1.0  # the end of a name such as `pier_m` or `P1 (S)` is no unit
    for names in (further.values(), [column.name for column in thermometers.values()]):
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{path}: {count} columns are called {name!r}; give each its own name")
    damping, shape_sd = (next(iter(matching(pattern)), None) for pattern in (DAMPING, "shapesd"))
    case, mode = only(matching(CASE)), only(matching(MODE))
    return Roles(
        frequency, case, dates if case is None else [], mode, damping, shape_sd, thermometers, further, factors
    )


def parse(heading: str) -> tuple[str, Unit | None]:
    """A heading as the patterns see it, and its unit."""
    name, unit = split_unit(heading.strip())
    if unit is None:
        name, unit = split_suffix(name)
        if unit and unit.kind not in ("frequency", "ambient", "time"):
            name, unit = heading, None
    return re.sub(r"[\W_]", "", name.lower()), unit
