"""Making a trained model's probabilities, intervals and verdicts keep their promises, on new simulated cases."""

from dataclasses import replace

import keras
import numpy as np
import orjson
from scipy.optimize import brentq, minimize
from scipy.special import expit

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.networks.builder import preset_of
from paraaf_keras.runtime.card import Card
from paraaf_keras.simulation.site import MODEL_ERROR, Site
from paraaf_keras.training.stages import activations, changes

CASES = 6000
COVERAGE = 0.9
EXPLAINED_SHARE = 0.99  # of trained damages pass the check that the answer explains the measurement
LEAST_SLACK = 1e-7


def calibrate(model: keras.Model, site: Site, *, trained_on_gaps: bool = False, seed: int = 0) -> Card:
    """The last stage: set the head's calibration, and store in the model the card that `predict` needs."""
    rng = np.random.default_rng([seed, 1])
    exact, rebased = (replace(site, model_error=error).sample(CASES, rng) for error in (0.0, MODEL_ERROR))
    _calibrate_head(model, rebased if site.model_error else exact)

    evidence = site.evidence()
    (residuals, energies), (rebased_residuals, rebased_energies) = (
        _misfits(model, data, evidence) for data in (exact, rebased)
    )
    growth = [_growth(residuals, energies, evidence), _growth(rebased_residuals, rebased_energies, evidence)]
    # In these axes the errors of a right answer are nearly uncorrelated, so a variance for each describes them.
    axes = np.linalg.eigh(sum(growth))[1]
    slack, baseline_slack = (
        _widen(np.maximum(np.diag(axes.T @ matrix @ axes), LEAST_SLACK), residual @ axes, energy, evidence)
        for matrix, residual, energy in zip(
            growth, (residuals, rebased_residuals), (energies, rebased_energies), strict=True
        )
    )
    card = Card(
        structure=site.structure.name,
        preset=preset_of(model).name,
        element_names=site.structure.element_names,
        geometry=site.structure.geometry,
        reference=site.reference,
        baseline_cases=site.baseline_cases,
        noise=site.noise,
        trained_on_gaps=trained_on_gaps,
        evidence=evidence.mapped(lambda whitened: whitened @ axes),
        slack=slack,
        baseline_slack=baseline_slack,
    )
    model.get_layer("change").card = orjson.dumps(card.to_metadata()).decode()
    return card


def _calibrate_head(model: keras.Model, data: Dataset) -> None:
    """Platt scaling of the logits, and the multiple of the spread that covers 90% of true losses."""
    head = model.get_layer("stiffness_loss")
    logit, size, spread = (
        np.asarray(part, dtype=float) for part in head.details(*activations(model, [head.input], data))
    )
    damaged = data.stiffness_loss > 0

    def cross_entropy(line: Floats) -> tuple[float, Floats]:
        scaled = line[0] * logit + line[1]
        misses = expit(scaled) - damaged
        return (np.logaddexp(0, scaled) - damaged * scaled).sum(), np.array([np.vdot(misses, logit), misses.sum()])

    slope, shift = minimize(cross_entropy, [1.0, 0.0], jac=True, bounds=[(0.5, 2), (-2, 2)], tol=1e-6).x
    head.logit_slope.assign(slope)
    head.logit_shift.assign(shift)
    head.interval.assign(np.quantile((np.abs(size - data.stiffness_loss) / spread)[damaged], COVERAGE))


def _misfits(model: keras.Model, data: Dataset, evidence: Evidence) -> tuple[Floats, Floats]:
    """What the network's answers leave of each whitened change, and the energy that they explain."""
    head = model.get_layer("stiffness_loss")
    estimate = head.estimate(*activations(model, [head.input], data))
    explained = evidence.explained(np.asarray(estimate["probability"]), np.asarray(estimate["loss_if_damaged"]))
    return changes(model, data) @ evidence.whitening - explained, np.vecdot(explained, explained)


def _growth(residuals: Floats, energies: Floats, evidence: Evidence) -> Floats:
    """G such that the residuals' covariance is about I + energy * G."""
    weights = 1 / (energies + evidence.energy_limit)
    excess = residuals.T @ (weights[:, None] * residuals) - weights.sum() * np.eye(residuals.shape[1])
    return excess / max(weights @ energies, 1e-9)


def _widen(slack: Floats, residuals: Floats, energies: Floats, evidence: Evidence) -> Floats:
    """The least multiple of `slack` with which nearly all right answers pass."""

    def excess(power: float) -> float:
        misfits = (residuals**2 / (1 + 10**power * np.outer(energies, slack))).sum(axis=1)
        return float(np.quantile(misfits, EXPLAINED_SHARE)) - evidence.energy_limit

    least, most = 0.0, 2.0
    power = least if excess(least) <= 0 else most if excess(most) >= 0 else brentq(excess, least, most, xtol=0.02)
    return 10**power * slack
