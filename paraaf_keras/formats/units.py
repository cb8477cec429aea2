"""Units as files spell them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

# `motion` is acceleration, velocity or displacement, and `raw` may be any of them. `ambient` never vibrates.
Kind = Literal["motion", "raw", "other", "ambient", "temperature", "time", "frequency"]
GRAVITY = 9.80665


@dataclass(frozen=True)
class Unit:
    """A kind of quantity, and the factor and then the offset that take it to SI, or to °C."""

    kind: Kind
    factor: float = 1.0
    offset: float = 0.0


CELSIUS = Unit("temperature")
_SCALES = {"c": CELSIUS, "f": Unit("temperature", 5 / 9, -160 / 9), "k": Unit("temperature", 1.0, -273.15)}


# "?" stands for a sign such as ², µ or ° that an earlier program lost.
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "?m": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
_PER_TIME = ["", "/s", "/sec", "/s2", "/s?", "/s/s", "/sec2", "/sec/sec", "s-2", "s-1", "s2", "ps2", "_s2"]
_SPELLINGS: dict[str, Unit] = {
    "g gn g's": Unit("motion", GRAVITY),
    "mg millig": Unit("motion", GRAVITY * 1e-3),
    "ug ?g microg": Unit("motion", GRAVITY * 1e-6),
    "gal": Unit("motion", 1e-2),
    "mgal": Unit("motion", 1e-5),
    "v volt volts count counts lsb -": Unit("raw"),
    "mv": Unit("raw", 1e-3),
    "n newton newtons pa rad rad/s2 deg ° deg/s °/s dps strain m/m": Unit("other"),
    "lb lbf lbs": Unit("other", 4.4482216152605),
    "kip kips": Unit("other", 4448.2216152605),
    "kgf": Unit("other", GRAVITY),
    "psi": Unit("other", 6894.757293168),
    "bar": Unit("other", 1e5),
    "mm/m mrad mdeg mdps mv/v": Unit("other", 1e-3),
    "kn kpa knm": Unit("other", 1e3),
    "mpa n/mm2": Unit("other", 1e6),
    "ue uε ustrain microstrain um/m ?m/m urad": Unit("other", 1e-6),
    "°c ?c oc degc degreec degreesc celsius degreescelsius gradc": CELSIUS,
    "°f ?f degf degreef degreesf fahrenheit": _SCALES["f"],
    "°k degk kelvin": _SCALES["k"],
    "%rh hpa mbar dbm ut ?t gauss w/m2 km/h mph lux rn ts": Unit("ambient"),
    "% percent pct": Unit("ambient", 1e-2),
    "s sec secs second seconds": Unit("time"),
    "ms msec millis milliseconds": Unit("time", 1e-3),
    "us ?s usec micros microseconds": Unit("time", 1e-6),
    "ns nanos nanoseconds": Unit("time", 1e-9),
    "min minutes": Unit("time", 60.0),
    "hours": Unit("time", 3600.0),
    "days": Unit("time", 86400.0),
    "hz hertz 1/s cps sps cyc/sec cycles/sec cycles/time": Unit("frequency"),
    "khz": Unit("frequency", 1e3),
    "rad/s rad/sec rad_s": Unit("frequency", 1 / math.tau),
    "rpm cpm": Unit("frequency", 1 / 60),
}
_UNITS = {length + per: Unit("motion", factor) for length, factor in _LENGTHS.items() for per in _PER_TIME} | {
    spelling: unit for spellings, unit in _SPELLINGS.items() for spelling in spellings.split()
}
_SIGNS = str.maketrans({"\N{GREEK SMALL LETTER MU}": "u", "\N{MINUS SIGN}": "-", "\N{REPLACEMENT CHARACTER}": "?"})
_BRACKETS = re.compile(r"(.{0,200}?\S)[\s_/]*[(\[]([^()\[\]]+)[)\]]")
_BEFORE_SUFFIX = re.compile(r"\s+in\s+|\s*[/,]\s*|[_ ]+")


def find_unit(text: str) -> Unit | None:
    """The unit spelled `text`, if it is a known one."""
    if re.fullmatch(r"\W*N\W?m\W*", text):  # a torque, and no nanometre
        return Unit("other")
    return _UNITS.get(re.sub(r"[\s^*·()\[\]]", "", unicodedata.normalize("NFKC", text).lower().translate(_SIGNS)))


def find_scale(text: str) -> Unit | None:
    """The temperature scale of a lone `C`, `F` or `K`, where nothing but a unit can stand."""
    return _SCALES.get(text.strip(" ()[]").lower())


def stated_unit(text: str) -> Unit | None:
    """The unit in a field that is meant for one."""
    return find_unit(text) or find_scale(text)


def split_unit(heading: str) -> tuple[str, Unit | None]:
    """The name and unit of a heading with its unit in brackets, such as `L1 (m/s²)`."""
    match = _BRACKETS.fullmatch(heading)
    unit = find_unit(match[2]) if match else None
    return (match[1], unit) if match and unit else (heading, None)


def split_suffix(heading: str) -> tuple[str, Unit | None]:
    """The name and unit of a heading such as `time_ms`. The caller judges whether that ending can be a unit."""
    for gap in _BEFORE_SUFFIX.finditer(heading, max(len(heading) - 20, 1)):
        if unit := find_unit(heading[gap.end() :]):
            return heading[: gap.start()], unit
    return heading, None
