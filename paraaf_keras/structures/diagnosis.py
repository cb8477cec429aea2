"""Tune a model to its baseline, or say why it cannot be: try the usual slips, and name the one that fits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.alternatives import Alternative, other_points, other_supports, other_wirings
from paraaf_keras.structures.matching import common_factor, match
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import eigenpairs, hertz, read_shapes, solve_exact
from paraaf_keras.structures.updating import Misfit, Tuning, at_sensors, tune, with_spare_modes

NEARER = 0.6  # an alternative counts if it leaves at most this share of the distance to the baseline
STRAINED = 1.3  # an element's stiffness over the others', past which it may stand for a mass or a support
REVERSED = 0.4  # a sensor is reversed if its entries are within this share of their size of the model's negated ones
MODES_TO_TELL = 3  # with fewer, a sensor near a node could look reversed by chance
VALUES_TO_TELL = 5  # fewer are fitted by some alternative or other, whatever is wrong
CHECKLIST = "Check the supports, the masses, the units, and the sensors' names, places and directions"


def checked_tuning(structure: Structure, baseline: Modes) -> Tuning:
    """As `tune`, but a misfit or a concern comes with its likely cause.

    A model that fits only poorly is refused too, if other sensors or supports plainly fit: it would misplace damage.
    """
    measured = at_sensors(baseline, structure)
    search, refusal = _Search(structure, measured), f"{structure.name} does not fit its baseline"
    try:
        tuning = tune(structure, measured)
    except Misfit as misfit:
        cause = search.best(chain(search.wirings(), search.rebuilds()))
        advice = f"It fits if {cause.alternative.words}" if cause else CHECKLIST
        raise Misfit(f"{refusal}: {misfit}. {advice}") from None

    tuned, strained = _Search(tuning.structure, measured), tuning.concerns or _stray(tuning) > np.log(STRAINED)
    cause = search.best(chain(search.wirings(), search.rebuilds() if strained else ()))
    cause = cause or tuned.best(tuned.wirings())
    cause = cause if cause and _clearly_better(cause.tuning, tuning) else None
    if cause and cause.alternative.plain and (tuning.concerns or _nearer_shapes(cause.tuning, tuning)):
        raise Misfit(
            f"{refusal}: {_fit(tuning)}. It fits if {cause.alternative.words}: {_fit(cause.tuning)}. "
            "Correct the structure file or the baseline"
        )
    if sensor := tuned.reversed_sensor():
        raise Misfit(
            f"in the baseline, sensor {sensor} moves against the model in every mode: correct its direction in the "
            "structure file, or the sign of its values"
        )
    if cause:
        return replace(tuning, concerns=(*tuning.concerns, f"The model fits better if {cause.alternative.words}."))
    return tuning


@dataclass(frozen=True)
class _Cause:
    alternative: Alternative
    tuning: Tuning


class _Search:
    """Compares alternatives to a structure with the baseline, untuned but for a factor on all stiffness."""

    def __init__(self, structure: Structure, measured: Modes) -> None:
        self.structure, self.measured = structure, measured
        kept = eigenpairs(structure, None, with_spare_modes(structure).modes)
        eigenvalues, self.vectors = (part[..., structure.rigid_modes :] for part in kept)
        self.frequencies, readings = hertz(eigenvalues), read_shapes(structure, self.vectors)
        factor, self.distance = common_factor(self.frequencies, readings, measured, structure.modes)
        self.pairs = match(factor * self.frequencies, readings, measured, structure.modes)

    def wirings(self) -> Iterator[Alternative]:
        return other_wirings(self.structure, self.pairs)

    def rebuilds(self) -> Iterator[Alternative]:
        return chain(other_supports(self.structure, self.frequencies), other_points(self.structure, self.measured))

    def best(self, alternatives: Iterable[Alternative]) -> _Cause | None:
        """The nearest to the baseline, if it is clearly nearer than the structure and can be tuned."""
        if self.measured.frequencies.size + np.isfinite(self.measured.shapes).sum() < VALUES_TO_TELL:
            return None
        distance, nearest = NEARER * self.distance, None
        for alternative in alternatives:
            _, own = common_factor(*self._modes_of(alternative.structure), self.measured, self.structure.modes)
            if own < 0.95 * distance:  # of near equals, the first and simplest
                distance, nearest = own, alternative
        try:
            return _Cause(nearest, tune(nearest.structure, self.measured)) if nearest else None
        except Misfit:
            return None

    def reversed_sensor(self) -> str | None:
        """Finds one too that moves so little, or among so many, that the shapes as a whole still fit."""
        measured, model = self.pairs.measured_shapes, self.pairs.shapes
        known = np.isfinite(measured)
        mismatch, size = (np.linalg.norm(np.where(known, part, 0), axis=0) for part in (measured + model, model))
        found = np.flatnonzero((mismatch < REVERSED * size) & (known.sum(axis=0) >= MODES_TO_TELL))
        return self.structure.sensors[found[0]] if len(found) else None

    def _modes_of(self, other: Structure) -> tuple[Floats, Floats]:
        if other.mass is self.structure.mass and other.strains is self.structure.strains:
            return self.frequencies, read_shapes(other, self.vectors)
        return solve_exact(with_spare_modes(other))


def _clearly_better(one: Tuning, other: Tuning) -> bool:
    """Less to doubt, elements that stray far less, or shapes that are far nearer."""
    calmer = _stray(one) < _stray(other) / 2 and len(one.concerns) == len(other.concerns)
    return len(one.concerns) < len(other.concerns) or calmer or _nearer_shapes(one, other)


def _nearer_shapes(one: Tuning, other: Tuning) -> bool:
    """The floor is the misfit of well identified shapes."""
    own, others = (np.nansum(1 - tuning.mac_after) + 1e-3 for tuning in (one, other))
    return bool(own < NEARER**2 * others)


def _stray(tuning: Tuning) -> float:
    return float(np.abs(np.log(tuning.scale / np.median(tuning.scale))).max())


def _fit(tuning: Tuning) -> str:
    errors = np.abs(tuning.frequencies_after / tuning.measured - 1)
    shapes = f" with MACs from {np.nanmin(tuning.mac_after):.3f}" if np.isfinite(tuning.mac_after).any() else ""
    return (
        f"{np.isfinite(errors).sum()} modes tune to within {np.nanmax(errors):.1%}{shapes}, on elements of "
        f"{tuning.scale.min():.0%} to {tuning.scale.max():.0%} of their stiffness"
    )
