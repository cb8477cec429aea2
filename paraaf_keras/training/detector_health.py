"""Learning what temperature and other conditions do to healthy signatures."""

from collections.abc import Sequence

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.runtime.detection_health import Health, drift_covariance, free_scale, per_resonance
from paraaf_keras.signals.signature import SHAPE, UNKNOWN, Signature

MAX_FACTORS = 12
ROUNDS = 24
WIDENING = 2.0  # the weather may stray this many times as far as it did in the healthy records
FOLDS = 5


def fit_health(signatures: Sequence[Signature]) -> Health:
    """Principal components of the signatures in units of their errors, as far as they rise above chance."""
    duration = float(np.median([each.duration for each in signatures]))
    values = np.array([each.values for each in signatures])
    variances = np.array([np.diagonal(each.errors, axis1=1, axis2=2) for each in signatures])
    known = variances < UNKNOWN
    centre = np.ma.median(np.ma.masked_array(values, ~known), axis=0).filled(values[0])

    drift = drift_covariance(centre, duration)
    typical = np.array([_typical_errors(signatures, index) for index in range(len(centre))])
    colouring = np.linalg.cholesky(typical + drift + free_scale(centre))
    white = per_resonance(np.linalg.inv(colouring), (values - centre) * known)

    # A record's entry counts for less where its error is larger than is typical.
    usual, own = np.diagonal(typical, axis1=1, axis2=2) + drift.diagonal(), variances + drift.diagonal()
    ratios = usual / own
    ratios[:, :, SHAPE] = (usual[:, SHAPE].sum(axis=1) / own[:, :, SHAPE].sum(axis=2))[:, :, None]
    middle, components = _principal_components(white, np.sqrt(np.minimum(ratios, 1)).reshape(white.shape))

    coloured = per_resonance(colouring, np.vstack([middle, components])).reshape(-1, *centre.shape)
    return Health(centre + coloured[0], WIDENING * coloured[1:], duration)


def held_out_scores(signatures: Sequence[Signature]) -> Floats:
    """Each record's score by a model that saw neither it nor its neighbours in time, which would flatter it."""
    scores = []
    for fold in np.array_split(np.arange(len(signatures)), FOLDS):
        health = fit_health([*signatures[: fold[0]], *signatures[fold[-1] + 1 :]])
        scores += [health.distance(signatures[index]).score for index in fold]
    return np.array(scores)


def _typical_errors(signatures: Sequence[Signature], resonance: int) -> Floats:
    """The mean covariance of the better three quarters of the measurements of a resonance."""
    errors = np.array([each.errors[resonance] for each in signatures])
    sizes = np.trace(errors, axis1=1, axis2=2)
    complete = sizes < sizes.min() + UNKNOWN / 2
    return errors[sizes <= np.quantile(sizes[complete], 0.75)].mean(axis=0)


def _principal_components(white: Floats, trust: Floats) -> tuple[Floats, Floats]:
    """The mean and the scaled components. Entries are drawn towards the fit as far as they are not trusted."""
    count, size = white.shape
    edge = 1.2 * (1 + np.sqrt(size / count)) ** 2  # pure noise ends here (Marchenko and Pastur)
    fitted = np.zeros_like(white)
    for step in range(ROUNDS):
        filled = fitted + trust * (white - fitted)
        middle = filled.mean(axis=0)
        filled -= middle
        variances, amounts = np.linalg.eigh(filled @ filled.T / count)
        # The rank grows slowly, so that a missing entry is filled in before it can pass for a component.
        rank = min(int(np.sum(variances > edge)), 1 + step // 2, MAX_FACTORS, count // 3)
        amounts = amounts[:, count - rank :]
        components = amounts.T @ filled
        fitted = middle + amounts @ components
    return middle, components / np.sqrt(count)
