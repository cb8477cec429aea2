"""One step of tuning: the stiffnesses that would fit best if the modes were linear in their logarithms.

It is a Bayesian regression whose prior widths and misfit levels are estimated with it (MacKay's evidence updates).
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.structures.matching import Match
from paraaf_keras.structures.sensitivity import Expansion

# The kinds of unknown: the logarithms of each element's own stiffness, of a spring's, and of a factor on all of them;
# then errors of the sensors in gain and direction, which are fitted only so that elements do not chase them.
ELEMENT, SPRING, COMMON, SENSOR = range(4)
FIRST_WIDTHS = np.array([0.1, 1.0, 3.0, 0.01])  # prior standard deviations; the data then correct two of them
MAX_WIDTHS = np.array([0.3, 1.0, 3.0, 0.05])
LEARNT = [ELEMENT, SENSOR]
TAIL = 4  # Student's degrees of freedom, for the entries of shapes
HUBER = 3  # standard deviations past which a frequency pulls no harder
LEAST_SHAPE_MISFIT = 0.001  # of the shape's RMS
ROUNDS = 3
NO_SHAPE = -1


@dataclass(frozen=True)
class Levels:
    """Standard deviations: of each kind of unknown, and of the misfit that a tuned model keeps."""

    widths: Floats
    frequency: float
    shape: Floats  # for each measured mode's entries, at unit length; NaN at first


@dataclass(frozen=True, eq=False)
class Residuals:
    """Measured minus model values, and how the model's change."""

    values: Floats
    slopes: Floats  # (values, parts), to the logarithm of each part's stiffness
    sensor_slopes: Floats  # (values, errors of sensors)
    shape_of: Integers  # the measured mode whose shape a value belongs to, or NO_SHAPE

    @classmethod
    def of(cls, expansion: Expansion, match: Match) -> "Residuals":
        """Those of the frequencies, then of how close modes are turned, then of the shapes."""
        frequency_slopes, shape_slopes = expansion.slopes(match.mixes, match.groups)
        turns, turn_slopes = turn_residuals(expansion, match)
        values, slopes = [match.errors, turns], [-frequency_slopes.T, turn_slopes]
        reader, read = np.array(neighbouring_sensors(expansion), dtype=int).reshape(-1, 2).T
        sensor_slopes = [np.zeros((len(match.rows) + len(turns), len(reader)))]
        shape_of = [np.full(len(sensor_slopes[0]), NO_SHAPE)]
        for pair in np.flatnonzero(np.isfinite(match.macs)):
            measured, model = match.measured.shapes[pair], match.shapes[pair]
            known = np.isfinite(measured)
            length = np.linalg.norm(model[known])
            unit = model[known] / length
            across = (np.eye(len(unit)) - np.outer(unit, unit)) / length
            values.append(measured[known] / np.linalg.norm(measured[known]) - unit)
            slopes.append(-across @ shape_slopes[:, pair, known].T)
            sensor_slopes.append(across @ (np.eye(len(model))[known][:, reader] * model[read]))
            shape_of.append(np.full(len(unit), match.rows[pair]))
        return cls(np.concatenate(values), np.vstack(slopes), np.vstack(sensor_slopes), np.concatenate(shape_of))


def turn_residuals(expansion: Expansion, match: Match) -> tuple[Floats, Floats]:
    """Measured modes are not coupled by the stiffness, so the mixes that stand for them should not be either."""
    eigenvalues, vectors = expansion.eigenvalues[expansion.elastic], expansion.vectors[:, expansion.elastic]
    values, slopes = [], []
    for group in match.groups:
        for one, other in combinations(match.mixes[np.isin(match.modes, group)], 2):
            unit = 2 * one**2 @ eigenvalues  # in which a coupling weighs as a relative error of frequency
            values.append(-(one * other) @ eigenvalues / unit)
            slopes.append(expansion.forces(one) @ (vectors @ other) / unit)
    return np.array(values), np.reshape(slopes, (len(values), len(expansion.structure.element_names)))


def neighbouring_sensors(expansion: Expansion) -> list[tuple[int, int]]:
    """Each sensor with those whose motion it may pick up: its own, and that of the others at its point."""
    structure = expansion.structure
    points = [sensor.point if structure.drawing else sensor.name for sensor in structure.placements]
    return [(one, other) for one, here in enumerate(points) for other, there in enumerate(points) if here == there]


def best_fit(residuals: Residuals, elements: int, logs: Floats, levels: Levels) -> tuple[Floats, Levels]:
    """The best log stiffness of each part, elements first, from the present `logs`; and new estimates of the levels."""
    slopes, shape_of = residuals.slopes, residuals.shape_of
    patterns = telling_patterns(slopes[:, :elements])
    blocks = slopes[:, :elements] @ patterns, slopes[:, elements:], slopes.sum(axis=1)[:, None], residuals.sensor_slopes
    design, kinds = np.hstack(blocks), np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])
    data, left = residuals.values + slopes @ logs, residuals.values

    def per_shape(values: Floats) -> Floats:
        return np.bincount(shape_of + 1, values, len(levels.shape) + 1)[1:].astype(float)

    entries = per_shape(np.ones(len(data))).clip(1)
    widths, misfit = levels.widths.copy(), levels.shape
    misfit = np.where(np.isnan(misfit), np.sqrt(per_shape(left**2) / entries), misfit)
    for _ in range(ROUNDS):
        misfit = np.maximum(misfit, LEAST_SHAPE_MISFIT / np.sqrt(entries))
        usual = np.append(misfit, levels.frequency)[shape_of]
        # An entry of a shape may be junk, and is let go. A frequency that the model cannot reach keeps a steady pull.
        let_go, steady = (TAIL * usual**2 + left**2) / (TAIL + 1), usual * np.maximum(usual, np.abs(left) / HUBER)
        deviations = np.sqrt(np.where(shape_of == NO_SHAPE, steady, let_go))
        weighted = design * widths[kinds] / deviations[:, None]
        root = np.linalg.cholesky(np.eye(len(kinds)) + weighted.T @ weighted)
        whitened = linalg.solve_triangular(root, weighted.T, lower=True)
        gains = linalg.solve_triangular(root.T, whitened)
        solution = widths[kinds] * (gains @ (data / deviations))
        left = data - design @ solution

        determined = np.bincount(kinds, np.vecdot(gains, weighted.T), len(blocks))
        squares = np.bincount(kinds, solution**2, len(blocks))
        widths[LEARNT] = np.minimum(MAX_WIDTHS, np.sqrt((squares + FIRST_WIDTHS**2) / (determined + 1)))[LEARNT]
        freedom = (entries - 1 - per_shape((whitened**2).sum(axis=0))).clip(0)
        misfit = np.sqrt((per_shape((left * usual / deviations) ** 2) + misfit**2) / (freedom + 1))
    own = np.concatenate([patterns @ solution[kinds == ELEMENT], solution[kinds == SPRING]])
    measured = np.isin(np.arange(len(misfit)), shape_of)
    return own + solution[kinds == COMMON], Levels(widths, levels.frequency, np.where(measured, misfit, np.nan))


def telling_patterns(slopes: Floats) -> Floats:
    """(elements, patterns), orthonormal: the changes of the elements that the values can show at all."""
    if slopes.shape[1] <= len(slopes):
        return np.eye(slopes.shape[1])
    strengths, mixes = np.linalg.eigh(slopes @ slopes.T)
    kept = strengths > 1e-8 * strengths[-1]  # a ten-thousandth of the strongest pattern is below any noise
    return slopes.T @ (mixes[:, kept] / np.sqrt(strengths[kept]))
