"""Which measured mode is which of the model's."""

from functools import lru_cache

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.modal.types import Modes

# A pair costs (1 - MAC) + FREQUENCY_WEIGHT * log(frequency ratio)^2, so 10% in frequency weighs as 0.04 in MAC.
FREQUENCY_WEIGHT = 4.0
MAX_COST = 0.75
NOT_FOUND = -1
CLOSE = 0.03  # modes nearer in frequency than this turn into each other under a percent or so of stiffness
MOST_IN_GROUP = 4
INDEPENDENT = 0.3  # least singular value of unit shapes that can be unmixed without more than tripling their noise


def mac(first: Floats, second: Floats) -> Floats:
    """Modal assurance criterion (..., m, n) of shapes (..., m, sensors) and (n, sensors), over the entries both have.

    It is 1 where there is nothing to compare.
    """
    overlap = (first @ second.T) ** 2
    if np.isnan(overlap.sum()):
        has_first, has_second = ~np.isnan(first), ~np.isnan(second)
        first, second = np.where(has_first, first, 0), np.where(has_second, second, 0)
        overlap = (first @ second.T) ** 2
        lengths = (first**2 @ has_second.T) * (has_first @ (second**2).T)
    else:
        lengths = np.vecdot(first, first)[..., None] * np.vecdot(second, second)
    return (overlap + 1e-300) / (lengths + 1e-300)


def pairing_costs(frequencies: Floats, shapes: Floats, reference: Modes, shape_weight: float = 1.0) -> Floats:
    """Costs (..., measured modes, reference modes). The shapes have the reference's sensors."""
    distance = np.log(frequencies[..., None] / reference.frequencies)
    return FREQUENCY_WEIGHT * distance**2 + shape_weight * (1 - mac(shapes, reference.shapes))


@lru_cache(maxsize=64)
def close_groups(reference: Modes) -> list[list[int]]:
    """The sets of modes whose shapes can turn into each other, each in order of frequency."""
    order = np.argsort(reference.frequencies, kind="stable")
    if reference.turning is None:
        return _close_among(order, reference)
    labels = np.asarray(reference.turning)[order]
    return [group for label in np.unique(labels) if len(group := order[labels == label].tolist()) > 1]


def _close_among(modes: Integers, reference: Modes) -> list[list[int]]:
    """Split the modes at their widest gap until each part is close, and the sensors can tell its shapes apart."""
    if len(modes) < 2:
        return []
    gaps = np.diff(np.log(reference.frequencies[modes]))
    if gaps.max() < CLOSE and len(modes) <= min(MOST_IN_GROUP, len(reference.sensors) - 1):
        shapes = _unit(np.nan_to_num(reference.shapes[modes]))
        if np.linalg.svd(shapes, compute_uv=False)[-1] > INDEPENDENT:
            return [modes.tolist()]
    return [group for part in np.split(modes, [gaps.argmax() + 1]) for group in _close_among(part, reference)]


def mixture(shapes: Floats, basis: Floats) -> Floats:
    """The weights (..., m, n) of the `basis` (n, sensors) that best give shapes (..., m, sensors) where measured."""
    known = ~np.isnan(shapes)
    if known.all():
        return shapes @ np.linalg.pinv(basis)
    gram = (known[..., None, :] * basis) @ basis.T + 1e-9 * np.eye(len(basis))
    return np.linalg.solve(gram, (np.where(known, shapes, 0) @ basis.T)[..., None])[..., 0]


def turned_back(shapes: Floats, reference: Modes) -> Floats:
    """Paired shapes (..., modes, sensors), those of each close group recombined so as to be nearest the reference's.

    What is left of their change is the part that no turn can give. A shape whose partner is missing keeps its own part.
    """
    if not (groups := close_groups(reference)):
        return shapes
    shapes = np.array(shapes, dtype=float)
    for group in groups:
        measured, basis = _unit(shapes[..., group, :]), _unit(np.nan_to_num(reference.shapes[group]))
        weights = mixture(measured, basis)
        outside = measured - weights @ basis
        whole = (np.linalg.svd(weights, compute_uv=False)[..., -1] > INDEPENDENT)[..., None, None]
        signs = np.copysign(np.eye(len(group)), weights)
        gaps = np.isnan(outside)
        unmixed = np.linalg.solve(np.where(whole, weights, signs), np.where(gaps, 0, outside))
        gaps |= whole & gaps.any(axis=-2, keepdims=True)
        shapes[..., group, :] = np.where(gaps, np.nan, _unit(basis + unmixed))
    return shapes


def _unit(shapes: Floats) -> Floats:
    return shapes / (np.sqrt(np.nansum(shapes**2, axis=-1, keepdims=True)) + 1e-300)


def unmistakable_change(reference: Modes) -> float:
    """A squared modal change below which each mode is nearer to its own reference mode than to any other.

    The square root of the cost is a distance, so staying within half the least distance between two modes is enough.
    Close modes always need pairing, which turns them.
    """
    if close_groups(reference):
        return 0.0
    costs = pairing_costs(reference.frequencies, reference.shapes, reference)
    least = costs[~np.eye(len(costs), dtype=bool)].min(initial=MAX_COST)
    return float(least / 4 / FREQUENCY_WEIGHT)


