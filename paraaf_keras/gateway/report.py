"""What the pages show, gathered from the store. Only a bounded choice of entries is read, however many there are."""

from collections.abc import Sequence
from itertools import groupby

from paraaf_keras.gateway.alarms import open_store
from paraaf_keras.gateway.clock import Period, seconds_of, timestamp
from paraaf_keras.gateway.events import describe_event
from paraaf_keras.gateway.pools import at_same_place
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Alarm, Entry, Json
from paraaf_keras.gateway.site import Site
from paraaf_keras.gateway.status import Status
from paraaf_keras.gateway.store import ALL_TIME, Store
from paraaf_keras.gateway.wording import ALARM_WORDS
from paraaf_keras.reports.history import Coverage, History, render_history, render_record, render_records
from paraaf_keras.reports.history_words import minute

SLOTS = 200  # of time: the charts show a record from each, and as many of the newest
SAVED_RECORDS = 400  # that a saved page can open
RECORDS_A_PAGE = 50
LISTED = 50  # alarms, and events


def history_page(site: Site, period: Period = ALL_TIME, *, live: bool = False) -> str:
    """One HTML page that needs no network. A `live` one renews itself from its server."""
    with open_store(site) as store:
        history = _gather(store, Status.of(site, store, period.end), period, live)
    return render_history(history)


def records_page(site: Site, period: Period, page: int) -> str:
    with open_store(site) as store:
        entries, count = store.latest(RECORDS_A_PAGE, period, skip=(page - 1) * RECORDS_A_PAGE), store.count(period)
    listed = [entry.to_json() for entry in reversed(entries)]
    return render_records(site.name, listed, count, page, -(-count // RECORDS_A_PAGE), _dates(period))


def record_page(site: Site, entry_id: str) -> str | None:
    with open_store(site) as store:
        entry = store.entry(entry_id)
        return render_record(site.name, entry.to_json(), store.note(f"model {entry.model}")) if entry else None


def _gather(store: Store, status: Status, asked: Period, live: bool) -> History:
    period = Period(asked.start, status.time)
    newest = store.latest(SLOTS if live else SAVED_RECORDS, period)
    first = next(store.entries(period), None)
    start = asked.start if asked.start != Period.start else first.time if first else status.time
    edges = _edges(min(start, status.time), status.time)
    plotted = newest[-SLOTS:]
    older = store.one_in_each([edge for edge in edges if plotted and edge <= plotted[0].time])
    tracks = [
        track.as_finding() | {"ended": track.ended, "sizes": store.sizes(track.number, period, SLOTS)}
        for track in status.tracks
        if (track.ended or period.end) >= period.start
    ]
    findings, digest = _to_inspect(status)
    alarms = [alarm for alarm in status.alarms if (alarm.until or period.end) >= period.start]
    # However many small alarms there were, those about damage are listed.
    alarms = [alarm for alarm in alarms if alarm.kind in DAMAGE_ALARMS or alarm in alarms[-LISTED:]]
    return History(
        name=status.site.name,
        made=timestamp(),
        live=live,
        dates=_dates(asked),
        is_now=status.is_now,
        expires=status.expires if status.is_now else None,
        is_current=not (status.is_overdue or status.liveness.died or status.liveness.waiting),
        state=status.state,
        further=status.concerns[1:],
        notices=_notices(store, status),
        clearing=status.clearing.to_json() if status.clearing else None,
        findings=findings,
        model=store.note(f"model {digest}"),
        latest=[entry.to_json() for entry in status.latest],
        plotted=[entry.to_json() for entry in (*older, *plotted)],
        records=[entry.to_json() for entry in reversed(newest)],
        tracks=tracks,
        alarms=[
            alarm.to_json()
            | {"what": ALARM_WORDS[alarm.kind][0].removeprefix("Alarm: "), "command": status.clearing_command(alarm)}
            | {"is_damage": alarm.kind in DAMAGE_ALARMS}
            for alarm in alarms
        ],
        events=[describe_event(store, entry) for entry in store.events(period, LISTED)],
        coverage=_coverage(store, edges, 3600 * status.site.silent_after_hours),
    )


def _dates(period: Period) -> dict[str, str]:
    ends = (("from", period.start, Period.start), ("to", period.end, Period.end))
    return {name: stamp for name, stamp, default in ends if stamp != default}


def _edges(start: str, end: str) -> list[str]:
    """Times that cut a period into equal slots."""
    first, last = seconds_of(start), seconds_of(end) + 1
    return list(dict.fromkeys(timestamp(first + (last - first) * slot / SLOTS) for slot in range(SLOTS + 1)))


def _coverage(store: Store, edges: Sequence[str], silent_seconds: float) -> Coverage:
    slots = store.verdicts_in_each(edges)
    gaps, place = [], 0
    for is_empty, run in groupby(slots, key=lambda counts: not any(counts.values())):
        first, place = place, place + len(list(run))
        if is_empty:
            before = store.time_before(edges[first]) if first else None
            after = store.one_in_each(edges[place : place + 2])
            gap = before or edges[0], after[0].time if after else edges[-1]
            if seconds_of(gap[1]) - seconds_of(gap[0]) > silent_seconds:
                gaps.append(gap)
    return Coverage(edges, slots, gaps)


def _to_inspect(status: Status) -> tuple[list[Json], str | None]:
    """The findings to draw, and the digest of the model that found them: the tracks, and what is not confirmed yet."""
    tracks = [track for track in status.tracks if not track.ended]
    findings = sorted((track.as_finding() for track in tracks), key=lambda each: -abs(each["stiffness_loss"]))
    shown = [entry for entry in (status.suspect, status.newest) if entry and entry.findings]
    gross = [alarm for alarm in status.open_alarms if alarm.kind == "beyond_range" and alarm.findings]
    sources: list[Entry | Alarm] = [*shown, *gross]
    digest = next((each.model for each in (*tracks[::-1], *sources, *status.latest[::-1]) if each.model), None)
    before = [finding for entry in status.latest[-2:-1] for finding in entry.findings]
    for source in sources:
        for new in source.findings if source.model == digest else ():
            # Beside tracked damage, the stray second finding of one record would only confuse.
            is_stray = tracks and source not in gross and not any(_is_like(new, old) for old in before)
            if not is_stray and not any(_is_like(new, known) for known in findings):
                findings.append(new)
    return findings, digest


def _is_like(finding: Json, other: Json) -> bool:
    return finding.get("kind") == other.get("kind") == "mass" or at_same_place(finding, other)


def _notices(store: Store, status: Status) -> list[str]:
    if not status.is_now:
        later = [alarm for alarm in store.open_alarms() if alarm.kind in DAMAGE_ALARMS and alarm.time > status.time]
        return [f"After this period, on {minute(each.time)}: {ALARM_WORDS[each.kind][0]}." for each in later]
    notices = list(store.note("notices") or [])
    if notices and (undelivered := store.undelivered()):
        notices.append(f"Messages not yet sent: {undelivered:,}.")
    last, newest = status.last_stored, status.newest
    if last and newest and seconds_of(newest.time) - seconds_of(last.time) > 3600 * status.site.silent_after_hours:
        notices.append(
            f"The file that came last, {last.record}, is dated {minute(last.time)} and was filed under that time. "
            "If it is new, correct the logger's clock."
        )
    return notices
