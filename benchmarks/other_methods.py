"""What the networks are compared with: L1 sensitivity updating, and an estimate of the best that any method can do."""

from itertools import product
from math import comb

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import softmax

from paraaf_keras.inference.causes import flexibility, loss_of
from paraaf_keras.modal.change import modal_change
from paraaf_keras.runtime.evaluation import score
from paraaf_keras.simulation.layout import single_changes
from paraaf_keras.simulation.regions import whitened
from paraaf_keras.simulation.scenarios import SINGLE_SHARE, draw_losses

LEVELS = np.arange(1, 31) / 100
CHAINS, BURN_IN, SWEEPS = 5, 30, 20


def signals_of(twin, data):
    return whitened(modal_change(data.frequencies, data.mode_shapes, twin.reference), twin.healthy.expect())


def terms(twin):
    """Each element's whitened change is linear * x + quadratic * x², in its added flexibility x."""
    losses, usual = np.array([0.5, 1]) * twin.structure.max_loss, twin.healthy.expect()
    half, full = (whitened(single_changes(twin, loss), usual) / flexibility(loss) for loss in losses)
    quadratic = (full - half) / np.diff(flexibility(losses))
    return half - flexibility(losses[0]) * quadratic, quadratic


def l1_updating(twin, validation, test):
    """Non-negative least squares on the linearised change with an L1 penalty, its weights chosen on `validation`."""
    largest, (linear, quadratic) = twin.structure.max_loss, terms(twin)
    secants = linear + flexibility(largest / 2) * quadratic
    strengths = np.linalg.norm(secants, axis=1)
    directions = secants / strengths[:, None]
    unit = np.median(strengths) * flexibility(largest)  # of signal, so that one grid serves every noise

    def solve(data, penalty, ridge):
        root = np.linalg.cholesky(directions @ directions.T + ridge * np.eye(len(directions)))
        targets = solve_triangular(root, (signals_of(twin, data) @ directions.T - penalty * unit).T, lower=True)
        signals = np.array([nnls(root.T, target, maxiter=10_000)[0] for target in targets.T])
        return np.minimum(loss_of(signals / strengths), largest)

    few = validation[:300]
    grid = product([0, 1e-3, 0.01, 0.03, 0.1], [1e-8, 1e-5, 1e-3, 0.01, 0.1])
    best = min(grid, key=lambda weights: score(few.stiffness_loss, solve(few, *weights)).mse)
    return score(test.stiffness_loss, solve(test, *best))


def limit_on_grouped(twin, test):
    """The posterior mean over the whole grid of grouped scenarios, with Gaussian noise."""
    rng = np.random.default_rng(0)
    grid = draw_losses(twin.structure, "grouped", 12_400, 0, rng).toarray()
    expected = signals_of(twin, twin.measure(grid, rng, measured=False))
    likelihood = signals_of(twin, test) @ expected.T - np.vecdot(expected, expected) / 2
    return score(test.stiffness_loss, softmax(likelihood, axis=1) @ grid)


def limit_on_random(twin, test):
    """The posterior mean by annealed Gibbs sampling of up to three (element, level) pairs whose effects add."""
    (linear, quadratic), rng = terms(twin), np.random.default_rng(0)
    added = flexibility(LEVELS)[:, None]
    effects = added * linear[:, None] + added**2 * quadratic[:, None]
    elements, choices = len(effects), len(effects) * len(LEVELS)
    effects = np.vstack([effects.reshape(choices, -1), np.zeros(effects.shape[2])])  # the last choice is "none"
    owner = np.arange(choices + 1) // len(LEVELS)
    overlaps = np.where((owner[:, None] == owner) & (owner < elements), 1e9, effects @ effects.T).astype(np.float32)
    fits = (signals_of(twin, test) @ effects.T - np.vecdot(effects, effects) / 2).astype(np.float32)
    shares = np.array([1e-30, SINGLE_SHARE, (1 - SINGLE_SHARE) / 2, (1 - SINGLE_SHARE) / 2])
    log_prior = np.log(shares / [comb(3, size) * float(choices) ** size for size in range(4)])

    slots, total = np.full((3, len(test)), choices), np.zeros((len(test), elements))
    for _, sweep, slot in product(range(CHAINS), range(BURN_IN + SWEEPS), range(3)):
        first, second = np.delete(slots, slot, axis=0)
        others = (first < choices).astype(int) + (second < choices)
        weights = (fits - overlaps[first] - overlaps[second]) * np.float32(0.003 ** max(1 - sweep / BURN_IN, 0))
        weights[:, -1] += log_prior[others] - log_prior[others + 1]
        weights = softmax(np.maximum(weights - weights.max(axis=1, keepdims=True), -40), axis=1)
        slots[slot] = np.minimum((weights.cumsum(axis=1) < rng.random((len(test), 1))).sum(axis=1), choices)
        if sweep >= BURN_IN:
            total += weights[:, :-1].reshape(len(test), elements, -1) @ LEVELS.astype(np.float32)
    return score(test.stiffness_loss, total / (CHAINS * SWEEPS))
