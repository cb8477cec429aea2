"""Making the network's probabilities and intervals keep their promises."""

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.training.activations import activations
from paraaf_keras.training.descent import Descent
from paraaf_keras.training.scaling import fit_label_range
from paraaf_keras.training.whitening import Coordinates, taking

COVERAGE = 0.9
FITTED_SHARE = 0.8  # of the samples, where the probabilities must first be learnt; the rest calibrate them
STEPS, BATCH_SIZE, LEARNING_RATE = 3000, 128, 0.02


def calibrate_head(model: ParaAF, data: Dataset) -> None:
    """Platt scaling of the logits, and the multiple of the spread that covers 90% of true losses.

    The samples should be ones that training never saw. If the model has no probabilities of its own, because its output
    is the paper's linear one or its own `fit` trained the estimate alone, they are learnt first.
    """
    head = model.head
    if data.healthy.all():
        raise InputError("calibration needs samples with damage")
    if head.linear or not head.detail.kernel.numpy()[:, -head.units :].any():
        order = np.random.default_rng(model.seed).permutation(len(data))
        fitted, data = (data[part] for part in np.split(order, [int(FITTED_SHARE * len(data))]))
        _learn_details(model, fitted, data)

    losses = head.region_losses(data.stiffness_loss)
    logit, size, spread = (np.asarray(part, float) for part in head.details(activations(model, model.features, data)))
    damaged = losses > 0

    def cross_entropy(line: Floats) -> tuple[float, Floats]:
        scaled = line[0] * logit + line[1]
        misses = expit(scaled) - damaged
        return (np.logaddexp(0, scaled) - damaged * scaled).sum(), np.array([np.vdot(misses, logit), misses.sum()])

    slope, shift = minimize(cross_entropy, [1.0, 0.0], jac=True, bounds=[(0.5, 2), (-2, 2)], tol=1e-6).x
    head.logit_slope.assign(slope)
    head.logit_shift.assign(shift)
    head.interval.assign(np.quantile((np.abs(size - losses) / spread)[damaged], COVERAGE))


def _learn_details(model: ParaAF, training: Dataset, validation: Dataset) -> None:
    """Train the head's `detail` alone. A linear estimate stays as it is."""
    head = model.head
    if float(head.largest_loss) == 1 and not head.linear:  # `fit_scaling` never ran
        fit_label_range(model, training)
    objective = head.detail_objective
    features = [activations(model, model.features, data) for data in (training, validation)]
    coordinates = Coordinates.whitened(features[0], floor=0.1)
    samples, held_out = (
        (coordinates(x), objective.labels(data.stiffness_loss))
        for x, data in zip(features, (training, validation), strict=True)
    )
    epochs = int(np.clip(STEPS * BATCH_SIZE // len(training), 2, 100))
    trainable, head.detail.trainable = head.detail.trainable, True
    try:
        with taking([head.detail], [coordinates]):
            network = keras.Sequential([keras.Input(samples[0].shape[1:]), head.detail])
            descent = Descent(epochs, BATCH_SIZE, LEARNING_RATE, 0.0, model.seed)
            descent.run("probabilities", network, samples, held_out, objective)
    finally:
        head.detail.trainable = trainable
