"""Measured modes as a change from what the healthy structure would give under the same conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import isnan

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.inference.metric import Spread, mode_of_entries
from paraaf_keras.modal.change import align, apply_change, modal_change
from paraaf_keras.modal.pairing import (
    NOT_FOUND,
    assign,
    pair,
    paired_rows,
    paired_shape_sd,
    pairing_costs,
    shapes_at,
    turned_back,
    unmistakable_change,
)
from paraaf_keras.modal.types import Modes

STRAY_BAND = (0.02, 1.05)  # times the lowest and the highest healthy frequency: where damage could have moved a mode
WELL_PAIRED = 0.1  # a cost of pairing below which no other could be right
BY_FREQUENCY = 0.001  # the weight of shapes that are in doubt
UNMOVED = 0.01  # frequencies that all stay this near the healthy ones are those modes, whatever their shapes
NOISE_STEP = 1.2  # stated variances are rounded to its powers, so that what is prepared for one case serves others
POOLED_SHARE = 0.25  # of the records must have a mode for it to count
OUTLIER_TAIL = 4.0  # in a pool, a mode far from the other records' counts less, as under Student's t with this tail

_unmistakable = lru_cache(64)(unmistakable_change)


@dataclass(frozen=True, eq=False)
class Measurement:
    reference: Modes
    frequencies: Floats  # as measured, in the reference's order; NaN for a mode that was not found
    change: Floats  # less the expected mean; NaN in gaps
    expectation: Expectation
    stated: Floats | None = None  # (modes,): how many times the usual variance each shape has, if any has more
    strays: tuple[int, ...] = ()  # modes that are filled with a measured one that is not like them

    @classmethod
    def usual(cls, healthy: HealthyState) -> "Measurement":
        """A complete one in mild weather, without noise."""
        expectation = healthy.expect()
        return cls(healthy.reference, healthy.reference.frequencies, expectation.mean, expectation)

    @property
    def complete(self) -> bool:
        return not isnan(self.change @ self.change)

    @cached_property
    def spread(self) -> Spread:
        expectation, variances = self.expectation, self.expectation.deviations**2
        if self.stated is not None:
            # What exceeds the usual noise is taken to be white, so it weighs most at the usually quiet sensors.
            shapes = variances[len(self.stated) :].reshape(len(self.stated), -1)
            shapes += (self.stated[:, None] - 1) * shapes.mean(axis=1, keepdims=True)
        return Spread(variances, np.vstack([expectation.factors, expectation.unseen])).without(np.isnan(self.change))

    def without(self, modes: Sequence[int]) -> "Measurement":
        gone = np.isin(mode_of_entries(self.reference), modes)
        return replace(
            self,
            frequencies=np.where(gone[: len(self.frequencies)], np.nan, self.frequencies),
            change=np.where(gone, np.nan, self.change),
            strays=tuple(mode for mode in self.strays if mode not in modes),
        )


def measure(modes: Modes, healthy: HealthyState) -> Measurement:
    """Pair one case's modes with the healthy ones, and take off what its temperatures explain."""
    reference, frequencies = healthy.reference, modes.frequencies
    strays: tuple[int, ...] = ()
    in_order = modes.sensors == reference.sensors and modes.shapes.shape == reference.shapes.shape
    if in_order:
        change = modal_change(frequencies, modes.shapes, reference)
    if not (in_order and change @ change < _unmistakable(reference)):
        frequencies, shapes = _pair(modes, reference)
        change = modal_change(frequencies, shapes, reference)
        expectation = healthy.expect(change, modes.temperatures)
        if strays := _fill_with_strays(frequencies, shapes, modes, reference):
            change = modal_change(frequencies, shapes, reference)
    else:
        expectation = healthy.expect(change, modes.temperatures)
    stated = None if modes.shape_sd is None else _stated_noise(paired_shape_sd(modes, frequencies), expectation)
    return Measurement(reference, frequencies, change - expectation.mean, expectation, stated, strays)


def pooled(measurements: Sequence[Measurement]) -> Measurement:
    """The robust mean of several measurements of one state, with the smaller scatter that it has."""
    reference, modes = measurements[0].reference, mode_of_entries(measurements[0].reference)
    stray = np.array([np.isin(range(len(reference.frequencies)), one.strays) for one in measurements])
    usually_stray = 2 * stray.sum(axis=0) > len(measurements)
    changes = np.where((stray & ~usually_stray)[:, modes], np.nan, [one.change for one in measurements])
    measured = ~np.isnan(changes)
    usual = measured.sum(axis=0) >= POOLED_SHARE * len(measurements)
    variances = np.array([one.spread.variances + (one.expectation.scatter**2).sum(axis=0) for one in measurements])

    # A shape that is far from the reference's can come with either sign, so all take that of the fullest record.
    frequencies, shapes = apply_change(changes, reference)
    fullest = np.nan_to_num(shapes[measured.sum(axis=1).argmax()])
    fullest = np.where(fullest.any(axis=1, keepdims=True), fullest, reference.shapes)
    changes[:, len(fullest) :] = (align(shapes, fullest) - reference.shapes).reshape(len(changes), -1)
    mean, weights = _robust_mean(changes, measured & usual, variances, reference)

    widest = max(measurements, key=lambda one: (len(one.expectation.unseen), len(one.expectation.drift))).expectation
    counts = np.maximum(weights.sum(axis=0) ** 2 / (np.square(weights).sum(axis=0) + 1e-300), 1)
    left = np.sqrt(widest.lasting + (1 - widest.lasting) / counts)
    typical = np.where(measured, [one.spread.variances for one in measurements], 0) * weights
    deviations = np.where(usual, np.sqrt(typical.sum(axis=0) / (weights.sum(axis=0) + 1e-300)), widest.deviations)
    expectation = replace(widest, deviations=left * deviations, scatter=left * widest.scatter)
    typical_hz = np.ma.median(np.ma.masked_invalid([one.frequencies for one in measurements]), axis=0).filled(np.nan)
    frequencies = np.where(usual[: len(typical_hz)], typical_hz, np.nan)
    strays = tuple(np.flatnonzero(usually_stray).tolist())
    return Measurement(reference, frequencies, np.where(usual, mean, np.nan), expectation, strays=strays)


