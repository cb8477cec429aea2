"""Raising, updating and clearing alarms. One of each kind is open at most, and only a person clears one about damage.

All but `list_alarms` and `clear_alarm` work within the caller's transaction.
"""

import logging
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.clock import Period, When, timestamp
from paraaf_keras.gateway.inbox import printable
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Alarm, AlarmKind, Entry, Json, Track
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import ALARMS, PEOPLE, VERDICTS, Store
from paraaf_keras.gateway.wording import listed, present_damage

log = logging.getLogger(__name__)


def open_store(site: Site, *, create: bool = False) -> closing[Store]:
    """The site's store, which queues messages for whoever the site file names."""
    lanes = [*(VERDICTS, ALARMS) * bool(site.mqtt), *(PEOPLE,) * bool(site.notify)]
    return closing(Store(site.store, create=create, lanes=lanes))


def list_alarms(site: Site, *, start: When = None, end: When = None) -> list[Alarm]:
    """The site's alarms, open or cleared, oldest first: all, or those that were open between two days."""
    period = Period.between(start, end)
    with open_store(site) as store:
        return [
            each for each in store.alarms() if each.time <= period.end and (each.until or period.end) >= period.start
        ]


def clear_alarm(site: Site, number: int, note: str = "") -> Alarm:
    """Clear an open alarm, also while a monitor runs. Only newer records can raise it again."""
    with open_store(site, create=site.store.exists()) as store, store.transaction():
        alarms = {alarm.number: alarm for alarm in store.open_alarms()}
        if number not in alarms:
            still_open = ", ".join(f"{alarm.number} ({alarm.kind})" for alarm in alarms.values()) or "none"
            raise InputError(f"{site.store}: alarm {number} is not open. Open alarms: {still_open}")
        alarm = alarms[number]
        if alarm.kind in DAMAGE_ALARMS:
            alarm = replace(alarm, still_seen=_still_seen(store))
        return end_alarm(store, alarm, printable(note).strip() or "Cleared by a person.", timestamp())


def start_alarm(store: Store, kind: AlarmKind, grounds: str, newest: Entry | None, time: str) -> Alarm:
    """Raise an alarm that dates from `time`. A damage alarm lists the tracks, and others `newest`'s findings."""
    number = max((alarm.number for alarm in store.alarms(last=1)), default=0) + 1
    alarm = Alarm(id=uuid.uuid4().hex, number=number, kind=kind, reason=grounds, time=time)
    if newest:
        findings: list[Json] = [] if kind == "silence" else newest.findings
        alarm = replace(alarm, after_record=newest.record, after_id=newest.id, model=newest.model, findings=findings)
    if kind == "damage":
        alarm = with_tracks(replace(alarm, score=newest.score if newest else None), store.tracks(), newest)
    store.save_alarm(alarm)
    log.warning("ALARM %d (%s): %s", number, kind, alarm.reason)
    return alarm


def update_alarm(store: Store, alarm: Alarm, news: str, newest: Entry) -> Alarm:
    """Bring a damage alarm up to date with the tracks. It goes out again only with `news`."""
    updated = with_tracks(alarm, store.tracks(), newest)
    if news:
        locates = bool(updated.findings and not alarm.findings)
        updated = replace(
            updated,
            located=timestamp() if locates else alarm.located,
            score=newest.score,
            updates=[*alarm.updates, {"time": newest.time, "news": news, "locates": locates}],
            after_record=newest.record,
            after_id=newest.id,
            model=newest.model,
        )
        log.warning("ALARM %d: %s", alarm.number, news)
    if updated != alarm:
        store.save_alarm(updated, announce=bool(news))
    return updated


def end_alarm(store: Store, alarm: Alarm, note: str, time: str) -> Alarm:
    """Clear an alarm that ended at `time`."""
    cleared = replace(alarm, cleared=timestamp(), until=time, note=note)
    store.save_alarm(cleared)
    return cleared


def with_tracks(alarm: Alarm, tracks: Sequence[Track], newest: Entry | None = None) -> Alarm:
    """A damage alarm with the tracks as its findings: those that are seen first, and the largest first."""
    findings = [track.as_finding() for track in tracks if not track.ended]
    findings.sort(key=lambda finding: (not finding["seen"], -abs(finding["stiffness_loss"])))
    if findings:
        return replace(alarm, findings=findings, reason=f"{present_damage(findings)} {alarm.grounds}")
    is_shown = newest and newest.verdict == "damaged"
    return replace(alarm, findings=[], reason=f"{alarm.grounds} {newest.reason if newest and is_shown else ''}".strip())


def _still_seen(store: Store) -> str:
    if seen := [track.finding for track in store.tracks() if track.seen]:
        return f"The latest records still show {listed(seen)}."
    newest = store.newest(Period.so_far())
    if newest and newest.verdict == "no_damage_found":
        return "The latest record shows no damage."
    return f"The latest record is {newest.verdict}. {newest.reason}" if newest else ""
