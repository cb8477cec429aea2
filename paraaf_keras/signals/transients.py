"""Whether one short event, such as an earthquake or a knock, dominates a record."""

from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.glitches import without_glitches
from paraaf_keras.signals.record import Record

BLOCKS, FEWEST_SAMPLES, LONGEST_BLOCK = 300, 16, 2.0  # in a record; in a block; seconds
# The event's power over the highest in the rest of the record. Gusts and vehicles come again, and so set their own
# bar. About 1 in 100 gusty or busy records reaches this: see benchmarks/transients.py.
CONTRAST = 8.0


@dataclass(frozen=True)
class Transient:
    """An event `start` seconds into a record. `peak` is the largest acceleration, which `channel` measured."""

    start: float
    duration: float
    peak: float
    channel: str


def find_transient(record: Record) -> Transient | None:
    """The event that towers over all else in the record, if there is one. Neither glitches nor gaps count."""
    size = _block_size(record)
    if not _loudest_stretch(record.samples, size):  # the usual case, which needs no search for glitches
        return None
    samples = without_glitches(record).samples
    if not (stretch := _loudest_stretch(samples, size)):
        return None
    sizes = _deviations(samples[stretch])
    channel = int(sizes.max(axis=0).argmax())
    peak = float(sizes[:, channel].max())
    strong = np.flatnonzero(sizes[:, channel] > peak / 10)  # the bracketed duration
    start, duration = (stretch.start + strong[0]) / record.rate, (strong[-1] + 1 - strong[0]) / record.rate
    return Transient(float(start), float(duration), peak, record.channels[channel])


def ambient_part(record: Record) -> Record | None:
    """The record with a gap for its earthquake or burst, if that leaves most of it. None for a knock's abrupt rise."""
    stretch = _loudest_stretch(record.samples, _block_size(record))
    if not stretch or stretch.stop - stretch.start > len(record.samples) / 2:
        return None
    sizes = _deviations(record.samples[stretch]).max(axis=1)
    strong = np.flatnonzero(sizes > sizes.max() / 10)
    if np.argmax(sizes > sizes.max() / 2) - strong[0] < max((strong[-1] - strong[0]) / 100, FEWEST_SAMPLES):
        return None
    samples = record.samples.copy()
    samples[stretch] = np.nan
    return replace(record, samples=samples) if np.isfinite(samples).any(axis=0).all() else None


def _block_size(record: Record) -> int:
    return max(min(len(record.samples) // BLOCKS, round(LONGEST_BLOCK * record.rate)), FEWEST_SAMPLES)


def _deviations(samples: Floats) -> Floats:
    """How far each sample lies from its channel's mean; 0 in gaps."""
    known = np.ma.masked_invalid(samples)
    return np.abs(known - known.mean(axis=0, dtype=float)).filled(0)


def _loudest_stretch(samples: Floats, size: int) -> slice | None:
    """The samples from quiet to quiet around the highest power, if that is `CONTRAST` times any other."""
    if len(samples) < 8 * size:
        return None
    power = _relative_power(samples, size)
    smooth = np.convolve(np.pad(power, 1, mode="edge"), np.ones(3) / 3, "valid")
    top = int(smooth.argmax())
    quiet = np.flatnonzero(smooth <= 2 * np.quantile(smooth, 0.25))
    first, last = quiet[quiet < top].max(initial=0), quiet[quiet > top].min(initial=len(power))
    rival = max(smooth[:first].max(initial=0), smooth[last:].max(initial=0), smooth[quiet].max())
    return slice(first * size, last * size) if smooth[top] > CONTRAST * rival else None


def _relative_power(samples: Floats, size: int) -> Floats:
    """For each block of `size` samples, the channels' mean variance, each relative to its usual one."""
    blocks = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
    variances = np.empty((len(blocks), samples.shape[1]))
    with np.errstate(invalid="ignore", over="ignore"):
        for first in range(0, len(blocks), 16):
            some = blocks[first : first + 16]
            some = some - (np.full(size, 1 / size, samples.dtype) @ some)[:, None]
            variances[first : first + 16] = np.einsum("btc,btc->bc", some, some)
    known = np.isfinite(variances)
    for block in np.flatnonzero(~known.all(axis=1)):
        variances[block] = size * np.ma.masked_invalid(blocks[block].astype(float)).var(axis=0).filled(np.nan)
    variances = variances[:, (variances > 0).any(axis=0)]
    if not variances.size:
        return np.ones(len(blocks))
    usual = np.maximum(np.nanmedian(variances, axis=0), 1e-6 * np.nanmean(variances, axis=0))
    relative = np.sort(np.nan_to_num(variances / usual, nan=1), axis=1)
    # What one channel shows alone, while several others do not, befell the sensor and not the structure.
    return (relative[:, :-1] if relative.shape[1] > 3 else relative).mean(axis=1)
