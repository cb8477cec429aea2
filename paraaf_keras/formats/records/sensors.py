"""Why a column of a record is no vibration sensor."""

import re
from collections.abc import Callable

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.formats.columns import Column

# Each is matched against a name's words. These leave a column out if they are among them.
_DERIVED = r"\b(absolute|magnitude|altitude)\b"
_BOOKKEEPING = (
    r"\b(v?batt?|batt\w*|vcc|supply|rssi|counter|cnt|index|idx|seq\w*|packet|status|flags?|comments?|notes?|remarks?|"
    r"latitude|longitude|date|unnamed)\b"
)
_SPECTRUM = r"\b(psd|fft|frf|spectr\w*|coherence)\b|^(real|imag(inary)?|phase)( part| angle)?$"
_OTHER_QUANTITY = (
    r"\b(force|kraft|load ?cell|strain|dms|stress|pressure|torque|gyr\w*|euler|quat\w*|angle|angular|tilt|"
    r"incl(inometer|ination)?|magnetometer|magnetic|mag [xyz])\b|"
    r"^(load|hammer|roll|pitch|yaw|azimuth)( \d+)?$"
)
# These are as likely the name of a sensor, so they count only if the values do not vibrate.
_SHORT = (
    r"(sample|record|scan|row|frame|line)s?( n[or]| num(ber)?| id| count)?|count|id|no|nr|"
    r"year|month|day|hour|min|minute|sec(ond)?s?|ms|rh|dt|trigger|marker|event"
)


def why_no_sensor(column: Column, head: Callable[[], np.ndarray]) -> str:
    """What the column is instead; "" if it may be a sensor, as a constant one may, which is then reported as dead."""
    words = column.words
    if column.is_certain:
        return ""
    if column.is_thermometer:
        return "a temperature"
    if column.is_weather:
        return "weather or another slow reading"
    if re.search(_DERIVED, words) or re.search(_SPECTRUM, words):
        return "computed from other columns"
    if column.kind == "motion":
        return ""
    if column.kind == "time":
        return "a time"
    if re.search(_BOOKKEEPING, words) and not column.is_vibration:
        return "the logger's bookkeeping"
    values = head().astype(float)
    values = values[np.isfinite(values)]
    if (column.says_time or re.fullmatch(_SHORT, words)) and not column.is_vibration and not _vibrates(values):
        return "a time" if column.says_time else "the logger's bookkeeping"
    return "a counter" if _counts(values) else ""


def is_other_quantity(column: Column) -> bool:
    """Whether it is a force, a strain, an angle or the like, which counts as a sensor only where nothing else does."""
    if column.kind in ("other", "frequency"):
        return True
    return not column.is_vibration and re.search(_OTHER_QUANTITY, column.words) is not None


def _vibrates(values: Floats) -> bool:
    """Whether the values go up and down, and on both sides of zero."""
    steps = np.diff(values)
    return len(steps) > 0 and min((part > 0).mean() for part in (steps, -steps, values, -values)) > 0.1


def _counts(values: Floats) -> bool:
    """Whether the values rise in equal steps, apart from skips and wrapping around, or rise throughout."""
    steps = np.diff(values)
    if len(steps) < 3:
        return False
    is_stepping = steps[0] > 0 and (steps == steps[0]).mean() > 0.9
    return bool(is_stepping or (len(steps) >= 50 and (steps > 0).all()))
