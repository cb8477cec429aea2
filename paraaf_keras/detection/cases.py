"""The signature of a case from a modes file."""

import numpy as np

from paraaf_keras.arrays import Flags
from paraaf_keras.detection.signature import UNKNOWN, Signature
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.modal.change import align
from paraaf_keras.modal.pairing import NOT_FOUND, case_rows, shapes_at, turned_back
from paraaf_keras.modal.types import Modes

LOOSE_SHAPES = 0.3  # the weight of shapes in pairing, once most of them have changed grossly
REACH = 2.0  # a mode further than this factor from all the known ones is no concern of the detector's


def signature_of(case: Modes, state: HealthyState, usable: Flags) -> Signature:
    """The case's modes, paired with the healthy ones at the `usable` sensors."""
    reference = state.reference
    count, sensors = reference.shapes.shape
    shapes = np.where(usable, shapes_at(case, reference.sensors), np.nan)
    rows = case_rows(case, shapes, reference)
    if sensors and 2 * np.sum(rows != NOT_FOUND) <= min(len(case.frequencies), count):
        rows = case_rows(case, shapes, reference, LOOSE_SHAPES)
    found = rows != NOT_FOUND
    values = np.full((count, 1 + sensors), np.nan)
    values[found] = np.column_stack([np.log(case.frequencies), shapes])[rows[found]]
    values[:, 1:] = align(turned_back(values[:, 1:], reference), reference.shapes)

    variances = np.where(np.isnan(values), UNKNOWN, 0.0)
    if case.shape_sd is not None and sensors:  # a weakly excited shape counts for less
        stated = np.nan_to_num(np.asarray(case.shape_sd)[rows[found]]) ** 2
        variances[found, 1:] += np.maximum(stated - np.mean(state.noise.shape[found] ** 2, axis=1), 0)[:, None]
    lowest, highest = reference.frequencies.min() / REACH, reference.frequencies.max() * REACH
    strangers = int(np.sum((case.frequencies > lowest) & (case.frequencies < highest)) - found.sum())
    errors, unmeasured = variances[:, None] * np.eye(1 + sensors), np.full(count, np.nan)
    return Signature(np.nan_to_num(values), errors, unmeasured, unmeasured, 0.0, case.temperatures, strangers)
