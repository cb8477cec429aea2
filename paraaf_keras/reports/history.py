"""The pages of a monitored structure: its status, which prints as a report, its records, and refusals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

import orjson

from paraaf_keras.reports import history_charts, history_words
from paraaf_keras.reports.history_words import Json
from paraaf_keras.reports.pages import render_page
from paraaf_keras.runtime.results import Finding
from paraaf_keras.structures.geometry import Geometry

LISTED_RECORDS = 10  # before the list is unfolded


class State(NamedTuple):
    """What an owner needs to know, and to do."""

    key: str
    colour: str  # green, amber, red or grey
    headline: str
    advice: str
    why: str = ""


class Coverage(NamedTuple):
    edges: Sequence[str]  # times that cut the period into slots
    slots: Sequence[dict[str, int]]  # how often each verdict was given in each
    gaps: Sequence[tuple[str, str]]  # longer than the logger may be silent

    @property
    def verdicts(self) -> dict[str, int]:
        return {verdict: sum(slot[verdict] for slot in self.slots) for verdict in history_words.VERDICT_WORDS}


@dataclass(frozen=True, kw_only=True)
class History:
    """Entries, tracks, alarms and events are as `paraaf history --json` prints them, oldest first."""

    name: str
    made: str
    live: bool  # served, and not saved
    dates: dict[str, str]  # `from` and `to`, as far as they were asked for
    is_now: bool  # the period reaches the present
    expires: str | None  # from then on, the page says nothing about the present
    is_current: bool  # the latest records are recent, and none waits
    state: State
    further: Sequence[State]  # less urgent concerns
    notices: Sequence[str]
    clearing: Json | None  # the last alarm about damage, if it was cleared
    findings: Sequence[Json]  # the places to inspect
    model: Json | None  # geometry, element_names, sensors, detectable_loss and max_loss
    latest: Sequence[Json]
    plotted: Sequence[Json]
    records: Sequence[Json]  # newest first
    tracks: Sequence[Json]
    alarms: Sequence[Json]
    events: Sequence[Json]
    coverage: Coverage


class SensorHealth(NamedTuple):
    name: str
    faults: list[str]  # in the latest record that was checked
    faulty_records: int  # among the recent ones


def render_history(history: History) -> str:
    checked = [entry for entry in history.latest if entry["channels"] and not (entry["event"] or entry["repeats"])]
    sensors = _sensor_health(checked)
    dead = [sensor.name for sensor in sensors if sensor.faults]
    are_heard = history.is_current and any(entry in checked[-1:] for entry in history.latest[-2:])
    axis = history_charts.TimeAxis(
        history.coverage.edges[0], history.coverage.edges[-1], history.alarms, history.events
    )
    return _render(
        "history.html",
        history=history,
        drawings=_drawings(history.model, history.findings, dead),
        axis=axis,
        bars=history_charts.coverage_bars(axis, history.coverage.edges, history.coverage.slots),
        sizes=history_charts.size_chart(axis, history.tracks),
        frequencies=history_charts.frequency_chart(axis, history.plotted),
        temperatures=history_charts.temperature_chart(axis, history.plotted),
        scores=history_charts.score_chart(axis, history.plotted),
        sensors=sensors,
        checked=checked,
        are_heard=are_heard,
        blind_spots=history_words.blind_spots(history.model),
        listed=LISTED_RECORDS,
        query=urlencode(history.dates),
    )


def render_records(name: str, entries: Sequence[Json], count: int, page: int, pages: int, dates: dict[str, str]) -> str:
    """One of the `pages` that list `count` records."""
    values = {"entries": entries, "count": count, "page": page, "pages": pages, "dates": dates}
    return _render("history_records.html", name=name, query=urlencode(dates), **values)


def render_record(name: str, entry: Json, model: Json | None) -> str:
    drawings = _drawings(model, entry["findings"], [fault["channel"] for fault in entry["faults"]])
    return _render("history_record.html", name=name, entry=entry, model=model, drawings=drawings)


def render_problem(status: int, message: str) -> str:
    """The page for a request that cannot be answered."""
    return _render("history_problem.html", status=HTTPStatus(status), message=message[:1].upper() + message[1:])


def _render(template: str, **values: object) -> str:
    return render_page(template, words=history_words, **values)


def _drawings(model: Json | None, findings: Sequence[Json], dead: Sequence[str]) -> dict[str, str]:
    if not model:
        return {}
    plain = [{field.name: each[field.name] for field in fields(Finding) if field.name in each} for each in findings]
    return _drawn(orjson.dumps([model, plain, dead]))


@lru_cache(maxsize=4)  # a live page asks for the same one again and again
def _drawn(request: bytes) -> dict[str, str]:
    """A `narrow` SVG, and for a long structure a `wide` one too."""
    from paraaf_keras.reports.drawing import Drawing  # Matplotlib is slow to import
    from paraaf_keras.reports.figures import figure_svg

    model, findings, dead = orjson.loads(request)
    names = model["element_names"]
    drawing = Drawing(model["geometry"] and Geometry(**model["geometry"]), names, model["sensors"])
    marked = [Finding(**each | {"elements": [n for n in each["elements"] if n <= len(names)]}) for each in findings]
    widths = {"narrow": 4.2} | ({"wide": 9.0} if drawing.is_wide else {})
    return {name: figure_svg(drawing.figure(marked, dead, width, key=False)) for name, width in widths.items()}


def _sensor_health(entries: Sequence[Json]) -> list[SensorHealth]:
    if not entries:
        return []
    counts = Counter(name for entry in entries for name in {fault["channel"] for fault in entry["faults"]})
    newest = entries[-1]
    now = [(fault["channel"], fault["fault"]) for fault in newest["faults"]]
    names = dict.fromkeys(name for entry in entries for name in entry["channels"])
    absent = {*(names.keys() - newest["channels"]), *(newest["prediction"] or {}).get("missing_sensors", ())}
    return [
        SensorHealth(
            name, [fault for channel, fault in now if channel == name] or ["missing"] * (name in absent), counts[name]
        )
        for name in names | dict.fromkeys(sorted(absent))
    ]
