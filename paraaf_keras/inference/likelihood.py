"""The evidence for one set of causes.

Gauss-Newton steps on the response fit their sizes, and Laplace's method integrates over them.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import erf, log, pi, sqrt
from typing import Protocol

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.causes import Cause, SensorFault, Structural
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric, Spread, heavy_tail_gain, mode_of_entries
from paraaf_keras.inference.posterior import Explanation, Fit, Guess, of_kind, sized
from paraaf_keras.inference.scatter import (
    Leftover,
    Scatter,
    Widespread,
    levels_of,
)
from paraaf_keras.inference.tables import Tables
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.pairing import turned_back
from paraaf_keras.modal.types import Modes

MODEL_ERROR = 0.06  # scatter of element stiffness that stands for all that tuning leaves wrong, masses included
MODEL_ERROR_AS_DRAWN = 0.02  # without a baseline: a structure that differs more is a cause of its own
IMITATED = 0.03  # of a change: what the model misses of it, and smaller damages could be invented to fill
LIGHTEST_TAIL = 30.0
MOST_STEPS = 6


class Response(Protocol):
    """Which modes a state of the structure would give: `Physics` or `TableResponse`."""

    form_error: float  # the share of a change that it usually misses
    roughness: float  # the most that it may miss of a damage that it still names

    def largest(self, cause: Structural) -> float: ...

    def interaction_error(self, sizes: Floats) -> float: ...

    def modes(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> tuple[Floats, Floats]: ...

    def model_error(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> Floats: ...


class Likelihood:
    """Compares states of the structure and its sensors with one measurement."""

    def __init__(self, measurement: Measurement, tables: Tables, response: Response, has_baseline: bool) -> None:
        self.measurement, self.tables, self.response = measurement, tables, response
        self._reference = reference = measurement.reference
        self._model_error = MODEL_ERROR if has_baseline else MODEL_ERROR_AS_DRAWN
        self._tail = min(measurement.expectation.tail, LIGHTEST_TAIL)
        self._measured, self._modes = ~np.isnan(measurement.change), mode_of_entries(reference)
        self._sensors = np.r_[-np.ones(len(reference.shapes)), np.indices(reference.shapes.shape)[1].ravel()]
        self._counts = np.bincount(self._modes, self._measured).astype(float)
        self._frequencies, shapes = apply_change(np.nan_to_num(measurement.change), reference)
        self.modes = replace(reference, frequencies=self._frequencies, shapes=shapes)  # with gaps filled
        self._known = self._measured[len(self._frequencies) :].reshape(shapes.shape)
        self._shapes, self._lengths = shapes * self._known, np.linalg.norm(reference.shapes * self._known, axis=1)
        self._errors: dict[frozenset[Cause], Floats] = {}

    def fit(self, guess: Guess, metric: Metric) -> Fit:
        """The best sizes near these. A state that cannot stand raises `LinAlgError`."""
        for _ in range(MOST_STEPS):
            fit = self.linearise(guess)
            moved, _ = self._step(fit, metric)
            shift, guess = moved.residual - fit.residual, moved.sizes
            if metric.energy(shift) < 0.1 * metric.energy(moved.residual):
                return moved
        return fit

    def weigh(self, fit: Fit) -> Explanation:
        """The evidence for a fit, under the spread that its own causes imply."""
        spread = base = self._spread(fit)
        scales = np.ones(len(self._counts))
        for _ in range(1 + (self._tail < LIGHTEST_TAIL)):  # each mode's own scale of noise, by expectation-maximisation
            spread = replace(base, variances=base.variances * scales[self._modes])
            metric = Metric(spread)
            fit, precision = self._step(fit, metric)
            dual = metric.dual(fit.residual)
            own = np.bincount(self._modes, dual**2 * np.where(self._measured, spread.variances, 0))
            used, scales = scales, (self._tail + own * scales) / (self._tail + self._counts)
        log_likelihood = (own.sum() - own @ used - dual @ fit.residual + self._counts @ np.log(used)) / 2
        log_likelihood += heavy_tail_gain(np, own * used, self._counts, self._tail) - metric.log_determinant / 2

        varied = sized(fit.sizes)
        deviations = dict.fromkeys(fit.sizes, 0.0) | dict(
            zip(varied, np.sqrt(np.linalg.inv(precision).diagonal()).tolist(), strict=True)
        )
        log_prior = sum(self._log_prior(cause, size, deviations[cause]) for cause, size in fit.sizes.items())
        log_volume = (len(varied) * log(2 * pi) - np.linalg.slogdet(precision)[1]) / 2
        return Explanation(fit.sizes, deviations, float(log_likelihood + log_prior + log_volume), fit, spread)

    def linearise(self, guess: Guess) -> Fit:
        """The residual at these sizes, with its slopes by finite differences."""
        causes, varied, reference = list(guess), sized(guess), self._reference
        sizes = np.tile(list(guess.values()), (len(varied) + 1, 1))
        steps = np.array([1e-3 * (1e-3 + abs(cause.SIZES[-1] - guess[cause])) for cause in varied])
        sizes[range(1, len(sizes)), [causes.index(cause) for cause in varied]] += steps

        frequencies, shapes = reference.frequencies, reference.shapes
        change: Floats = np.zeros(len(self._modes))
        if structural := of_kind(guess, Structural):
            columns = [causes.index(cause) for cause in structural]
            frequencies, shapes = self.response.modes(structural, sizes[:, columns], self._pairing_target(guess))
            shapes = turned_back(shapes, reference)
            change = modal_change(frequencies[0], shapes[0], reference)
        measured = self._shapes
        for fault in of_kind(guess, SensorFault):
            measured, shapes = fault.reconciled(measured, shapes, sizes[:, causes.index(fault)])
        residuals = np.empty((len(sizes), len(change)))
        residuals[:, : len(self._frequencies)] = np.log(self._frequencies / frequencies)
        residuals[:, len(self._frequencies) :] = self._differences(measured, shapes)
        residuals *= self._measured
        if not np.isfinite(residuals).all():
            raise np.linalg.LinAlgError
        return Fit(guess, residuals[0], (residuals[0] - residuals[1:]) / steps[:, None], change)

    def size_precision(self, guess: Guess) -> Floats:
        """Keeps a size that the modes hardly show within its range."""
        return np.diag([2 * pi / (cause.SIZES[-1] - cause.SIZES[0]) ** 2 for cause in sized(guess)])

    def after(self, fit: Fit, fault: SensorFault) -> Floats:
        """About the residual that a further fault without a size would leave."""
        count, residual = len(self._frequencies), fit.residual.copy()
        true = self._shapes - residual[count:].reshape(self._shapes.shape)
        residual[count:] = self._differences(*fault.reconciled(self._shapes, true, 0.0))
        return residual

    def _step(self, fit: Fit, metric: Metric) -> tuple[Fit, Floats]:
        """One Gauss-Newton step within the sizes' bounds, and their precision."""
        varied, duals = sized(fit.sizes), metric.dual(fit.slopes)
        precision = duals @ fit.slopes.T + self.size_precision(fit.sizes)
        if not varied:
            return fit, precision
        sizes = np.array([fit.sizes[cause] for cause in varied])
        least, most = np.array([self._bounds(cause) for cause in varied]).T
        wanted = sizes + np.linalg.solve(precision, duals @ fit.residual)
        # Near its upper bound a size can act ever more strongly, so a step goes only most of the way there.
        moved = np.clip(wanted, least, most - 0.1 * (most - sizes))
        if (free := moved == wanted).any() and not free.all():
            left = fit.residual - (moved - sizes)[~free] @ fit.slopes[~free]
            again = sizes[free] + np.linalg.solve(precision[np.ix_(free, free)], duals[free] @ left)
            moved[free] = np.clip(again, least[free], (most - 0.1 * (most - sizes))[free])
        changed = {**fit.sizes, **dict(zip(varied, moved.tolist(), strict=True))}
        return replace(fit, sizes=changed, residual=fit.residual - (moved - sizes) @ fit.slopes), precision

    def _spread(self, fit: Fit) -> Spread:
        spread, structural = self.measurement.spread, of_kind(fit.sizes, Structural)
        if structural:
            sizes = np.array([fit.sizes[cause] for cause in structural])
            if (key := frozenset(of_kind(fit.sizes, (Structural, SensorFault)))) not in self._errors:
                self._errors[key] = self.response.model_error(structural, sizes, self._pairing_target(fit.sizes))
            form = self.response.form_error**2 * levels_of(fit.change, self._reference, shared=0.5)
            imitated = (
                (IMITATED + self.response.interaction_error(sizes))
                * np.linalg.norm(fit.change)
                * self.tables.imitations
            )
            level = max([self._model_error, *(cause.level for cause in of_kind(fit.sizes, Widespread))])
            spread = spread.plus(form, np.vstack([level * self._errors[key], imitated]))
        for fault in of_kind(fit.sizes, SensorFault):  # its sensors no longer follow the others' scatter and weather
            expectation, own = self.measurement.expectation, np.isin(self._sensors, fault.sensors)
            spread = spread.plus(own * (np.square(expectation.scatter).sum(axis=0) + expectation.mean**2))
        for cause in of_kind(fit.sizes, Scatter):
            spread = cause.widened(spread, Leftover(self._reference, self.tables, fit.change, fit.residual))
        return spread

    def _differences(self, measured: Floats, true: Floats) -> Floats:
        """Between shapes at the same sign, and at the reference's length over the entries that were measured."""
        measured, true = measured * self._known, true * self._known
        own, other = (self._lengths / np.sqrt(np.vecdot(part, part) + 1e-300) for part in (measured, true))
        other = np.copysign(other, np.vecdot(true, self._reference.shapes))
        own = np.copysign(own, other * np.vecdot(measured, true))
        differences = measured * own[..., None] - true * other[..., None]
        return differences.reshape(*differences.shape[:-2], self._known.size)

    def _pairing_target(self, guess: Guess) -> Modes:
        """The measured modes, unless their shapes are in doubt."""
        return replace(self.modes, shapes=self._reference.shapes) if of_kind(guess, SensorFault) else self.modes

    def _bounds(self, cause: Cause) -> tuple[float, float]:
        return cause.SIZES[0], self.response.largest(cause) if isinstance(cause, Structural) else cause.SIZES[-1]

    def _log_prior(self, cause: Cause, size: float, deviation: float) -> float:
        """The prior density of a size, averaged over its uncertainty."""
        if not cause.has_size:
            return log(cause.odds)
        edges = np.minimum(cause.SIZES, self._bounds(cause)[1])
        covered = np.diff([erf((edge - size) / (sqrt(2) * deviation)) / 2 for edge in edges.tolist()])
        return log(cause.odds * covered @ (np.diff(cause.SHARES) / np.diff(cause.SIZES)) + 1e-300)
