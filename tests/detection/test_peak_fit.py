import numpy as np
import pytest

from paraaf_keras.detection.log_spectrum import CELL, log_axis, log_spectrum, slide
from paraaf_keras.detection.peak_fit import fit_peak, fit_shape
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.spectra import band_means, power, tapered_transform

DURATION = 600
FREQUENCIES = np.arange(1, 24_000) / DURATION


def accelerance(frequencies, natural, damping=0.01):
    return frequencies**2 / (natural**2 - frequencies**2 + 2j * damping * natural * frequencies)


def gaussian(random, *shape):
    return random.normal(size=shape) + 1j * random.normal(size=shape)


@pytest.mark.parametrize("damping", [0.003, 0.01, 0.03])
def test_an_exact_spectrum_gives_its_frequency_and_damping(damping):
    powers = power(accelerance(FREQUENCIES, 10, damping))
    peak = fit_peak(FREQUENCIES, powers, 10 + 5 * damping, 60 * damping, DURATION)
    assert peak.frequency == pytest.approx(10, abs=0.5 * damping)
    assert peak.half_width == pytest.approx(10 * damping, rel=0.03)


def test_the_frequency_scatters_as_stated_and_near_the_cramer_rao_bound():
    random = np.random.default_rng(0)
    spectra = power(accelerance(FREQUENCIES, 10) * gaussian(random, 150, len(FREQUENCIES)))
    peaks = [fit_peak(FREQUENCIES, powers, 10, 0.9, DURATION) for powers in spectra]
    scatter = np.std([peak.frequency for peak in peaks])
    assert scatter == pytest.approx(np.sqrt(np.mean([peak.variance for peak in peaks])), rel=0.2)
    assert scatter < 1.3 * np.sqrt(0.1 / (2 * np.pi * DURATION))


def test_a_noisy_channel_does_not_bias_the_shape_and_its_error_is_stated():
    random, shape, offsets = np.random.default_rng(0), np.array([0.6, 0.8]), np.linspace(-1, 1, 1000)
    motions = gaussian(random, 200, 1, 1000) / (1 + 9j * offsets)
    records = shape[:, None] * motions + np.array([[0.5], [0.01]]) * gaussian(random, 200, 2, 1000)
    shapes, covariances = zip(*(fit_shape(offsets, lines, shape, 1) for lines in records), strict=True)
    assert np.mean(shapes, axis=0) == pytest.approx(shape, abs=0.01)
    assert np.std(shapes, axis=0) == pytest.approx(np.sqrt(np.mean(covariances, axis=0).diagonal()), rel=0.2)


def test_a_log_spectrum_finds_the_peaks_and_how_far_they_slid():
    axis, random = log_axis(80, DURATION), np.random.default_rng(0)

    def spectrum(factor):
        lines = sum(accelerance(FREQUENCIES, factor * mode) * gaussian(random, len(FREQUENCIES)) for mode in (4, 11))
        return log_spectrum(axis, FREQUENCIES, power(lines + gaussian(random, len(FREQUENCIES))), DURATION)

    assert np.sort(axis[spectrum(1).peaks()]) == pytest.approx([4, 11], rel=0.01)
    assert slide(spectrum(1.05).contrast, spectrum(1).contrast) * CELL == pytest.approx(0.049, abs=0.01)


def test_hum_offset_and_trend_leave_no_trace():
    time = np.arange(60_000) / 200
    noise = np.random.default_rng(0).normal(size=len(time))
    samples = noise + np.sin(2 * np.pi * 49.987 * time) + 1000 + time
    frequencies, lines = tapered_transform(Record(samples[:, None], 200, ("a",)), np.ones(1)).between(0, 100)
    low, hum, plain = band_means(frequencies, power(lines[0]), np.array([0, 49.5, 20]), np.array([1, 50.5, 40]))
    assert [low, hum] == pytest.approx([plain, plain], rel=0.4)