def _pair(modes: Modes, reference: Modes) -> tuple[Floats, Floats]:
    """As `pair`. Where shapes pair badly, sensors may be at fault: then by frequency, or without the worst sensor."""
    shapes, sensors = shapes_at(modes, reference.sensors), len(reference.sensors)
    if sensors < 4 or not len(shapes):
        return pair(modes, reference)
    fewer = int(len(shapes) < len(reference.frequencies))  # the side that has a partner for each of its modes
    costs = pairing_costs(modes.frequencies, shapes, reference).min(axis=fewer)
    if costs.max() < WELL_PAIRED:
        return pair(modes, reference)
    by_frequency = paired_rows(modes.frequencies, shapes, reference, BY_FREQUENCY)
    ratios = np.log(modes.frequencies[by_frequency] / reference.frequencies)
    if NOT_FOUND not in by_frequency and np.abs(ratios - np.median(ratios)).max() < UNMOVED:
        rows = by_frequency
    else:
        each_left_out = np.where(np.eye(sensors, dtype=bool)[:, None], np.nan, shapes)
        totals = pairing_costs(modes.frequencies, each_left_out, reference).min(axis=1 + fewer).sum(axis=1)
        best = each_left_out[totals.argmin()] if totals.min() < costs.sum() / 2 else shapes
        rows = paired_rows(modes.frequencies, best, reference)
    found = np.where(rows == NOT_FOUND, np.nan, 1)
    return found * modes.frequencies[rows], turned_back(found[:, None] * shapes[rows], reference)


def _robust_mean(changes: Floats, used: Flags, variances: Floats, reference: Modes) -> tuple[Floats, Floats]:
    """The weighted mean of (cases, entries), and the weights. A mode weighs less the further it is from the rest."""
    own = mode_of_entries(reference)[:, None] == np.arange(len(reference.frequencies))
    values = np.where(used, changes, 0)
    mean = np.ma.median(np.ma.masked_array(values, ~used), axis=0).filled(0)
    for _ in range(3):
        distances = (used * (values - mean) ** 2 / variances) @ own / np.maximum(used @ own.astype(float), 1)
        typical = np.ma.median(np.ma.masked_equal(distances, 0), axis=0).filled(1).clip(1)
        weights = used / variances / ((OUTLIER_TAIL + distances / typical) @ own.T)
        mean = (weights * values).sum(axis=0) / (weights.sum(axis=0) + 1e-300)
    return mean, weights


def _fill_with_strays(frequencies: Floats, shapes: Floats, modes: Modes, reference: Modes) -> tuple[int, ...]:
    """Put measured modes that paired with nothing where modes are missing: severe damage can change one utterly."""
    if not len(missing := np.flatnonzero(np.isnan(frequencies))):
        return ()
    low, high = STRAY_BAND[0] * reference.frequencies.min(), STRAY_BAND[1] * reference.frequencies.max()
    spare = modes.only(
        ~np.isin(modes.frequencies, frequencies) & (low < modes.frequencies) & (modes.frequencies < high)
    )
    if not len(spare.frequencies):
        return ()
    spare_shapes = shapes_at(spare, reference.sensors)
    rows = assign(pairing_costs(spare.frequencies, spare_shapes, reference)[:, missing], np.inf)
    missing, rows = missing[rows != NOT_FOUND], rows[rows != NOT_FOUND]
    frequencies[missing], shapes[missing] = spare.frequencies[rows], spare_shapes[rows]
    return tuple(missing.tolist())


def _stated_noise(shape_sd: Floats, expectation: Expectation) -> Floats | None:
    """A weakly excited record states a spread of its shapes that is above the usual one."""
    usual = expectation.deviations[len(shape_sd) :].reshape(len(shape_sd), -1) ** 2
    if not usual.size:
        return None
    steps = np.round(np.log(np.fmax(shape_sd**2 / usual.mean(axis=1), 1).clip(max=1e6)) / np.log(NOISE_STEP))
    return NOISE_STEP**steps if steps.any() else None
