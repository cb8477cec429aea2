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
    stretches = runs(geometry, chosen, ["" if UNNAMED.fullmatch(name) else name for name in members])
    size = size_of(geometry)
    if len(stretches) <= (MAX_LISTED if is_beam(size) else 2 if len(size) == 2 else 1):  # as many as stay short
        return "; ".join(stretch_words(geometry, element_names, run, size) for run in stretches)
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
    is_level = size[:-1].max() > LEVEL * size[-1] and len({point[-1] for point in points}) == 1
    names = [f"support at {coordinates(np.array(point), size, [len(size) - 1] * int(is_level))}" for point in points]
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


def stretch_words(geometry: Geometry, element_names: Sequence[str], run: list[int], size: Floats) -> str:
    lines = lines_of(geometry, run)
    first, last = (PART.sub("", element_names[run[end]]) for end in (0, -1))
    name = first if first == last else f"{first.split()[0]}s {first.split()[-1]} to {last.split()[-1]}"
    if is_beam(size):
        if (span := span_words(geometry, lines)) and "span" not in name.lower():
            name = span if UNNAMED.fullmatch(first) else f"{name}, {span}"
        return f"{name}, {coordinates(lines, size)}"
    # A name of its own says where in plan a member stands, though not where along it.
    reach = np.ptp(lines, axis=(0, 1))
    is_unique = not UNNAMED.fullmatch(first) and element_names.count(element_names[run[0]]) == 1
    known = np.flatnonzero(reach[:-1] < LEVEL * reach.max()).tolist() if is_unique else []
    return f"{name}, {coordinates(lines, size, known)}"


def span_words(geometry: Geometry, lines: Floats) -> str:
    """The spans that `lines` lie in, if the beam has several."""
    low, high, every = lines[..., 0].min(), lines[..., 0].max(), spans(geometry)
    margin = LEVEL * (high - low)
    within = [number for number, (start, end) in enumerate(every, 1) if start + margin < high and low < end - margin]
    if len(every) < 2 or not within:
        return ""
    return f"span {within[0]}" if len(within) == 1 else f"spans {within[0]} to {within[-1]}"


def coordinates(points: Floats, size: Floats, known: Sequence[int] = ()) -> str:
    """The range of `points` (..., axes) along each axis in which the structure has a `size`, unless `known`."""
    decimals = 3 if size.max() < 5 else 2
    ranges = []
    for values in points.reshape(-1, len(size)).T:
        ends = (
            np.format_float_positional(round(end, decimals) + 0.0, trim="-") for end in (values.min(), values.max())
        )
        ranges.append(" to ".join(dict.fromkeys(ends)) + " m")
    words = [f"{axis} = {text}" for axis, text in zip("xy", ranges[:-1], strict=False)] + [f"{ranges[-1]} up"]
    shown = [axis for axis in np.flatnonzero(size >= LEVEL * size.max()).tolist() if axis not in known]
    return ranges[0] if is_beam(size) else ", ".join(words[axis] for axis in shown or [-1])


def listed(names: list[str]) -> str:
    if len(names) > MAX_LISTED:
        return f"{', '.join(names[: MAX_LISTED - 1])} and {len(names) - MAX_LISTED + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
