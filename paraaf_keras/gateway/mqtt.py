"""Sends the store's outbox to an MQTT broker: one message at a time, each until the broker has taken it.

Each topic keeps its order. Alarms go first, so that no verdict can hold one up.
"""

import hashlib
import logging
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import orjson
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.couriers import Courier
from paraaf_keras.gateway.database import StoreError
from paraaf_keras.gateway.results import encode
from paraaf_keras.gateway.site import Broker
from paraaf_keras.gateway.store import ALARMS, VERDICTS, Message, Store

ANSWER_SECONDS = 15
KEEPALIVE_SECONDS = 60
STATUS_SECONDS = 60  # the status is repeated, for those who subscribe to a broker that retains nothing
PACKET_OVERHEAD = 16  # bytes, besides topic and payload
HANG_UPS = 3  # on one message in a row; a broker that states no limits has only this way to refuse
RETAIN_NOT_SUPPORTED, PACKET_TOO_LARGE = 0x9A, 0x95
# What a message gives up, step by step, until it fits.
BULK = (
    ("modes", "prediction", "detection", "channels", "alarms", "updates", "grounds"),
    ("findings", "faults", "temperatures", "after_event", "digest", "content", "baseline", "detector", "after_id"),
)
ESSENTIAL = ("id", "record", "verdict", "number", "kind", "state", "time")

log = logging.getLogger(__name__)


class _HungUp(ConnectionError):
    """The broker closed the connection, or refused a packet for what it is."""


class Publisher(Courier):
    retry_seconds = 2, 2

    def __init__(self, broker: Broker, store: Path):
        self._broker, self._tls = broker, _tls_context(broker)
        self._delivered = {ALARMS: 0, VERDICTS: 0}
        self._largest = float("inf")  # payload that the broker is thought to take
        self._sending: tuple[Message, int] | None = None  # and its size as sent
        super().__init__(store, "MQTT broker {}:{}".format(*broker.address))

    def _deliver(self, store: Store) -> None:
        suspects = []
        while True:
            self._sending = None
            try:
                with closing(self._connect(store)) as connection:
                    self._work_off(lambda: self._send_next(store, connection), connection.listen)
                    return connection.announce(False, ["The monitor was stopped."])
            except _HungUp:
                if not self._sending or len(suspects) > HANG_UPS * (len(BULK) + 2):
                    raise
                suspects.append(self._sending)
                if suspects.count(self._sending) == HANG_UPS:
                    message, size = self._sending
                    if _fitted(message.payload, size - 1) == _fitted(message.payload, size):
                        self._largest = float("inf")  # so size is not what it minds
                        raise
                    self._largest = 0.9 * size
                    log.warning("%s takes no message of %d bytes: such messages are shortened.", self._name, size)

    def _connect(self, store: Store) -> "_Connection":
        """With a retained will if the broker allows one. The client id is the same at each start, so that a new
        connection ends an old one that a power cut left behind, before that one's will could come after it."""
        identity = hashlib.sha256(f"{store.note('identity')} {self._broker.topic}".encode()).hexdigest()
        client_id = self._broker.client_id or f"paraaf{identity[:17]}"
        for _ in range(HANG_UPS - 1):
            with suppress(_HungUp):
                return _Connection(self._broker, self._tls, client_id, self.notices or [], retain=True)
        return _Connection(self._broker, self._tls, client_id, self.notices or [], retain=False)

    def _send_next(self, store: Store, connection: "_Connection") -> bool:
        connection.announce(True, self.notices or [])
        waiting = (store.next_message(lane, after) for lane, after in self._delivered.items())
        if not (message := next(filter(None, waiting), None)):
            return False
        payload = _fitted(message.payload, min(self._largest, connection.largest_payload))
        self._sending = message, len(payload)
        connection.send(message.lane, payload)
        self._sending, self._delivered[message.lane] = None, message.number
        with suppress(StoreError):  # on a full disk a later call catches up
            store.mark_delivered(message.lane, message.number)
        return True


class _Connection:
    """One connection. Any failure is an OSError, after which it is thrown away: the store is the only queue."""

    def __init__(self, broker: Broker, tls: ssl.SSLContext | None, client_id: str, notices: list[str], retain: bool):
        self._broker, self._retain = broker, retain
        self._answers: list[tuple[ReasonCode, Any]] = []
        self._status, self._status_due = "", 0.0
        protocol = paho.MQTTv5 if broker.version == "5" else paho.MQTTv311
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.on_connect = client.on_publish = lambda *given: self._answers.append(given[3:5])
        will = encode({"online": False, "notices": ["The monitor's connection was lost."]})
        client.will_set(f"{broker.topic}/status", will, qos=1, retain=retain)
        if broker.username:
            client.username_pw_set(broker.username, broker.password.get_secret_value() if broker.password else None)
        if tls:
            client.tls_set_context(tls)
        try:
            limits = self._ask(lambda: client.connect(*broker.address, KEEPALIVE_SECONDS))
            self._retain = retain and bool(getattr(limits, "RetainAvailable", True))
            overhead = PACKET_OVERHEAD + len(f"{broker.topic}/status".encode())
            self.largest_payload = getattr(limits, "MaximumPacketSize", float("inf")) - overhead
            self.announce(True, notices)
        except OSError:
            self.close()
            raise

    def announce(self, online: bool, notices: list[str]) -> None:
        """Publish the status if it has changed, or is due again."""
        status = encode({"online": online, "notices": notices})
        if len(status.encode()) > self.largest_payload:
            status = encode({"online": online, "notices": ["See the page."]})
        if status != self._status or time.monotonic() > self._status_due:
            self.send("/status", status.encode(), self._retain)
            self._status, self._status_due = status, time.monotonic() + STATUS_SECONDS

    def send(self, subtopic: str, payload: bytes, retain: bool = False) -> None:
        self._ask(lambda: self._client.publish(self._broker.topic + subtopic, payload, qos=1, retain=retain))

    def listen(self) -> None:
        """Serve the connection for a moment."""
        if self._client.loop(0.2) and not self._answers:
            raise _HungUp("the connection was lost")

    def close(self) -> None:
        self._client.disconnect()

    def _ask(self, request: Callable[[], object]) -> Any:
        """The properties of the broker's answer."""
        deadline = time.monotonic() + ANSWER_SECONDS
        request()
        while not self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError("no answer")
            self.listen()
        answer, properties = self._answers.pop()
        if answer.is_failure:
            kind = _HungUp if answer.value in (RETAIN_NOT_SUPPORTED, PACKET_TOO_LARGE) else ConnectionError
            raise kind(f"refused ({answer})")
        return properties


def _fitted(payload: str, size: float) -> bytes:
    """The fullest form of a message that has at most `size` bytes, or else its shortest."""
    if len(whole := payload.encode()) <= size:
        return whole
    message = orjson.loads(payload)
    for names in BULK:
        message = {name: value for name, value in message.items() if name not in names and value is not None}
        if len(shortened := orjson.dumps(message | {"shortened": True})) <= size:
            return shortened
    return orjson.dumps({name: message[name] for name in ESSENTIAL if name in message} | {"shortened": True})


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
