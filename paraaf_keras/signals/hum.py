"""The tones of mains and machines, which are no modes."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from paraaf_keras.signals.clustering import distinct
from paraaf_keras.signals.peaks import WANDER, Peak, coherence, turning

LEAST_DAMPING = 2e-4  # no structure has less
SHARP = 0.005  # the most damping that a tone can seem to have
LINE_HEIGHT = 25  # times the median power, which one random line in 30 million reaches
STEADY, SWELLING = 1.4, 2.2  # a tone's high over its low amplitude, alone or among harmonics; a mode has 3.2


def find_tones(peaks: Sequence[Peak]) -> list[Peak]:
    """Sharp lines that keep their amplitude, or keep step with each other, and the splinters of such lines."""
    lines = {peak: _swell(peak) for peak in peaks if _is_sharp(peak) and _towers(peak, 100)}
    tones = [peak for peak, swell in lines.items() if swell < STEADY or _is_undamped(peak) or _is_switched(peak)]
    for peak in _strongest([peak for peak, swell in lines.items() if swell < SWELLING]):
        if peak not in tones and len({_ratio(other, peak) for other in lines if _follows(other, peak)}) >= 2:
            tones.append(peak)
    leaders = _strongest(tones)
    rest = [peak for peak in peaks if not any(peak.candidate.overlaps(tone.candidate) for tone in tones)]
    tones += [peak for peak in rest if peak.candidate.damping < WANDER and any(_follows(peak, one) for one in leaders)]
    return tones + [peak for peak in peaks if peak not in tones and any(_is_splinter(peak, tone) for tone in tones)]


def _strongest(peaks: Sequence[Peak]) -> list[Peak]:
    """A few, each once. Their phases are the clearest."""
    once = distinct([peak.candidate for peak in peaks])
    return sorted((peak for peak in peaks if peak.candidate in once), key=lambda peak: -peak.energy)[:4]


def _is_sharp(peak: Peak) -> bool:
    return peak.candidate.damping < SHARP or peak.half_width < 2


def _towers(peak: Peak, reach: float) -> bool:
    """Whether some line near the peak is beyond chance among those within `reach`."""
    around = peak.powers(-reach, reach, most=400)
    return bool(len(around) and peak.powers(-8, 8).max(initial=0) > LINE_HEIGHT * np.median(around))


def _swell(peak: Peak) -> float:
    """The ratio of the amplitude's 90% and 20% quantiles."""
    recorded = peak.spectrum.duration * peak.spectrum.step  # the rest is padding and gaps
    envelopes = (np.abs(peak.motion(reach)) + 1e-30 for reach in {8, peak.reach(8)})
    return min(float(np.divide(*np.quantile(one, [1 - 0.1 * recorded, 1 - 0.8 * recorded]))) for one in envelopes)


def _is_undamped(peak: Peak) -> bool:
    """So shows a tone that is weak: in the fit, or as one line where the fit has a hump."""
    pole = peak.candidate
    if pole.damping < LEAST_DAMPING and pole.spread < 2 * LEAST_DAMPING * pole.root.imag:
        return True
    return peak.half_width > 4 and _towers(peak, 1) and peak.powers(-1, 1).max() > 0.3 * peak.energy


def _is_switched(peak: Peak) -> bool:
    """Whether it is either off or at one amplitude, whereas a mode passes through all between."""
    amplitude = np.abs(peak.motion(24))
    relative = amplitude / (amplitude.max() + 1e-30)
    return bool(np.mean((relative > 0.1) & (relative < 0.7)) < 0.4 * np.mean(relative >= 0.7) < 0.3)


def _is_splinter(peak: Peak, tone: Peak) -> bool:
    """A tone whose speed wanders is fitted by several sharp poles."""
    own, other = peak.candidate, tone.candidate
    near = own.overlaps(other) or abs(own.root.imag / other.root.imag - 1) < (WANDER if own.is_like(other) else SHARP)
    return near and (own.damping < SHARP or peak.half_width < 3)


def _follows(peak: Peak, tone: Peak) -> bool:
    """Whether much of its motion keeps step with a tone, at a simple ratio of frequencies."""
    own, other, ratio, step = peak.candidate, tone.candidate, float(_ratio(peak, tone)), peak.spectrum.step
    blur = step * (1 + ratio) + own.half_width + ratio * other.half_width + SHARP * own.root.imag
    if ratio in (0, 1) or abs(own.root.imag - ratio * other.root.imag) > blur:
        return False
    times, line = max(one.moments(one.reach(8)) for one in (peak, tone)), other.root.imag / step
    carrier = tone.motion(tone.reach(8), times) * turning(tone.line(-tone.reach(8)) - line, times)
    expected = np.abs(carrier) * np.exp(1j * ratio * np.unwrap(np.angle(carrier)))
    expected *= turning(ratio * line - peak.line(-peak.reach(8)), times)
    return coherence(peak.motion(peak.reach(8), times), expected) > (0.3 if _is_sharp(peak) else 0.5)


def _ratio(peak: Peak, tone: Peak) -> Fraction:
    return Fraction(peak.candidate.root.imag / tone.candidate.root.imag).limit_denominator(8)
