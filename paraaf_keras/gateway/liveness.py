"""Whether the history keeps up with the inbox. A reader finds that out for itself, since a dead monitor cannot say."""

import time
from dataclasses import dataclass

from paraaf_keras.gateway.database import has_monitor
from paraaf_keras.gateway.inbox import new_files
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import Store

JUDGING_SECONDS = 5  # that a running monitor gets for a record


@dataclass(frozen=True)
class Liveness:
    running: bool = False  # a monitor holds the store
    died: bool = False  # the last one ended without being asked to
    waiting: int = 0  # complete records without a verdict

    @classmethod
    def of(cls, site: Site, store: Store) -> "Liveness":
        # A monitor that starts or ends between two of these looks has not died.
        was_running, said_running, running = has_monitor(site.store), store.note("running"), has_monitor(site.store)
        files = list(new_files(site.inbox, site.pattern, store.signatures))
        waiting = len(files)
        if newest := max(files, default=None):  # the logger may be writing this one
            age = time.time() - newest.modified_ns / 1e9
            waiting -= abs(age) < site.settle_seconds + JUDGING_SECONDS * running or not newest.is_at_rest()
        return cls(running, bool(said_running and not (was_running or running)), waiting)
