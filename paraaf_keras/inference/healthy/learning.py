"""Learn the healthy state from a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.inference.healthy.conditions import Climate
from paraaf_keras.inference.healthy.factors import (
    FREE,
    HIDDEN,
    MOST_HIDDEN,
    STIFFNESS,
    UNIFORM,
    FactorModel,
    fit_factors,
    fit_tail,
    level_ratio,
)
from paraaf_keras.inference.healthy.frost import THAW, find_frost, fit_frost, rises
from paraaf_keras.inference.healthy.state import (
    LEAST_DEVIATION,
    UNIFORM_LIMIT,
    HealthyState,
    free_directions,
    leading,
)
from paraaf_keras.inference.healthy.thermometers import Thermometers
from paraaf_keras.inference.healthy.tracking import changes_from, evenly, median, track
from paraaf_keras.inference.healthy.trend import MAD, Trend, fit_trend
from paraaf_keras.modal.change import apply_change, uniform_direction
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import close_groups, mixture
from paraaf_keras.modal.types import BadCase, Modes

CASES_TO_LEARN_NOISE = 10
ESTIMATION_MARGIN = 0.35  # over the root of the number of cases: levels that are too low by chance raise false alarms
NOISE_FLOOR = 0.2  # of the assumed levels: a few hours of records understate a year's scatter
OUTLIER_RATIO = 10.0  # to the median deviation; such a mode was misidentified
FOLDS = 5
STAGES = 6  # of a fit, each of which may add hidden factors
CASES_TO_REUSE = 600  # from which on a fold starts at the whole fit, whose memory of it is then slight
NEARER_IN_POOLS = 1.5  # records that are pooled lie closer in time than a baseline's, and so have more in common
FACTOR_WORK = 8e7  # cases times entries times factors squared, in one step of the factor analysis
LEAST_CASES, MOST_CASES = 150, 4000  # that a fit uses of a long baseline, spread evenly
STRETCH_CASES, MOST_STRETCHES = 10, 4  # a fold is a few stretches of neighbouring cases


def learn_healthy_state(
    cases: Sequence[Modes | BadCase],
    like: Modes | None = None,
    assumed: Noise | None = None,
    patterns: Floats | None = None,
) -> HealthyState:
    """The state that these healthy cases show, which are best given in order of time.

    Their modes are paired with those of `like`, or else tracked. `assumed` stands in for their noise if they are few.
    Stiffness scatters along `patterns` (elements, entries of `like`).
    """
    healthy = readable(cases)
    reference, kept = track(healthy, like)
    baseline = Baseline.of(reference, changes_from(reference, healthy), [case.temperatures for case in healthy])
    if assumed:
        baseline = replace(
            baseline, assumed=replace(assumed, frequency=assumed.frequency[kept], shape=assumed.shape[kept])
        )
    if like and patterns is not None:
        baseline = replace(baseline, patterns=_patterns_of(patterns, like, kept, reference))
    return replace(baseline.learn()[0], kept=kept)


@dataclass(frozen=True, eq=False)
class Baseline:
    """Healthy cases as their `changes` (cases, entries) from typical modes, NaN where not measured."""

    reference: Modes
    changes: Floats
    thermometers: Thermometers
    readings: Floats  # (cases, thermometers), NaN without any
    assumed: Noise
    patterns: Floats
    tails: bool = True  # whether the state may have them; if not, its levels are those of the bulk of the cases

    @classmethod
    def of(cls, reference: Modes, changes: Floats, temperatures: Sequence[Mapping[str, float]]) -> "Baseline":
        thermometers = Thermometers.of(temperatures)
        readings = np.array([[value, *others] for value, others, _ in map(thermometers.read, temperatures)])
        return cls(reference, changes, thermometers, readings, _field_noise(reference), changes[:0])

    @property
    def modes(self) -> int:
        return len(self.reference.frequencies)

    def learn(self) -> tuple[HealthyState, list[tuple[HealthyState, Integers]]]:
        """The state; and for each fold, the state that was learnt without it and its cases.

        Levels are fitted by maximum likelihood, then widened until the cases that were held out have that spread.
        """
        from paraaf_keras.batches import in_order  # a verdict starts quicker without it

        rows = np.flatnonzero(np.isfinite(self.changes).any(axis=1))
        frosty = np.zeros(len(self.changes), dtype=bool)
        frosty[rows] = find_frost(self.changes[rows, : self.modes], self.readings[rows, 0])
        mild = rows[_mild_cases(self.changes[rows, : self.modes], frosty[rows], self.readings[rows, 0])]
        if len(mild) < CASES_TO_LEARN_NOISE:
            state, centre = self._as_assumed(self.changes[mild])
            return self._in_weather(state, centre, None, rows, mild, frosty), []

        trend = self._trend(mild, None)
        rows, some = rows[evenly(len(rows), MOST_CASES)], mild[evenly(len(mild), MOST_CASES)]
        residuals = self._residuals(some, trend)
        start = self._start(residuals)
        most = int(
            np.clip(FACTOR_WORK / len(start.mean) / (len(start.factors) + MOST_HIDDEN) ** 2, LEAST_CASES, MOST_CASES)
        )
        fitted = evenly(len(some), most)
        whole, folds = self._fitted(residuals[fitted], start), _fold_numbers(mild, len(self.changes))

        def without(fold: int) -> tuple[FactorModel, Trend | None, Floats]:
            own = trend and self._trend(some[folds[some] != fold], trend.bends)
            shifted, inside = self._residuals(some[fitted], own), folds[some[fitted]] != fold
            model = self._fitted(shifted[inside], *((whole, 1) if len(fitted) >= CASES_TO_REUSE else (start,)))
            return model, own, shifted[~inside]

        models, trends, held_out = zip(*in_order(without, range(FOLDS)), strict=True)
        trials = list(zip(models, held_out, strict=True))
        widening, tail = _held_out_widening(trials)
        least = (1 + ESTIMATION_MARGIN / np.sqrt(len(fitted))) * np.sqrt(1 + 1 / len(fitted))
        neighbours = (whole, self._residuals(mild[: len(fitted)], trend))
        lasting = _lasting([neighbours], len(mild)), _lasting(trials, len(mild))

        states = []
        for fold, model, followed in zip(range(-1, FOLDS), [whole, *models], [trend, *trends], strict=True):
            state = self._state(_widened(model, np.maximum(widening, least)), start, least, tail)
            seen = np.flatnonzero(np.isfinite(self.changes).any(axis=1)) if fold < 0 else rows[folds[rows] != fold]
            state = self._in_weather(state, model.mean, followed, seen, some[folds[some] != fold], frosty)
            states.append((replace(state, lasting=max(lasting)), rows[folds[rows] == fold]))
        return states[0][0], states[1:]

    def _as_assumed(self, changes: Floats) -> tuple[HealthyState, Floats]:
        """Too few cases to learn from: the assumed noise, or more where they plainly scatter more. Also their mean."""
        count, noise = len(changes), self.assumed
        centre = _mean(_without_outliers(changes, self.modes))
        if count > 1:
            residuals = changes - centre
            residuals[:, : self.modes] -= rises(residuals[:, : self.modes])[:, None]
            expected = _spread(HealthyState.assumed(self.reference, noise, self.patterns)) * np.sqrt(1 - 1 / count)
            frequency, shape = (_excess(part) for part in np.hsplit(np.abs(residuals) / expected, [self.modes]))
            noise = replace(noise.scaled(frequency), shape=shape * noise.shape)
        state = HealthyState.assumed(self.reference, noise.scaled(np.sqrt(1 + 1 / count)), self.patterns)
        return replace(state, lasting=1 / (count + 1)), centre

    def _state(self, model: FactorModel, start: FactorModel, margin: float, tail: float) -> HealthyState:
        """The scatter of mild weather."""
        modes, tail = self.modes, tail if self.tails else np.inf
        stiffness = len(self.patterns) and max(
            self._stiffness * _level(model, start, STIFFNESS) * margin, NOISE_FLOOR * self.assumed.stiffness
        )
        deviations, scatter = model.deviations.copy(), start.of_kind(STIFFNESS) * stiffness / self._stiffness
        noise = Noise("measured", model.deviations[:modes], model.deviations[modes:].reshape(modes, -1), stiffness)
        if tail < np.inf and self.reference.sensors:  # a sharp shape does not make its frequency any steadier
            scatter = np.vstack([scatter, 0.9 * np.eye(modes, len(deviations)) * deviations])
            deviations[:modes] *= 0.3
        hidden, uniform = model.of_kind(HIDDEN), 2 * float(model.of_kind(UNIFORM)[0, 0])
        return HealthyState(
            self.reference, 0, noise, np.arange(modes), deviations, scatter, hidden, uniform_spread=uniform, tail=tail
        )

    def _in_weather(
        self, state: HealthyState, centre: Floats, trend: Trend | None, seen: Integers, mild: Integers, frosty: Flags
    ) -> HealthyState:
        """The state about its `centre`, with the climate of the cases `seen`."""
        temperatures = self.readings[seen, 0]
        climate = Climate(trend=trend)
        if np.isfinite(temperatures).any():
            coldest, hottest = float(np.nanmin(temperatures)), float(np.nanmax(temperatures))
            climate = Climate(self.thermometers, trend, coldest=coldest, hottest=hottest)
        if frosty[seen].any():
            some = seen[evenly(len(seen), MOST_CASES)]
            some = np.union1d(some, seen[frosty[seen]][evenly(frosty[seen].sum(), LEAST_CASES)])
            residuals = self.changes[some] - centre - _followed(trend, self.readings[some])
            frost = fit_frost(
                residuals, frosty[some], self.readings[some, 0], _spread(state), state.scatter, self.modes
            )
            climate = replace(climate, frost=replace(frost, share=float(frosty[seen].mean())))
        shifts = rises((self._residuals(mild, trend) - centre)[:, : self.modes])
        limit = max(UNIFORM_LIMIT, -2 * float(np.quantile(shifts, 0.005, method="lower")))
        rise = np.sqrt(np.mean(shifts**2) + (np.sum(rises(trend.spread[:, : self.modes]) ** 2) if trend else 0))
        climate = replace(climate, mild_rise=float(rise))
        frequencies, shapes = apply_change(centre, self.reference)
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300
        reference = replace(self.reference, frequencies=frequencies, shapes=shapes)
        return replace(state, reference=reference, cases=len(seen), uniform_limit=limit, climate=climate)

    def _residuals(self, rows: Integers, trend: Trend | None) -> Floats:
        return _without_outliers(self.changes[rows] - _followed(trend, self.readings[rows]), self.modes)

    @property
    def _least(self) -> Floats:
        floor = self.assumed.scaled(NOISE_FLOOR).with_rounding(self.reference).at_least(LEAST_DEVIATION)
        return floor.deviations(self.reference)

    @property
    def _stiffness(self) -> float:
        return max(self.assumed.stiffness, 1e-3)

    def _trend(self, rows: Integers, bends: Floats | None) -> Trend | None:
        if np.isnan(self.readings[rows, 0]).any():
            return None
        rows = rows[evenly(len(rows), MOST_CASES)]
        return fit_trend(self.readings[rows], self.changes[rows], self.modes, bends)

    def _start(self, residuals: Floats) -> FactorModel:
        mean = median(residuals)
        deviations = np.maximum(MAD * median(np.abs(residuals - mean)), self._least)
        finest = np.maximum(np.minimum(deviations, self.assumed.deviations(self.reference)), self._least)
        groups = {
            FREE: free_directions(self.reference),
            UNIFORM: uniform_direction(self.reference)[None] * np.median(deviations[: self.modes]),
            STIFFNESS: leading(self._stiffness * self.patterns, finest, self.reference)[0],
        }
        kinds = np.repeat(list(groups), [len(rows) for rows in groups.values()])
        return FactorModel(self.modes, mean, deviations, np.vstack(list(groups.values())), kinds)

    def _fitted(self, residuals: Floats, start: FactorModel, stages: int = STAGES) -> FactorModel:
        """Among few cases, a frequency's noise that is lower than the others' may be luck, and is raised."""
        model = fit_factors(residuals, start, self._least, stages)
        deviations = model.deviations.copy()
        frequency = deviations[: self.modes]
        np.maximum(frequency, np.median(frequency) * min(1, np.sqrt(30 / len(residuals))), out=frequency)
        return replace(model, deviations=deviations)


def _held_out_widening(folds: list[tuple[FactorModel, Floats]]) -> tuple[Floats, float]:
    """The factors on frequency noise, shape noise and hidden factors, and the tail, that fit held-out cases best."""
    widening, tails = np.ones(3), folds[0][0].tails
    for _ in range(4):
        models = [replace(_widened(model, widening), tails=tails) for model, _ in folds]
        posteriors = [model.infer_robustly(values) for model, (_, values) in zip(models, folds, strict=True)]
        energy, freedom = np.concatenate([m.energies(p) for m, p in zip(models, posteriors, strict=True)], axis=1)
        frequency, shape = (fit_tail(*part) for part in zip(np.hsplit(energy, 2), np.hsplit(freedom, 2), strict=True))
        shared = [np.isin(model.kinds, (UNIFORM, HIDDEN)) for model in models]
        observed = sum(
            (np.minimum(p.scores[:, rows] ** 2, 16)).sum() for p, rows in zip(posteriors, shared, strict=True)
        )
        expected = sum((1 - p.score_variances[:, rows]).sum() for p, rows in zip(posteriors, shared, strict=True))
        widening *= np.array([frequency[0], shape[0], np.sqrt(level_ratio(observed, expected))])
        tails = frequency[1], shape[1]
    model = folds[0][0]
    if len(model.mean) == model.modes:
        return widening, tails[0]
    widening[0] *= np.sqrt(
        1 + 2 / tails[0]
    )  # the stated tail is the shapes', so the frequencies' goes into their level
    return widening, tails[1]


def _widened(model: FactorModel, widening: Floats) -> FactorModel:
    deviations = model.deviations * model.by_entry(np.repeat(widening[:2], model.modes))
    shared = np.isin(model.kinds, (UNIFORM, HIDDEN))[:, None]
    return replace(model, deviations=deviations, factors=np.where(shared, widening[2], 1) * model.factors)


def _level(model: FactorModel, start: FactorModel, kind: int) -> float:
    """How many times larger the fit has made the factors of one kind."""
    return float((np.linalg.norm(model.of_kind(kind)) + 1e-300) / (np.linalg.norm(start.of_kind(kind)) + 1e-300))


def _lasting(trials: list[tuple[FactorModel, Floats]], count: int) -> float:
    """The share of the noise that neighbouring cases have in common, with the error of the baseline's mean."""
    posteriors = [model.infer_robustly(values) for model, values in trials]
    noise = np.vstack([posterior.residuals * np.sqrt(posterior.precisions) for posterior in posteriors])
    both = (noise[1:] != 0) & (noise[:-1] != 0)
    shared = (noise[1:] * noise[:-1]).sum() / (((noise[1:] ** 2 + noise[:-1] ** 2) * both).sum() / 2 + 1e-12)
    return float(np.clip(NEARER_IN_POOLS * shared, 1 / (count + 1), 0.9))


