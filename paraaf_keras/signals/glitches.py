"""Single samples that a logger got wrong."""

from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.signals.record import Record

SPIKE_HEIGHT = 7.0  # robust standard deviations, which one Gaussian sample in 4e11 reaches


def without_glitches(record: Record) -> Record:
    """The record with NaN in place of its glitches."""
    found = [find_glitches(values, record.samples) for values in record.samples.T]
    if not any(map(len, found)):
        return record
    samples = record.samples.copy()
    for column, rows in enumerate(found):
        samples[rows, column] = np.nan
    return replace(record, samples=samples)


def find_glitches(values: Floats, samples: Floats) -> Integers:
    """Where lone `values` tower over their surroundings, and none of the record's `samples` ring as after a blow."""
    some = values[:: len(values) // 2000 + 1]
    some = some[np.isfinite(some)]
    if not len(some):
        return np.empty(0, int)
    centre = np.median(some)
    size = np.abs(values - centre)
    size[~np.isfinite(size)] = 0
    tall = np.flatnonzero(size > SPIKE_HEIGHT * 1.48 * np.median(np.abs(some - centre)))
    if not len(tall):
        return tall
    tall = tall[np.argsort(size[tall])[-50_000:]]
    reach = np.arange(3, 35)
    surroundings = np.quantile(size.take(tall[:, None] + np.r_[-reach, reach], mode="wrap"), 0.95, axis=1)
    lone = tall[size[tall] > 4 * np.maximum(surroundings, size[size > 0].min())][-1000:]
    before, after = (samples[(lone[:, None] + side * reach) % len(samples)].std(axis=1) for side in (-1, 1))
    blows = (after > 3 * before).any(axis=1)
    return np.sort(lone[~blows]) if 2 * blows.sum() < len(blows) else lone[:0]
