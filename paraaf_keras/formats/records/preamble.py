"""The rate, unit and start that a logger states above its table."""

import re
from collections.abc import Sequence
from datetime import datetime

from paraaf_keras.formats.stamps import TIME_OF_DAY, to_datetime
from paraaf_keras.formats.units import Unit, find_unit

_START = r"(?:^|[,;|\t])[\W_]*"
_VALUE = r"[ _]*(?:[(\[]?(?:in )?([a-zµ/]+)[)\]]?)?[\s\"':=,;|]+(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s\",;]*([a-zµ/]*)"
_RATE = re.compile(_START + r"(?:(?:sampl(?:e|ing)|scan|data)[ _]?(?:rate|freq(?:uency)?)|rate|fs|odr)" + _VALUE, re.I)
_STEP = re.compile(_START + r"(?:sampl(?:e|ing)[ _]?(?:interval|period)|time[ _]?step|delta[ _]?t|dt)" + _VALUE, re.I)
_UNIT = re.compile(_START + r"(?:acc\w*[ _])?units?[\s\"':=,;|]+([^\s\",;|]+)[\s\",;|]*$", re.I)
_BEGINNING = re.compile(r"[\W_]*(?:(?:record(?:ing)?[ _])?start(?:ed)?[ _]?(?:time|date)?|date|time|datum)\b(.*)", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def stated_rate(lines: Sequence[str], decimal: str) -> float | None:
    """The rate in Hz from a line such as `Sample rate: 200 Hz` or `dt = 5 ms`."""
    for line in lines:
        for pattern, kind in ((_RATE, "frequency"), (_STEP, "time")):
            match = pattern.search(line)
            if not match or (_GROUPED.fullmatch(match[2]) and decimal not in match[2]):
                continue
            unit = find_unit(match[1] or match[3])
            value = float(match[2].replace(",", ".")) * (unit.factor if unit else 1)
            if value and (unit.kind == kind if unit else kind == "frequency" or value < 0.5):
                return value if kind == "frequency" else 1 / value
    return None


def stated_start(lines: Sequence[str], first_stamp: str = "") -> datetime | None:
    """The start from a line such as `Start time: 2027-01-02 08:00`, or from one with the date and one with the time.

    `first_stamp` is the first sample's time of day, if the table has one.
    """
    values = [match[1] for line in lines if (match := _BEGINNING.match(line))]
    if first_stamp:
        values = [f"{re.sub(TIME_OF_DAY, '', value)} {first_stamp}" for value in values]
    return next(filter(None, map(to_datetime, [*values, " ".join(values)])), None)


def shared_unit(lines: Sequence[str]) -> Unit | None:
    """The sensors' unit from a line such as `Units: g`."""
    units = (find_unit(match[1]) for match in map(_UNIT.search, lines) if match)
    return next((unit for unit in units if unit and unit.kind == "motion"), None)
