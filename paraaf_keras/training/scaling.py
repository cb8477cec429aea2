"""Fitting a model's input and label scaling to its training data."""

import numpy as np
from scipy.linalg import block_diag

from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import scale_directions
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.noise import Noise
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.training.activations import changes
from paraaf_keras.training.whitening import inverse_root

WHITENING_SAMPLES = 30_000
SHORTCUT_FLOOR = 1e-4  # well above the rounding of its float32 inputs


def fit_scaling(model: ParaAF, training: Dataset, corruption: Corruption | None = None) -> None:
    """The first stage. The paper's presets scale each input to [0, 1] and the labels to [-1, 1].

    A preset with a `shortcut` whitens each branch's inputs on their own, and all together for the shortcut: the
    differences between modes are small beside what they share, and tell the elements apart.
    """
    fit_label_range(model, training)
    if not model.shortcut:
        change = changes(model, training)
        lowest, highest = np.nanmin(change, axis=0), np.nanmax(change, axis=0)
        model.scaling.set_weights([lowest, np.diag(1 / np.where(highest > lowest, highest - lowest, np.inf))])
        return

    reference = model.reference
    change = changes(model, training[:WHITENING_SAMPLES]).astype(float)
    change = np.asarray(corruption(change, training=True)) if corruption else change
    complete = change[~np.isnan(change).any(axis=1)]
    if len(complete) < 2:
        raise InputError("the training data need samples in which every mode and sensor was measured")
    rounding = Noise.none(reference).with_rounding(reference).deviations(reference)
    mean = complete.mean(axis=0)
    # Rows whose Gram matrix is the covariance. Without noise, forming that first would lose its smallest variances.
    rows = np.vstack([(complete - mean) / np.sqrt(len(complete)), np.diag(rounding), scale_directions(reference)])
    rows = np.asarray(np.linalg.qr(rows, mode="r"))
    subsets = np.split(rows, np.cumsum(list(model.input_widths.values()))[:-1], axis=1)
    by_branch = block_diag(*map(inverse_root, subsets))
    model.scaling.set_weights([mean, by_branch])
    model.shortcut.matrix.assign(inverse_root(rows @ by_branch, SHORTCUT_FLOOR))


def fit_label_range(model: ParaAF, training: Dataset) -> None:
    """Tell the head the range of the losses, and how often a region has one."""
    head, losses = model.head, training.stiffness_loss
    if losses.shape[1] != model.elements:
        raise InputError(f"the data set has {losses.shape[1]} elements and the model {model.elements}")
    smallest, largest = losses.min(), losses.max()
    if largest <= max(smallest, 0):
        raise InputError("the training data must hold both intact and damaged elements")
    head.smallest_loss.assign(smallest)
    head.largest_loss.assign(largest * (1 + 1e-6))  # so that float32 does not round it below itself
    damaged = max(float(np.mean(head.region_losses(losses[:WHITENING_SAMPLES]) > 0)), 1e-6)
    head.detail.bias.assign(np.repeat([np.log(damaged / (1 - damaged + 1e-6)), 0, 0], head.units))
    if head.linear:
        head.linear.bias.assign(np.full(head.units, 2 * largest / (largest - smallest) - 1))  # all intact
