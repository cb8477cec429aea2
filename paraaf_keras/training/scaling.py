"""Fitting a model's input and label scaling to its training data."""

import keras
import numpy as np
from scipy.linalg import block_diag

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import scale_directions
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.noise import Noise
from paraaf_keras.networks.builder import preset_of, subset_widths
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.training.stages import changes

WHITENING_SAMPLES = 50_000
SHORTCUT_FLOOR = 1e-4  # well above the rounding of its float32 inputs


def fit_scaling(model: keras.Model, training: Dataset, corruption: Corruption | None = None) -> None:
    """The first stage. The paper's presets scale each input to [0, 1] and the labels to [-1, 1].

    `para-af-plus` whitens each branch's inputs on their own, and all together for its shortcut: the differences between
    modes are small beside what they share, and tell the elements apart.
    """
    head, scaling, losses = model.get_layer("stiffness_loss"), model.get_layer("scaling"), training.stiffness_loss
    if losses.max() <= max(losses.min(), 0):
        raise InputError("the training data must hold both intact and damaged elements")
    head.smallest_loss.assign(losses.min())
    head.largest_loss.assign(losses.max() * (1 + 1e-6))  # so that float32 does not round it below itself
    damaged = np.mean(losses > 0)
    head.detail.bias.assign(np.repeat([np.log(damaged / (1 - damaged + 1e-6)), 0, 0], head.elements))

    if not preset_of(model).plus:
        change = changes(model, training)
        lowest, highest = np.nanmin(change, axis=0), np.nanmax(change, axis=0)
        scaling.set_weights([lowest, np.diag(1 / np.where(highest > lowest, highest - lowest, np.inf))])
        return

    reference = model.get_layer("change").reference
    change = changes(model, training[:WHITENING_SAMPLES]).astype(float)
    change = np.asarray(corruption(change, training=True)) if corruption else change
    complete = change[~np.isnan(change).any(axis=1)]
    if len(complete) < 2:
        raise InputError("the training data need samples in which every mode and sensor was measured")
    rounding = Noise.none(reference).with_rounding(reference).deviations(reference)
    mean = complete.mean(axis=0)
    # Rows whose Gram matrix is the covariance. Without noise, forming that first would lose its smallest variances.
    rows = np.vstack([(complete - mean) / np.sqrt(len(complete)), np.diag(rounding), scale_directions(reference)])
    subsets = np.split(rows, np.cumsum(list(subset_widths(reference).values()))[:-1], axis=1)
    by_branch = block_diag(*map(_whitening, subsets))
    scaling.set_weights([mean, by_branch])
    model.get_layer("shortcut").matrix.assign(_whitening(rows @ by_branch, SHORTCUT_FLOOR))


def _whitening(rows: Floats, floor: float = 0.0) -> Floats:
    """The inverse square root of rows.T @ rows, with `floor` added to the deviation in every direction."""
    _, deviations, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    return axes.T / np.hypot(deviations, floor) @ axes
