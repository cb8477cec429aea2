"""Which elements are damaged, and by how much."""

from itertools import product

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import Structure

SINGLE_SHARE = 2100 / 12400  # as in the paper's data
SLICES = 7  # of a structure, each with a fixed group of elements: the paper's frame has as many storeys
# Where a slice's group lies, as shares along the slice and across it: a storey's column, beam and other column.
GROUP_PLACES = np.array([[0.5, 0.0], [1.0, 0.4], [0.4, 1.0]])

Draw = tuple[Integers, Floats]  # elements and their losses, both (cases, most at once); a loss of 0 fills up a row


def draw_losses(
    structure: Structure, kind: str, count: int, healthy: float, rng: np.random.Generator, among: Integers | None = None
) -> sparse.csr_array:
    """Stiffness losses (count, elements) of `random` or `grouped` scenarios, a share `healthy` of them intact.

    Random ones damage only the elements `among`, if given.
    """
    if kind not in ("random", "grouped"):
        raise InputError(f"unknown scenarios {kind!r}: use random or grouped")
    if not 0 <= healthy <= 1:
        raise InputError(f"the share of healthy cases must be from 0 to 1, got {healthy}")
    total = len(structure.element_names)
    among = np.arange(total) if among is None else among
    elements, losses = _random(structure, among, count, rng) if kind == "random" else _grouped(structure, count, rng)
    losses[rng.permutation(count)[: round(healthy * count)]] = 0
    cases, places = np.nonzero(losses)
    return sparse.csr_array((losses[cases, places], (cases, elements[cases, places])), shape=(count, total))


def _levels(structure: Structure) -> Floats:
    """Steps of 1% up to the largest loss."""
    steps = max(round(100 * structure.max_loss), 1)
    return (np.arange(1, steps + 1) * structure.max_loss / steps).round(12)


def _random(structure: Structure, among: Integers, count: int, rng: np.random.Generator) -> Draw:
    levels, most = _levels(structure), min(structure.max_elements, len(among))
    sizes = np.where(rng.random(count) < SINGLE_SHARE, 1, rng.integers(min(2, most), most + 1, count))
    chosen, losses = np.full((count, most), -1), np.zeros((count, most))
    for place, top in enumerate(range(len(among) - most, len(among))):  # Floyd's sampling, on all cases at once
        cases = np.flatnonzero(sizes >= len(among) - top)
        picks = rng.integers(0, top + 1, len(cases))
        chosen[cases, place] = np.where((chosen[cases] == picks[:, None]).any(axis=1), top, picks)
        losses[cases, place] = rng.choice(levels, len(cases))
    return among[chosen], losses


def _grouped(structure: Structure, count: int, rng: np.random.Generator) -> Draw:
    """A grid of levels on each element and on a few fixed groups, shuffled. No point repeats before all are used."""
    levels, most = _levels(structure), len(GROUP_PLACES)
    singles = [(element,) for element in range(len(structure.element_names))]
    groups = [group for group in dict.fromkeys(singles + _groups(structure)) if len(group) <= structure.max_elements]
    grids = {size: np.array([*product(levels if size < most else levels[::-3], repeat=size)]) for size in (1, 2, most)}
    elements = np.repeat([(*group, 0, 0)[:most] for group in groups], [len(grids[len(group)]) for group in groups], 0)
    padded = {size: np.pad(grid, ((0, 0), (0, most - size))) for size, grid in grids.items()}
    points = np.resize(rng.permutation(len(elements)), count)
    return elements[points], np.vstack([padded[len(group)] for group in groups])[points]


def _groups(structure: Structure) -> list[tuple[int, ...]]:
    """A pair in each slice of the structure's longest extent, and a triple in every other one."""
    order = np.arange(len(structure.element_names)) + 0.5
    ends = (
        np.array(structure.drawing.elements) if structure.drawing else np.dstack([order[:, None], 0 * order[:, None]])
    )
    low, extent = ends.min(axis=(0, 1)), np.ptp(ends, axis=(0, 1))
    centres = ((ends.mean(axis=1) - low) / np.where(extent, extent, 1))[:, np.argsort(-extent)[:2]] * [SLICES, 1]
    nearest = [
        [int(np.linalg.norm(centres - place, axis=1).argmin()) for place in GROUP_PLACES + np.array([start, 0])]
        for start in range(SLICES)
    ]
    return [tuple(sorted(set(group))) for group in [three[:2] for three in nearest] + nearest[::2]]
