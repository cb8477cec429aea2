"""What healthy measurements of the real structure say: its mean state, its range and its noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import apply_change, modal_change, scale_directions, uniform_direction, unit_shapes
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import pair
from paraaf_keras.modal.types import BadCase, Modes

UNIFORM_LIMIT = 0.03  # a change of all stiffness that temperature may cause
CASES_TO_LEARN_NOISE = 10
ESTIMATION_MARGIN = 0.35  # over the root of the number of cases: levels that are too low by chance raise false alarms
REVERSED_MISMATCH = 0.4  # of a sensor's entries with the model's negated ones, as a share of their size
OUTLIER_RATIO = 8.0  # to the median deviation; such a mode was misidentified
NOISE_FLOOR = 0.2  # of the assumed levels: a few hours of records understate a year's scatter


@dataclass(frozen=True, eq=False)
class Baseline:
    """The mean healthy `modes`, and each case's change from them as (cases, entries), NaN where not measured."""

    modes: Modes
    changes: Floats

    @property
    def uniform_limit(self) -> float:
        """The uniform change of stiffness that is not damage: 3%, or the range that these cases show."""
        ratios = np.ma.masked_invalid(self.changes[:, : len(self.modes.frequencies)])
        return max(UNIFORM_LIMIT, 2 * float(np.abs(ratios.mean(axis=1)).max()))


def make_baseline(cases: Sequence[Modes | BadCase], model: Modes) -> Baseline:
    """Pair healthy cases with the `model`'s modes and average them."""
    healthy = []
    for case in cases:
        if isinstance(case, BadCase):
            raise InputError(f"baseline case {case.case}: {case.error}")
        healthy.append(case)
    if not healthy:
        raise InputError("the baseline holds no cases")
    mean = model
    for _ in range(2):  # the second pass pairs with the real structure's own modes
        changes = np.array([modal_change(*pair(case, mean), mean) for case in healthy])
        _require_every_entry(changes, model)
        changes = _without_outliers(changes, model)
        centre = np.nanmean(changes, axis=0)
        frequencies, shapes = apply_change(centre, mean)
        signs = np.sign(np.vecdot(unit_shapes(shapes), shapes))[:, None]
        mean = Modes(frequencies, signs * unit_shapes(shapes), model.sensors, "baseline")
    _refuse_reversed_sensors(mean, model)
    return Baseline(mean, changes - centre)


def difference_noise(measurements: int, baseline_cases: int) -> float:
    """The noise in a mean of measurements less the baseline's mean, over that of one. No cases: an exact reference."""
    return (1 / measurements + (1 / baseline_cases if baseline_cases else 0)) ** 0.5


def learn_noise(baseline: Baseline, sensitivities: Floats, assumed: Noise) -> Noise:
    """Noise levels that fit the baseline's scatter by maximum likelihood, or `assumed` if it has too few cases.

    There is a level for each frequency, one for element stiffness, and for shapes the product of a level for each mode
    and one for each sensor. A uniform change of stiffness is not noise, and is left out.
    """
    if len(baseline.changes) < CASES_TO_LEARN_NOISE:
        return assumed
    reference, count = baseline.modes, len(baseline.modes.frequencies)
    measured = np.isfinite(baseline.changes).sum(axis=0)
    changes = np.nan_to_num(baseline.changes) / np.sqrt(np.maximum(measured - 1, 1))
    free = np.vstack([uniform_direction(reference), scale_directions(reference)])

    least = assumed.scaled(NOISE_FLOOR).at_least(1e-6)
    variances, stiffness = np.maximum(assumed.deviations(reference), 1e-6) ** 2, assumed.stiffness**2
    for step in range(60):  # each step multiplies a variance by observed over expected evidence for it
        precision = np.linalg.inv(np.diag(variances) + stiffness * sensitivities.T @ sensitivities + free.T @ free)
        weighted = changes @ precision
        observed, expected = variances * (weighted**2).sum(axis=0), variances * precision.diagonal()
        by_shape = [part[count:].reshape(count, -1).sum(step % 2, keepdims=True) for part in (observed, expected)]
        variances[:count] *= _ratio(observed[:count], expected[:count])
        variances[count:] *= np.broadcast_to(_ratio(*by_shape), reference.shapes.shape).ravel()
        variances = np.maximum(variances, least.deviations(reference) ** 2)
        along = ((weighted @ sensitivities.T) ** 2).sum(), (sensitivities @ precision * sensitivities).sum()
        stiffness = max(stiffness * float(_ratio(*along)), least.stiffness**2)

    margin = 1 + ESTIMATION_MARGIN / np.sqrt(len(changes))
    deviations = np.sqrt(variances)
    frequency = np.maximum(deviations[:count], np.median(deviations[:count]))  # one low estimate may be luck
    return Noise("measured", frequency, deviations[count:].reshape(count, -1), float(np.sqrt(stiffness))).scaled(margin)


def _ratio(observed: Floats, expected: Floats) -> Floats:
    """A damped update that leaves alone a level on which the data say nothing."""
    return np.sqrt((observed + 1e-3) / (expected + 1e-3))


def _require_every_entry(changes: Floats, model: Modes) -> None:
    count = len(model.frequencies)
    never = np.isfinite(changes).sum(axis=0) == 0
    if never[:count].any():
        mode = never.argmax()
        raise InputError(
            f"no baseline case has a mode like the model's mode {mode + 1} ({model.frequencies[mode]:.4g} Hz): check "
            "the units (Hz) and the sensors' names and directions, or ask for fewer `modes` in the structure file"
        )
    if never.any():
        sensor = model.sensors[(never.argmax() - count) % len(model.sensors)]
        raise InputError(f"the baseline lacks sensor {sensor}: measure it, or take it out of the structure file")


def _refuse_reversed_sensors(mean: Modes, model: Modes) -> None:
    """A sensor that points against the model's would show every change with the wrong sign, and misplace damage."""
    mismatch, size = (np.linalg.norm(shapes, axis=0) for shapes in (mean.shapes + model.shapes, model.shapes))
    if len(model.frequencies) >= 3 and (is_reversed := mismatch < REVERSED_MISMATCH * size).any():
        raise InputError(
            f"in the baseline, sensor {model.sensors[is_reversed.argmax()]} moves against the model in every mode: "
            "correct its direction in the structure file, or the sign of its values"
        )


def _without_outliers(changes: Floats, model: Modes) -> Floats:
    """Blank the modes that lie far from the other cases' in frequency or shape."""
    count = len(model.frequencies)
    offsets = np.ma.masked_invalid(changes - np.nanmedian(changes, axis=0))
    ratios, shapes = offsets[:, :count], offsets[:, count:].reshape(len(changes), count, -1)
    far = np.zeros(ratios.shape, dtype=bool)
    for size in (np.abs(ratios - ratios.mean(axis=1, keepdims=True)), np.sqrt((shapes**2).sum(axis=2))):
        typical = np.maximum(np.ma.median(size, axis=0), 1e-3)
        far |= np.ma.filled(size > OUTLIER_RATIO * typical, False)
    kept = np.where(np.hstack([far, far.repeat(len(model.sensors), axis=1)]), np.nan, changes)
    return np.where(np.isnan(kept).all(axis=0), changes, kept)
