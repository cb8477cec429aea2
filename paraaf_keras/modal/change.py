"""Modes as a change from a reference state, whose shapes have unit length."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Modes

TINY = 1e-300


def unit_shapes(shapes: Floats) -> Floats:
    """Shapes (modes, sensors) at unit length, the largest entry positive. A mode that no sensor sees becomes zero."""
    if not shapes.size:
        return shapes
    lengths = np.linalg.norm(shapes, axis=1, keepdims=True)
    signs = np.sign(np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1, keepdims=True), axis=1))
    return np.where(lengths > 1e-7 * lengths.max(), signs * shapes / (lengths + TINY), 0.0)


def align(shapes: Floats, reference: Floats) -> Floats:
    """Give shapes (..., modes, sensors) the sign and length that the reference has over their measured entries."""
    if not shapes.size:
        return shapes
    known, like = shapes, reference
    if np.count_nonzero(gaps := np.isnan(shapes)):
        known, like = np.where(gaps, 0, shapes), np.where(gaps, 0, reference)
    factors = np.sqrt(np.vecdot(like, like) / (np.vecdot(known, known) + TINY))
    return shapes * np.copysign(factors, np.vecdot(known, like))[..., None]


def modal_change(frequencies: Floats, shapes: Floats, reference: Modes) -> Floats:
    """One vector a case: the log frequency ratios, then each mode's difference in shape. NaN stays NaN."""
    differences = align(shapes, reference.shapes) - reference.shapes
    flat = differences.reshape(*frequencies.shape[:-1], reference.shapes.size)
    return np.concatenate([np.log(frequencies / reference.frequencies), flat], axis=-1)


def apply_change(change: Floats, reference: Modes) -> tuple[Floats, Floats]:
    """The frequencies and shapes that differ from `reference` by `change`."""
    count = len(reference.frequencies)
    differences = change[..., count:].reshape(*change.shape[:-1], *reference.shapes.shape)
    return reference.frequencies * np.exp(change[..., :count]), reference.shapes + differences


def uniform_direction(reference: Modes) -> Floats:
    """The change when the logarithm of all stiffness rises by 1."""
    return np.concatenate([np.full(len(reference.frequencies), 0.5), np.zeros(reference.shapes.size)])


def scale_directions(reference: Modes) -> Floats:
    """For each mode, the change that only lengthens its shape. These directions carry no information."""
    count = len(reference.frequencies)
    blocks = np.eye(count)[:, :, None] * reference.shapes
    return np.hstack([np.zeros((count, count)), blocks.reshape(count, reference.shapes.size)])


def graph_inputs(frequencies: Floats, shapes: Floats) -> dict[str, Floats]:
    """A model's named inputs from (cases, modes) frequencies and (cases, modes, sensors) shapes."""
    modes = range(shapes.shape[1] if shapes.shape[2] else 0)
    return {"frequencies": frequencies} | {f"mode_{mode + 1}": shapes[:, mode] for mode in modes}
