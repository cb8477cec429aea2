"""Choosing the resonances that a detector follows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.batches import files_in_order, in_order
from paraaf_keras.detection.log_spectrum import CELL, LogSpectrum, background, log_axis, overall_spectrum, slide
from paraaf_keras.detection.records import Healthy
from paraaf_keras.detection.signature import Resonances, measure
from paraaf_keras.errors import InputError
from paraaf_keras.progress import progress
from paraaf_keras.signals.spectra import tapered_transform

MAX_RESONANCES = 20
TYPICAL = 12  # records, alike in temperature, that set the template and the shapes
MAX_DAMPING = 0.1  # a broader hump belongs to the load or a filter
NO_RESONANCE = (
    "the healthy records show no resonance that recurs: check that they come from one structure, that it was "
    "vibrating, and that each spans some 20 cycles or more of its first mode"
)


def find_resonances(records: Sequence[Healthy]) -> Resonances:
    """The clearest peaks of the records that are most alike, so that temperature does not smear them."""
    axis = log_axis(records[0].rate, float(np.median([each.duration for each in records])))

    def surveyed(record: Healthy) -> tuple[LogSpectrum, Floats]:
        spectra = tapered_transform(record.load(), record.usable * 1.0)
        level = np.log(np.where(record.usable, background(axis, spectra) + 1e-30, np.nan))
        return overall_spectrum(axis, spectra), level - np.nanmedian(level)

    smoothed, levels = zip(
        *progress(files_in_order(surveyed, records), "finding resonances", len(records)), strict=True
    )
    contrasts = [spectrum.contrast for spectrum in smoothed]
    gains = np.exp(-np.nanmedian(levels, axis=0) / 2)

    heights = np.maximum(contrasts, 0)
    likeness = heights @ heights.T / (np.linalg.norm(heights, axis=1) + 1e-9)
    np.fill_diagonal(likeness, 0)
    central = int(likeness.sum(axis=1).argmax())
    typical = [central, *(index for index in np.argsort(-likeness[central])[:TYPICAL] if index != central)]
    slides = [slide(contrasts[index], contrasts[central]) for index in typical]
    template = np.mean([np.roll(contrasts[index], -by) for index, by in zip(typical, slides, strict=True)], axis=0)
    peaks = LogSpectrum(template, template, smoothed[-1].error / np.sqrt(len(typical))).peaks()
    if not len(peaks):
        raise InputError(NO_RESONANCE)

    chosen = np.sort(peaks[:MAX_RESONANCES])
    frequencies = axis[chosen]
    apart = np.abs(frequencies[:, None] - axis[peaks])
    gaps = np.min(apart, axis=1, where=apart > 0, initial=axis[-1]).clip(max=0.6 * frequencies)
    half_widths = frequencies * CELL * np.array([_half_width(template, cell) for cell in chosen])
    examples = [records[index] for index in typical]
    shapes = _shapes(examples, np.exp(CELL * np.array(slides)), gains, frequencies, half_widths)
    rough = Resonances(axis, template, gains, frequencies, half_widths, gaps, shapes)

    widths = np.ma.masked_invalid(
        [*files_in_order(lambda each: measure(each.load(), rough, each.usable).half_widths, examples)]
    )
    half_widths = np.ma.median(widths, axis=0).filled(np.inf)
    return select(replace(rough, half_widths=half_widths), np.flatnonzero(half_widths < MAX_DAMPING * frequencies))


def select(resonances: Resonances, kept: Integers) -> Resonances:
    """Only the resonances numbered in `kept`."""
    if not len(kept):
        raise InputError(NO_RESONANCE)
    names = ("frequencies", "half_widths", "gaps", "shapes")
    return replace(resonances, **{name: getattr(resonances, name)[kept] for name in names})


def _half_width(template: Floats, cell: int) -> float:
    """Cells from a peak to its nearer half-power point."""
    lower = np.flatnonzero(template < template[cell] - min(np.log(2), template[cell] / 2))
    return float(np.abs(lower - cell).min(initial=len(template)))


def _shapes(
    records: Sequence[Healthy], slides: Floats, gains: Floats, frequencies: Floats, half_widths: Floats
) -> Floats:
    """The leading eigenvector of the mean cross-spectral matrix at each peak."""

    def matrices(index: int) -> list[Floats]:
        spectra = tapered_transform(records[index].load(), gains * records[index].usable)
        bands = zip(frequencies * slides[index] - half_widths, frequencies * slides[index] + half_widths, strict=True)
        crosses = [
            (lines @ lines.conj().T).real for lines in (spectra.between(*band)[1].astype(complex) for band in bands)
        ]
        return [cross / (np.trace(cross) + 1e-300) for cross in crosses]

    return np.linalg.eigh(np.sum(list(in_order(matrices, range(len(records)))), axis=0))[1][:, :, -1]
