"""Alarms by mail, chat or SMS, through Apprise. An address holds secrets, so none is ever logged or stored."""

import hashlib
import logging
import re
import threading
from collections.abc import Sequence
from contextlib import suppress

import apprise
import orjson

from paraaf_keras.errors import InputError
from paraaf_keras.gateway import couriers
from paraaf_keras.gateway.database import StoreError
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Json
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import PEOPLE, Store
from paraaf_keras.gateway.wording import ALARM_WORDS
from paraaf_keras.reports.history_words import minute

POLL_SECONDS = 0.5


def start_notifiers(site: Site) -> list["Notifier"]:
    """One for each address, so that one that is down delays no other."""
    logging.getLogger("apprise").disabled = True  # it quotes addresses, and servers' answers
    logging.getLogger("urllib3.connectionpool").addFilter(_no_courier_runs)  # a web hook's path is its secret
    services = {}
    for place, secret in enumerate(site.notify, 1):
        address = secret.get_secret_value().strip()
        scheme = re.match(r"(\w{2,20})://", address)
        name = f"Address {place} of `notify`" + (f" ({scheme[1]})" if scheme else "")
        service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="paraaf", app_desc="paraaf", async_mode=False))
        if not service.add(address):
            raise InputError(
                f"{site.file}: {name} is not one that Apprise can use; write it as mailto://... or the like"
            )
        services[address] = name, service
    return [Notifier(site, address, list(services), *named) for address, named in services.items()]


class Notifier(couriers.Courier):
    """Each address has its own place in the queue. A message is dropped once all have passed it."""

    retry_seconds = 2, 120

    def __init__(self, site: Site, address: str, addresses: Sequence[str], name: str, service: apprise.Apprise):
        self._site_name, self._address, self._addresses, self._service = site.name, address, addresses, service
        self._delivered = 0
        self._told: list[str] | None = None
        super().__init__(site.store, name)

    def _deliver(self, store: Store) -> None:
        self._delivered = max(self._delivered, store.note(_key(store, self._address)) or 0)
        self._work_off(lambda: self._send_next(store), idle=lambda: self._finishing.wait(POLL_SECONDS))

    def _send_next(self, store: Store) -> bool:
        if message := store.next_message(PEOPLE, after=self._delivered):
            self._send(*_letter(orjson.loads(message.payload)))
            self._delivered = message.number
            with suppress(StoreError), store.transaction():  # on a full disk a later call catches up
                store.set_note(_key(store, self._address), message.number)
                store.mark_delivered(PEOPLE, min(store.note(_key(store, each)) or 0 for each in self._addresses))
        elif self.notices is not None and self.notices != self._told:
            self._send_notices(store, self.notices)
        return message is not None

    def _send_notices(self, store: Store, notices: list[str]) -> None:
        """Each once, also over a restart."""
        key = f"{_key(store, self._address)} of"
        told = store.note(key) or [] if self._told is None else self._told
        if news := [notice for notice in notices if notice not in told]:
            self._send("The monitor needs attention", "\n".join(news), apprise.NotifyType.WARNING)
        self._told = notices
        with suppress(StoreError):
            store.set_note(key, notices)

    def _send(self, title: str, body: str, kind: apprise.NotifyType) -> None:
        title = " ".join(f"{self._site_name}: {title}".split())
        # Some services, such as SMS, carry no title.
        if not self._service.notify(f"{title}\n\n{body}", title, kind, apprise.NotifyFormat.TEXT):
            raise ConnectionError("the message was not taken; check the address and the network")


def _key(store: Store, address: str) -> str:
    return "notified " + hashlib.sha256(f"{store.note('identity')} {address}".encode()).hexdigest()[:12]


def _letter(alarm: Json) -> tuple[str, str, apprise.NotifyType]:
    """The title, body and kind of the message for an alarm in its new state."""
    headline, advice = ALARM_WORDS[alarm["kind"]]
    number, what = alarm["number"], headline.removeprefix("Alarm: ")
    if alarm["cleared"]:
        lines = [f"Cleared {minute(alarm['cleared'])}: {alarm['note']}", alarm["still_seen"]]
        return f"Alarm {number} cleared ({what})", "\n".join(filter(None, lines)), apprise.NotifyType.INFO
    latest = (alarm["updates"] or [{"time": alarm["time"], "news": None}])[-1]
    record = alarm["after_record"] and f"Latest record: {alarm['after_record']}."
    lines = [latest["news"], alarm["reason"], advice, f"Time: {minute(latest['time'])}.", record]
    kind = apprise.NotifyType.FAILURE if alarm["kind"] in DAMAGE_ALARMS else apprise.NotifyType.WARNING
    return f"Alarm {number}{' updated' * bool(alarm['updates'])}: {what}", "\n".join(filter(None, lines)), kind


def _no_courier_runs(record: logging.LogRecord) -> bool:
    return not any(thread.name == couriers.__name__ for thread in threading.enumerate())
