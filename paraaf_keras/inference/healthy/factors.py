"""Factor analysis by expectation-maximisation, with gaps and Student's tails.

A residual is the sum of given factors with learnt levels, hidden factors, and independent noise. The noise of each
frequency and of each shape has a scale of its own in each case.
"""

from dataclasses import dataclass, replace
from math import lgamma

import numpy as np

from paraaf_keras.arrays import Floats, Integers

FREE, UNIFORM, STIFFNESS, HIDDEN = range(4)  # the kinds of factor
TAILS = (2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0)
JUNK_SHARE = 0.01  # of modes, which a tail need not explain
JUNK_ENERGY = 25.0  # a part further out than 5 deviations has its pull held to that, whatever the tail
TAIL_EVIDENCE = 4.0  # log likelihood that a tail must gain: 0.2% of Gaussian baselines get one
MOST_HIDDEN = 24
CASES_PER_HIDDEN = 4
ENTRY_PRIOR = 60  # cases' worth of belief that a shape's noise is a level for its mode times one for its sensor
CASES_FOR_ALL = 10  # for each element of the covariance
STEPS = 8


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of each case's factors, once its measured entries are given."""

    scores: Floats  # (cases, factors)
    score_variances: Floats
    residuals: Floats  # (cases, entries): what the factors leave; 0 in gaps
    freedom: Floats  # (cases, entries): the share of each entry that the factors leave; 0 in gaps
    precisions: Floats  # (cases, entries)
    hidden_covariance: Floats  # (cases, hidden, hidden)
    hidden_cross: Floats  # (hidden, entries): weighted covariance of the scores with the fitted values


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Residuals are `mean + scores @ factors + deviations * noise`. Hidden factors come last."""

    modes: int
    mean: Floats
    deviations: Floats
    factors: Floats
    kinds: Integers
    tails: tuple[float, float] = (4.0, 4.0)  # of frequencies and of shapes

    def of_kind(self, kind: int) -> Floats:
        return self.factors[self.kinds == kind]

    def by_part(self, values: Floats) -> Floats:
        """Sums (..., parts) over entries: each frequency is a part, then each shape."""
        shapes = values[..., self.modes :].reshape(*values.shape[:-1], self.modes, -1).sum(axis=-1)
        return np.concatenate([values[..., : self.modes], shapes], axis=-1)

    def by_entry(self, values: Floats) -> Floats:
        """Each part's value, repeated for its entries."""
        return np.repeat(values, np.repeat([1, len(self.mean) // self.modes - 1], self.modes), axis=-1)

    def energies(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """The squared noise in each part of each case, and its degrees of freedom."""
        return self.by_part((posterior.residuals / self.deviations) ** 2), self.by_part(posterior.freedom)

    def weights(self, posterior: Posterior) -> Floats:
        """(cases, entries): the inverse of each part's own squared scale."""
        energy, freedom = self.energies(posterior)
        tails = np.repeat(np.minimum(self.tails, 1e9), self.modes)
        junk = (JUNK_ENERGY + 4 * freedom) / np.maximum(energy, 1e-12)
        return self.by_entry(np.minimum((tails + freedom) / (tails + energy), junk))

    def infer(self, values: Floats, weights: Floats | float = 1.0) -> Posterior:
        """For values (cases, entries), NaN where not measured."""
        factors, hidden = self.factors, self.kinds == HIDDEN
        precisions = np.isfinite(values) * weights / self.deviations**2
        centred = np.nan_to_num(values - self.mean)
        parts, cross = [], np.zeros((hidden.sum(), len(self.mean)))
        for rows in np.array_split(np.arange(len(values)), min(len(values), len(values) * factors.size // 10**6 + 1)):
            weighted = precisions[rows, None] * factors
            covariance = np.linalg.inv(weighted @ factors.T + np.eye(len(factors)))
            gain = covariance @ weighted
            cross += gain[:, hidden].sum(axis=0)
            scores, leverage = np.einsum("cke,ce->ck", gain, centred[rows]), np.einsum("cke,ke->ce", gain, factors)
            parts.append((scores, covariance.diagonal(axis1=1, axis2=2), leverage, covariance[:, hidden][..., hidden]))
        scores, variances, leverage, covariance = map(np.concatenate, zip(*parts, strict=True))
        known = precisions > 0
        residuals, freedom = known * (centred - scores @ factors), known * np.maximum(1 - leverage, 0)
        return Posterior(scores, variances, residuals, freedom, precisions, covariance, cross)

    def infer_robustly(self, values: Floats) -> Posterior:
        posterior = self.infer(values)
        for _ in range(3):
            posterior = self.infer(values, self.weights(posterior))
        return posterior


def fit_factors(values: Floats, start: FactorModel, least: Floats, stages: int) -> FactorModel:
    """Fit the levels, no deviation under `least`, adding hidden factors while residuals share more than chance."""
    model, posterior = start, start.infer(values)
    most = min(MOST_HIDDEN, len(values) // CASES_PER_HIDDEN, len(start.mean) - 1)
    for stage in range(stages):
        for _ in range(STEPS):
            posterior = model.infer(values, model.weights(posterior))
            model = _with_levels(_with_loadings(model, posterior), posterior, least)
        posterior = model.infer(values, model.weights(posterior))
        energy, freedom = model.energies(posterior)
        (_, first), (_, second) = (
            fit_tail(*part) for part in zip(np.hsplit(energy, 2), np.hsplit(freedom, 2), strict=True)
        )
        new = _shared_directions(posterior)[: min(6, most - len(model.of_kind(HIDDEN)))] * model.deviations
        model = replace(model, tails=(first, second))
        if stage == stages - 1 or (stage and not len(new)):
            break
        model = replace(
            model,
            factors=np.vstack([model.factors, new]),
            kinds=np.append(model.kinds, [HIDDEN] * len(new)).astype(int),
        )
    return model


def level_ratio(observed: Floats | float, expected: Floats | float) -> Floats:
    """The factor on a variance that its evidence asks for. It leaves alone a level on which the data say nothing."""
    return np.clip((observed + 1e-3) / (expected + 1e-3), 0.1, 10)


def fit_tail(energy: Floats, freedom: Floats) -> tuple[float, float]:
    """The scale and Student's degrees of freedom that fit these squared residuals best. Junk counts for neither."""
    energy, freedom = np.maximum(energy[freedom > 0.05], 1e-12), freedom[freedom > 0.05]
    if len(energy) < 10:
        return 1.0, np.inf
    step = len(energy) // 2000 + 1
    energy, half = energy[::step], freedom[::step] / 2
    scales = np.exp(np.linspace(-1, 1.5, 101))
    ratio, gamma = energy / scales[:, None] ** 2, np.vectorize(lgamma)
    logs = half * np.log(ratio) - gamma(half)
    junk = JUNK_SHARE / 15  # even over 15 units of log energy

    def best(tail: float) -> tuple[float, float, float]:
        if tail == np.inf:
            density = logs - ratio / 2 - half * np.log(2)
        else:
            density = logs - (half + tail / 2) * np.log(ratio + tail)
            density += gamma(half + tail / 2) - lgamma(tail / 2) + tail / 2 * np.log(tail)
        likelihood = np.log(np.exp(density) + junk).sum(axis=1) - TAIL_EVIDENCE * (tail < np.inf)
        return float(likelihood.max()), float(scales[likelihood.argmax()]), tail

    return max(map(best, (*TAILS, np.inf)))[1:]


def _with_levels(model: FactorModel, posterior: Posterior, least: Floats) -> FactorModel:
    """Multiply each variance by the observed over the expected evidence for it."""
    count, variances = model.modes, model.deviations**2
    observed, expected = (posterior.precisions * posterior.residuals**2).sum(axis=0), posterior.freedom.sum(axis=0)
    variances[:count] *= level_ratio(observed[:count], expected[:count]) ** 0.7
    if len(variances) > count:
        energy, freedom = ((variances * observed)[count:].reshape(count, -1), expected[count:].reshape(count, -1))
        product = np.full_like(energy, variances[count:].mean())
        for axis in (1, 0, 1, 0):
            product *= ((energy / product).sum(axis, keepdims=True) + 1e-3) / (freedom.sum(axis, keepdims=True) + 1e-3)
        variances[count:] = ((energy + ENTRY_PRIOR * product) / (freedom + ENTRY_PRIOR)).ravel()
    factors = model.factors.copy()
    for kind in (UNIFORM, STIFFNESS):
        rows = model.kinds == kind
        factors[rows] *= np.sqrt(
            level_ratio((posterior.scores[:, rows] ** 2).sum(), (1 - posterior.score_variances[:, rows]).sum())
        )
    return replace(model, deviations=np.maximum(np.sqrt(variances), least), factors=factors)


def _with_loadings(model: FactorModel, posterior: Posterior) -> FactorModel:
    """Regress each entry on the hidden scores. A factor is shrunk out of the shapes in which it does not show."""
    hidden, precisions = model.kinds == HIDDEN, posterior.precisions
    drifting = posterior.scores.mean(axis=0) * (model.kinds != FREE)
    mean = model.mean + drifting @ model.factors
    mean += (precisions * posterior.residuals).sum(axis=0) / (precisions.sum(axis=0) + 1e-12)
    if not hidden.any():
        return replace(model, mean=mean)
    scores, loadings = posterior.scores[:, hidden], model.factors[hidden]
    moments = posterior.hidden_covariance + scores[:, :, None] * scores[:, None]
    gram = (precisions.T @ moments.reshape(len(scores), -1)).reshape(-1, *moments.shape[1:])
    target = scores.T @ (precisions * posterior.residuals) - posterior.hidden_cross
    target += np.einsum("eij,je->ie", gram, loadings)

    count, errors = model.modes, 1 / (gram.diagonal(axis1=1, axis2=2).T + 1 / model.deviations**2)
    prior = model.by_entry(model.by_part(loadings**2 + 0.1 * errors) / np.maximum(model.by_part(np.ones_like(mean)), 1))
    prior[:, :count] = prior[:, :count].mean(axis=1, keepdims=True)
    loadings = np.linalg.solve(gram + np.eye(len(loadings)) / prior.T[:, None], target.T[..., None])[..., 0].T
    factors = model.factors.copy()
    factors[hidden] = loadings * np.sqrt(moments.mean(axis=0).diagonal())[:, None]  # keeps the scores at unit variance
    return replace(model, mean=mean, factors=factors)


def _shared_directions(posterior: Posterior) -> Floats:
    """Directions, in deviations, along which the residuals vary more than independent ones would (Marchenko-Pastur)."""
    counts = np.maximum((posterior.precisions > 0).sum(axis=0), 1)
    whitened = posterior.residuals * np.sqrt(posterior.precisions / counts)
    _, singular, rows = np.linalg.svd(whitened, full_matrices=False)
    entries = (posterior.freedom.sum(axis=0) / counts).sum()
    edge = 1 + (np.sqrt(entries) + 1) / np.sqrt(len(whitened))
    if len(whitened) >= CASES_FOR_ALL * len(counts) ** 2:
        return (0.5 * rows)[: len(counts) // 2]  # gaps blunt the test, and so many cases can afford a factor too many
    return (np.sqrt(np.maximum(singular**2 - 1, 0))[:, None] * rows)[singular > edge]
