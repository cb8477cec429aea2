"""How well a model file keeps its promises on labelled samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.modal.dataset import Dataset, joined
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.runtime.evaluation import Scores, score
from paraaf_keras.runtime.graph import Estimate, Graph
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction

HEALTHY_CASES, DAMAGED_CASES, BASELINE_CASES = 300, 60, 200  # the most that get a verdict; damage costs the most
LARGE = 1000  # elements: a larger structure has half as many damaged cases
SCORED_VALUES = 4_000_000  # samples x elements
EXAMPLES = 2


@dataclass(frozen=True, eq=False)
class Assessment:
    """The estimates for a test set beside the truth, both (samples, elements), and verdicts on some of it."""

    true: Floats
    estimate: Estimate
    healthy_verdicts: Counter[str]
    damaged_verdicts: Counter[str]  # of cases with a loss that the sensors can see
    baseline_verdicts: Counter[str]
    baseline_temperatures: Floats  # °C, of the baseline's cases that have any
    located: int  # of the damaged cases: `damaged`, with a truly damaged element in the first finding
    candidates: Integers  # for each of their findings, the number of elements that it could be in
    examples: tuple[tuple[Prediction, Floats], ...]  # each with its true losses

    @property
    def scores(self) -> Scores:
        return score(self.true, self.estimate.stiffness_loss)

    @property
    def coverage(self) -> float:
        """The share of damaged elements whose true loss is in the 90% interval."""
        true = self.true.astype(np.float32)
        inside = ((self.estimate.low <= true) & (true <= self.estimate.high))[true > 0]
        return float(inside.mean()) if inside.size else np.nan

    def reliability(self, bins: int = 10) -> tuple[Floats, Floats, Floats]:
        """For each band of stated probability that occurs: its mean, the share truly damaged, and the count."""
        stated = self.estimate.probability.ravel()
        band = np.minimum(stated * bins, bins - 1).astype(int)
        counts, sums, hits = (np.bincount(band, weights) for weights in (None, stated, self.true.ravel() > 0))
        used = counts > 0
        return sums[used] / counts[used], hits[used] / counts[used], counts[used].astype(float)


def assess(
    model: str | Path, data: Dataset, baseline: Sequence[Modes | BadCase] | None = None, spare: Dataset | None = None
) -> Assessment:
    """Run a model on samples whose modes and sensors are in its own order, and on the `baseline` that it learnt.

    `spare` samples are not scored. They get verdicts where `data` has too few that are healthy or visibly damaged.
    """
    graph, predictor = Graph(model), Predictor(model)
    scored = data[: max(1, SCORED_VALUES // data.stiffness_loss.shape[1])]
    data = joined(data, spare) if spare else data
    losses = sparse.csr_array(data.stiffness_loss)
    cases, elements = losses.nonzero()
    visible = np.unique(cases[losses.data[losses.data != 0] >= graph.card.detectable_loss[elements]])
    visible = visible[: DAMAGED_CASES // (2 if losses.shape[1] > LARGE else 1)]
    healthy = np.setdiff1d(np.arange(len(data)), cases)[:HEALTHY_CASES]
    measured = [case for case in baseline or () if isinstance(case, Modes)]
    on_healthy, on_damaged, on_baseline = (
        list(predictor.predict_many(some))
        for some in (data.cases(healthy), data.cases(visible), measured[:: len(measured) // BASELINE_CASES + 1])
    )
    damaged = tuple(zip(on_damaged, losses[visible].toarray(), strict=True))
    outputs = np.concatenate([graph.run(batch.frequencies, batch.mode_shapes) for batch in scored.batches()])
    return Assessment(
        true=losses[: len(scored)].toarray(),
        estimate=Estimate(*outputs.swapaxes(0, 1)),
        healthy_verdicts=Counter(prediction.verdict for prediction in on_healthy),
        damaged_verdicts=Counter(prediction.verdict for prediction in on_damaged),
        baseline_verdicts=Counter(prediction.verdict for prediction in on_baseline),
        baseline_temperatures=np.array([fmean(case.temperatures.values()) for case in measured if case.temperatures]),
        located=sum(_is_located(*case) for case in damaged),
        candidates=np.array(
            [len(one.elements) for case in on_damaged for one in case.findings if one.extent == "one_of"]
        ),
        examples=damaged[:EXAMPLES],
    )


def _is_located(prediction: Prediction, true: Floats) -> bool:
    first = [number - 1 for finding in prediction.findings[:1] for number in finding.elements]
    return prediction.verdict == "damaged" and bool(true[first].any())
