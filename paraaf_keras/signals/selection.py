"""Which candidates are modes, and why the others are not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.clustering import Candidate, cluster, distinct
from paraaf_keras.signals.exponentials import BESIDE
from paraaf_keras.signals.harmonics import is_harmonic, is_sideband
from paraaf_keras.signals.hum import LEAST_DAMPING, find_tones
from paraaf_keras.signals.peaks import Z_1000, Peak, at_usual_amplitude
from paraaf_keras.signals.spectra import Spectrum
from paraaf_keras.signals.subspace import bands, find_poles

MAX_DAMPING = 0.15  # for a pole that stands alone; broad poles that lean on each other only model the background


class Pole(NamedTuple):
    """A point of the stabilisation diagram. Its `fate` is "mode", "decay" (a mode too), or why it is none."""

    frequency: float
    order: int
    fate: str


@dataclass(frozen=True, eq=False)
class Selection:
    modes: Sequence[Candidate] = ()
    shapes: Sequence[Floats] = ()  # real, of unit length in the record's units, with the largest entry positive
    shape_spreads: Sequence[float] = ()
    tones: Sequence[Candidate] = ()
    poles: tuple[Pole, ...] = ()


def select_modes(spectrum: Spectrum, decaying: Sequence[Candidate]) -> Selection:
    """From the stable poles of every band, and the roots of the record's free decays."""
    found = [poles for band in bands(spectrum) if (poles := find_poles(spectrum, band)) is not None]
    verdicts, clusters = [], []
    for poles in found:
        first = np.full(len(poles.roots), "unstable", object)
        first[-poles.roots.real * poles.conditions > MAX_DAMPING * np.abs(poles.roots)] = "overdamped"
        first[poles.strengths < 1] = "noise"
        verdicts.append(first)
        clusters.append(list(cluster(poles, first == "unstable")))
    stable = [candidate for some in clusters for candidate in some]
    fates, modes = _judge(
        spectrum, _in_order_of_trust([root for root in decaying if root.damping < MAX_DAMPING], stable)
    )
    diagram: list[Pole] = []
    for poles, own, some in zip(found, verdicts, clusters, strict=True):
        for candidate in some:
            own[candidate.members] = fates[candidate]
        diagram += map(Pole, np.abs(poles.roots).tolist(), poles.orders.tolist(), own)
    kept = [peak.candidate for peak in modes]
    diagram += [Pole(abs(mode.root), 0, "decay") for mode in kept if mode.is_decay]
    return Selection(
        [at_usual_amplitude(peak, kept) for peak in modes],
        [peak.real_shape() for peak in modes],
        [peak.shape_spread() for peak in modes],
        distinct([candidate for candidate, fate in fates.items() if fate == "hum"]),
        tuple(diagram),
    )


def _in_order_of_trust(roots: Sequence[Candidate], stable: Sequence[Candidate]) -> list[Candidate]:
    """The most certain first. A root that fits its decays only roughly yields to stable poles, unless they agree."""

    def rank(one: Candidate) -> tuple[int, float]:
        agree = (abs(one.root.imag - pole.root.imag) + 10 * one.spread < pole.spread for pole in stable)
        return 1 if not one.is_decay else 0 if one.is_exact or any(agree) else 2, one.spread

    return sorted([*roots, *stable], key=rank)


def _judge(spectrum: Spectrum, candidates: Sequence[Candidate]) -> tuple[dict[Candidate, str], list[Peak]]:
    """Each candidate's fate, and the modes in ascending order."""
    fading = [root for root in candidates if _fades(root)]
    peaks = {candidate: Peak(spectrum, candidate) for candidate in candidates}
    tones = find_tones([peak for candidate, peak in peaks.items() if not candidate.repeats(fading)])
    fates, modes = {tone.candidate: "hum" for tone in tones}, list[Peak]()
    for candidate in (candidate for candidate in candidates if candidate not in fates):
        others = [mode.candidate for mode in modes]
        near = [other for other in others if candidate.overlaps(other, 3)]
        peak = Peak(spectrum, candidate, near) if near else peaks[candidate]
        if candidate.repeats(near) or any(_is_ghost(candidate, other) for other in others):
            fates[candidate] = "repeat"
        elif candidate not in fading and (candidate.damping < LEAST_DAMPING or not peak.stands_out()):
            fates[candidate] = "no peak"
        elif not candidate.is_exact and any(is_sideband(peak, tone, of_tone=True) for tone in tones):
            fates[candidate] = "echo"
        else:
            fates[candidate] = "mode"
            modes.append(peak)

    for echo in [peak for peak in modes if _is_echo(peak, modes)]:
        modes.remove(echo)
        fates[echo.candidate] = "echo"
    for candidate in (candidate for candidate in candidates if fates[candidate] == "repeat"):
        # Bands overlap, so most modes are found twice: the second find shares the fate of the first.
        same = (one for one in candidates if one.overlaps(candidate) and one.is_like(candidate))
        first = next(same)
        fates[candidate] = fates[first] if first.is_decay or candidate.half_width < 2 * first.half_width else "repeat"
    return fates, sorted(modes, key=lambda peak: abs(peak.candidate.root))


def _fades(root: Candidate) -> bool:
    """Whether a free decay was seen to die away, and so is a mode's and no machine's."""
    return root.is_decay and root.damping > LEAST_DAMPING / 2 and root.half_width > Z_1000 * root.spread


def _is_ghost(root: Candidate, mode: Candidate) -> bool:
    """A decay that is not quite free, or not quite linear, is fitted by further roots beside the true one."""
    beside = root.overlaps(mode, 3) or abs(root.root.imag / mode.root.imag - 1) < BESIDE
    return root.is_decay and not root.is_exact and beside


def _is_echo(peak: Peak, modes: Sequence[Peak]) -> bool:
    sources = [] if peak.candidate.is_exact else [mode for mode in modes if mode.energy > peak.energy]
    return any(is_sideband(peak, source, of_tone=False) for source in sources) or is_harmonic(peak, modes)
