"""The status page's charts, as plain shapes in percent of a plot's size.

The browser stretches the shapes and sets the labels itself, so one chart is legible on a phone, a desk and paper.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import count, takewhile
from statistics import median
from typing import NamedTuple

from paraaf_keras.reports.history_words import VERDICT_WORDS, Json, where

Points = Sequence[tuple[str, float]]  # times and values

COLOURS = ("#2a6f97", "#e07b00", "#2e8b57", "#8e44ad", "#8c564b", "#d45087", "#5f6b76", "#9a9a00", "#17a2b8")
DAMAGE_COLOURS = ("#c1121f", "#8e44ad", "#e07b00", "#2a6f97", "#8c564b")
VERDICT_COLOURS = {"damaged": "#c1121f", "cannot_tell": "#d98e04", "no_damage_found": "#2a6f97"}
TICK_SECONDS = (1, 5, 15, 60, 300, 900, 1800, *(3600 * hours for hours in (1, 3, 6, 12, 24, 48, 96, 168, 336)))
TICK_MONTHS = (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000)
MOST_TICKS = 5
MARGIN = 1.5  # percent, on either side
LABELLED_SERIES = 12


class Shape(NamedTuple):
    kind: str  # dots, line, dashes or band
    colour: str
    path: str
    label: str = ""


class Chart(NamedTuple):
    unit: str
    shapes: list[Shape]
    ticks: list[tuple[float, str]]


class TimeAxis:
    """True time from `start` to `end`, with `marks` at damage alarms and events."""

    def __init__(self, start: str, end: str, alarms: Sequence[Json] = (), events: Sequence[Json] = ()):
        self._start, self._end = (datetime.fromisoformat(stamp).timestamp() for stamp in (start, end))
        marked = [(alarm["time"], "alarm") for alarm in alarms if alarm["is_damage"]]
        marked += [(event["time"], "event") for event in events]
        self.marks = [(self(time), what) for time, what in marked if start <= time <= end]
        self.ticks = [(self._place(moment.timestamp()), label) for moment, label in self._round_times()]

    def __call__(self, stamp: str) -> float:
        return self._place(datetime.fromisoformat(stamp).timestamp())

    def _place(self, seconds: float) -> float:
        share = (seconds - self._start) / max(self._end - self._start, 1)
        return round(MARGIN + (100 - 2 * MARGIN) * max(share, 0), 2)

    def _round_times(self) -> list[tuple[datetime, str]]:
        least = (self._end - self._start) / MOST_TICKS
        moments: Iterable[datetime]
        if step := next((step for step in TICK_SECONDS if step >= least), None):
            moments = (datetime.fromtimestamp(step * n, UTC) for n in count(int(self._start // step)))
            form = "%d %b" if step >= 86400 else "%H:%M" if step >= 60 else "%H:%M:%S"
        else:
            months = next(months for months in TICK_MONTHS if months * 30.5 * 86400 >= least or months > 1000)
            year = datetime.fromtimestamp(self._start, UTC).year
            firsts = count(-(-12 * year // months) * months, months)
            moments = (datetime(min(month // 12, 9999), month % 12 + 1, 1, tzinfo=UTC) for month in firsts)
            form = "%Y" if months >= 12 else "%b %Y"
        return [
            (moment, moment.strftime("%d %b" if "%H" in form and moment.timestamp() % 86400 == 0 else form))
            for moment in takewhile(lambda moment: moment.timestamp() <= self._end, moments)
            if moment.timestamp() >= self._start
        ]


class _Plot:
    """A value axis that holds all `values`."""

    def __init__(
        self, axis: TimeAxis, values: Sequence[float], label: Callable[[float], str], least_step: float = 1e-4
    ):
        low, high = min(values), max(values)
        rough = max((high - low) / 4, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        pad = 0.06 * max(high - low, 2 * step)
        self._axis, self._low, self._high = axis, low - pad, high + pad
        steps = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        self.ticks = [(self._height(step * n), label(round(step * n, 9))) for n in steps]

    def dots(self, points: Points, colour: str, label: str = "") -> Shape:
        return Shape("dots", colour, "".join(f"M{self._at(*point)}h.001" for point in points), label)

    def line(self, points: Points, colour: str, label: str = "", kind: str = "line") -> Shape:
        return Shape(kind, colour, "M" + "L".join(self._at(*point) for point in points), label)

    def _at(self, time: str, value: float) -> str:
        return f"{self._axis(time):g} {self._height(value):g}"

    def _height(self, value: float) -> float:
        return round(100 * (self._high - value) / (self._high - self._low), 1)


def size_chart(axis: TimeAxis, tracks: Sequence[Json]) -> Chart | None:
    """Each damage's size, within its 90% interval."""
    tracks = [track for track in tracks if track["sizes"]]
    if not tracks:
        return None
    ends = [size[end] for track in tracks for size in track["sizes"] for end in ("low", "high")]
    plot, shapes = _Plot(axis, [0, *ends], _percent), []
    for place, track in enumerate(tracks):
        colour = DAMAGE_COLOURS[place % len(DAMAGE_COLOURS)]
        sizes = sorted(track["sizes"], key=lambda size: size["time"])
        middle, low, high = (
            [(size["time"], size[name]) for size in sizes] for name in ("stiffness_loss", "low", "high")
        )
        shapes += [plot.line([*low, *high[::-1]], colour, kind="band"), plot.line(middle, colour)]
        shapes.append(plot.dots(middle, colour, where(track)))
    return Chart("Stiffness lost", shapes, plot.ticks)


