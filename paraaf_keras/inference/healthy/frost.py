"""Frost, which only ever stiffens. Its *amount* is the mean rise in log frequency over mild weather."""

from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy.factors import FactorModel, level_ratio
from paraaf_keras.inference.healthy.tracking import median
from paraaf_keras.inference.healthy.trend import CASES_PER_TERM, MAD, regress

THAW = 4.0  # °C; above it a thermometer rules frost out, however it lags
LEAST_FROST = 0.005
FROST_DEVIATIONS = 4.0  # above mild weather: 3e-5 of normal cases
NEIGHBOURS = 6  # cases that say what frost does at one amount, or at one temperature
MOST_STAGES, MOST_FACTORS = 4, 12
MOST_IRREGULAR = 4.0  # times the usual
HIDDEN_FROST = 0.02  # how far the amount that the frequencies show may be off, as damage lowers them
WIDE = 0.05  # a uniform change in log frequency that is as good as free
FOLDS = 8
CASES_TO_SEE_ALL = 25
INEQUALITY = 0.3  # of the change, between one frost and the next, until the baseline shows better


@dataclass(frozen=True, eq=False)
class Frost:
    """What frost adds to the modal change. A structure that is half frozen changes otherwise than one that is whole."""

    stages: Floats  # amounts, from 0 to the most that was seen
    means: Floats  # (stages, entries)
    factors: Floats  # how one frost differs from another
    deviations: Floats  # (entries,): what those factors leave
    unevenness: float  # the scatter of stiffness that it adds, as a multiple of mild weather's
    uniform_error: float  # in log frequency: how badly frost is told from a change of all stiffness
    usual_square: float  # the mean square of an entry's distance from the means
    irregularity: Floats  # (2, points): amounts, and the factor on all that scatter at each
    by_temperature: Floats  # (3, points): temperatures, and the amount at each with its standard deviation
    cases: int
    share: float  # of the baseline's cases

    @property
    def most(self) -> float:
        return float(self.stages[-1])

    @property
    def contrast(self) -> float:
        """The standard deviation of one part's stiffness against the rest's. Stiffness goes as frequency squared."""
        return INEQUALITY * 2 * self.most

    def amount(self, ratios: Floats) -> float:
        """The amount that log frequency ratios over mild weather show."""
        return float(_amounts(ratios, self.means[-1, : len(ratios)] / self.most))

    def added(self, mild: Expectation, change: Floats | None, amount: float, error: float, like: float) -> Expectation:
        """With an `amount` of frost, give or take `error`: as irregular as at the amount `like`, or as it looks."""
        stage = min(int(self.stages.searchsorted(amount, "right")), len(self.stages) - 1)
        slope = (self.means[stage] - self.means[stage - 1]) / (self.stages[stage] - self.stages[stage - 1])
        mean = mild.mean + self.means[stage] + (amount - self.stages[stage]) * slope
        size = float(np.interp(like, *self.irregularity))
        if change is not None and amount > LEAST_FROST:
            left = (change - mean)[~np.isnan(change)]
            size = max(size, min(float(left @ left / (len(left) or 1) / self.usual_square) ** 0.5, MOST_IRREGULAR))
        uniform = mild.drift[0] / mild.drift[0, 0] * min(size * self.uniform_error, error)
        drift = np.vstack([mild.drift, error * slope, uniform, size * self.factors])
        return replace(
            mild,
            mean=mean,
            scatter=mild.scatter * np.hypot(1, size * self.unevenness),
            deviations=np.hypot(mild.deviations, size * self.deviations),
            drift=drift,
            frost_contrast=self.contrast if amount > LEAST_FROST else mild.frost_contrast,
        )


def rises(ratios: Floats) -> Floats:
    """The mean of the log frequency ratios (cases, modes) that each case has."""
    return np.nansum(ratios, axis=1) / np.maximum(np.isfinite(ratios).sum(axis=1), 1)


