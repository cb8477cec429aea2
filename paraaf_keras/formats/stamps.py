"""Time stamps in text. Samples are spaced by the time of day alone, so the order of day and month is never guessed."""

import math
import re
import warnings
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone

import numpy as np

from paraaf_keras.arrays import Floats

DAY = 86400.0
TIME_OF_DAY = r"\d\d?:\d\d.*"
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d?))?(?:([.,:])(\d+))?\s*(?:([ap])\.?m\b\.?)?\s*(?:([+-])(\d\d):?(\d\d)?\s*$)?",
    re.IGNORECASE,
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE = re.compile(r"(?<![\d:.])(\d{4}|\d\d?)([-/. ])(\d\d?|[a-z]{3})[a-z]*\2(\d{4}|\d\d?)(?![\d:])", re.IGNORECASE)


def to_datetime(text: str) -> datetime | None:
    """The moment that a date and a time of day name. None without either, or if day and month cannot be told apart."""
    day = _DATE.search(text)
    clock = (day and _CLOCK.search(text[day.end() :].removesuffix("Z"))) or _CLOCK.search(text)
    if not day or not clock or (clock[5] and not clock[3]) or not (found := _date(*day.groups())):
        return None
    sign, hours, minutes = clock.groups("0")[6:]
    offset = timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
    if abs(offset) >= timedelta(days=1):
        return None
    zone = timezone(offset) if clock[7] else UTC if re.search(r"\dZ$|\b(UTC|GMT)\b(?![-+])", text.strip()) else None
    return datetime.combine(found, time(), zone) + offset + timedelta(seconds=_seconds(clock[0]))


def _date(first: str, mark: str, middle: str, last: str) -> date | None:
    if middle.lower() in _MONTHS:
        middle, mark = str(_MONTHS.index(middle.lower()) + 1), "."
    elif not middle.isdigit() or mark == " " or (len(first) < 4 and len(last) < 4 and mark != "."):
        return None
    if len(first) == 4:
        year, month, day = int(first), int(middle), int(last)
    else:
        day, month, year = int(first), int(middle), int(last)
        if mark != "." and month > 12:
            day, month = month, day
        elif mark != "." and day <= 12 and day != month:
            return None
    try:
        return date(year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day)
    except ValueError:
        return None


def seconds_of_day(cells: Sequence[str]) -> Floats:
    """Each stamp's seconds since midnight, in UTC if it has an offset; NaN where a cell holds no time."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy applies an offset from UTC, and warns that it does not keep it
        try:
            stamps = np.array(cells, "datetime64[ns]")
        except ValueError:
            return np.array([_seconds(cell) for cell in cells])
    return (stamps - stamps.astype("datetime64[D]")) / np.timedelta64(1, "s")


def clock_period(cell: str) -> float:
    """Seconds after which stamps like `cell` start again. Excel drops the hours when it writes tenths: `59:58.3`."""
    match = _CLOCK.search(cell)
    return 3600.0 if match and match[5] and not match[3] else DAY


def _seconds(cell: str) -> float:
    match = _CLOCK.search(cell)
    if not match:
        return math.nan
    hours, minutes, seconds, mark, digits, half, sign, zone_hours, zone_minutes = match.groups("")
    fraction = int(digits) / 1000 if mark == ":" else float("0." + digits)
    if digits and not seconds:
        return int(hours) * 60 + int(minutes) + fraction
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    offset = int(sign + zone_hours) * 60 + int(sign + (zone_minutes or "0")) if sign else 0
    return (hour * 60 + int(minutes) - offset) * 60 + int(seconds or 0) + fraction
