"""Following each damage from one pool of records to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from paraaf_keras.gateway.pools import GROWTH, Pool, at_same_place, size_from
from paraaf_keras.gateway.results import Entry, Json, Track
from paraaf_keras.gateway.store import Store
from paraaf_keras.gateway.wording import growth
from paraaf_keras.reports.history_words import where, worded
from paraaf_keras.structures.geometry import Geometry

AlarmStage = Literal["raising", "open", "none"]


@dataclass(frozen=True)
class Sighting:
    """The damages that the latest `entries` show, and what could bear them out."""

    entries: Sequence[Entry]
    findings: Sequence[Json]
    singles: Sequence[Entry]  # the last few records, each on its own
    earlier: Pool | None  # records before `entries`

    def bears_out(self, test: Callable[[Json], bool]) -> bool:
        """Whether records that share no noise agree on a finding that passes `test`. One odd record never does."""
        if self.singles and all(any(map(test, entry.findings)) for entry in self.singles):
            return True
        return self.earlier is not None and any(map(test, self.earlier.findings or ()))


def follow(store: Store, sighting: Sighting, geometry: Geometry | None, *, alarm: AlarmStage) -> str:
    """Bring the tracks up to date, and return the news: new places and real growth.

    Tracks start only with an alarm, and its first needs no further proof.
    """
    tracks = store.tracks()
    live = [track for track in tracks if not track.ended]
    matches = _match(live, sighting.findings, geometry)
    newest, news = sighting.entries[-1], []
    for track in live:
        if track not in matches:
            ended = newest.time if alarm == "raising" and not track.seen else None  # the new alarm is about another
            store.save_track(replace(track, seen=False, ended=ended))
    for place, (finding, known) in enumerate(zip(sighting.findings, matches, strict=True)):
        if known:
            track = replace(known, finding=finding, last_seen=newest.time, seen=True, model=newest.model)
            if alarm == "raising" or _was_overstated(track, sighting):
                track = replace(track, announced=finding)
            elif alarm == "open" and _has_grown(track, sighting):
                news.append(growth(track.announced, finding))
                track = replace(track, announced=finding)
            elif alarm == "open" and not at_same_place(finding, track.announced) and _is_real(finding, sighting):
                news.append(
                    f"The damage that was placed in {where(track.announced)} is now placed in {where(finding)}."
                )
                told = [*finding["elements"], *track.announced["elements"]]  # so that slipping back is no news
                track = replace(track, announced=track.announced | {"elements": told, "place": ""})
        elif (alarm == "raising" and not place) or (alarm != "none" and _is_real(finding, sighting)):
            news.append(f"{'New damage' if live else 'The damage is now located'}: {worded(finding)}.")
            tracks.append(track := _start(len(tracks) + 1, finding, sighting))
        else:
            continue
        store.save_track(track)
        store.add_size(track.number, newest.id, size_from(finding, sighting.entries))
    return " ".join(news)


def end_unseen(store: Store, time: str) -> None:
    """Close the tracks of damage that is gone."""
    for track in store.tracks():
        if not (track.seen or track.ended):
            store.save_track(replace(track, ended=time))


def _start(number: int, finding: Json, sighting: Sighting) -> Track:
    entries = [*(sighting.earlier.entries if sighting.earlier else ()), *sighting.entries]
    showing = (entry for entry in entries if any(at_same_place(finding, each) for each in entry.findings))
    first, newest = next(showing, sighting.entries[0]), entries[-1]
    return Track(
        number=number,
        model=newest.model,
        first_seen=first.time,
        last_seen=newest.time,
        finding=finding,
        announced=finding,
    )


def _is_real(finding: Json, sighting: Sighting) -> bool:
    return sighting.bears_out(lambda other: at_same_place(finding, other))


def _has_grown(track: Track, sighting: Sighting) -> bool:
    """By `GROWTH`, and so that neither size lies in the other's interval. A support may change either way."""
    now, told = track.finding, track.announced
    sign = 1 if now["stiffness_loss"] >= 0 else -1
    size, before = sign * now["stiffness_loss"], sign * told["stiffness_loss"]
    bar = min(max(sign * told["low"], sign * told["high"]), before + 2 * GROWTH)  # a vague start must not hide growth
    return (
        size >= max(before + GROWTH, bar)
        and min(sign * now["low"], sign * now["high"]) > before
        and sighting.bears_out(lambda other: at_same_place(now, other) and sign * other["stiffness_loss"] > bar)
    )


def _was_overstated(track: Track, sighting: Sighting) -> bool:
    """Then growth counts from the smaller size."""
    now, bar = track.finding, abs(track.announced["stiffness_loss"]) - GROWTH
    return max(abs(now["low"]), abs(now["high"])) < bar and sighting.bears_out(
        lambda other: at_same_place(now, other) and abs(other["stiffness_loss"]) < bar
    )


def _match(tracks: Sequence[Track], findings: Sequence[Json], geometry: Geometry | None) -> list[Track | None]:
    """Each finding's track: one at its place, or else one that it has slipped away from to the next element."""

    def nodes(finding: Json) -> set[tuple[float, ...]]:
        ends = geometry.elements if geometry else ()
        return {tuple(node) for number in finding["elements"] if number <= len(ends) for node in ends[number - 1]}

    def is_beside(finding: Json, track: Track) -> bool:
        """Only a damage of the same size: one that is new must not pass for one that is known."""
        last = track.finding
        is_same_size = finding["low"] <= last["high"] and last["low"] <= finding["high"]
        return track.seen and is_same_size and bool(nodes(finding) & nodes(last))

    tests: tuple[Callable[[Json, Track], bool], ...] = (
        lambda finding, track: bool(finding["elements"]) and finding["elements"][0] in track.finding["elements"],
        lambda finding, track: at_same_place(finding, track.finding) or at_same_place(finding, track.announced),
        is_beside,
    )
    matches: list[Track | None] = [None] * len(findings)
    for test in tests:
        for place, finding in enumerate(findings):
            free = (track for track in tracks if track not in matches and test(finding, track))
            matches[place] = matches[place] or next(free, None)
    return matches