def find_frost(ratios: Floats, temperatures: Floats) -> Flags:
    """The cases whose frequencies stand far above those of mild weather. Temperatures may be NaN."""
    warm = temperatures > THAW
    if warm.sum() >= CASES_PER_TERM:
        terms = np.column_stack([np.ones(len(ratios)), np.nan_to_num(temperatures - temperatures[warm].mean())])
        rise = _supported_rises(ratios - terms @ regress(terms[warm], ratios[warm])[0])
        frosty = rise > max(FROST_DEVIATIONS * MAD * np.median(np.abs(rise[warm])), LEAST_FROST)
        return frosty & (frosty & ~warm).any()
    # Without them, mild weather is the softer half, and whatever joins on to it.
    rise = _supported_rises(ratios - median(ratios))
    frosty = rise > np.median(rise)
    for _ in range(20):
        centre = np.median(rise[~frosty])
        spread = (centre - np.quantile(rise[~frosty], 0.1)) / 1.28
        frosty = rise > centre + max(FROST_DEVIATIONS * spread * (1 + 3 / np.sqrt(len(rise))), 2 * LEAST_FROST)
    return frosty


def _supported_rises(ratios: Floats) -> Floats:
    """Mean rises in which no mode counts for more than the next highest: one alone may be misidentified."""
    if ratios.shape[1] == 1:
        return rises(ratios)
    second = np.sort(np.nan_to_num(ratios, nan=-np.inf), axis=1)[:, -2:-1]
    return rises(np.where(np.isfinite(second), np.minimum(ratios, second), np.minimum(ratios, 0)))


