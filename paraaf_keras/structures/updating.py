"""Tune a model's element stiffnesses to the measured modes of the healthy structure."""

from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.pairing import assign, mac, pair, pairing_costs, shapes_at
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.sensitivity import sensitivities
from paraaf_keras.structures.solvers.exact import available_modes

SPARE_MODES = 2  # the real structure may have its modes in another order
FREQUENCY_MISFIT = 0.003  # what a tuned model may be expected to keep, unless the [noise] table says more
FIRST_FREQUENCY_MISFIT = 0.05
LEAST_SHAPE_MISFIT = 0.001  # of the shape's RMS
SPREAD = 0.1  # first guess of how far elements differ from each other, in log stiffness; the data then correct it
MAX_SPREAD = 0.3
MAX_STEP = 0.3
MAX_STEPS = 40
SETTLED = 2e-3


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


@dataclass(frozen=True)
class Levels:
    """Standard deviations: of elements' log scales about their mean, and of the misfit that a tuned model keeps."""

    spread: float
    frequency: float
    shape: Floats  # (modes,), for unit-length shapes; NaN at first


def tune(structure: Structure, baseline: Modes) -> Tuning:
    """Fit the logarithms of the element scales by regularised Gauss-Newton steps.

    A factor common to all elements is free. How far single elements may stray from it, and how closely the shapes can
    be matched, are estimated from the fit (MacKay's evidence updates), so that noise is not chased.
    """
    wide = replace(structure, modes=min(structure.modes + SPARE_MODES, available_modes(structure)))
    before = compute_modes(wide)
    logs = np.full(len(structure.element_names), uniform_guess(baseline, before, structure.modes))
    least = max(FREQUENCY_MISFIT, structure.noise.frequency or 0)
    # Frequencies alone have several exact fits, so they count for little until the shapes have chosen among them.
    levels = Levels(SPREAD, max(least, FIRST_FREQUENCY_MISFIT), np.full(wide.modes, np.nan))
    damping, step = 1.0, np.zeros_like(logs)
    for _ in range(MAX_STEPS):
        target, levels = fit_linearised(wide.rescaled(np.exp(logs)), structure.modes, baseline, logs, levels)
        damping = 0.6 * damping if (target - logs) @ step < 0 else min(1.0, 1.3 * damping)
        step = (target - logs) * min(damping, MAX_STEP / np.abs(target - logs).max(initial=1e-12))
        logs += step
        if levels.frequency == least and np.abs(step).max() < SETTLED:
            break
        levels = replace(levels, frequency=max(least, 0.7 * levels.frequency))
    return report(structure, np.exp(logs), baseline, before)


def uniform_guess(baseline: Modes, model: Modes, modes: int) -> float:
    """The log stiffness factor at which the model's modes pair best with the measured ones; of equals, the smallest."""
    shapes = shapes_at(baseline, model.sensors)

    def cost(log: float) -> float:
        costs = pairing_costs(baseline.frequencies * np.exp(-log / 2), shapes, model)
        return np.sort(np.sqrt(costs.min(axis=0, initial=0.5).clip(0)))[:modes].sum() + 0.1 * modes * log**2

    return min(np.linspace(-1, 1, 101).tolist(), key=cost)


def fit_linearised(
    structure: Structure, modes: int, baseline: Modes, logs: Floats, levels: Levels
) -> tuple[Floats, Levels]:
    """The best log scales if the modes were linear about `logs`, with new estimates of the levels."""
    model = compute_modes(structure)
    frequencies, shapes = paired(baseline, model, modes)
    frequency_slopes, shape_slopes = sensitivities(structure)
    shape_residuals, shape_slopes = compare_shapes(shapes, model.shapes, shape_slopes)

    residuals = np.concatenate([np.log(frequencies / model.frequencies), shape_residuals.ravel()])
    slopes = -np.hstack([frequency_slopes, shape_slopes.reshape(len(logs), -1)]).T
    used = np.isfinite(residuals)
    mode_of = np.repeat([-1, *range(structure.modes)], [structure.modes] + [len(model.sensors)] * structure.modes)[used]
    residuals, slopes = residuals[used], slopes[used]

    def per_shape(values: Floats) -> Floats:
        return np.bincount(mode_of + 1, values, structure.modes + 1)[1:].astype(float)

    entries = per_shape(np.ones(len(mode_of))).clip(1)
    shape_misfit = np.where(np.isnan(levels.shape), np.sqrt(per_shape(residuals**2) / entries), levels.shape)
    shape_misfit = np.maximum(shape_misfit, LEAST_SHAPE_MISFIT / np.sqrt(entries))
    deviations = np.where(mode_of < 0, levels.frequency, np.hypot(shape_misfit[mode_of], residuals / 3))

    design = np.column_stack([levels.spread * slopes, slopes.sum(axis=1)]) / deviations[:, None]
    left, values, right = np.linalg.svd(design, full_matrices=False)
    data = residuals + slopes @ logs
    solution = right.T @ (values / (values**2 + 1) * (left.T @ (data / deviations)))
    own = levels.spread * solution[:-1]
    target = own + solution[-1]

    determined = values**2 / (values**2 + 1)
    spread = min(MAX_SPREAD, np.sqrt((own @ own + SPREAD**2) / max(determined.sum(), 1)))
    freedom = (entries - 1 - per_shape(left**2 @ determined)).clip(0)
    misfit = np.sqrt((per_shape((data - slopes @ target) ** 2) + shape_misfit**2) / (freedom + 1))
    return target, Levels(spread, levels.frequency, misfit)


def paired(baseline: Modes, model: Modes, modes: int) -> tuple[Floats, Floats]:
    """As `pair`, but the model's spare modes only stand in for those of its first `modes` that find no partner."""
    frequencies, shapes = pair(baseline, model)
    found = np.isfinite(frequencies)
    if not found.any():
        raise InputError(
            f"no mode of the baseline is like any of the model's ({model.frequencies[0]:.4g} to "
            f"{model.frequencies[modes - 1]:.4g} Hz): check the units, and the sensors' names and directions"
        )
    surplus = np.cumsum(found) > modes
    frequencies[surplus] = shapes[surplus] = np.nan
    return frequencies, shapes


def compare_shapes(measured: Floats, model: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Measured minus model shapes, and the model's `slopes`, at unit length over each mode's measured sensors."""
    known = np.isfinite(measured)
    known &= known.sum(axis=1, keepdims=True) > 1
    tiny = 1e-150
    part, measured = known * model, np.where(known, measured, 0)
    length = np.linalg.norm(part, axis=1, keepdims=True) + tiny
    unit = part / length
    slopes = known * slopes / length
    slopes -= np.vecdot(slopes, unit)[..., None] * unit
    measured *= np.sign(np.vecdot(measured, unit))[:, None] / (np.linalg.norm(measured, axis=1, keepdims=True) + tiny)
    return np.where(known, measured - unit, np.nan), slopes


def report(structure: Structure, scale: Floats, baseline: Modes, before: Modes) -> Tuning:
    tuned = structure.rescaled(scale)
    after = compute_modes(tuned)
    frequencies, shapes = pair(baseline, after)
    drift = np.mean(np.log(before.frequencies[: structure.modes] / after.frequencies))
    same = assign(pairing_costs(before.frequencies / np.exp(drift), before.shapes, after), max_cost=np.inf)
    comparable = np.isfinite(shapes).sum(axis=1) > 1
    macs = [
        np.where(comparable, mac(shapes, model).diagonal(), np.nan) for model in (before.shapes[same], after.shapes)
    ]
    return Tuning(tuned, scale, before.frequencies[same], after.frequencies, frequencies, *macs)
