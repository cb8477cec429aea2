"""The status page of a monitored structure."""

from collections import Counter
from dataclasses import dataclass

from paraaf_keras.reports.history_charts import frequency_chart, score_chart, structure_chart
from paraaf_keras.reports.history_state import ALARM_WORDS, DAMAGE_ALARMS, History, Json
from paraaf_keras.reports.pages import render_page

LISTED_RECORDS = 10
SENSOR_RECORDS = 50  # how far back sensor health looks
AGREEING = 3  # records that must show a damage at one place before it is drawn beside an alarm's
VERDICT_WORDS = {"no_damage_found": "no damage found", "damaged": "damaged", "cannot_tell": "cannot tell"}


@dataclass(frozen=True)
class SensorHealth:
    name: str
    faults: list[str]  # in the latest record that could be read
    faulty_records: int  # among the recent ones


def render_history(history: History, made: str, live: bool) -> str:
    """The page as it stands at the time `made`."""
    entries = list(history.entries.values())
    findings, digest = _findings(history)
    model = history.models.get(digest or "")
    read = [entry for entry in entries[-SENSOR_RECORDS:] if entry["channels"]]
    return render_page(
        "history.html",
        history=history,
        state=history.state,
        made=made,
        live=live,
        findings=findings,
        model=model,
        structure=structure_chart(model, findings) if model and model["geometry"] else None,
        frequencies=frequency_chart(history),
        scores=score_chart(history),
        sensors=_sensor_health(read),
        sensor_records=len(read),
        recent=entries[: -LISTED_RECORDS - 1 : -1],
        alarm_words=ALARM_WORDS,
        verdict_words=VERDICT_WORDS,
    )


def _findings(history: History) -> tuple[list[Json], str | None]:
    """The damage to draw, and the digest of the model that found it.

    An open alarm rests on several records, so it comes first. The latest records add what is new or much worse.
    """
    alarms = [alarm for alarm in history.open_alarms if alarm["kind"] in DAMAGE_ALARMS]
    sources = [source for source in (*alarms, history.suspect) if source and source["findings"]]
    if not sources:
        return [], history.newest["model"] if history.newest else None
    entries = list(history.entries.values())
    known, model = sources[0]["findings"], sources[0]["model"]
    latest: list[list[Json]] = [entry["findings"] if entry["model"] == model else [] for entry in entries[-AGREEING:]]
    news = [
        new | {"latest": True}
        for new in latest[-1]
        if all(_at_same_place(new, findings) for findings in latest)
        and all(new["low"] > old["high"] for old in _at_same_place(new, known))
    ]
    return known + news, model


def _at_same_place(finding: Json, others: list[Json]) -> list[Json]:
    return [other for other in others if set(finding["elements"]) & set(other["elements"])]


def _sensor_health(entries: list[Json]) -> list[SensorHealth]:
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
