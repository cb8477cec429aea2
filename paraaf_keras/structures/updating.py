"""Tune a model's elements and support springs to the measured modes of the healthy structure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.pairing import CLOSE, shapes_at
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.fitting import FIRST_WIDTHS, Levels, Residuals, best_fit
from paraaf_keras.structures.matching import Match, common_factor, match
from paraaf_keras.structures.model import Restraint, Structure
from paraaf_keras.structures.sensitivity import Expansion
from paraaf_keras.structures.solvers.exact import available_modes, hertz, seen_modes, solve_exact

SPARE_MODES = 2  # the real structure may have its modes in another order
FREQUENCY_MISFIT = 0.003  # what a tuned model may be expected to keep, unless the [noise] table says more
FIRST_FREQUENCY_MISFIT = 0.05
SLOPE_ERROR = 0.01  # slows the steps a little, and hardly moves where they end
MAX_STEP = 0.3
MAX_STEPS = 40
SETTLED = 0.1  # of the misfit's levels: a step that changes the modes by less ends the tuning

# A model is doubtful past the first of each pair of limits, and does not describe the structure past the second.
FREQUENCY_LIMITS = 0.02, 0.10
MAC_LIMITS = 0.9, 0.6
COMMON_LIMITS = 1.5, 6.0  # cladding can stiffen a building several times; the least slip of units is g, 9.8 times
ELEMENT_LIMITS = 2.0, 5.0  # an element's stiffness over the others'
SPRING_LIMIT = 3.0


class Misfit(InputError):
    """The model does not describe the structure that was measured."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """The tuned `structure`, which is the given one rescaled by `scale` (elements,), and the fit before and after.

    The other arrays are (modes,), in the tuned structure's order. `measured` frequencies are NaN for a mode that the
    baseline lacks, and MACs also where there is no shape to compare.
    """

    structure: Structure
    scale: Floats
    frequencies_before: Floats
    frequencies_after: Floats
    measured: Floats
    mac_before: Floats
    mac_after: Floats
    spring_scale: Mapping[str, float]
    concerns: tuple[str, ...] = ()  # sentences on what is wrong or implausible in the tuned model


def tune(structure: Structure, baseline: Modes) -> Tuning:
    """Fit the logarithms of the stiffnesses by regularised Gauss-Newton steps, or raise `Misfit`.

    A factor common to all is free. How far single elements may stray from it, and how closely the shapes can be
    matched, are estimated from the fit, so that noise is not chased.
    """
    measured = at_sensors(baseline, structure)
    before = solve_exact(with_spare_modes(structure))
    factor, _ = common_factor(*before, measured, structure.modes)
    logs = fitted_logs(structure, measured, 2 * np.log(factor))
    scale, springs = np.split(np.exp(logs), [len(structure.element_names)])
    tuned = with_springs_scaled(structure.rescaled(scale), springs)

    frequencies, readings = solve_exact(with_spare_modes(tuned))
    count = structure.modes
    after = match(frequencies, readings, measured, count)
    first = match(factor * before[0], before[1], measured, len(frequencies))

    def per_mode(values: Floats, pairs: Match) -> Floats:
        by_row, column = np.full(len(measured.frequencies), np.nan), np.full(len(frequencies), np.nan)
        by_row[pairs.rows] = values
        column[after.modes] = by_row[after.rows]
        return column[:count]

    untuned = per_mode(first.frequencies / factor, first)
    names = [f"{one.support}, in {one.direction}" for one in structure.restraints if is_spring(one)]
    tuning = Tuning(
        tuned,
        scale,
        np.where(np.isnan(untuned), before[0][:count], untuned),
        frequencies[:count],
        per_mode(after.measured.frequencies, after),
        per_mode(first.macs, first),
        per_mode(after.macs, after),
        dict(zip(names, springs.tolist(), strict=True)),
    )
    expected = min(len(measured.frequencies), int(seen_modes(readings)[: structure.modes].sum()))
    if 2 * (paired := np.isfinite(tuning.measured).sum()) < max(expected, 1):
        raise Misfit(
            f"only {paired} of the baseline's modes ({_hertz(measured.frequencies)}) can be paired with the model's "
            f"({_hertz(before[0][: structure.modes])})"
        )
    if faults := _faults(tuning, limit=1):
        raise Misfit("; ".join(faults))
    concerns = _faults(tuning, limit=0) + _strange_springs(tuning) + _lone_modes(measured, after, tuning)
    return replace(tuning, concerns=tuple(f"{concern[0].upper()}{concern[1:]}." for concern in concerns))


def at_sensors(baseline: Modes, structure: Structure) -> Modes:
    """The baseline's modes at the structure's sensors, in ascending order."""
    modes = replace(baseline, shapes=shapes_at(baseline, structure.sensors), sensors=structure.sensors)
    return modes.only(np.argsort(modes.frequencies))


def with_spare_modes(structure: Structure) -> Structure:
    return replace(structure, modes=min(structure.modes + SPARE_MODES, available_modes(structure)))


def is_spring(restraint: Restraint) -> bool:
    return not restraint.rigid and 0 < restraint.stiffness < np.inf


def with_springs_scaled(structure: Structure, factors: Floats) -> Structure:
    if not len(factors):
        return structure
    stiffness = np.array([one.stiffness for one in structure.restraints])
    stiffness[[is_spring(one) for one in structure.restraints]] *= factors
    return structure.with_restraint_stiffness(stiffness)


def springs_as_elements(structure: Structure) -> Structure:
    """The structure with each support spring as a further element."""
    springs, owners = [one for one in structure.restraints if is_spring(one)], structure.owners.copy()
    owners[np.array([one.row for one in springs], dtype=int)] = len(structure.element_names) + np.arange(len(springs))
    return replace(
        structure, owners=owners, element_names=(*structure.element_names, *(one.support for one in springs))
    )


def fitted_logs(structure: Structure, measured: Modes, start: float) -> Floats:
    """The log stiffness of each element and then each spring. The modes are paired anew at each step."""
    parts = springs_as_elements(with_spare_modes(structure))
    logs = np.full(len(parts.element_names), start)
    least = max(FREQUENCY_MISFIT, structure.noise.frequency or 0)
    # Frequencies alone have several exact fits, so they count for little until the shapes have chosen among them.
    levels = Levels(FIRST_WIDTHS, max(least, FIRST_FREQUENCY_MISFIT), np.full(len(measured.frequencies), np.nan))
    damping, step = 1.0, np.zeros_like(logs)
    for _ in range(MAX_STEPS):
        expansion = Expansion.of(parts.rescaled(np.exp(logs)), SLOPE_ERROR)
        pairs = match(hertz(expansion.eigenvalues[expansion.elastic]), expansion.readings, measured, structure.modes)
        if not len(pairs.rows):
            break
        residuals = Residuals.of(expansion, pairs)
        target, levels = best_fit(residuals, len(structure.element_names), logs, levels)
        damping = 0.6 * damping if (target - logs) @ step < 0 else min(1.0, 1.3 * damping)
        step = (target - logs) * min(damping, MAX_STEP / np.abs(target - logs).max(initial=1e-12))
        logs += step
        moved = residuals.slopes @ step / np.append(levels.shape, levels.frequency)[residuals.shape_of]
        if levels.frequency == least and np.sqrt(np.mean(moved**2)) < SETTLED:
            break
        levels = replace(levels, frequency=max(least, levels.frequency / 2))
    return logs


def _faults(tuning: Tuning, limit: int) -> list[str]:
    """What is past the first (0) or second (1) of each pair of limits."""
    faults, names = [], tuning.structure.element_names
    common = float(np.median(tuning.scale))
    if abs(np.log(common)) > np.log(COMMON_LIMITS[limit]):
        ratio = np.nanmedian(tuning.measured / tuning.frequencies_before)
        faults.append(
            f"the measured frequencies are {ratio:.3g} times the model's, which takes {common:.3g} times its "
            "stiffness, as wrong units or a wrong material would"
        )
    errors = np.abs(tuning.frequencies_after / tuning.measured - 1)
    if (off := np.flatnonzero(errors > FREQUENCY_LIMITS[limit])).size > limit * np.isfinite(errors).sum() / 5:
        faults.append(f"after tuning, the frequency is still off in {_listed(off, errors, '{:.1%}')}")
    macs = tuning.mac_after
    if (off := np.flatnonzero(macs < MAC_LIMITS[limit])).size > limit * np.isfinite(macs).sum() / 5:
        faults.append(f"after tuning, the shape still differs in {_listed(off, macs, 'MAC {:.2f}')}")
    strays = np.abs(np.log(tuning.scale / common))
    if count := int((strays > np.log(ELEMENT_LIMITS[limit])).sum()):
        worst = int(strays.argmax())
        faults.append(
            f"the fit takes {tuning.scale[worst] / common:.2g} times the stiffness of the rest in element {worst + 1} "
            f"({names[worst]}), and more than a factor of {ELEMENT_LIMITS[limit]:g} in {count} of {len(names)} "
            "elements, so the model differs from the structure in more than the stiffness of its members"
        )
    return faults


def _strange_springs(tuning: Tuning) -> list[str]:
    return [
        f"the spring of the {name}, fits at {factor:.2g} times its stated stiffness"
        for name, factor in tuning.spring_scale.items()
        if abs(np.log(factor)) > np.log(SPRING_LIMIT)
    ]


def _lone_modes(measured: Modes, pairs: Match, tuning: Tuning) -> list[str]:
    """Measured modes within the model's range, but not those that may be a close mode in another mix."""
    gaps = np.abs(np.log(measured.frequencies[:, None] / pairs.measured.frequencies)).min(axis=1)
    lone = measured.frequencies[(gaps > CLOSE) & (measured.frequencies < tuning.frequencies_after[-1])]
    return [f"the model has no mode like the baseline's at {_hertz(lone)}"] if len(lone) else []


def _listed(modes: np.ndarray, values: Floats, form: str) -> str:
    return ", ".join(f"mode {mode + 1} ({form.format(values[mode])})" for mode in modes)


def _hertz(frequencies: Floats) -> str:
    return ", ".join(f"{frequency:.4g}" for frequency in frequencies) + " Hz"
