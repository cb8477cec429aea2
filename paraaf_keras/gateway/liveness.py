"""Whether the history keeps up with the inbox. A reader finds that out for itself, since a dead monitor cannot say."""

import time
from dataclasses import dataclass
from heapq import nlargest

from paraaf_keras.gateway.database import has_monitor
from paraaf_keras.gateway.inbox import new_files
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import Store

JUDGING_SECONDS = 5  # that a running monitor gets for a record
OPEN_FILES = 8  # that a logger may be writing at once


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
        newest = nlargest(OPEN_FILES, files)
        unfinished = {file for file in newest if not file.is_at_rest()}
        if newest and abs(time.time() - newest[0].modified_ns / 1e9) < site.settle_seconds + JUDGING_SECONDS * running:
            unfinished.add(newest[0])
        waiting = len(files) - len(unfinished)
        return cls(running, bool(said_running and not (was_running or running)), waiting)
