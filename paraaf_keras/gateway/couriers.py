"""What MQTT and the messages to people share: delivering the outbox from a thread, so that no verdict waits."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from paraaf_keras.gateway.store import Store

log = logging.getLogger(__name__)


class Courier(ABC):
    """Tries to `_deliver` until it has finished, and says why it cannot."""

    retry_seconds: tuple[float, float]  # after a first failure, and at most

    def __init__(self, store: Path, name: str):
        self.problem: str | None = None  # why messages are not going out
        self.notices: list[str] | None = None  # the monitor's troubles once it has looked; sent on a full disk too
        self._store, self._name = store, name
        self._finishing, self._deadline = Event(), float("inf")
        self._pause = self.retry_seconds[0]
        self._thread = Thread(target=self._keep_delivering, daemon=True, name=__name__)
        self._thread.start()

    def finish(self, seconds: float) -> None:
        """Deliver what waits, for at most this long and only if the other side answers, then stop."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self._finishing.set()
        self._thread.join()

    @abstractmethod
    def _deliver(self, store: Store) -> None:
        """Send messages through `_work_off`. Any failure is an OSError or a ValueError."""

    def _work_off(self, send_next: Callable[[], bool], idle: Callable[[], object]) -> None:
        """Send for as long as there is something to send, and wait for more unless it is time to finish."""
        while time.monotonic() < self._deadline:
            finishing = self._finishing.is_set()
            sent = send_next()
            if self.problem:
                log.info("%s takes messages again.", self._name)
                self.problem, self._pause = None, self.retry_seconds[0]
            if not sent:
                if finishing:
                    return
                idle()

    def _keep_delivering(self) -> None:
        while True:
            last_try = self._finishing.is_set()
            try:
                with closing(Store(self._store)) as store:
                    return self._deliver(store)
            except (OSError, ValueError) as error:
                problem = f"{self._name}: {error}. Messages wait in the store."
                if problem != self.problem:
                    log.warning(problem)
                self.problem = problem
            if last_try:
                return None
            self._finishing.wait(self._pause)
            self._pause = min(2 * self._pause, self.retry_seconds[1])
