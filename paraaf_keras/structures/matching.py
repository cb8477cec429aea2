"""Lay a model's modes over measured ones, when the model may be far off and its close modes may be any mix."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.modal.change import align
from paraaf_keras.modal.pairing import CLOSE, FREQUENCY_WEIGHT, MAX_COST, mac
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.solvers.exact import seen_modes

DISTINCT = 0.1  # shapes are told apart if no mix of them is shorter than this share of the longest


@dataclass(frozen=True, eq=False)
class Match:
    """Pairs of a model's mode and a measured one, in the model's order. All arrays start with (pairs,)."""

    modes: Integers  # of the model
    rows: Integers  # of the measured modes
    mixes: Floats  # (pairs, model's modes): each mode, turned within its group and signed like the measured one
    groups: list[list[int]]  # of the model's close modes
    frequencies: Floats  # of the mixes
    shapes: Floats  # of the mixes, at unit length
    measured: Modes

    @property
    def errors(self) -> Floats:
        """The logarithm of each measured frequency over the model's."""
        return np.log(self.measured.frequencies / self.frequencies)

    @property
    def measured_shapes(self) -> Floats:
        """With the length that the model's have over the measured entries."""
        return align(self.measured.shapes, self.shapes)

    @property
    def macs(self) -> Floats:
        """NaN where there is no shape to compare."""
        comparable = np.isfinite(self.measured.shapes).sum(axis=1) > 1
        return np.where(comparable, mac(self.measured.shapes, self.shapes).diagonal(), np.nan)


def match(frequencies: Floats, readings: Floats, measured: Modes, most: int) -> Match:
    """Up to `most` pairs, the lowest, for a model's mass-normalised `readings` at the sensors of `measured`."""
    groups = mixing_groups(frequencies, readings)
    costs = shape_costs(readings, groups, measured.shapes)
    costs += FREQUENCY_WEIGHT * np.log(frequencies[:, None] / measured.frequencies) ** 2
    modes, rows = linear_sum_assignment(np.minimum(costs, MAX_COST))
    good = np.flatnonzero(costs[modes, rows] < MAX_COST)[:most]
    modes, rows = modes[good], rows[good]

    mixes = np.eye(len(frequencies))[modes]
    for group in groups:
        if len(pairs := np.flatnonzero(np.isin(modes, group))):
            block = np.ix_(pairs, np.array(group))
            wanted = np.array([mix_for(readings[group], shape) for shape in measured.shapes[rows[pairs]]])
            left, _, right = np.linalg.svd(wanted + 1e-6 * mixes[block], full_matrices=False)
            mixes[block] = left @ right  # the nearest that are orthogonal
    mixes *= np.copysign(1, np.nansum(mixes @ readings * measured.shapes[rows], axis=1))[:, None]
    shapes = mixes @ readings
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return Match(modes, rows, mixes, groups, np.sqrt(mixes**2 @ frequencies**2), shapes, measured.only(rows))


def mixing_groups(frequencies: Floats, readings: Floats) -> list[list[int]]:
    """Runs of close modes whose mix the sensors can tell."""
    seen = np.flatnonzero(seen_modes(readings))
    groups = []
    for run in np.split(seen, 1 + np.flatnonzero(np.diff(np.log(frequencies[seen])) > CLOSE)):
        if 1 < len(run) < readings.shape[1] and np.linalg.cond(readings[run]) < 1 / DISTINCT:
            groups.append(run.tolist())
    return groups


def mix_for(readings: Floats, shape: Floats) -> Floats:
    """The unit mix of these modes that is most like `shape`; zero if too few of its entries are known."""
    known = np.isfinite(shape)
    if known.sum() <= len(readings):
        return np.zeros(len(readings))
    mix = np.linalg.lstsq(readings[:, known].T, shape[known])[0]
    return mix / (np.linalg.norm(mix) + 1e-300)


def shape_costs(readings: Floats, groups: list[list[int]], shapes: Floats) -> Floats:
    """(model's modes, measured modes): 1 - MAC, with the best mix for a close mode. Infinite if no sensor moves."""
    costs = 1 - mac(readings, shapes)
    for group in groups:
        best = np.array([mix_for(readings[group], shape) for shape in shapes]) @ readings[group]
        costs[group] = 1 - mac(best, shapes).diagonal() + 1e-3 * costs[group]
    costs[~seen_modes(readings)] = np.inf
    return costs


def common_factor(frequencies: Floats, readings: Floats, measured: Modes, most: int) -> tuple[float, float]:
    """The factor on all frequencies at which `most` of the model's modes pair best, and the mean distance left.

    A pair's distance is the root of its pairing cost. Of factors that do about as well, the nearest to 1 wins.
    """
    ratios = np.log(measured.frequencies / frequencies[:, None])
    trials = np.unique(np.append(ratios, 0).round(2))
    costs = shape_costs(readings, mixing_groups(frequencies, readings), measured.shapes).clip(0)
    count = min(most, *ratios.shape)

    def distance(log: float) -> float:
        distances = np.sqrt(np.minimum(costs + FREQUENCY_WEIGHT * (ratios - log) ** 2, MAX_COST))
        return float(np.sort(distances[linear_sum_assignment(distances)])[:count].mean())

    best = min(trials.tolist(), key=lambda log: distance(log) + min(0.4 * log**2, 0.1) + 0.01 * abs(log))
    return float(np.exp(best)), distance(best)
