"""The stretches of a record in which the structure rings freely, after a knock, a release or a burst."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import UNSTEADY, Spectrum, detrended, redundancy

BLOCK = 8  # samples
FORCED = 6.0  # a block's error of prediction over the usual one, which noise reaches in 1 block of 10 million
PAST = 20  # samples from which the next is foretold
SHORTEST, LONGEST = 128, 2**17  # samples in a decay
MOST_BURSTS = 4  # with more, correlations have enough random force to work on, and use all of the record
MOST_DECAYS, ENOUGH_SAMPLES = 12, 2**15


@dataclass(frozen=True, eq=False)
class Decay:
    """`samples` (time, channels) in a spectrum's scaled channels, which are zero where they are not `known`."""

    samples: Floats
    known: Flags


def find_decays(record: Record, columns: Sequence[int], spectrum: Spectrum) -> list[Decay]:
    """The strongest free decays. Steady motion has none, which costs next to nothing to see."""
    some = spectrum.lines[:, :: spectrum.lines.shape[1] // 4000 + 1]
    main = np.linalg.eigh((some @ some.conj().T).real)[1][:, -1]
    firsts = 2 ** np.arange(4, (spectrum.lines.shape[1] - 64).bit_length())
    octaves = (main @ spectrum.lines[:, first : first + np.clip(first, 128, 512)] for first in firsts)
    if spectrum.burstiness < UNSTEADY and all(redundancy(lines) < UNSTEADY for lines in octaves):
        return []
    motion = np.zeros(len(record.samples))
    for weight, (values, _) in zip(main * spectrum.gains, detrended(record, columns), strict=True):
        motion += weight * values
    known = np.asarray(np.isfinite(record.samples)[:, columns].all(axis=1))
    falling = [part for part in _free_stretches(_is_free(motion, known)) if _falls(motion[part][known[part]])]
    energies = [np.var(motion[stretch]) * (stretch.stop - stretch.start) for stretch in falling]
    decays: list[Decay] = []
    for index in np.argsort(energies)[::-1][:MOST_DECAYS]:
        if energies[index] < 1e-3 * max(energies) or sum(len(decay.known) for decay in decays) > ENOUGH_SAMPLES:
            break
        samples, rows = record.samples[falling[index], columns].astype(float), known[falling[index]]
        decays.append(Decay(np.where(rows[:, None], (samples - samples[rows].mean(axis=0)) * spectrum.gains, 0), rows))
    return decays


def _free_stretches(free: Flags) -> list[slice]:
    """The samples between forces. A force that lasts fades out unseen, so a sixth as long again is left after it."""
    edges = BLOCK * np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2)
    starts, stops = edges[edges[:, 1] - edges[:, 0] >= SHORTEST].T
    forced = starts - np.r_[0, stops[:-1]]
    is_burst = forced > np.maximum(0.05 * (stops - starts), 2 * PAST + 3 * BLOCK)
    starts = starts + np.maximum(forced - 2 * PAST, 0) // 6
    kept = (stops - starts >= SHORTEST) & ~(is_burst & (is_burst.sum() > MOST_BURSTS))
    return [slice(start, min(stop, start + LONGEST)) for start, stop in zip(starts[kept], stops[kept], strict=True)]


def _is_free(motion: Floats, known: Flags) -> Flags:
    """For each block, whether no force acts: the motion does not swell, and its past foretells it as well as ever."""
    whole = np.convolve(~known, np.ones(PAST + 1))[: len(known)] == 0
    whole[:PAST] = False
    strength, error = _block_means(motion**2), _block_means(_prediction_errors(motion, whole) ** 2)
    envelope = sliding_window_view(np.pad(strength, 4), 9).max(axis=1)
    noise = 1.6 * np.quantile(error[error > 0], 0.25) if error.any() else 0.0
    # Many modes, or a structure that is not quite linear, leave an error in proportion to the motion.
    loud = envelope > 1000 * noise
    misfit = min(np.quantile(error[loud] / envelope[loud], 0.25), 1e-4) if loud.any() else 0.0
    forced = error > FORCED * (noise + 2 * misfit * envelope) + 1e-12 * strength.max()

    memory = min(max(len(strength) // 30, 4), 256)
    earlier = sliding_window_view(np.pad(strength, (memory + 1, 0), constant_values=np.inf), memory)
    forced |= strength > 10 * earlier[: len(strength)].max(axis=1)
    forced[:-1] |= forced[1:]  # the start of a force can hide in the block before
    return ~forced


def _prediction_errors(motion: Floats, whole: Flags) -> Floats:
    """Of an autoregression that gives little weight to the moments which it foretells badly. Zero where not `whole`."""
    ends = np.flatnonzero(whole)
    loudest = ends[np.argpartition(np.abs(motion[ends]), -1000)[-1000:]] if len(ends) > 4000 else ends[:0]
    windows = motion[np.r_[ends[:: len(ends) // 3000 + 1], loudest][:, None] - np.arange(PAST + 1)]
    windows = np.column_stack([windows, np.ones(len(windows))])
    weights = np.ones(len(windows))
    for _ in range(6):
        products = (windows.T * weights) @ windows
        taps = np.r_[1, -np.linalg.lstsq(products[1:, 1:], products[1:, 0], rcond=1e-14)[0]]
        squares = (windows @ taps) ** 2
        weights = 1 / (squares + 4 * np.median(squares) + 1e-30) if len(squares) else weights
    return (np.convolve(motion, taps[:-1])[: len(motion)] + taps[-1]) * whole


def _block_means(values: Floats) -> Floats:
    return values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK).mean(axis=1)


def _falls(motion: Floats) -> bool:
    """Whether the motion ends clearly weaker than it began, or slightly so by an even fall."""
    if len(motion) < SHORTEST:
        return False
    size = len(motion) // 9
    window, parts = np.hanning(2 * size), sliding_window_view(motion, 2 * size)[::size]
    powers = (parts - (parts @ window / window.sum())[:, None]) ** 2 @ window
    is_even = (np.diff(powers) < 0).sum() >= len(powers) - 2
    return bool(
        powers[:3].sum() > (1 if is_even else 1.5) * powers[-3:].sum() or motion[:size].var() > 2 * motion.var()
    )
