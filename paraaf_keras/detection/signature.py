"""What a record shows of known resonances: the frequency, height and shape of each, with their errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.detection.log_spectrum import CELL, LogSpectrum, log_spectrum, overall_spectrum, slide
from paraaf_keras.detection.peak_fit import Peak, fit_peak, fit_shape
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import Spectrum, power, tapered_transform

FREQUENCY, SHAPE = 0, slice(1, None)  # a signature's columns: log Hz, then an entry a channel
UNKNOWN = 1e4  # the variance of what was not measured
NEAR, FAR = 0.06, 0.4  # in log frequency: where a resonance is sought first, and where if it is not there
REACH = 9  # half-widths to each side of a peak that go into its fit
HUM = 0.2  # a peak narrower than this share of its healthy width is a machine's
STRONG = np.log(10)  # the contrast of a peak that cannot be overlooked


@dataclass(frozen=True, eq=False)
class Resonances:
    """The peaks to follow, as they were in health. `shapes` are of unit length, after the channels' `gains`."""

    axis: Floats  # Hz
    template: Floats  # the overall contrast on that axis
    gains: Floats  # (channels,): they even out the background levels
    frequencies: Floats  # (resonances,) Hz
    half_widths: Floats  # Hz
    gaps: Floats  # Hz to the nearest other peak
    shapes: Floats  # (resonances, channels)


@dataclass(frozen=True, eq=False)
class Signature:
    """`values` (resonances, 1 + channels), with a covariance matrix for each resonance in `errors`."""

    values: Floats
    errors: Floats
    heights: Floats  # (resonances,): log power where each is or should be, in any unit
    half_widths: Floats  # (resonances,) Hz, of the peak at each one's place; NaN if none
    duration: float  # 0 for modes that come without their record
    temperatures: Mapping[str, float] = field(default_factory=dict)
    strangers: int = 0  # modes or strong peaks, near the known ones in frequency, that are none of them

    @property
    def displaced(self) -> int:
        """How many resonances are missing while as many new ones show."""
        return min(self.strangers, int(np.sum(~self.found)))

    @property
    def known(self) -> Flags:
        """Which of the `values` were measured."""
        return np.diagonal(self.errors, axis1=1, axis2=2) < UNKNOWN

    @property
    def found(self) -> Flags:
        """Which resonances were measured."""
        return self.errors[:, FREQUENCY, FREQUENCY] < UNKNOWN


def measure(record: Record, resonances: Resonances, usable: Flags) -> Signature:
    """Follow each resonance in the `usable` channels."""
    spectra = tapered_transform(record, resonances.gains * usable)
    spectra.lines[:] /= np.sqrt(np.mean(power(spectra.lines[:, ::16]), dtype=float)) + 1e-30
    overall = overall_spectrum(resonances.axis, spectra)
    cells = slide(overall.contrast, resonances.template)
    count, size = len(resonances.frequencies), 1 + len(usable)
    values = np.column_stack([np.log(resonances.frequencies) + cells * CELL, resonances.shapes])
    errors = np.tile(UNKNOWN * np.eye(size), (count, 1, 1))
    heights, half_widths, misfits = np.full((3, count), np.nan)
    columns = 1 + np.flatnonzero(usable)
    for index, shape in enumerate(resonances.shapes * usable):
        share = np.linalg.norm(shape)
        if share < 0.1:  # it moves only the channels that are left out
            continue
        shape /= share
        centre, height = _locate(spectra, resonances, index, shape, cells)
        heights[index] = height - 2 * np.log(share)
        if centre is None:
            continue
        reach = max(min(REACH * resonances.half_widths[index], 0.5 * resonances.gaps[index]), 3 / spectra.duration)
        peak = _frequency(spectra, shape, centre, reach)
        if abs(peak.frequency - centre) > 0.6 * reach:
            continue
        half_widths[index] = peak.half_width
        if peak.half_width < HUM * resonances.half_widths[index]:
            continue
        own, covariance = _shape(spectra, shape, peak.frequency, reach, usable)
        values[index, FREQUENCY] = np.log(peak.frequency)
        errors[index, FREQUENCY, FREQUENCY] = peak.variance / peak.frequency**2
        values[index, columns] = own * share
        errors[index][np.ix_(columns, columns)] = covariance * share**2
        misfits[index] = peak.misfit
    found = ~np.isnan(misfits)
    if found.any():
        # Bursts leave fewer independent lines than a steady load does. Not so the one blow of a short record.
        inflation = max(np.median(misfits[found]), min(spectra.burstiness, 1 + record.duration / 50), 1)
        # Without some channels, neighbouring modes leak in otherwise than they did in the healthy records.
        widening = 1 + 2 * np.sum(resonances.shapes[:, ~usable] ** 2, axis=1).max()
        errors[np.ix_(found, columns, columns)] *= inflation * widening
        errors[found, FREQUENCY, FREQUENCY] *= np.maximum(misfits[found], inflation) * widening
    strangers = 0 if found.all() else _strangers(spectra, resonances, overall, values[found, FREQUENCY], cells)
    return Signature(values, errors, heights, half_widths, record.duration, record.temperatures, strangers)


