"""Single samples that a logger got wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.signals.record import Record

SPIKE_HEIGHT = 7.0  # robust standard deviations, which one Gaussian sample in 4e11 reaches
AROUND = np.arange(3, 35)  # the samples to each side that are a glitch's surroundings


def without_glitches(record: Record) -> Record:
    """The record with NaN in place of its glitches."""
    return blanked(record, find_glitches(record.samples))


def blanked(record: Record, glitches: Sequence[Integers]) -> Record:
    """The record with NaN in these rows of each channel."""
    if not any(map(len, glitches)):
        return record
    samples = record.samples.copy()
    for column, rows in enumerate(glitches):
        samples[rows, column] = np.nan
    return replace(record, samples=samples)


def find_glitches(samples: Floats) -> list[Integers]:
    """For each channel, the rows where lone values tower over their surroundings, and nothing rings after them."""
    some = np.sort(samples[:: len(samples) // 2000 + 1].T)  # NaN comes last
    found = []
    for values, ordered in zip(samples.T, some, strict=True):
        ordered = ordered[np.isfinite(ordered)].astype(float)
        low, centre, high = ordered[len(ordered) * np.arange(1, 4) // 4] if len(ordered) else (0.0, 0.0, 0.0)
        size = np.abs(values - float(centre))
        found.append(_lone(size, np.flatnonzero(size > SPIKE_HEIGHT * float(high - low) / 1.35), samples))
    return found


def _lone(size: Floats, tall: Integers, samples: Floats) -> Integers:
    tall = tall[np.isfinite(size[tall])]
    if not len(tall):
        return tall
    size[~np.isfinite(size)] = 0
    step, lone = size[size > 0].min(), []  # a coarse converter's smallest move is no glitch
    for rows in np.array_split(tall, len(tall) // 10_000 + 1):
        for reach in (AROUND[:5], AROUND):  # the nearest already rule out most of a ringing signal
            around = size.take(rows[:, None] + np.r_[-reach, reach], mode="wrap")
            rows = rows[size[rows] / 4 > np.maximum(np.partition(around, -4)[:, -4], step)]
        lone.append(rows)
    rows = np.concatenate(lone)
    judged = rows[:1000]
    before, after = (np.ptp(samples[(judged[:, None] + side * AROUND) % len(samples)], axis=1) for side in (-1, 1))
    blows = np.flatnonzero((after / 3 > before).any(axis=1))
    return np.delete(rows, blows) if 2 * len(blows) < len(judged) else rows[:0]