def assign(costs: Floats, max_cost: float = MAX_COST) -> Integers:
    """For each reference mode, the row of `costs` that it pairs with at least total cost, or NOT_FOUND."""
    best = costs.argmin(axis=0)
    if len(set(best.tolist())) == len(best) and costs.min(axis=0).max() < max_cost:
        return best

    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    rows, columns = linear_sum_assignment(np.minimum(costs, max_cost))
    best[:] = NOT_FOUND
    best[columns] = np.where(costs[rows, columns] < max_cost, rows, NOT_FOUND)
    return best


def paired_rows(frequencies: Floats, shapes: Floats, reference: Modes, shape_weight: float = 1.0) -> Integers:
    """For each reference mode, which of these modes it is, or NOT_FOUND. The shapes have the reference's sensors."""
    if not len(frequencies):
        return np.full(len(reference.frequencies), NOT_FOUND)
    rows = assign(pairing_costs(frequencies, shapes, reference, shape_weight))
    for group in close_groups(reference):  # shapes that turn freely do not say which mode is which: their order does
        found = [mode for mode in group if rows[mode] != NOT_FOUND]
        rows[found] = sorted(rows[found], key=frequencies.__getitem__)
    return rows


def case_rows(case: Modes, shapes: Floats, reference: Modes, shape_weight: float = 1.0) -> Integers:
    """As `paired_rows`, but by the modes' numbers where both the case and the reference were tracked."""
    if case.tracks is None or reference.tracks is None:
        return paired_rows(case.frequencies, shapes, reference, shape_weight)
    rows = {track: row for row, track in enumerate(np.asarray(case.tracks).tolist())}
    return np.array([rows.get(track, NOT_FOUND) for track in reference.tracks.tolist()])


def pair(measured: Modes, reference: Modes, shape_weight: float = 1.0) -> tuple[Floats, Floats]:
    """The measured frequencies and shapes in the reference's order of modes and sensors, NaN where not found.

    The shapes of close modes are turned onto the reference's.
    """
    if not len(measured.frequencies):
        return np.full_like(reference.frequencies, np.nan), np.full_like(reference.shapes, np.nan)
    shapes = shapes_at(measured, reference.sensors)
    rows = paired_rows(measured.frequencies, shapes, reference, shape_weight)
    frequencies, shapes = measured.frequencies[rows], shapes[rows]
    if NOT_FOUND in rows.tolist():
        frequencies[rows == NOT_FOUND] = shapes[rows == NOT_FOUND] = np.nan
    return frequencies, turned_back(shapes, reference)


def paired_shape_sd(measured: Modes, frequencies: Floats) -> Floats:
    """The stated spread of each shape, for the `frequencies` that `pair` gave; NaN where there is none."""
    spreads = {} if measured.shape_sd is None else dict(zip(measured.frequencies, measured.shape_sd, strict=True))
    return np.array([spreads.get(frequency, np.nan) for frequency in frequencies])


def pair_batch(frequencies: Floats, shapes: Floats, reference: Modes) -> tuple[Floats, Floats]:
    """Put complete cases, (cases, modes) and (cases, modes, sensors), in the reference's order. Spare modes go."""
    costs = pairing_costs(frequencies, shapes, reference)
    rows = costs.argmin(axis=1)
    for case in np.flatnonzero((np.diff(np.sort(rows), axis=1) == 0).any(axis=1)):
        rows[case] = assign(costs[case], max_cost=np.inf)
    cases = np.arange(len(rows))[:, None]
    for group in close_groups(reference):
        rows[:, group] = rows[:, group][cases, frequencies[cases, rows[:, group]].argsort(axis=1)]
    return frequencies[cases, rows], turned_back(shapes[cases, rows], reference)


def shapes_at(modes: Modes, sensors: tuple[str, ...]) -> Floats:
    """The shapes at `sensors`, matched by name; NaN for a sensor that `modes` lacks."""
    if modes.sensors == sensors:
        return modes.shapes
    padded = np.column_stack([modes.shapes, np.full(len(modes.shapes), np.nan)])
    return padded[:, sensor_columns(modes.sensors, sensors)]


def numbered_sensors(count: int) -> tuple[str, ...]:
    """Names for shapes that come without any."""
    return tuple(f"column_{number}" for number in range(1, count + 1))


@lru_cache(maxsize=64)
def sensor_columns(given: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    """Where each wanted name is among the given ones, or NOT_FOUND. Letter case counts only to break a tie.

    Numbered columns, as a data set without names has, are in the wanted order.
    """
    if given == numbered_sensors(len(wanted)) and set(given).isdisjoint(wanted):
        return list(range(len(wanted)))
    exact = {name: column for column, name in enumerate(given)}
    folded = {name.casefold(): column for name, column in exact.items() if name not in wanted}
    return [exact.get(name, folded.get(name.casefold(), NOT_FOUND)) for name in wanted]