def readable(cases: Sequence[Modes | BadCase]) -> list[Modes]:
    healthy = []
    for case in cases:
        if isinstance(case, BadCase):
            raise InputError(f"baseline case {case.case}: {case.error}")
        if len(case.frequencies):
            healthy.append(case)
    if not healthy:
        raise InputError("the baseline holds no cases")
    return healthy


def _mild_cases(ratios: Floats, frosty: Flags, temperatures: Floats) -> Flags:
    """Those to learn the trend and the noise from: free of frost, and with a temperature if enough have one."""
    mild = ~frosty
    for wanted in (np.isfinite(temperatures), temperatures > (THAW / 2 if frosty.any() else -np.inf)):
        narrower = mild & wanted
        enough = narrower.sum() >= max(CASES_TO_LEARN_NOISE, mild.sum() / 3)
        if enough and np.isfinite(ratios[narrower]).any(axis=0).all():
            mild = narrower
    return mild


def _followed(trend: Trend | None, readings: Floats) -> Floats | float:
    return np.nan_to_num(trend.at(readings)) if trend else 0.0


def _mean(values: Floats) -> Floats:
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)


def _excess(sizes: Floats) -> float:
    """The level of residuals in units of the assumed one, with its own error added; 1 unless it is plainly higher."""
    sizes = sizes[sizes > 1e-9]
    if not len(sizes):
        return 1.0
    level, error = MAD * np.median(sizes), 1.5 / np.sqrt(len(sizes))
    return (
        float(max(level, np.sqrt(np.mean(np.minimum(sizes, 5 * level) ** 2))) * (1 + error))
        if level > 1 + 2 * error
        else 1.0
    )


