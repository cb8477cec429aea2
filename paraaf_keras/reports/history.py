"""The status page of a monitored structure."""

from collections import Counter
from dataclasses import dataclass

from paraaf_keras.reports.history_charts import frequency_chart, score_chart, structure_chart
from paraaf_keras.reports.history_state import ALARM_WORDS, DAMAGE_ALARMS, History, Json
from paraaf_keras.reports.pages import render_page

LISTED_RECORDS = 10
SENSOR_RECORDS = 50  # how far back sensor health looks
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

    An open alarm rests on several records, so it comes first. The latest record adds what is new or clearly worse.
    """
    alarms = [alarm for alarm in history.open_alarms if alarm["kind"] in DAMAGE_ALARMS]
    sources = [source for source in (*alarms, history.suspect) if source and source["findings"]]
    if not sources:
        return [], history.newest["model"] if history.newest else None
    first, last = sources[0], sources[-1]
    known, later = first["findings"], last["findings"] if last["model"] == first["model"] else []
    news = [
        new | {"latest": True}
        for new in later
        if not any(set(new["elements"]) & set(old["elements"]) and new["low"] <= old["high"] for old in known)
    ]
    return known + news, first["model"]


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
