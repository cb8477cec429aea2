"""Which measured mode is which of the model's."""

from functools import lru_cache

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.modal.types import Modes

# A pair costs (1 - MAC) + FREQUENCY_WEIGHT * log(frequency ratio)^2, so 10% in frequency weighs as 0.04 in MAC.
FREQUENCY_WEIGHT = 4.0
MAX_COST = 0.75
NOT_FOUND = -1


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


def unmistakable_change(reference: Modes) -> float:
    """A squared modal change below which each mode is nearer to its own reference mode than to any other.

    The square root of the cost is a distance, so staying within half the least distance between two modes is enough.
    """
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


def pair(measured: Modes, reference: Modes, shape_weight: float = 1.0) -> tuple[Floats, Floats]:
    """The measured frequencies and shapes in the reference's order of modes and sensors, NaN where not found."""
    if not len(measured.frequencies):
        return np.full_like(reference.frequencies, np.nan), np.full_like(reference.shapes, np.nan)
    shapes = shapes_at(measured, reference.sensors)
    rows = assign(pairing_costs(measured.frequencies, shapes, reference, shape_weight))
    frequencies, shapes = measured.frequencies[rows], shapes[rows]
    if NOT_FOUND in rows.tolist():
        frequencies[rows == NOT_FOUND] = shapes[rows == NOT_FOUND] = np.nan
    return frequencies, shapes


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
    return frequencies[cases, rows], shapes[cases, rows]


def shapes_at(modes: Modes, sensors: tuple[str, ...]) -> Floats:
    """The shapes at `sensors`, matched by name; NaN for a sensor that `modes` lacks."""
    if modes.sensors == sensors:
        return modes.shapes
    padded = np.column_stack([modes.shapes, np.full(len(modes.shapes), np.nan)])
    return padded[:, sensor_columns(modes.sensors, sensors)]


@lru_cache(maxsize=64)
def sensor_columns(given: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    """Where each wanted name is among the given ones, or NOT_FOUND. Letter case counts only to break a tie."""
    exact = {name: column for column, name in enumerate(given)}
    folded = {name.casefold(): column for name, column in exact.items() if name not in wanted}
    return [exact.get(name, folded.get(name.casefold(), NOT_FOUND)) for name in wanted]
