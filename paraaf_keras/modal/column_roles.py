"""What each column of a modes table is, going by its heading."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats.tables.header import Header
from paraaf_keras.formats.units import Unit, split_suffix, split_unit

# Each pattern is matched against a heading in lower case, without its unit, spaces and punctuation.
CASE = "case(id|name|no|nr|number|label)?"
MODE = "mode(id|no|nr|number|index|shape)?"
FREQUENCY = "(natural|nat|eigen|modal|measured|identified|mean)?fr[eé]q(uency|uencies|uenz|uentie|uence)?(hz)?"
FREQUENCY_SYMBOL = "fn?(hz)?"
DAMPING = "(modal)?damp(ing)?(ratio|factor)?|zeta|xi"
NOT_SENSOR = f"({FREQUENCY}|{DAMPING}|shape)(sd|std|cov)(hz)?|period|mpc|mpd|unnamed\\d+"


@dataclass(frozen=True)
class Roles:
    """Column numbers. `further` maps each column that may be a sensor to its name, and `factors` take all to SI."""

    frequency: int
    case: int | None
    mode: int | None
    damping: int | None
    shape_sd: int | None
    further: dict[int, str]
    factors: list[float]


def is_frequency(heading: str) -> bool:
    """Whether `heading` can head the frequencies."""
    return "f" in heading.lower() and re.fullmatch(f"{FREQUENCY}|{FREQUENCY_SYMBOL}", _parse(heading)[0]) is not None


def find_roles(header: Header, path: Path) -> Roles:
    """The roles of the columns of a header that has a frequency."""
    parsed = [_parse(name) for name in header.names]

    def matching(pattern: str) -> list[int]:
        return [column for column, (word, _) in enumerate(parsed) if re.fullmatch(pattern, word)]

    def only(columns: list[int]) -> int | None:
        if len(columns) > 1:
            names = " and ".join(repr(header.names[column]) for column in columns)
            raise InputError(f"{path}: the columns {names} mean the same; remove or rename all but one")
        return columns[0] if columns else None

    units = [stated or unit for stated, (_, unit) in zip(header.units, parsed, strict=True)]
    factors = [unit.factor if unit else 1.0 for unit in units]
    frequencies = matching(FREQUENCY) or matching(FREQUENCY_SYMBOL)
    in_hertz = [column for column in frequencies if units[column] == Unit("frequency")]
    frequency = only(in_hertz or frequencies) or 0
    if (unit := units[frequency]) and unit.kind not in ("frequency", "raw"):
        raise InputError(f"{path}: {header.names[frequency]!r} is not in a unit of frequency; give it in Hz")

    taken = {*frequencies, *matching(f"{CASE}|{MODE}|{DAMPING}|{NOT_SENSOR}")}
    further = {column: name for column, name in enumerate(header.names) if name and column not in taken}
    for column, name in further.items():
        bare, unit = split_unit(name)
        if unit and unit.kind in ("motion", "raw"):
            further[column] = bare
        elif header.units[column] is None:
            factors[column] = 1.0  # the end of a name such as `pier_m` or `P1 (S)` is no unit
    for name, count in Counter(further.values()).items():
        if count > 1:
            raise InputError(f"{path}: {count} columns are called {name!r}; give each its own name")
    damping, shape_sd = (next(iter(matching(pattern)), None) for pattern in (DAMPING, "shapesd"))
    return Roles(frequency, only(matching(CASE)), only(matching(MODE)), damping, shape_sd, further, factors)


def _parse(heading: str) -> tuple[str, Unit | None]:
    name, unit = split_unit(heading.strip())
    if unit is None:
        name, unit = split_suffix(name)
        if unit and unit.kind not in ("frequency", "ambient", "time"):
            name, unit = heading, None
    return re.sub(r"[\W_]", "", name.lower()), unit
