"""Reading a site's history. None of this needs the model files, or disturbs a running monitor."""

from collections.abc import Iterator
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import open_store
from paraaf_keras.gateway.clock import Period, When
from paraaf_keras.gateway.events import describe_event
from paraaf_keras.gateway.report import history_page
from paraaf_keras.gateway.results import Entry, Json, modes_of
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.status import Status
from paraaf_keras.gateway.wording import ALARM_WORDS
from paraaf_keras.modal.files import write_modes
from paraaf_keras.outputs import MODES, PAGE, Kind, atomic_path, check_output
from paraaf_keras.reports.history_words import minute


def read_history(site: Site, last: int | None = None, *, start: When = None, end: When = None) -> Iterator[Entry]:
    """The entries from the day `start` to the day `end`, or the `last` few of them, oldest first by their own time."""
    period = Period.between(start, end)
    with open_store(site) as store:
        yield from store.entries(period) if last is None else store.latest(last, period)


def list_tracks(site: Site, *, start: When = None, end: When = None) -> list[Json]:
    """Each damage that was seen in the period: its latest finding, and its `sizes` over time."""
    period = Period.between(start, end)
    with open_store(site) as store:
        return [
            track.as_finding() | {"ended": track.ended, "sizes": store.sizes(track.number, period)}
            for track in store.tracks()
            if track.first_seen <= period.end and track.last_seen >= period.start
        ]


def list_events(site: Site, *, start: When = None, end: When = None) -> list[Json]:
    """Each earthquake or blow of the period, with what the records after it showed."""
    with open_store(site) as store:
        return [describe_event(store, entry) for entry in store.events(Period.between(start, end))]


def summary(site: Site) -> str:
    """The present state in a few lines."""
    with open_store(site) as store:
        status = Status.of(site, store)
        lines = [f"Now: {status.state.headline}."]
        lines += [f"Open alarm {alarm.number} ({alarm.kind}): {alarm.reason}" for alarm in status.open_alarms]
        lines += [each.why for each in status.concerns if each.key not in ALARM_WORDS]
        if clearing := status.clearing:
            lines.append(f"Alarm {clearing.number} was cleared {minute(clearing.until or '')}: {clearing.note}")
        lines += [describe_event(store, entry)["reason"] for entry in store.events(last=1)]
    return "\n".join(lines)


def write_history_page(site: Site, path: str | Path, *, start: When = None, end: When = None) -> None:
    """Save the site's page, or with dates the report on a period."""
    _check_output(site, path, PAGE)
    page = history_page(site, Period.between(start, end))
    with atomic_path(path, PAGE) as scratch:
        scratch.write_text(page, encoding="utf-8")


def write_history_modes(
    site: Site, path: str | Path, *, start: When = None, end: When = None, everything: bool = False
) -> tuple[int, int]:
    """Write the modes and temperatures of a period's records. Returns how many were written, and how many left out.

    A baseline teaches what is healthy, so records that showed damage, or date from when one was tracked, are left out
    unless `everything` is asked for. Records in weather that the model has not seen are kept: they are the point.
    """
    _check_output(site, path, MODES)
    period = Period.between(start, end)
    with open_store(site) as store:
        spells = [Period(track.first_seen, track.last_seen) for track in store.tracks()]
        cases = [
            modes_of(entry)
            for entry in store.entries(period)
            if entry.modes and (everything or not (_is_suspect(entry) or any(entry.time in spell for spell in spells)))
        ]
        total = store.count(period)
    if not cases:
        hint = "choose other dates" + ", or add --all to take those that showed damage" * bool(total and not everything)
        raise InputError(f"{site.store}: none of the period's {total} records has modes fit for a baseline; {hint}")
    write_modes(path, cases)
    return len(cases), total - len(cases)


def _is_suspect(entry: Entry) -> bool:
    """Damaged, loaded with a mass, or seen through a sensor that passed the checks and is wrong all the same."""
    wrong_sensors = [fault for fault in entry.faults if any(fault["channel"] in mode["shape"] for mode in entry.modes)]
    return entry.verdict == "damaged" or entry.is_beyond_range or bool(entry.findings or wrong_sensors)


def _check_output(site: Site, path: str | Path, kind: Kind) -> None:
    own = (site.file, site.store, site.model, site.detector, *site.baseline_files)
    if Path(path).resolve() in {file.resolve() for file in own if file}:
        raise InputError(f"{path} is one of the site's own files: give the output another name")
    if site.inbox.resolve() in Path(path).resolve().parents:
        raise InputError(f"{path} lies in the inbox, where it would be taken for a record: write it elsewhere")
    check_output(path, kind)
