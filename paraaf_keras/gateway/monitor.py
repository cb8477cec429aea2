"""The loop that runs on site: from files in the inbox to stored verdicts and alarms."""

import hashlib
import logging
import os
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.gateway.aftermath import Aftermath
from paraaf_keras.gateway.alarms import open_store
from paraaf_keras.gateway.clock import timestamp
from paraaf_keras.gateway.couriers import Courier
from paraaf_keras.gateway.database import StoreError, sole_monitor
from paraaf_keras.gateway.inbox import Inbox, RecordFile, signature_of
from paraaf_keras.gateway.judging import judge_file, unjudged
from paraaf_keras.gateway.models import Model, Models
from paraaf_keras.gateway.results import Entry, Json
from paraaf_keras.gateway.rules import update_alarms
from paraaf_keras.gateway.silence import Silence
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import KnownFile, Store

POLL_SECONDS = 0.5
RETRY_SECONDS = 5
SCANNING_SHARE = 0.05  # of the time at most, however many files the inbox holds
MAX_ATTEMPTS = 20  # then a record is taken to be what kills the monitor
DELIVERY_SECONDS_ONCE, DELIVERY_SECONDS_AT_STOP = 600, 5

log = logging.getLogger(__name__)


def monitor(site: Site, *, once: bool = False) -> Generator[Entry, None, None]:
    """Judge each new record of the site's inbox, and yield its entry once it is stored.

    Runs until it is closed or interrupted. With `once` it works off the complete records that are there, and then
    raises InputError if it had to refuse a model file.
    """
    if not site.inbox.is_dir():
        raise InputError(f"{site.inbox}: no such folder; create it, or correct `inbox` in the site file")
    with ExitStack() as stack:
        stack.enter_context(sole_monitor(site.store))
        models = Models(site)
        store = stack.enter_context(open_store(site, create=True))
        couriers = []
        for courier in _start_couriers(site):
            stack.callback(courier.finish, DELIVERY_SECONDS_AT_STOP)
            couriers.append(courier)
        running = _Monitor(site, store, models, couriers)
        try:
            if not once:
                log.info("Watching %s", site.inbox)
                yield from running.keep_working()
            yield from running.work(wait=True)
        except (KeyboardInterrupt, GeneratorExit):
            with suppress(StoreError):
                store.set_note("running", False)
            raise
        for courier in couriers:
            courier.finish(DELIVERY_SECONDS_ONCE)
        refusals = running.check_in()
        store.set_note("running", False)
        if refusals:
            raise InputError(" ".join(refusals))


def _start_couriers(site: Site) -> Iterator[Courier]:
    if site.notify:
        require_extra("gateway", "apprise")
        from paraaf_keras.gateway.notify import start_notifiers

        yield from start_notifiers(site)
    if site.mqtt:
        require_extra("gateway", "paho")
        from paraaf_keras.gateway.mqtt import Publisher

        yield Publisher(site.mqtt, site.store)


