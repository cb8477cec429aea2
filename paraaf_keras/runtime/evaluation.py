"""The paper's two scores."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.runtime.graph import Graph


@dataclass(frozen=True)
class Scores:
    """Mean squared error and Pearson's R, pooled over samples and elements, on stiffness loss as a fraction."""

    mse: float
    r: float  # NaN if either side is constant


def score(true: Floats, predicted: Floats) -> Scores:
    """Compare two arrays of stiffness losses."""
    true, predicted = np.ravel(true), np.ravel(predicted)
    with np.errstate(invalid="ignore"):
        return Scores(float(np.mean((predicted - true) ** 2)), float(np.corrcoef(true, predicted)[0, 1]))


def evaluate(model: str | Path, data: Dataset) -> Scores:
    """Score an ONNX model on labelled samples."""
    graph = Graph(model)
    data = data.matched_to(graph.card.reference, len(graph.card.element_names))
    predicted = [graph.run(batch.frequencies, batch.mode_shapes)[:, 0].copy() for batch in data.batches()]
    return score(data.stiffness_loss, np.concatenate(predicted))
