"""Reading a site's history. None of this needs the model files, or disturbs a running monitor."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import Entry, seconds_since, timestamp
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.store import Store
from paraaf_keras.outputs import atomic_path
from paraaf_keras.reports.history_state import History

PLOTTED = 200  # the page reads this many of the newest records, and as many older ones
LISTED_ALARMS = 20


def read_history(site: Site, last: int | None = None) -> Iterator[Entry]:
    """The stored entries, or the `last` few, oldest first."""
    with closing(Store(site.store)) as store:
        yield from store.entries() if last is None else store.latest(last)


def summarise(site: Site, plotted: int = PLOTTED) -> History:
    """What the page shows. The work does not grow with the store."""
    with closing(Store(site.store)) as store:
        entries = store.spread(plotted)
        newest = next(reversed(entries.values()), None)
        alarms = {alarm.number: alarm for alarm in (*store.open_alarms(), *store.alarms(LISTED_ALARMS))}
        digests = {entry.model for entry in entries.values()} | {alarm.model for alarm in alarms.values()}
        return History(
            name=site.name,
            count=store.count(),
            entries={number: entry.to_json() for number, entry in entries.items()},
            alarms=[alarms[number].to_json() for number in sorted(alarms)],
            models={digest: drawing for digest in digests if digest and (drawing := store.note(f"model {digest}"))},
            overdue=newest is not None and seconds_since(newest.judged) > 3600 * site.silent_after_hours,
            notices=store.note("notices") or [],
            undelivered=store.undelivered(),
        )


def history_page(history: History, *, live: bool = False) -> str:
    """One HTML page that needs no network. A `live` one renews itself from its server."""
    from paraaf_keras.reports.history import render_history  # Matplotlib is slow to import

    return render_history(history, timestamp(), live)


def write_history_page(site: Site, path: str | Path) -> None:
    """Save the site's page."""
    if Path(path).resolve() in {file.resolve() for file in (site.store, site.model, site.detector) if file}:
        raise InputError(f"{path} is one of the site's own files: give the page another name")
    with atomic_path(path) as scratch:
        scratch.write_text(history_page(summarise(site), live=False), encoding="utf-8")