def _strangers(spectra: Spectrum, resonances: Resonances, overall: LogSpectrum, found: Floats, cells: int) -> int:
    """How many strong peaks, as broad as a resonance, are neither those `found` (log Hz) nor others that health had."""
    peaks, followed = overall.peaks(), np.log(resonances.frequencies)
    damping = float(np.median(resonances.half_widths / resonances.frequencies))
    same, count = max(2 * damping, 4 * CELL), 0
    strong = min(STRONG, 0.6 * resonances.template[resonances.axis.searchsorted(resonances.frequencies)].min())
    for peak in peaks[overall.contrast[peaks] > strong + overall.error[peaks]]:
        centre = resonances.axis[peak]
        healthy = resonances.template.take([peak, peak - cells], mode="clip").max() > 0.5 * overall.contrast[peak]
        distance = np.abs(followed - np.log(centre)).min()
        if distance > FAR or (healthy and distance > same) or (np.abs(found - np.log(centre)) < same).any():
            continue
        reach = max(REACH * damping * centre / 2, 3 / spectra.duration)
        frequencies, lines = spectra.between(centre - reach, centre + reach)
        width = fit_peak(frequencies, power(lines).sum(axis=0), centre, reach, spectra.duration).half_width
        count += bool(width > HUM * damping * centre)
    return count


def _locate(
    spectra: Spectrum, resonances: Resonances, index: int, shape: Floats, cells: int
) -> tuple[float | None, float]:
    """Where the motion in `shape` peaks (None if nowhere), and its log power there."""
    expected = resonances.frequencies[index] * np.exp(cells * CELL)
    chosen = np.flatnonzero(np.abs(np.log(resonances.axis / expected)) < FAR)
    axis = resonances.axis[chosen]
    frequencies, lines = spectra.between(0.95 * axis[0], 1.05 * axis[-1])
    spectrum = log_spectrum(axis, frequencies, power(shape.astype(np.float32) @ lines), spectra.duration)
    near = min(max(NEAR * expected, 2 / spectra.duration), 0.5 * resonances.gaps[index])
    peak = _choose(spectrum, np.abs(axis - expected) <= near, resonances.template.take(chosen - cells, mode="clip"))
    cell = np.abs(axis - expected).argmin() if peak is None else peak
    return None if peak is None else axis[peak], spectrum.level[cell]


def _choose(spectrum: LogSpectrum, near: Flags, healthy: Floats) -> int | None:
    """The highest peak that is near, or else a strong one where health had none: gross damage moves them far."""
    peaks = spectrum.peaks()
    new = (spectrum.contrast[peaks] > STRONG + spectrum.error[peaks]) & (
        healthy[peaks] < 0.2 * spectrum.contrast[peaks]
    )
    return next((int(choice[0]) for choice in (peaks[near[peaks]], peaks[new]) if len(choice)), None)


def _frequency(spectra: Spectrum, shape: Floats, centre: float, reach: float) -> Peak:
    """The peak of the motion in the record's own shape, so that miswired channels do not move it."""
    frequencies, lines = spectra.between(centre - reach, centre + reach)
    middle = lines[:, len(frequencies) // 3 : -(len(frequencies) // 3)]
    own = (middle @ (shape @ middle).conj()).real
    return fit_peak(frequencies, power(own @ lines), centre, reach, spectra.duration)


def _shape(spectra: Spectrum, shape: Floats, centre: float, reach: float, usable: Flags) -> tuple[Floats, Floats]:
    frequencies, lines = spectra.between(centre - reach, centre + reach)
    return fit_shape(
        (frequencies - centre) / reach, lines[usable], shape[usable], 1 / (spectra.step * spectra.duration)
    )
