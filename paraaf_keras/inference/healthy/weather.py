"""How modes follow temperature: a line with bends in mild weather, and a one-sided rise in frost."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.inference.healthy.tracking import evenly, median

MAD = 1.4826  # a normal standard deviation over the median absolute deviation
CASES_PER_TERM = 8
MOST_BENDS = 3
REGRESSION_CASES = 4000
THAW = 4.0  # °C; above it a thermometer rules frost out, however it lags
LEAST_FROST = 0.005  # rise in log frequency
FROST_DEVIATIONS = 4.0  # above mild weather: 3e-5 of normal cases
FROST_NEIGHBOURS = 4
FROST_INEQUALITY = 0.25  # of each mode's rise between one frost and the next, until the baseline shows better


@dataclass(frozen=True, eq=False)
class Trend:
    """The change in mild weather. Its terms are the temperature, the thermometers' differences, and bends."""

    bends: Floats  # °C
    centre: Floats  # (terms,): their means
    slopes: Floats  # (terms, entries)
    spread: Floats  # (terms, entries): factors that stand in when the temperature is unknown
    slope_errors: Floats  # (modes,): of each frequency, for a °C

    def at(self, readings: Floats) -> Floats:
        """The change for readings (..., thermometers): the temperature, then the differences."""
        return (_terms(readings, self.bends) - self.centre) @ self.slopes


@dataclass(frozen=True, eq=False)
class Frost:
    """What frost adds. Its amount is the mean rise in log frequency, which a thermometer bounds but does not fix."""

    direction: Floats  # (entries,) for a unit amount
    factors: Floats  # how one frost differs from another, at the `typical` amount
    typical: float
    most: float
    cases: int
    share: float  # of the baseline's cases
    bounds: Floats  # (3, points): temperatures, and the least and most frost seen near each


def _terms(readings: Floats, bends: Floats) -> Floats:
    return np.concatenate([readings, np.maximum(bends - readings[..., :1], 0)], axis=-1) if len(bends) else readings


