"""Learning the default detector, from records or from modes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.batches import files_in_order
from paraaf_keras.detection.cases import signature_of
from paraaf_keras.detection.distance import UNIFORM_DRIFT, Health, flat, per_resonance, tabled
from paraaf_keras.detection.heights import fit_heights
from paraaf_keras.detection.records import Healthy
from paraaf_keras.detection.resonances import find_resonances, select
from paraaf_keras.detection.signature import FREQUENCY, SHAPE, UNKNOWN, Signature, measure
from paraaf_keras.detection.verdict import LEAST_FOUND, Comparison, ModalJudge
from paraaf_keras.errors import InputError
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.inference.healthy.learning import Baseline
from paraaf_keras.inference.healthy.tracking import changes_from, evenly, median, track
from paraaf_keras.modal.types import Modes
from paraaf_keras.progress import progress

LEAST_RECURRENCE = 0.6  # the share of the healthy records in which a resonance must show...
MAX_STRAY = 0.4  # ...with a unit shape this near to its usual one: machines and local rattles do not
FALSE_ALARMS = 0.005
CASES_TO_COUNT = 1000  # from which on the threshold is read off the scores themselves...
COUNTED_FALSE_ALARMS = 0.007  # ...at half of what a following year may be allowed
OUTLIER = 5.0  # times the bound: such a record is reported, and does not blunt the detector
WIDENING = 2.0  # records' hidden weather may stray this many times as far as it did
JUNK_SHARE = 0.05  # of cases with a mode that is none of the known ones, from which on a file counts as untracked

Folds = list[tuple[HealthyState, Integers]]


def learn_from_records(records: Sequence[Healthy]) -> tuple[ModalJudge, dict[int, float]]:
    """The judge, and each record's score while it was held out."""
    resonances = find_resonances(records)
    measured = files_in_order(lambda record: measure(record.load(), resonances, record.usable), records)
    signatures = list(progress(measured, "measuring", len(records)))
    strays = [np.linalg.norm(each.values[:, SHAPE] - resonances.shapes, axis=1) for each in signatures]
    recurs = np.array([each.found for each in signatures]) & (np.array(strays) < MAX_STRAY)
    kept = np.flatnonzero(recurs.mean(axis=0) >= LEAST_RECURRENCE)
    resonances = select(resonances, kept)
    tables = ("values", "errors", "heights", "half_widths")
    signatures = [replace(each, **{name: getattr(each, name)[kept] for name in tables}) for each in signatures]

    values = np.array([np.where(each.known, each.values, np.nan) for each in signatures])
    centre = median(values)
    frequencies = np.exp(centre[:, FREQUENCY])
    reference = Modes(frequencies, centre[:, SHAPE], records[0].channels, turning=np.arange(len(kept)))
    baseline = Baseline.of(reference, flat(values - centre), [each.temperatures for each in signatures])
    state, folds = replace(baseline, tails=False).learn()
    duration = float(np.median([each.duration for each in signatures]))
    errors = np.array([_typical_errors(signatures, index) for index in range(len(kept))])

    def health(state: HealthyState) -> Health:
        bare = Health(state, duration, 2 * errors.diagonal(axis1=1, axis2=2))
        noise, climate = errors + bare.least_variances * np.eye(centre.shape[1]), state.climate
        if frost := climate.frost:
            climate = replace(climate, frost=replace(frost, factors=_beyond_errors(frost.factors, noise, frost.cases)))
        hidden = WIDENING * _beyond_errors(state.hidden, noise, state.cases)
        spread = float(np.hypot(WIDENING * state.uniform_spread, UNIFORM_DRIFT))
        state = replace(state, hidden=hidden, uniform_spread=spread, allowance=UNIFORM_DRIFT, climate=climate)
        return replace(bare, state=state)

    heights = fit_heights(np.array([each.heights for each in signatures]), frequencies)
    judge = ModalJudge(
        health(state), 1.0, resonances, heights, usually_displaced=max(each.displaced for each in signatures)
    )
    scores = _held_out_scores(judge, folds, health, lambda row, _: signatures[row])
    return replace(judge, threshold=threshold_for(np.array([*scores.values()]))), scores


