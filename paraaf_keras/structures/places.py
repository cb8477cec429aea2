"""Words that an inspector can find with a tape. NumPy only, since this runs on the gateway. Elements count from 0."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.geometry import Geometry, Point

PART = re.compile(r" \(\d+/\d+\)$")  # as in "left column (3/21)"
UNNAMED = re.compile(r"(member|group|tag) \d+")
MAX_LISTED = 3  # more stretches or names than this are summed up
LEVEL = 1e-3  # coordinates that differ by less than this share of a length are the same


def centre(geometry: Geometry | None, elements: Iterable[int]) -> Point | None:
    """The elements' middle, each counting by its length."""
    if geometry is None or not len(lines := lines_of(geometry, elements)):
        return None
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    middle = np.average(lines.mean(axis=1), axis=0, weights=lengths if lengths.any() else None)
    return tuple((middle.round(6) + 0.0).tolist())


def spans(geometry: Geometry | None) -> tuple[tuple[float, float], ...]:
    """From and to along x, for each stretch between the supports of a straight beam. Other structures have none."""
    if geometry is None or not is_beam(size_of(geometry)):
        return ()
    stations = sorted({point[0] for point in geometry.supports})
    return tuple(pairwise(stations))


def place_of(geometry: Geometry | None, element_names: Sequence[str], elements: Iterable[int]) -> str:
    """Such as "span 2, 24 to 26 m" or "left column, 0.6 to 0.9 m up". Without geometry, the names alone."""
    chosen = sorted({int(element) for element in elements})
    if geometry is None or not chosen:
        return listed([element_names[element] for element in chosen])
    members = [PART.sub("", element_names[element]) for element in chosen]
    stretches = runs(geometry, chosen, [name if not UNNAMED.fullmatch(name) else "" for name in members])
    size, name_of = size_of(geometry), dict(zip(chosen, members, strict=True))
    if len(stretches) <= (MAX_LISTED if is_beam(size) else 2 if len(size) == 2 else 1):
        words = []
        for run in stretches:
            lines = lines_of(geometry, run)
            name = stretch_name(name_of[run[0]], name_of[run[-1]], lines, spans(geometry) if is_beam(size) else ())
            is_unique = not UNNAMED.fullmatch(name_of[run[0]]) and element_names.count(element_names[run[0]]) == 1
            along = (
                np.ptp(lines, axis=(0, 1)) > LEVEL * np.ptp(lines, axis=(0, 1)).max()
            )  # all that its name leaves open
            shown = size * along if is_unique and along.any() and not is_beam(size) else size
            words.append(f"{name}, {coordinates(lines, shown)}")
        return "; ".join(words)
    names = list(dict.fromkeys(members))
    plain = len(names) <= MAX_LISTED and not any(UNNAMED.fullmatch(name) for name in names)
    what = listed(names) if plain and len(names) > 1 else f"{len(chosen)} elements" + f" of {names[0]}" * plain
    return f"{what}, {coordinates(lines_of(geometry, chosen), size)}"


def place_at(geometry: Geometry | None, point: Point | None) -> str:
    """Such as "at 12.5 m" on a beam or "at x = 0.5 m, 0.6 m up" in a frame. Empty without a point."""
    if point is None:
        return ""
    return f"at {coordinates(np.array(point), size_of(geometry) if geometry else np.ones(len(point)))}"


def support_names(geometry: Geometry, points: Sequence[Point]) -> list[str]:
    """Such as "support at 12.5 m", and different for each point. Their height is given where they differ in it."""
    size = size_of(geometry)
    if size[:-1].any() and len({point[-1] for point in points}) == 1:
        size[-1] = 0
    names = [f"support at {coordinates(np.array(point), size)}" for point in points]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} (number {number})" for number, name in enumerate(names, 1)]


def lines_of(geometry: Geometry, elements: Iterable[int]) -> Floats:
    """(elements, 2, axes)."""
    return np.array([geometry.elements[element] for element in elements], dtype=float)


def size_of(geometry: Geometry) -> Floats:
    """(axes,): how far the elements extend."""
    return np.ptp(np.array(geometry.elements, dtype=float), axis=(0, 1))


def is_beam(size: Floats) -> bool:
    """Whether a structure of this size lies on one line along x."""
    return bool(size[1:].max() < LEVEL * size[0])


def runs(geometry: Geometry, elements: list[int], names: list[str]) -> list[list[int]]:
    """The elements, cut where the name changes or the next one does not carry on in a straight line."""
    lines = lines_of(geometry, elements)
    steps = lines[:, 1] - lines[:, 0]
    lengths = np.linalg.norm(steps, axis=1)
    joined = np.linalg.norm(lines[1:, 0] - lines[:-1, 1], axis=1) <= LEVEL * lengths[1:]
    straight = np.vecdot(steps[1:], steps[:-1]) >= (1 - LEVEL) * lengths[1:] * lengths[:-1]
    same = np.array(names[1:], dtype=object) == np.array(names[:-1], dtype=object)
    return [run.tolist() for run in np.split(np.array(elements), np.flatnonzero(~(joined & straight & same)) + 1)]


def stretch_name(first: str, last: str, lines: Floats, all_spans: Sequence[tuple[float, float]]) -> str:
    """From the names of a stretch's first and last member, with its span where a beam has several."""
    name = first if first == last else f"{first.split()[0]}s {first.split()[-1]} to {last.split()[-1]}"
    low, high = lines[..., 0].min(), lines[..., 0].max()
    margin = LEVEL * (high - low)
    within = [
        number for number, (start, end) in enumerate(all_spans, 1) if start + margin < high and low < end - margin
    ]
    if len(all_spans) < 2 or not within or "span" in name.lower():
        return name
    span = f"span {within[0]}" if len(within) == 1 else f"spans {within[0]} to {within[-1]}"
    return span if UNNAMED.fullmatch(first) else f"{name}, {span}"


def coordinates(points: Floats, size: Floats) -> str:
    """The range of `points` (..., axes) along each axis in which a structure of this `size` extends. The last is up."""
    decimals = 3 if size.max() < 5 else 2
    ranges = []
    for values in points.reshape(-1, len(size)).T:
        ends = (
            np.format_float_positional(round(end, decimals) + 0.0, trim="-") for end in (values.min(), values.max())
        )
        ranges.append(" to ".join(dict.fromkeys(ends)) + " m")
    words = [f"{axis} = {text}" for axis, text in zip("xy", ranges[:-1], strict=False)] + [f"{ranges[-1]} up"]
    shown = np.flatnonzero(size >= LEVEL * size.max()).tolist()
    return ranges[0] if shown == [0] else ", ".join(words[axis] for axis in shown)


def listed(names: list[str]) -> str:
    if len(names) > MAX_LISTED:
        return f"{', '.join(names[: MAX_LISTED - 1])} and {len(names) - MAX_LISTED + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
