"""From a column of times to evenly spaced samples."""

import math
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_size

EVEN = 0.05  # times within this part of a step of an even grid are on it
LONGEST_BRIDGE = 3.5  # uneven samples more steps apart than this have a gap between them
MAX_UNTIMED = 0.4  # rows without a time are lost samples, unless they are more than this part
_ROWS_AT_ONCE = 1 << 15


def space_evenly(times: Floats, samples: Floats, path: Path) -> tuple[Floats, float | None, float]:
    """Even samples with NaN in gaps, their step in the unit of `times`, and the relative error that it may have.

    Samples stay untouched where the times are even but for rounding and gaps. Otherwise they are interpolated.
    The step is None if so many samples share each time, and so irregularly, that the times tell nothing.
    """
    is_timed = np.isfinite(times)
    if is_timed.mean() < 1 - MAX_UNTIMED:  # a logger may stamp only the first row of each packet
        rows = np.flatnonzero(is_timed)
        step, error = _fit_line(rows, times[rows]) if len(rows) > 1 else (0.0, 0.0)
        if step <= 0 or error > step:
            raise InputError(f"{path}: sample {np.argmin(is_timed) + 1} and many more have no time; fill them in")
        return samples, step, 2 * error / (step * np.ptp(rows))
    if not is_timed.all():
        times, samples = times[is_timed], samples[is_timed]
    times = _unwrapped(times)
    if times[-1] < times[0] and (np.diff(times) <= 0).all():
        times, samples = times[::-1], samples[::-1]
    steps = np.diff(times)
    if steps.min() < -3 * np.median(steps):
        row = int(np.argmin(steps)) + 1
        raise InputError(
            f"{path}: time runs backwards at sample {row + 1}, from {times[row - 1]:.15g} to {times[row]:.15g}; "
            "sort the rows by time, or save each recording as a file of its own"
        )
    if steps.min() < 0:  # neighbours out of order, as from a phone or a radio link
        order = np.argsort(times, kind="stable")
        times, samples, steps = times[order], samples[order], np.diff(times[order])
    if not steps.any():
        return samples, None, 0.0
    times = times - times[0]

    if (steps == 0).mean() > 0.01:
        if fit := _fit_coarse(times, steps):
            return samples, *fit
        if (steps == 0).mean() > 0.6:
            return samples, None, 0.0
    if not steps.all():
        is_new = np.append(True, steps > 0)
        times, samples, steps = times[is_new], samples[is_new], steps[steps > 0]
    if fit := _fit_even(np.arange(len(times)), times, steps):
        return samples, *fit

    usual = np.percentile(steps, 50, method="lower")
    step = float(steps[steps <= LONGEST_BRIDGE * usual].mean())
    check_coverage(path, len(times), times[-1] / step)
    check_size(path, int(times[-1] / step), samples.shape[1])
    plain = steps[steps < 1.5 * usual]
    slots = np.append(0, np.cumsum(np.rint(steps / plain.mean()).astype(int)))
    if np.diff(slots).all() and (fit := _fit_even(slots, times, plain)):
        filled = np.full((slots[-1] + 1, samples.shape[1]), np.nan, samples.dtype)
        filled[slots] = samples
        return filled, *fit
    return _interpolate(times, samples, step), step, 0.0


def check_coverage(path: Path, measured: int, length: float) -> None:
    """Refuse a record that is nearly all gap, as after a clock was set."""
    if length > 5 * measured:
        raise InputError(
            f"{path}: its clock jumps, so that gaps fill {1 - measured / length:.0%} of the time; "
            "save each unbroken stretch as a file of its own"
        )


def _unwrapped(times: Floats) -> Floats:
    """A logger's counter of 16 or 32 bits starts again when it is full."""
    fall = -np.diff(times).min(initial=0)
    period = next((2.0**bits for bits in (16, 32) if 0.99 < fall / 2**bits < 1), None)
    return np.unwrap(times, period=period) if period else times


def _fit_line(slots: Integers, times: Floats) -> tuple[float, float]:
    """The least-squares step, and the furthest that a time lies from that line."""
    centred, residuals = slots - slots.mean(), times - times.mean()
    step = float(centred @ residuals / (centred @ centred))
    centred *= step
    residuals -= centred
    return step, float(np.ptp(residuals)) / 2


def _fit_even(slots: Integers, times: Floats, plain_steps: Floats) -> tuple[float, float] | None:
    """The step and its relative error, if the times are those of even `slots`, perhaps rounded to some decimal."""
    step, error = _fit_line(slots, times)
    spread = float(np.ptp(plain_steps))
    is_rounded = spread > 0 and abs(math.remainder(math.log10(spread), 1)) < 0.01
    if spread > 0.9 * step and np.count_nonzero(plain_steps > 1.5 * step) < 3:
        is_rounded = False  # one or two double steps are lost rows; rounding would make them again and again
    return (step, 2 * error / times[-1]) if error <= max(EVEN * step, 0.55 * spread * is_rounded) else None


def _fit_coarse(times: Floats, steps: Floats) -> tuple[float, float] | None:
    """The same for stamps that several samples share, from the samples at which the clock ticks."""
    ticks = np.flatnonzero(steps) + 1
    if len(ticks) < 2:
        return None
    step, error = _fit_line(ticks, times[ticks])
    tolerance = max(step, min(float(np.median(steps[ticks - 1])) / 4, 5 * step))
    return (step, 2 * error / times[-1]) if error <= tolerance else None


def _interpolate(times: Floats, samples: Floats, step: float) -> Floats:
    """Linear interpolation. It treats all channels alike, so frequencies and shapes are kept."""
    even = np.empty((int(times[-1] / step + 1e-6) + 1, samples.shape[1]), samples.dtype)
    for start in range(0, len(even), _ROWS_AT_ONCE):
        rows = even[start : start + _ROWS_AT_ONCE]
        grid = (start + np.arange(len(rows))) * step
        before = np.minimum(np.searchsorted(times, grid, side="right"), len(times) - 1) - 1
        span = times[before + 1] - times[before]
        weight = np.where(span <= LONGEST_BRIDGE * step, (grid - times[before]) / span, np.nan)
        rows[:] = samples[before] + weight[:, None] * (samples[before + 1] - samples[before])
    return even


def simplest_rate(rate: float, error: float) -> float:
    """The likeliest rate within a relative `error` of `rate`: 256 Hz, and not 255.9999; 2048, and not 2049.

    Converters divide their clocks by twos and fives, or also by threes. Other rates get the fewest decimals.
    """
    error += 1e-9
    for threes in (1, 3):
        usual = threes * np.outer(2.0 ** np.arange(21), 5.0 ** np.arange(8)).ravel() / 10
        nearest = float(usual[np.argmin(np.abs(usual - rate))])
        if abs(nearest - rate) <= rate * min(error, 0.015):
            return nearest
    rounded = (round(rate, decimals) for decimals in range(10))
    return next((simple for simple in rounded if abs(simple - rate) <= rate * min(error, 1e-3)), rate)
