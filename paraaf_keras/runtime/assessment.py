"""How well a model file keeps its promises on labelled samples."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.runtime.evaluation import Scores, score
from paraaf_keras.runtime.graph import Estimate, Graph
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction

JUDGED_CASES = 300  # healthy ones, and as many with a loss that the sensors can see
EXAMPLES = 2


@dataclass(frozen=True, eq=False)
class Assessment:
    """The estimates for a test set beside the truth, both (samples, elements), and verdicts on some of it."""

    true: Floats
    estimate: Estimate
    healthy_verdicts: Counter[str]
    damaged_verdicts: Counter[str]
    examples: tuple[tuple[Prediction, Floats], ...]  # each with its true losses

    @property
    def scores(self) -> Scores:
        return score(self.true, self.estimate.stiffness_loss)

    @property
    def coverage(self) -> float:
        """The share of damaged elements whose true loss is in the 90% interval."""
        true = self.true.astype(np.float32)
        return float(((self.estimate.low <= true) & (true <= self.estimate.high))[true > 0].mean())

    def reliability(self, bins: int = 10) -> tuple[Floats, Floats, Floats]:
        """For each band of stated probability that occurs: its mean, the share truly damaged, and the count."""
        stated = self.estimate.probability.ravel()
        band = np.minimum(stated * bins, bins - 1).astype(int)
        counts, sums, hits = (np.bincount(band, weights) for weights in (None, stated, self.true.ravel() > 0))
        used = counts > 0
        return sums[used] / counts[used], hits[used] / counts[used], counts[used].astype(float)


def assess(model: str | Path, data: Dataset) -> Assessment:
    """Run a model on samples whose modes and sensors are in its own order."""
    graph, predictor = Graph(model), Predictor(model)
    outputs = np.concatenate([graph.run(batch.frequencies, batch.mode_shapes) for batch in data.batches()])
    true = data.stiffness_loss
    healthy, visible = (
        np.flatnonzero(chosen)[:JUDGED_CASES]
        for chosen in (~true.any(axis=1), (true >= graph.card.detectable_loss).any(axis=1))
    )
    on_healthy, on_damaged = (list(predictor.predict_many(data.cases(samples))) for samples in (healthy, visible))
    return Assessment(
        true,
        Estimate(*outputs.swapaxes(0, 1)),
        Counter(prediction.verdict for prediction in on_healthy),
        Counter(prediction.verdict for prediction in on_damaged),
        tuple(zip(on_damaged[:EXAMPLES], true[visible[:EXAMPLES]], strict=True)),
    )
