"""Which elements are damaged, and by how much."""

from itertools import product

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import Structure

SINGLE_SHARE = 2100 / 12400  # as in the paper's data
# Positions along the list of elements, in 70ths: on the paper's frame, a column element with the beam above it.
PAIRS = [(2 + 3 * storey, 23 + 4 * storey) for storey in range(7)]
TRIPLES = [(2 + 3 * storey, 23 + 4 * storey, 69 - 3 * storey) for storey in range(0, 7, 2)]


def draw_losses(structure: Structure, kind: str, count: int, healthy: float, rng: np.random.Generator) -> Floats:
    """Stiffness losses (count, elements) of `random` or `grouped` scenarios, a share `healthy` of them intact."""
    draws = {"random": _random_losses, "grouped": _grouped_losses}
    if kind not in draws:
        raise InputError(f"unknown scenarios {kind!r}: use {' or '.join(draws)}")
    if not 0 <= healthy <= 1:
        raise InputError(f"the share of healthy cases must be from 0 to 1, got {healthy}")
    losses = draws[kind](structure, count, rng)
    losses[rng.permutation(count)[: round(healthy * count)]] = 0
    return losses


def _levels(structure: Structure) -> Floats:
    """Steps of 1% up to the largest loss."""
    steps = max(round(100 * structure.max_loss), 1)
    return (np.arange(1, steps + 1) * structure.max_loss / steps).round(12)


def _random_losses(structure: Structure, count: int, rng: np.random.Generator) -> Floats:
    elements, levels = len(structure.element_names), _levels(structure)
    most = min(structure.max_elements, elements)
    sizes = np.where(rng.random(count) < SINGLE_SHARE, 1, rng.integers(min(2, most), most + 1, count))
    losses = np.zeros((count, elements))
    for top in range(elements - most, elements):  # Floyd's sampling without replacement, on all cases at once
        cases = np.flatnonzero(sizes >= elements - top)
        picks = rng.integers(0, top + 1, len(cases))
        losses[cases, np.where(losses[cases, picks] > 0, top, picks)] = rng.choice(levels, len(cases))
    return losses


def _grouped_losses(structure: Structure, count: int, rng: np.random.Generator) -> Floats:
    """A grid of levels on each element and on a few fixed groups, shuffled. No point repeats before all are used."""
    elements, levels = len(structure.element_names), _levels(structure)
    groups = [tuple(sorted({(place - 1) * elements // 70 for place in places})) for places in PAIRS + TRIPLES]
    groups = list(dict.fromkeys([(i,) for i in range(elements)] + groups))
    grid = [
        (group, point)
        for group in groups
        if len(group) <= structure.max_elements
        for point in product(levels if len(group) < 3 else levels[::-3], repeat=len(group))
    ]
    losses = np.zeros((count, elements))
    for case, index in enumerate(np.resize(rng.permutation(len(grid)), count)):
        group, point = grid[index]
        losses[case, group] = point
    return losses
