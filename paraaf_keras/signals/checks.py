"""Sensor faults that show in a record alone: dead, stuck, clipped, spiking, gappy and duplicated channels."""

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.modal.types import Fault
from paraaf_keras.signals.glitches import blanked, find_glitches
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import Complexes

FEW_SAMPLES = 8  # that any channel may lack or have wrong, and more by these shares of its length:
OWN_GAPS, GLITCHES = 0.0005, 0.0001
SHARED_GAPS = 0.25  # share that all may lack at once: the logger's fault, and it distorts no shape
STUCK_RUN = 32  # equal samples in a row
CLIPPED_COUNT = 8  # samples at the very end of the range
SEGMENT, SEGMENTS = 256, 256  # of the coarse spectra that tell a signal from electronic noise


def check_sensors(record: Record) -> tuple[Fault, ...]:
    """At most one fault a channel, in the order of the channels."""
    return screen(record)[1]


def screen(record: Record) -> tuple[Record, tuple[Fault, ...]]:
    """The record with NaN in place of its glitches, and its faults.

    A channel without a fault can still hold NaN: a few samples, or a gap that all channels share. Both of two
    duplicated channels are named, because nothing tells which one is the copy.
    """
    glitches = find_glitches(record.samples)
    record = blanked(record, glitches)
    samples = record.samples
    present = np.isfinite(samples)
    logged = np.ones(len(samples), bool) if present.all() else present.any(axis=1)
    silent, copies = _noise_only(samples), _duplicated(samples)
    faults = []
    for index, channel in enumerate(record.channels):
        values = np.ascontiguousarray(samples[:, index])
        finite = np.isfinite(values)
        known = values if finite.all() else values[finite]
        own_gaps = logged.sum() - len(known) - len(glitches[index])
        if not known.any():
            fault = "dead"
        elif known.min() == known.max():
            fault = "stuck"
        elif len(glitches[index]) > FEW_SAMPLES + GLITCHES * len(values):
            fault = "spiking"
        elif own_gaps > FEW_SAMPLES + OWN_GAPS * len(values) or logged.mean() < 1 - SHARED_GAPS:
            fault = "gappy"
        elif silent[index]:
            fault = "dead"
        elif _is_clipped(known):
            fault = "clipped"
        elif _is_stuck(values, samples):
            fault = "stuck"
        elif copies[index]:
            fault = "duplicated"
        else:
            continue
        faults.append(Fault(channel, fault))
    return record, tuple(faults)


def _is_clipped(values: Floats) -> bool:
    """Samples pile up at an end of the range, on a rail that may waver by a few counts.

    There are then over twice as many at the very end as just inside it. Or the outer 0.2% of the range holds more
    than the next 4% does, where even a pure sine has only a quarter as many.
    """
    low, high = values.min(), values.max()
    width = (high - low) / 500
    for end, outer in ((low, values <= low + width), (high, values >= high - width)):
        if np.count_nonzero(outer) < CLIPPED_COUNT or np.count_nonzero(outer[1:] > outer[:-1]) < 2:
            continue
        distance = np.abs(values - end)
        step = distance[distance > 0].min()  # a coarse converter has no level nearer than this
        exact, rail = np.count_nonzero(distance == 0), np.count_nonzero(outer)
        inside = np.count_nonzero(distance <= max(1.5 * step, 2.5 * width)) - exact
        if step < (high - low) / 4 and exact >= CLIPPED_COUNT and exact > 2 * inside:
            return True
        if step < width and rail > np.count_nonzero(distance <= 21 * width) - rail:
            return True
    return False


def _is_stuck(values: Floats, samples: Floats) -> bool:
    """A lively signal freezes. Motion that dies away below the converter's step does not count."""
    repeats = values[1:] == values[:-1]
    if np.count_nonzero(repeats) < STUCK_RUN:
        return False
    runs = np.flatnonzero(np.diff(repeats, prepend=False, append=False)).reshape(-1, 2)
    steps = np.abs(np.diff(values))
    lively = 4 * np.min(steps, where=steps > 0, initial=np.inf)
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= STUCK_RUN]:
        lead_in = steps[max(start - STUCK_RUN, 0) : start] if start else steps[stop : stop + STUCK_RUN]
        alone = (np.ptp(samples[start:stop], axis=0) > 0).any()
        if lead_in.mean() > lively and (alone or (start > 0 and stop - start > SHARED_GAPS * len(values))):
            return True
    return False


def _duplicated(samples: Floats) -> Flags:
    """Channels that repeat another digit for digit. Neighbouring sensors may move alike, but their noise differs."""
    some = samples[:: len(samples) // 500 + 1].T
    telling = np.isfinite(some) & (some != np.roll(some, 1, axis=1))
    agreements = np.array([((some == row) & used).sum(axis=1) for row, used in zip(some, telling, strict=True)])
    np.fill_diagonal(agreements, 0)
    return agreements.max(axis=1) > np.maximum(0.98 * telling.sum(axis=1), 20)


def _noise_only(samples: Floats) -> Flags:
    """Channels with no spectral peak and nothing in common with any other, while most others do show motion."""
    most = min(len(samples) // SEGMENT, SEGMENTS)
    if most < 16:
        return np.zeros(samples.shape[1], bool)
    for count in sorted({min(most, 32), most}):  # a few segments mostly show a peak in every channel
        spectra, power = _coarse_spectra(samples, count)
        valleys = np.maximum(np.minimum.accumulate(power), np.minimum.accumulate(power[::-1])[::-1])
        plain = (power / valleys).max(axis=0) < np.exp(9 / np.sqrt(count))
        if not plain.any():
            return plain
    units = (spectra / np.sqrt(count * power)).transpose(1, 2, 0)
    coherence = np.abs(units @ units.conj().transpose(0, 2, 1)).max(axis=0) ** 2
    np.fill_diagonal(coherence, 0)
    plain &= coherence.max(axis=0) < 1 - np.exp(-18 / count)
    return plain & (power.max(axis=0) > 1e-19) & (plain.mean() <= 0.5)


def _coarse_spectra(samples: Floats, count: int) -> tuple[Complexes, Floats]:
    """(segments, lines, channels) of `count` segments spread over the record, and their mean power."""
    starts = np.linspace(0, len(samples) - SEGMENT, count).astype(int)
    segments = samples[starts[:, None] + np.arange(SEGMENT)]
    segments = np.where(np.isfinite(segments), segments, np.nan)
    segments = np.nan_to_num(segments - segments.mean(axis=1, keepdims=True), copy=False).astype(np.float32)
    segments /= np.maximum(np.abs(segments).max(axis=0).max(axis=0), 1e-30)
    segments *= np.hanning(SEGMENT).astype(np.float32)[:, None]
    spectra = np.fft.rfft(segments, axis=1)[:, 1:-1]
    return spectra, np.mean(spectra.real**2 + spectra.imag**2, axis=0) + 1e-20
