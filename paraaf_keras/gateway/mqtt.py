"""Sends the store's outbox to an MQTT broker: in order, one message at a time, each until the broker has taken it."""

import logging
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Event, Thread

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import encode
from paraaf_keras.gateway.site import Broker
from paraaf_keras.gateway.store import Store, StoreError

ANSWER_SECONDS = 15
RETRY_SECONDS = 2
KEEPALIVE_SECONDS = 60

log = logging.getLogger(__name__)


class Publisher:
    """Delivers from a thread of its own, so that a slow broker delays no verdict."""

    def __init__(self, broker: Broker, store: Path):
        self.problem: str | None = None  # why messages are not going out
        self.notices: list[str] = []  # the monitor's troubles, for the status topic, which works on a full disk too
        self._broker, self._store, self._tls = broker, store, _tls_context(broker)
        self._delivered = 0
        self._finishing = Event()
        self._deadline = float("inf")
        self._thread = Thread(target=self._keep_delivering, daemon=True)
        self._thread.start()

    def finish(self, seconds: float) -> None:
        """Deliver what waits, for at most this long and only if the broker answers, then disconnect."""
        self._deadline = time.monotonic() + seconds
        self._finishing.set()
        self._thread.join()

    def _keep_delivering(self) -> None:
        while True:
            last_try = self._finishing.is_set()
            try:
                with closing(Store(self._store)) as store, closing(_Connection(self._broker, self._tls)) as connection:
                    connection.open()
                    self._deliver(store, connection)
                    return
            except (OSError, ValueError) as error:
                problem = "MQTT broker {}:{}: {}. Messages wait in the store.".format(*self._broker.address, error)
                if problem != self.problem:
                    log.warning(problem)
                self.problem = problem
            if last_try:
                return
            self._finishing.wait(RETRY_SECONDS)

    def _deliver(self, store: Store, connection: "_Connection") -> None:
        announced = None
        while time.monotonic() < self._deadline:
            finishing = self._finishing.is_set()
            if announced != self.notices:
                announced = self.notices
                connection.send("/status", encode({"online": True, "notices": announced}), retain=True)
            if message := store.next_message(after=self._delivered):
                connection.send(message.subtopic, message.payload)
                self._delivered = message.number
                with suppress(StoreError):  # on a full disk a later call catches up
                    store.mark_delivered(message.number)
            elif finishing:
                break
            else:
                connection.listen()
            if self.problem:
                log.info("The MQTT broker takes messages again.")
                self.problem = None
        connection.send("/status", encode({"online": False, "notices": ["The monitor was stopped."]}), retain=True)


class _Connection:
    """One connection. Any failure is an OSError, after which it is thrown away: the store is the only queue."""

    def __init__(self, broker: Broker, tls: ssl.SSLContext | None):
        self._broker = broker
        self._answers: list[ReasonCode] = []
        protocol = paho.MQTTv5 if broker.version == "5" else paho.MQTTv311
        self._client = paho.Client(CallbackAPIVersion.VERSION2, protocol=protocol, reconnect_on_failure=False)
        self._client.on_connect = self._client.on_publish = lambda *given: self._answers.append(given[3])
        will = encode({"online": False, "notices": ["The monitor's connection was lost."]})
        self._client.will_set(f"{broker.topic}/status", will, qos=1, retain=True)
        if broker.username:
            self._client.username_pw_set(
                broker.username, broker.password.get_secret_value() if broker.password else None
            )
        if tls:
            self._client.tls_set_context(tls)

    def open(self) -> None:
        self._ask(lambda: self._client.connect(*self._broker.address, KEEPALIVE_SECONDS))

    def send(self, subtopic: str, payload: str, retain: bool = False) -> None:
        self._ask(lambda: self._client.publish(self._broker.topic + subtopic, payload, qos=1, retain=retain))

    def listen(self) -> None:
        """Serve the connection for a moment."""
        if self._client.loop(0.2) and not self._answers:
            raise ConnectionError("the connection was lost")

    def close(self) -> None:
        self._client.disconnect()

    def _ask(self, request: Callable[[], object]) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        request()
        while not self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError("no answer")
            self.listen()
        if (answer := self._answers.pop()).is_failure:
            raise ConnectionError(f"refused ({answer})")


def _tls_context(broker: Broker) -> ssl.SSLContext | None:
    if not broker.encrypted:
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file)
    except OSError as error:
        files = ", ".join(str(file) for file in (broker.ca_file, broker.cert_file, broker.key_file) if file)
        raise InputError(f"{files}: {error}; the site's [mqtt] table needs readable PEM files") from error
    return context