def _without_outliers(changes: Floats, modes: int) -> Floats:
    """Blank the modes that lie far from the other cases' in frequency or shape."""
    offsets = changes - median(changes)
    ratios, shapes = offsets[:, :modes], offsets[:, modes:].reshape(len(changes), modes, -1)
    alone = np.abs(ratios - median(ratios.T)[:, None])  # what the other modes share is weather
    sizes = np.where(np.isnan(ratios), np.nan, np.sqrt(np.nansum(shapes**2, axis=2)))
    far, far_alone, far_shape = (
        size > OUTLIER_RATIO * np.maximum(median(size), 1e-3) for size in (np.abs(ratios), alone, sizes)
    )
    far = far & (far_alone | (np.isfinite(ratios).sum(axis=1, keepdims=True) == 1)) | far_shape
    kept = np.where(np.hstack([far, far.repeat(shapes.shape[2], axis=1)]), np.nan, changes)
    return np.where(np.isnan(kept).all(axis=0), changes, kept)


def _field_noise(reference: Modes) -> Noise:
    shape = np.full(reference.shapes.shape, 0.005 / np.sqrt(max(len(reference.sensors), 1)))
    return Noise("field", np.full(len(reference.frequencies), 0.001), shape, 0.0)


def _spread(state: HealthyState) -> Floats:
    """The standard deviation of each entry from one record to the next."""
    return np.sqrt(state.deviations**2 + (state.scatter**2).sum(axis=0))


def _fold_numbers(mild: Integers, count: int) -> Integers:
    """Each case's fold. Neighbours in time are alike and would flatter each other, so they are held out together."""
    stretches = FOLDS * int(np.clip(len(mild) // (FOLDS * STRETCH_CASES), 1, MOST_STRETCHES))
    return np.searchsorted(mild, np.arange(count)).clip(max=len(mild) - 1) * stretches // len(mild) % FOLDS


def _patterns_of(patterns: Floats, like: Modes, kept: Integers, reference: Modes) -> Floats:
    """The slopes of the modes that were kept, those of close ones turned as the reference's shapes are."""
    count = len(like.frequencies)
    frequencies = patterns[:, kept]
    shapes = patterns[:, count:].reshape(len(patterns), *like.shapes.shape)[:, kept]
    for group in close_groups(reference):
        turn = mixture(reference.shapes[group], like.shapes[kept][group])
        shares = turn**2 / (turn**2).sum(axis=1, keepdims=True)
        frequencies[:, group], shapes[:, group] = frequencies[:, group] @ shares.T, turn @ shapes[:, group]
    return np.hstack([frequencies, shapes.reshape(len(patterns), -1)])
