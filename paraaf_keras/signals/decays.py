"""The stretches of a record in which the structure rings freely, after a knock, a release or a burst."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import UNSTEADY, Spectrum, detrended, redundancy

BLOCK = 8  # samples
FORCED = 6.0  # a block's error of prediction over the usual one, which noise reaches in 1 block of 10 million
PAST = 32  # samples from which the next is foretold
KNOCK = 3  # blocks in which a knock spoils the prediction
SHORTEST, LONG_ENOUGH, LONGEST = 128, 4096, 2**17  # samples in a decay
MOST_BURSTS = 4  # with more, correlations have enough random force to work on, and use all of the record
MOST_DECAYS, ENOUGH_SAMPLES = 12, 2**15


@dataclass(frozen=True, eq=False)
class Decay:
    """`samples` (time, channels) in a spectrum's scaled channels, which are zero where they are not `known`."""

    samples: Floats
    known: Flags

    @property
    def rounding(self) -> float:
        """The energy of a coarse converter's errors. They are overtones, and no noise, where it ends in silence."""
        steps = np.abs(np.diff(self.samples, axis=0))
        silent = steps[:, np.mean(steps[-len(steps) // 10 :] == 0, axis=0) > 0.8].T
        return sum(float(moves.min() ** 2 * len(moves) / 12) for one in silent if len(moves := one[one > 0]))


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
    falling = _falling_stretches(_is_free(motion, known), motion, known)
    energies = [np.var(motion[stretch]) * (stretch.stop - stretch.start) for stretch in falling]
    decays: list[Decay] = []
    for index in np.argsort(energies)[::-1][:MOST_DECAYS]:
        if energies[index] < 1e-3 * max(energies) or sum(len(decay.known) for decay in decays) > ENOUGH_SAMPLES:
            break
        samples, rows = record.samples[falling[index], columns].astype(float), known[falling[index]]
        decays.append(Decay(np.where(rows[:, None], (samples - samples[rows].mean(axis=0)) * spectrum.gains, 0), rows))
    return decays


def _falling_stretches(free: Flags, motion: Floats, known: Flags) -> list[slice]:
    """The samples between forces. A force that lasts fades out unseen, so a sixth as long again is left after it."""
    edges = BLOCK * _runs(free)
    starts, stops = edges[edges[:, 1] - edges[:, 0] >= SHORTEST].T
    forced = starts - np.r_[0, stops[:-1]]
    bursts = forced > np.maximum(0.05 * (stops - starts), 2 * PAST + 3 * BLOCK)
    rises = [np.abs(motion[start - length : start]).argmax() for start, length in zip(starts, forced, strict=True)]
    bursts &= np.array(rises) > (KNOCK + 1) * BLOCK
    starts = starts + np.maximum(forced - 2 * PAST, 0) // 6
    stretches = []
    for start, stop, is_burst in zip(starts, np.minimum(stops, starts + LONGEST), bursts, strict=True):
        values = motion[start:stop][known[start:stop]]
        if len(values) < SHORTEST or (is_burst and bursts.sum() > MOST_BURSTS):
            continue
        # A ring-down that barely rises over the ambient motion tells less than that does.
        if _falls(values, 30 if is_burst else 1.5):
            stretches.append(slice(start, min(stop, start + max(4 * _lifetime(values), LONG_ENOUGH))))
    return stretches


def _lifetime(motion: Floats) -> int:
    """The samples until the motion first comes within twice the power that it ends with."""
    powers = motion[: len(motion) // 32 * 32].reshape(32, -1).var(axis=1)
    return len(motion) * (1 + int(np.argmax(powers <= 2 * powers[-8:].mean()))) // 32


def _runs(flags: Flags) -> Integers:
    """The start and the stop (runs, 2) of each run of true flags."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _is_free(motion: Floats, known: Flags) -> Flags:
    """For each block, whether no force acts: the motion does not swell, and its past foretells it as well as ever."""
    whole = np.convolve(~known, np.ones(PAST + 1))[: len(known)] == 0
    whole[:PAST] = False
    strength, error = _block_means(motion**2), _block_means(_prediction_errors(motion, whole) ** 2)
    envelope = sliding_window_view(np.pad(strength, 4), 9).max(axis=1)
    # Below a coarse converter's step there is no noise to be seen.
    live = (error > 0) & (_block_means(np.diff(motion, 2, prepend=[0, 0]) ** 2) > 1e-24 * strength.max())
    noise = 1.6 * np.quantile(error[live], 0.25) if live.any() else 0.0
    # Many modes, or a structure that is not quite linear, leave an error in proportion to the motion.
    loud = envelope > 1000 * noise
    misfit = min(np.quantile(error[loud] / envelope[loud], 0.25), 1e-4) if loud.any() else 0.0
    forced = error > FORCED * (noise + 2 * misfit * envelope) + 1e-12 * strength.max()

    rising = np.convolve(error > FORCED * _highest_before(error, 8), np.ones(KNOCK))[: len(error)] > 0
    for start, stop in _runs(np.convolve(forced, np.ones(8))[: len(forced)] > 0):
        top, before = start + int(error[start:stop].argmax()), error[max(start - 8, 0) : start].max(initial=noise)
        if error[top] < FORCED * before:  # chance, on an error that was nearly as large already
            forced[start:stop] = False
        elif error[top] > 50 * before and top < start + 2 * KNOCK:
            # A knock. Unless the hammer bounces, the rest of the error is its memory, or comes from many modes.
            rest = slice(top + KNOCK, stop)
            forced[rest] &= rising[rest] | (error[rest] > error[top] / 20)

    forced |= strength > 10 * (noise + _highest_before(strength, min(max(len(strength) // 30, 4), 256)))
    forced[:-1] |= forced[1:]  # the start of a force can hide in the block before
    forced[0] = True
    return ~forced


def _highest_before(values: Floats, count: int) -> Floats:
    """Of `count` earlier values, short of the very last, in which a rise may have begun."""
    return sliding_window_view(np.pad(values, (count + 1, 0), mode="edge"), count)[: len(values)].max(axis=1)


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


def _falls(motion: Floats, factor: float) -> bool:
    """Whether the power falls by some `factor`, or by less but evenly."""
    size = len(motion) // 9
    window, parts = np.hanning(2 * size), sliding_window_view(motion, 2 * size)[::size]
    powers = (parts - (parts @ window / window.sum())[:, None]) ** 2 @ window / window.sum()
    if (np.diff(powers) < 0).sum() >= len(powers) - 2 and powers[2:4].sum() > powers[-2:].sum():
        return True
    return bool(max(powers[:3].mean(), motion[: size // 4].var() / 2) > factor * powers[-3:].mean())