def learn_from_modes(cases: Sequence[Modes]) -> tuple[ModalJudge, dict[int, float]]:
    """The judge, and the scores of the cases, or of some thousands of them, while they were held out."""
    reference, _ = track(cases, None)
    changes = changes_from(reference, cases)
    state, folds = Baseline.of(reference, changes, [case.temperatures for case in cases]).learn()
    found = np.isfinite(changes[:, : len(reference.frequencies)])
    untracked = np.mean(found.sum(axis=1) < [len(case.frequencies) for case in cases]) > JUNK_SHARE
    usable = np.ones(len(reference.sensors), dtype=bool)
    displaced = [signature_of(cases[row], state, usable).displaced for row in evenly(len(cases), CASES_TO_COUNT)]
    usually_displaced = int(np.quantile(displaced, 1 - FALSE_ALARMS, method="higher"))
    least = min(LEAST_FOUND, float(np.quantile(found.mean(axis=1), FALSE_ALARMS, method="lower")))

    def health(state: HealthyState) -> Health:
        return Health(replace(state, allowance=UNIFORM_DRIFT))

    def tried(junk: bool) -> tuple[ModalJudge, dict[int, float]]:
        judge = ModalJudge(health(state), 1.0, least_found=least, usually_displaced=usually_displaced, junk=junk)
        scores = _held_out_scores(judge, folds, health, lambda row, state: signature_of(cases[row], state, usable))
        return replace(judge, threshold=threshold_for(np.array([*scores.values()]))), scores

    judge, scores = tried(junk=False)
    flagged = np.mean(np.array([*scores.values()]) > judge.threshold)
    return (
        tried(junk=True) if untracked and (judge.threshold > OUTLIER or flagged > 3 * FALSE_ALARMS) else (judge, scores)
    )


def _typical_errors(signatures: Sequence[Signature], resonance: int) -> Floats:
    """The mean covariance of the better three quarters of the measurements of a resonance."""
    errors = np.array([each.errors[resonance] for each in signatures])
    sizes = np.trace(errors, axis1=1, axis2=2)
    complete = sizes < sizes.min() + UNKNOWN / 2
    return errors[sizes <= np.quantile(sizes[complete], 0.75)].mean(axis=0)


def _beyond_errors(factors: Floats, errors: Floats, cases: int) -> Floats:
    """The factors that are more than the errors of measurement, which each record brings for itself."""
    whitened = per_resonance(np.linalg.inv(np.linalg.cholesky(errors)), tabled(factors, len(errors)))
    variances, turns = np.linalg.eigh(whitened @ whitened.T)
    edge = (1 + np.sqrt(factors.shape[1] / cases)) ** 2  # pure noise ends here (Marchenko and Pastur)
    return turns.T[variances > edge] @ factors


def _held_out_scores(
    judge: ModalJudge,
    folds: Folds,
    health: Callable[[HealthyState], Health],
    signature: Callable[[int, HealthyState], Signature],
) -> dict[int, float]:
    """Each case's score by a state that saw neither it nor its neighbours in time, which would flatter it."""
    if not folds:
        raise InputError("too few of the healthy records are from mild weather, with the same modes: add more")
    scores: dict[int, float] = {}
    for state, rows in folds:
        without = replace(judge, health=health(state))
        scores |= {row: Comparison(without, signature(row, state)).distance.score for row in rows.tolist()}
    return dict(sorted(scores.items()))


def threshold_for(scores: Floats) -> float:
    """A bound for new healthy scores, never below what chance gives.

    From few scores it is a prediction, with more room the more they exceed chance, up to twice the highest.
    From many it is their quantile.
    """
    roots = np.cbrt(scores)  # about Gaussian
    middle, high = np.quantile(roots, [0.5, 0.84])
    predicted = middle + (high - middle) * stdtrit(len(roots) - 1, 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / len(roots))
    ordinary = scores[scores <= OUTLIER * max(predicted**3, 1)]
    if len(scores) >= CASES_TO_COUNT:
        return max(1.0, float(np.quantile(ordinary, 1 - COUNTED_FALSE_ALARMS)))
    bound = max(1, 1.05 * max(predicted**3, np.quantile(ordinary, 0.98, method="lower"))) ** 1.25
    return float(max(1, min(bound, 2 * ordinary.max())))