def fit_frost(
    residuals: Floats, frosty: Flags, temperatures: Floats, noise: Floats, scatter: Floats, modes: int
) -> Frost:
    """From cases' changes less the trend. Mild weather has `noise` in each entry, in part from `scatter`."""
    every = rises(residuals[:, :modes])
    cold = residuals[frosty]
    for _ in range(3):  # a case that lacks some modes shows the amount by those that it has
        direction = regress(np.maximum(every[frosty], LEAST_FROST)[:, None], cold[:, :modes])[0][0]
        direction = np.where(np.isfinite(cold[:, :modes]).any(axis=0), direction, 1)
        direction /= direction.mean()
        every = _amounts(residuals[:, :modes], direction)
    amounts, known = np.maximum(every[frosty], LEAST_FROST), np.isfinite(cold)
    counts = range(1, 1 + int(np.clip(len(cold) // NEIGHBOURS, 1, MOST_STAGES)))
    stages, means, left = min(
        (_staged(amounts, cold, count) for count in counts), key=lambda fit: np.log1p((fit[2] / noise) ** 2).sum()
    )
    means[:, :modes] = np.where(known[:, :modes].any(axis=0), means[:, :modes], stages[:, None])

    usual_square = float(np.sum(left**2) / known.sum() + np.mean(noise**2))
    left /= noise
    energies = np.maximum((left**2).sum(axis=1) / known.sum(axis=1) - 1, 0.3)
    points = np.unique(np.quantile(amounts, np.linspace(0, 1, 12)))
    sizes = np.sqrt([energies[_nearest(amounts, point)].mean() / energies.mean() for point in points])
    left /= np.maximum(np.sqrt(energies / energies.mean()) / 2, 1)[:, None]  # one junk mode is no pattern of frost
    slope = means[-1] / stages[-1] / noise
    excess, unevenness, uniform_error = _held_out(
        left, known, scatter / noise, slope, (np.arange(len(noise)) < modes) / noise
    )

    typical = np.sqrt(np.mean(amounts**2))
    shapes = np.abs(means[-1, modes:]).mean() / stages[-1] if len(noise) > modes else 0.0
    unequal = INEQUALITY * typical * np.where(np.arange(len(noise)) < modes, 1, shapes)
    seen = np.maximum(known.sum(axis=0), 1)
    deviations = np.sqrt(noise**2 * np.maximum(excess, 1 / seen) + unequal**2 / seen**3)
    irregularity = np.column_stack([(0, 0), (points[0] / 4, sizes[0] / 2), [points, sizes], (2 * points[-1], 2)])
    by_temperature = _by_temperature(temperatures, np.maximum(every, 0))
    factors = _factors(left, known) * noise
    if len(factors):  # a frost that varies does so in more ways than a few cases show
        unevenness = max(unevenness, min(np.sqrt(CASES_TO_SEE_ALL / len(cold)), 2))
    return Frost(
        stages,
        means,
        factors,
        deviations,
        unevenness,
        uniform_error,
        usual_square,
        irregularity,
        by_temperature,
        len(cold),
        0.0,
    )


def _amounts(ratios: Floats, direction: Floats) -> Floats:
    """The amount of frost in log frequency ratios (..., modes) with gaps, if its mean rises along `direction`."""
    known = np.isfinite(ratios)
    return np.where(known, ratios, 0) @ direction / (known @ direction**2 + 1e-12)


def _nearest(values: Floats, point: float) -> Flags:
    distances = np.abs(values - point)
    return distances <= np.sort(distances)[: max(NEIGHBOURS, len(values) // 8)][-1]


def _staged(amounts: Floats, changes: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """A broken line from no frost through `count` stages, and what it leaves of each case if fitted to the others."""
    stages = np.linspace(0, amounts.max(), count + 1)
    terms = np.column_stack([np.interp(amounts, stages, row) for row in np.eye(count + 1)[1:]])
    straight = regress(amounts[:, None], changes)[0]
    bent = np.nan_to_num(changes - amounts[:, None] * straight)
    fit = np.linalg.solve(terms.T @ terms + 0.2 * np.eye(count), terms.T)  # a stage without cases stays on the line
    means = stages[:, None] * straight + np.vstack([np.zeros_like(straight), fit @ bent])
    leverage = np.vecdot(terms, fit.T)[:, None]
    return stages, means, np.isfinite(changes) * (bent - terms @ fit @ bent) / np.maximum(1 - leverage, 0.3)


def _factors(whitened: Floats, known: Flags) -> Floats:
    """The principal components that stand out of the noise, widened for the error of their sizes."""
    _, singular, rows = np.linalg.svd(whitened / np.sqrt(np.maximum(known.sum(axis=0), 1)), full_matrices=False)
    count = min(int((singular > 1 + np.sqrt(whitened.shape[1] / len(whitened))).sum()), MOST_FACTORS)
    return singular[:count, None] * rows[:count] * (1 + 1.5 / np.sqrt(len(whitened)))


def _held_out(whitened: Floats, known: Flags, scatter: Floats, slope: Floats, uniform: Floats) -> tuple[float, ...]:
    """In cases that the factors were not fitted to: the noise and the scatter that are added, and the uniform error."""
    if len(whitened) < 3:
        return 0.0, 1.0, 0.0
    folds = np.arange(len(whitened)) % FOLDS
    learnt = [_factors(whitened[folds != fold], known[folds != fold]) for fold in np.unique(folds)]
    noise, level = 1.0, 2.0
    for _ in range(3):
        sums, shifts = np.zeros(4), []
        for fold, factors in enumerate(learnt):
            rows = np.vstack([np.sqrt(level) * scatter, factors, HIDDEN_FROST * slope, WIDE * uniform])
            model = FactorModel(1, 0 * slope, np.full(len(slope), np.sqrt(noise)), rows, np.zeros(len(rows), dtype=int))
            found = model.infer(np.where(known, whitened, np.nan)[folds == fold])
            scores, variances = found.scores[:, : len(scatter)], found.score_variances[:, : len(scatter)]
            sums += [np.sum(found.residuals**2), found.freedom.sum(), np.sum(scores**2), np.sum(1 - variances)]
            shifts += (WIDE * found.scores[:, -1]).tolist()
        noise, level = max(sums[0] / (sums[1] + 1e-9), 1), max(level * float(level_ratio(sums[2], sums[3])) ** 1.5, 1)
    return noise - 1, (level - 1) ** 0.5, float(np.sqrt(np.mean(np.square(shifts))))


def _by_temperature(temperatures: Floats, amounts: Floats) -> Floats:
    """A straight line through the nearest cases, at every half degree up to the thaw."""
    cold = temperatures < THAW + 2
    if not (temperatures < THAW).any():
        return np.empty((3, 0))
    temperatures, amounts, points = temperatures[cold], amounts[cold], []
    for point in np.arange(np.floor(temperatures.min()), THAW + 0.1, 0.5):
        near = _nearest(temperatures, point)
        terms = np.column_stack([np.ones(near.sum()), temperatures[near] - point])
        inverse = np.linalg.inv(terms.T @ terms + np.diag([0, 0.01]))
        line = inverse @ terms.T @ amounts[near]
        variance = (
            np.sum((amounts[near] - terms @ line) ** 2) / (near.sum() - 2) if near.sum() > 3 else amounts.max() ** 2
        )
        points.append((point, max(line[0], 0), np.sqrt(variance * (1 + inverse[0, 0])) * (1 + 2 / near.sum())))
    colder = (points[0][0] - 10, points[0][1], amounts.max())
    return np.array([colder, *points, (THAW + 2, 0, 0)]).T
