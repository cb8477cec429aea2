"""Making a trained model's probabilities, intervals and verdicts keep their promises, on new simulated cases."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.misfit import Tolerance
from paraaf_keras.simulation.twin import MODEL_ERROR, Twin
from paraaf_keras.training.activations import changes, estimates
from paraaf_keras.training.head import calibrate_head

CASES = 6000
EXPLAINED_SHARE = 0.996  # of trained damages pass each check that the answer explains the measurement
LEAST_SLACK = 1e-7


def calibrate(model: ParaAF, twin: Twin, *, trained_on_gaps: bool = False, seed: int = 0) -> Card:
    """The last stage: set the head's calibration, and store in the model the card that `predict` needs."""
    rng = np.random.default_rng([seed, 1])
    exact, rebased = (replace(twin, model_error=error).sample(CASES, rng) for error in (0.0, MODEL_ERROR))
    calibrate_head(model, rebased if twin.model_error else exact)

    evidence = twin.evidence()
    misfits = [_misfits(model, data, evidence) for data in (exact, rebased)]
    growths = [_growth(residuals, energies, evidence) for residuals, energies in misfits]
    # In these axes the errors of a right answer are nearly uncorrelated, so a variance for each describes them.
    axes = np.linalg.eigh(growths[0] + growths[1])[1]
    evidence = evidence.mapped(lambda whitened: whitened @ axes)
    tolerance, baseline_tolerance = (
        _tolerance(np.diag(axes.T @ growth @ axes), residuals @ axes, energies, evidence)
        for growth, (residuals, energies) in zip(growths, misfits, strict=True)
    )
    card = Card(
        structure=twin.structure.name,
        preset=model.preset.name,
        element_names=twin.structure.element_names,
        geometry=twin.structure.geometry,
        reference=twin.reference,
        baseline_cases=twin.baseline_cases,
        noise=twin.noise,
        trained_on_gaps=trained_on_gaps,
        evidence=evidence,
        tolerance=tolerance,
        baseline_tolerance=baseline_tolerance,
    )
    model.metadata = card.to_metadata()
    return card


def _misfits(model: ParaAF, data: Dataset, evidence: Evidence) -> tuple[Floats, Floats]:
    """What the network's answers leave of each whitened change, and the energy that they explain."""
    estimate = estimates(model, data)
    explained = evidence.explained(np.asarray(estimate["probability"]), np.asarray(estimate["loss_if_damaged"]))
    return changes(model, data) @ evidence.whitening - explained, np.vecdot(explained, explained)


def _growth(residuals: Floats, energies: Floats, evidence: Evidence) -> Floats:
    """G such that the residuals' covariance is about I + energy * G."""
    weights = 1 / (energies + evidence.energy_limit)
    excess = residuals.T @ (weights[:, None] * residuals) - weights.sum() * np.eye(residuals.shape[1])
    return excess / max(weights @ energies, 1e-9)


def _tolerance(growth: Floats, residuals: Floats, energies: Floats, evidence: Evidence) -> Tolerance:
    """The least multiple of `growth`, then the least limit on patterns, that nearly all right answers pass."""
    slack = np.maximum(growth, LEAST_SLACK)

    def sizes(power: float) -> Floats:
        trial = Tolerance(10**power * slack, np.inf)
        return np.quantile(trial.sizes(residuals, energies[:, None], evidence), EXPLAINED_SHARE, axis=1)

    def excess(power: float) -> float:
        return sizes(power)[0] - evidence.energy_limit

    least, most = -1.0, 3.0
    power = least if excess(least) <= 0 else most if excess(most) >= 0 else brentq(excess, least, most, xtol=0.02)
    return Tolerance(10**power * slack, float(sizes(power)[1]))
