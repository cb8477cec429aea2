"""Time stamps in text. Only the time of day is read, so the order of day and month never has to be guessed."""

import math
import re
import warnings
from collections.abc import Sequence

import numpy as np

from paraaf_keras.arrays import Floats

DAY = 86400.0
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d?))?(?:([.,:])(\d+))?\s*(?:([ap])\.?m\b\.?)?\s*(?:([+-])(\d\d):?(\d\d)?\s*$)?",
    re.IGNORECASE,
)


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
