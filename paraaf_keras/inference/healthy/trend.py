"""How modes follow temperature in mild weather: a line with bends."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.healthy.tracking import evenly, median

MAD = 1.4826  # a normal standard deviation over the median absolute deviation
CASES_PER_TERM = 8
MOST_BENDS = 3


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
    for part in (np.arange(modes), *np.arange(modes, changes.shape[1]).reshape(modes, -1)):
        if len(part):
            strength = (fitted[:, part] ** 2 / variances[:, part]).mean(axis=1, keepdims=True)
            fitted[:, part] *= np.maximum(1 - (1 + np.sqrt(2 / len(part))) / (strength + 1e-12), 0)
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
