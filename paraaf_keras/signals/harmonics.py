"""Peaks that only echo stronger ones: sidebands, and the harmonics of modes."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from paraaf_keras.modal.types import nearest_real
from paraaf_keras.signals.peaks import CHANCE, WANDER, Z_1000, Peak, chance_of_ratio, coherence, turning
from paraaf_keras.signals.spectra import Complexes, power

SOURCES = 4  # the strongest modes, which alone swing far enough to make harmonics
FAINT_LOSS = 0.01  # the chance that a faint mode in a short record passes for a harmonic
REACH = 4  # half-bandwidths to each side that hold a peak's motion


def is_sideband(peak: Peak, source: Peak, of_tone: bool) -> bool:
    """A tone or a mode whose strength or shape wavers spreads some of its power to both sides, also in other shapes."""
    own, other = peak.candidate, source.candidate
    if not own.overlaps(other, 3) and abs(own.root.imag / other.root.imag - 1) > WANDER:
        return False
    peak = Peak(peak.spectrum, own, [other], adaptive=False)
    share = peak.level(-1, 1)[0] / np.sum(power(peak.weights)) * np.pi * peak.half_width / source.energy
    middle = (other.root.imag - own.root.imag) / peak.spectrum.step / peak.half_width
    if of_tone:
        return bool(share < 1 and _is_mirrored(peak, middle))
    if share < 0.1 and peak.half_width > 1.5 * source.half_width and _is_mirrored(peak, middle):
        return True
    return bool(share < 1 and not own.is_like(other) and _is_modulated(peak, source, abs(middle) + REACH))


def is_harmonic(peak: Peak, modes: Sequence[Peak]) -> bool:
    """Whether it is a product of stronger modes, as a loose joint, a crack or a tilting sensor makes.

    Over many swells and fades, its phase then keeps step with theirs. Each knock sets all modes off in step, so there
    its root must be the sum of theirs, in the decay rate too.
    """
    own, least = peak.candidate, (5 if peak.candidate.is_exact else 2) * peak.size
    sources = sorted((mode for mode in modes if mode.size > least), key=lambda mode: -mode.size)[:SOURCES]
    slack = own.half_width + peak.spectrum.step + WANDER * own.root.imag
    for root, factors in _products(sources):
        if abs(root.imag - own.root.imag) > slack - root.real:
            continue
        spread = own.spread + sum(mode.candidate.spread for mode, _ in factors)
        tolerance = min(Z_1000 * spread, 0.5 * own.half_width) + (0.02 if own.is_exact else 0.1) * own.half_width
        if own.is_decay and len(factors) <= 3 and abs(root - own.root) < tolerance:
            return True
        is_new = not any((mode, -sign) in factors for mode, sign in factors)  # else it is one of the modes, modulated
        if not is_new or own.is_exact:
            continue
        # A faint peak exactly on a product is a rare accident in itself, so its phase has less to prove. Cubes must be
        # fainter, since the modes of a building are near 1 : 3 : 5.
        accident = (
            (2 * len(sources)) ** len(factors) / 4 * max(abs(root.imag - own.root.imag), own.spread) / own.root.imag
        )
        is_faint = peak.size * (4 if len(factors) == 2 else 10) < max(mode.size for mode, _ in factors)
        if _is_product(peak, factors, chance=min(max(FAINT_LOSS / accident * is_faint, CHANCE), 0.5)):
            return True
    return False


def _is_mirrored(peak: Peak, middle: float) -> bool:
    """Whether it fails to top, by half and beyond chance, what lies as far to the other side of `middle`."""
    start, stop = (-1, min(middle, 1)) if middle > 0 else (max(middle, -1), 1)
    height, count = peak.level(start, stop)
    return chance_of_ratio((height / 1.5, count), peak.level(2 * middle - stop, 2 * middle - start)) > CHANCE


def _is_modulated(peak: Peak, source: Peak, reach: float) -> bool:
    """Whether its motion is that of the source times a real factor, which may change sign: their squares keep step."""
    # The fit may have split the source in two, so its shape is taken from the spectrum.
    under = source.lines(-2, 2, most=400)
    main = np.linalg.eigh((under @ under.conj().T).real)[1][:, -1]
    aside = nearest_real(peak.candidate.shape - main * (main @ peak.candidate.shape))
    own, other = np.fft.ifft([aside, main] @ peak.lines(-reach, reach), peak.moments(reach), norm="forward")
    own -= other * np.vdot(other, own) / np.vdot(other, other)  # two modes under one force are related so, and no more
    return _keeps_step(own**2, other**2, [peak, source] * 2, least=0.02, chance=CHANCE)


def _is_product(peak: Peak, factors: Sequence[tuple[Peak, int]], chance: float) -> bool:
    peaks = [peak, *(mode for mode, _ in factors)]
    times = max(one.moments(one.reach(REACH)) for one in peaks)
    # Each motion is put back at its true frequency, so that the product has that of the sum.
    own, *motions = (one.motion(one.reach(REACH), times) * turning(one.line(-one.reach(REACH)), times) for one in peaks)
    signed = [motion if sign > 0 else motion.conj() for motion, (_, sign) in zip(motions, factors, strict=True)]
    return _keeps_step(own, np.prod(signed, axis=0), peaks, least=0.2, chance=chance)


def _keeps_step(first: Complexes, second: Complexes, factors: Sequence[Peak], least: float, chance: float) -> bool:
    """Whether two products, whose `factors` are given together, are at `least` so coherent, and beyond `chance`.

    Unrelated signals of n independent parts have a coherence like Beta(1, n - 1). Bursts in both make n less.
    """
    parts = np.pi * sum(peak.half_width for peak in factors)
    parts *= min(power(first).mean() * power(second).mean() / np.mean(power(first) * power(second)), 1)
    return bool(coherence(first, second) > max(1 - chance ** (1 / max(parts - 1, 1)), least))


def _products(modes: Sequence[Peak]) -> Iterator[tuple[complex, Sequence[tuple[Peak, int]]]]:
    """The root and the factors (each with the sign of its frequency) of each term in a square or a cube.

    The strongest mode's fourth and fifth powers come last.
    """
    signed = [(mode, sign) for mode in modes for sign in (1, -1)]
    roots = [complex(mode.candidate.root.real, sign * mode.candidate.root.imag) for mode, sign in signed]
    for count, some in ((2, None), (3, None), (4, 1), (5, 1)):
        sums = map(sum, combinations_with_replacement(roots[:some], count))
        yield from zip(sums, combinations_with_replacement(signed[:some], count), strict=True)