def regress(terms: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Robust coefficients (terms, entries) of values (cases, entries) with gaps, and their variances."""
    known, filled = np.isfinite(values), np.nan_to_num(values)
    products = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    weights, size = known.astype(float), terms.shape[1]
    for _ in range(8):
        inverse = np.linalg.inv((weights.T @ products).reshape(-1, size, size) + 1e-6 * np.eye(size))
        coefficients = np.einsum("eij,je->ie", inverse, terms.T @ (weights * filled))
        residuals = filled - terms @ coefficients
        scale = MAD * median(np.where(known, np.abs(residuals), np.nan)[evenly(len(terms), 500)]) + 1e-9
        weights = known / (1 + (residuals / (3 * scale)) ** 2)
    cases = known.sum(axis=0)
    variances = scale**2 * cases / np.maximum(cases - size, 0.1) * inverse.diagonal(axis1=1, axis2=2).T
    return coefficients, np.where(cases > size + 1, variances, 1.0)


def fit_trend(readings: Floats, changes: Floats, modes: int, bends: Floats | None = None) -> Trend:
    """Each slope is shrunk by its own uncertainty, so a shape follows temperature only where the cases show it."""
    some = evenly(len(readings), REGRESSION_CASES)
    readings, changes = readings[some], changes[some]
    bends = _choose_bends(readings[:, :1], changes[:, :modes]) if bends is None else bends
    terms = _terms(readings, bends)
    centre = terms.mean(axis=0)
    used = np.ones(len(centre), dtype=bool)
    used[1 : readings.shape[1]] = len(terms) >= CASES_PER_TERM * (len(centre) + 1)
    # Terms are made orthogonal, so that shrinking one does not spoil the others.
    centred = (terms - centre) * used
    basis, triangle = np.linalg.qr(np.vstack([centred, 1e-3 * np.eye(len(centre))]))
    fitted, variances = (
        part[1:] for part in regress(np.column_stack([np.ones(len(terms)), basis[: len(terms)]]), changes)
    )
    for block in (np.s_[:, :modes], *(np.s_[:, part] for part in np.split(np.arange(modes, changes.shape[1]), modes))):
        if size := fitted[block].shape[1]:
            strength = (fitted[block] ** 2 / variances[block]).mean(axis=1, keepdims=True)
            fitted[block] *= np.maximum(1 - (1 + np.sqrt(2 / size)) / (strength + 1e-12), 0)
    errors = np.minimum(np.sqrt(variances[0, :modes]) / abs(triangle[0, 0]), 1e-3)
    return Trend(bends, centre, np.linalg.solve(triangle, fitted), fitted / np.sqrt(len(terms)), errors)


def _choose_bends(temperatures: Floats, ratios: Floats) -> Floats:
    """Add the bend that best fits the frequencies, for as long as the Bayesian information criterion falls."""
    some = evenly(len(ratios), 500)  # neighbouring cases of a long baseline are not independent
    temperatures, ratios = temperatures[some], ratios[some]
    counts = np.isfinite(ratios).sum(axis=0)

    def criterion(bends: Floats) -> float:
        terms = np.column_stack([np.ones(len(ratios)), _terms(temperatures, bends)])
        sizes = np.abs(ratios - terms @ regress(terms, ratios)[0])
        sizes = np.nansum(np.minimum(sizes, 5 * median(sizes)), axis=0) + 1e-12
        return float(2 * counts @ np.log(sizes) + len(bends) * (len(counts) + 2) * np.log(len(ratios)))

    bends, edge = np.empty(0), max(0.05, CASES_PER_TERM / len(ratios))
    while edge < 0.4 and len(bends) < MOST_BENDS:
        options = [np.append(bends, bend) for bend in np.quantile(temperatures, np.linspace(edge, 1 - edge, 9))]
        best = min([bends, *options], key=criterion)
        if best is bends:
            break
        bends = best
    return bends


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


def fit_frost(residuals: Floats, frosty: Flags, temperatures: Floats, noise: Floats, modes: int) -> Frost:
    """From all cases' changes less the trend. `noise` is the standard deviation of each entry in mild weather."""
    cold = residuals[frosty][evenly(frosty.sum(), 1000)]
    known, amounts = np.isfinite(cold), np.maximum(rises(cold[:, :modes]), LEAST_FROST)
    for _ in range(3):
        direction = regress(amounts[:, None], cold)[0][0]
        direction[:modes] = np.where(known[:, :modes].any(axis=0), direction[:modes], 1)
        direction /= direction[:modes].mean()
        amounts = _amounts(cold[:, :modes], direction[:modes])
    typical = float(np.sqrt(np.mean(amounts**2)))

    left = np.nan_to_num(cold - np.outer(amounts, direction)) / noise
    sizes = np.abs(left).max(axis=1, keepdims=True)
    left *= np.minimum(1, 4 * np.median(sizes) / (sizes + 1e-12))  # a junk mode is no pattern of frost
    _, singular, rows = np.linalg.svd(left / np.sqrt(np.maximum(known.sum(axis=0) - 1, 1)), full_matrices=False)
    count = min(int((singular > 1 + np.sqrt(len(noise) / len(cold))).sum()), 12)
    learnt = singular[:count, None] * rows[:count] * noise * (1 + 3 / len(cold))
    unequal = np.eye(modes, len(noise)) * FROST_INEQUALITY * typical
    unequal /= np.maximum(known[:, :modes].sum(axis=0), 1)[:, None] ** 1.5

    every = np.where(frosty, _amounts(residuals[:, :modes], direction[:modes]), 0)
    bounds = _bounds(temperatures, every)
    factors = np.vstack([learnt, unequal])
    return Frost(direction, factors, typical, float(amounts.max()), int(frosty.sum()), float(frosty.mean()), bounds)


def _amounts(ratios: Floats, direction: Floats) -> Floats:
    return np.nan_to_num(ratios) @ direction / np.maximum(np.isfinite(ratios) @ direction**2, 1e-12)


def _bounds(temperatures: Floats, amounts: Floats) -> Floats:
    """At each degree up to the thaw: the least frost seen a little warmer, and the most seen a little colder."""
    known = np.isfinite(temperatures)
    temperatures, amounts = temperatures[known], amounts[known]
    if not (temperatures < THAW).any():
        return np.empty((3, 0))
    points = []
    for point in np.arange(np.floor(temperatures.min()), THAW + 1):
        distances = np.abs(temperatures - point)
        near = amounts[distances <= max(np.sort(distances)[:FROST_NEIGHBOURS][-1], 2.0)]
        points.append((point, *np.quantile(near, [0.01, 0.99])))
    return np.array([*points, (THAW + 2, 0, 0)]).T