def frequency_chart(axis: TimeAxis, entries: Sequence[Json]) -> Chart | None:
    """Each of the model's modes as a change from its first values; with no model, all identified frequencies."""
    paired = [(entry["time"], row) for entry in entries if (row := (entry["prediction"] or {}).get("frequencies_hz"))]
    series = []
    for mode in range(modes := len(paired[-1][1]) if paired else 0):  # an earlier model may have had other modes
        if found := [(time, row[mode]) for time, row in paired if len(row) == modes and row[mode]]:
            first = median(value for _, value in found[:10])
            series.append((f"{first:.3g} Hz", [(time, value / first - 1) for time, value in found]))
    if series:
        return _dot_chart(axis, "Change of frequency", series, _percent)
    found = [(entry["time"], mode["frequency_hz"]) for entry in entries for mode in entry["modes"]]
    return _dot_chart(axis, "Frequency (Hz)", [("", found)]) if found else None


def temperature_chart(axis: TimeAxis, entries: Sequence[Json]) -> Chart | None:
    series: dict[str, list[tuple[str, float]]] = {}
    for entry in entries:
        for name, value in entry["temperatures"].items():
            if value is not None:
                series.setdefault(name, []).append((entry["time"], value))
    return _dot_chart(axis, "Temperature (°C)", list(series.items()), least_step=1) if series else None


def score_chart(axis: TimeAxis, entries: Sequence[Json]) -> Chart | None:
    """The detector's control chart, on a scale that is logarithmic from the threshold up."""
    scored = [
        (entry["time"], result) for entry in entries if (result := entry["detection"]) and result["score"] is not None
    ]
    ratios = [(time, each["score"] / each["threshold"], each["verdict"]) for time, each in scored if each["threshold"]]
    if not ratios:
        return None
    heights = [
        (time, 1 + math.log2(ratio) / 2 if ratio > 1 else max(ratio, 0), verdict) for time, ratio, verdict in ratios
    ]
    values = [0, 1, *(height for _, height, _ in heights)]
    plot = _Plot(axis, values, lambda height: f"{4 ** (height - 1) if height > 1 else height:g}", least_step=0.5)
    shapes = [plot.line([(heights[0][0], 1), (heights[-1][0], 1)], "#1f2933", "threshold", "dashes")]
    for verdict, words in VERDICT_WORDS.items():
        if points := [(time, height) for time, height, given in heights if given == verdict]:
            shapes.append(plot.dots(points, VERDICT_COLOURS[verdict], words))
    return Chart("Score over threshold", shapes, plot.ticks)


def coverage_bars(axis: TimeAxis, edges: Sequence[str], slots: Sequence[dict[str, int]]) -> Chart:
    """A bar for each slot of time that has records, split by the shares of their verdicts."""
    paths = dict.fromkeys(VERDICT_COLOURS, "")
    for start, end, counts in zip(edges, edges[1:], slots, strict=False):
        top = 0.0
        for verdict in paths:
            if counts[verdict]:
                bottom = top + 100 * counts[verdict] / sum(counts.values())
                paths[verdict] += f"M{axis(start):g} {top:.1f}H{axis(end):g}V{bottom:.1f}H{axis(start):g}z"
                top = bottom
    shapes = [Shape("bars", VERDICT_COLOURS[key], path, VERDICT_WORDS[key]) for key, path in paths.items() if path]
    return Chart("Verdicts", shapes[::-1], [])


def _dot_chart(
    axis: TimeAxis,
    unit: str,
    series: Sequence[tuple[str, Points]],
    label: Callable[[float], str] = "{:g}".format,
    least_step: float = 1e-4,
) -> Chart:
    plot = _Plot(axis, [value for _, points in series for _, value in points], label, least_step)
    shapes = [
        plot.dots(points, COLOURS[place % len(COLOURS)], name * (place < LABELLED_SERIES))
        for place, (name, points) in enumerate(series)
    ]
    return Chart(unit, shapes, plot.ticks)


def _percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"