class _Monitor:
    def __init__(self, site: Site, store: Store, models: Models, couriers: list[Courier]):
        self._site, self._store, self._models, self._couriers = site, store, models, couriers
        self._inbox = Inbox(site.inbox, site.pattern, site.settle_seconds, store.signatures)
        self._silence, self._aftermath = Silence(store, site.silent_after_hours), Aftermath(store)
        self._described: Model | None = None

    def keep_working(self) -> Iterator[Entry]:
        problem = None
        while True:
            try:
                start = time.monotonic()
                self._inbox.scan()
                pause = max(POLL_SECONDS, (time.monotonic() - start) / SCANNING_SHARE)
                yield from self.work(wait=False)
                problem = None
            except StoreError as error:
                if str(error) != problem:
                    log.error("%s. The records wait in the inbox.", error)
                problem, pause = str(error), RETRY_SECONDS
                self._tell_couriers([f"Nothing can be stored, so no alarm can be raised: {error}"])
            time.sleep(pause)

    def work(self, wait: bool) -> Iterator[Entry]:
        """One pass over the waiting files. With `wait`, a fresh file gets the time to show that it is complete."""
        for file in self._inbox.waiting():
            if pause := self._inbox.seconds_to_settle(file):
                if not wait:
                    continue
                time.sleep(pause)
            if file.is_at_rest() and (entry := self._take(file)):
                yield entry
            elif wait and not self._store.has(file):
                log.info("%s is still being written, and is left for the next run.", file.name)
        self._silence.check()
        self._tell_couriers(self.check_in())

    def check_in(self) -> list[str]:
        """Take replaced models, and leave in the store what the page needs. Returns why model files are refused."""
        _feed_watchdog()
        refusals = self._models.refresh()
        self._store.set_note("notices", refusals + [each.problem for each in self._couriers if each.problem])
        self._store.set_note("running", True)  # still so without the lock, it tells of a monitor that died
        if not self._store.note("started"):
            self._store.set_note("started", timestamp())
        if (model := self._models.model) and model is not self._described:
            self._store.set_note(f"model {model.predictor.digest}", _description(model))
            self._described = model
        return refusals

    def _tell_couriers(self, notices: list[str]) -> None:
        for courier in self._couriers:
            courier.notices = notices

    def _take(self, file: RecordFile) -> Entry | None:
        """Store a file's verdict, unless it has one already or changes under our hands."""
        self.check_in()
        known = self._store.known_file(file.name)
        try:
            digest = file.digest()
            grown = known if known and known.size < file.size and file.digest(known.size) == known.digest else None
        except OSError:  # counts as empty, so that a verdict follows when the file can be read
            file, digest, grown = replace(file, size=0), hashlib.sha256().hexdigest()[:32], None
        if same := known if known and known.digest == digest else self._moved_from(file, digest):
            self._store.remember(file, digest, same.id)
            return None

        entry = self._judge(file, digest, grown.id if grown else None)
        if not file.is_at_rest():
            return None
        entry = replace(
            entry,
            id=hashlib.sha256(f"{file.name} {file.signature} {digest}".encode()).hexdigest()[:32],
            digest=digest,
            replaces=grown.id if grown else None,
        )
        predictor = self._models.model.predictor if self._models.model else None
        with self._store.transaction():
            if grown:
                self._store.withdraw(grown.id)
            entry = self._aftermath.compare(entry, predictor)
            self._silence.hear(entry)
            raised = update_alarms(self._store, entry, predictor)
            entry = replace(entry, alarms=[alarm.to_json() for alarm in raised])
            self._store.add(entry)
            self._store.remember(file, digest, entry.id)
        if grown:
            log.warning("%s grew after its verdict, which is replaced. Raise settle_seconds if this recurs.", file.name)
            self._inbox.be_more_patient()
        return entry

    def _moved_from(self, file: RecordFile, digest: str) -> KnownFile | None:
        """A file that was renamed, or moved to a subfolder, is no new record."""
        twins = self._store.twins(file, digest) if file.size else []
        return next((twin for twin in twins if signature_of(self._site.inbox / twin.name) is None), None)

    def _judge(self, file: RecordFile, digest: str, replaced: str | None) -> Entry:
        """Counts attempts, so that a file that exhausts the memory or crashes a library cannot block the rest."""
        this, last = f"{file.name} {file.signature}", self._store.note("attempt")
        attempt = last["count"] + 1 if last and last["file"] == this else 1
        if attempt > MAX_ATTEMPTS:
            problem = f"{file.name}: the monitor died on it {MAX_ATTEMPTS} times; is it too large for this machine?"
            return unjudged(file, problem, self._models)
        self._store.set_note("attempt", {"file": this, "count": attempt})
        entry = judge_file(file, self._site, self._models, lambda same: self._store.first_with(same, digest, replaced))
        self._store.set_note("attempt", None)
        return entry


def _description(model: Model) -> Json:
    """What the page needs of a model, which may be gone by the time the page is made."""
    card = model.predictor.card
    names = ("geometry", "element_names", "sensors")
    return {name: getattr(card, name) for name in names} | {
        "detectable_loss": card.detectable_loss.tolist(),
        "max_loss": card.max_loss,
    }


def _feed_watchdog() -> None:
    """Tell systemd, if its watchdog is on this process, that the loop still turns."""
    if os.environ.get("WATCHDOG_PID") == str(os.getpid()) and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(b"WATCHDOG=1", "\0" + address[1:] if address[0] == "@" else address)
