"""Raising and clearing alarms. One of each kind is open at most, and only a person clears one about damage."""

import logging
import uuid
from contextlib import closing
from dataclasses import replace

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import Alarm, AlarmKind, Entry, Json, timestamp
from paraaf_keras.gateway.inbox import printable
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import Store

log = logging.getLogger(__name__)


def list_alarms(site: Site) -> list[Alarm]:
    """Every alarm of the site, open or cleared, oldest first."""
    with closing(Store(site.store)) as store:
        return store.alarms()


def clear_alarm(site: Site, number: int, note: str = "") -> Alarm:
    """Clear an open alarm, also while a monitor runs. Only records stored from now on can raise it again."""
    with closing(Store(site.store, publish=site.mqtt is not None)) as store, store.transaction():
        alarms = {alarm.number: alarm for alarm in store.open_alarms()}
        if number not in alarms:
            listed = ", ".join(f"{alarm.number} ({alarm.kind})" for alarm in alarms.values()) or "none"
            raise InputError(f"{site.store}: alarm {number} is not open. Open alarms: {listed}")
        return end_alarm(store, alarms[number], printable(note) or "Cleared by a person.")


def start_alarm(store: Store, kind: AlarmKind, reason: str, findings: list[Json], newest: Entry | None) -> Alarm:
    """Raise an alarm, within the caller's transaction."""
    number = max((alarm.number for alarm in store.alarms(last=1)), default=0) + 1
    alarm = Alarm(id=uuid.uuid4().hex, number=number, kind=kind, reason=reason, findings=findings)
    if newest:
        alarm = replace(alarm, after_record=newest.record, after_id=newest.id, model=newest.model)
    store.save_alarm(alarm)
    log.warning("ALARM %d (%s): %s", number, kind, reason)
    return alarm


def locate_alarm(store: Store, alarm: Alarm, reason: str, findings: list[Json], newest: Entry) -> Alarm:
    """Give an open alarm the findings that it lacked, within the caller's transaction."""
    reason = f"The damage is now located. {reason}"
    located = replace(alarm, located=timestamp(), reason=reason, findings=findings, model=newest.model)
    store.save_alarm(located)
    log.warning("Alarm %d: %s", alarm.number, reason)
    return located


def end_alarm(store: Store, alarm: Alarm, note: str) -> Alarm:
    """Clear an alarm, within the caller's transaction."""
    cleared = replace(alarm, cleared=timestamp(), note=note)
    store.save_alarm(cleared)
    return cleared
