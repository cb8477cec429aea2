"""A first look at a measurement: pair its modes, run the network, and judge the answer."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.baseline import Baseline, difference_noise
from paraaf_keras.modal.change import apply_change, modal_change, uniform_direction
from paraaf_keras.modal.evidence import NOISE_FLOOR
from paraaf_keras.modal.pairing import pair, paired_shape_sd, unmistakable_change
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.checks import Checks
from paraaf_keras.runtime.findings import estimate_single_damage
from paraaf_keras.runtime.gaps import Gaps
from paraaf_keras.runtime.graph import Estimate, Graph
from paraaf_keras.runtime.judge import Judge
from paraaf_keras.runtime.results import Prediction

REMEMBERED_JUDGES = 64
GAIN_STEP = 1.1  # noise levels are rounded to its powers, so that judges can be used again


class Look(NamedTuple):
    """A verdict and what it came from. There are no checks if too much was missing."""

    prediction: Prediction
    checks: Checks | None
    judge: Judge
    frequencies: Floats  # in the model's order


class _Paired(NamedTuple):
    frequencies: Floats
    shapes: Floats
    change: Floats
    removed: float  # a uniform change of stiffness that was taken out of `change`


class Examiner:
    """A graph with the healthy state that measurements are compared with: its own, or a new `baseline`."""

    def __init__(self, graph: Graph, baseline: Baseline | None = None) -> None:
        self._graph, card = graph, graph.card
        self.reference, self.baseline_cases = card.reference, card.baseline_cases
        self._evidence, self._extra_uniform = card.evidence, 0.0
        if baseline:
            self.reference, self.baseline_cases = baseline.modes, len(baseline.changes)
            # The site may be noisier than the model was trained for, and so is a change from the mean of few cases.
            site = max(card.evidence.scatter(baseline.changes), 1 / difference_noise(1, card.baseline_cases))
            self._evidence = card.evidence.sharpened(min(1 / (site * difference_noise(1, self.baseline_cases)), 1))
            self._extra_uniform = max(baseline.uniform_limit - card.evidence.uniform_limit, 0)
        self._shape_variances = (
            card.noise.at_least(NOISE_FLOOR).shape_deviations(card.reference.shapes) / self._evidence.gain
        ) ** 2
        self._unmistakable = unmistakable_change(self.reference)
        self._judge_for = lru_cache(REMEMBERED_JUDGES)(self._new_judge)

    def look(self, modes: Modes, shape_weight: float = 1.0) -> Look:
        """One case. A small `shape_weight` pairs the modes by frequency, for shapes that are in doubt."""
        paired = self._pair(modes, shape_weight)
        return self._judge(
            modes, paired, self._run(paired.frequencies[None], paired.shapes[None], paired.change[None])[0]
        )

    def look_at_many(self, cases: Sequence[Modes]) -> Iterator[Look]:
        """Several cases, in one run of the graph."""
        if not cases:
            return iter(())
        paired = [self._pair(modes) for modes in cases]
        frequencies, shapes, changes, _ = map(np.array, zip(*paired, strict=True))
        return map(self._judge, cases, paired, self._run(frequencies, shapes, changes))

    def look_closer(self, mean: Modes, count: int) -> Look:
        """The mean of `count` cases. The network knows only one case's noise, so each element is tested directly."""
        paired = self._pair(mean)
        gain = difference_noise(1, self.baseline_cases) / difference_noise(count, self.baseline_cases)
        judge = self._new_judge(np.isnan(paired.change).tobytes(), gain * self._stated_gain(mean, paired))
        whitened = judge.whiten(paired.change)
        estimate = estimate_single_damage(whitened, judge.evidence)
        return Look(*judge.judge(whitened, estimate, paired.removed), judge, paired.frequencies)

    def _pair(self, modes: Modes, shape_weight: float = 1.0) -> _Paired:
        reference, frequencies, shapes = self.reference, modes.frequencies, modes.shapes
        in_order = modes.sensors == reference.sensors and shapes.shape == reference.shapes.shape
        if in_order:
            change = modal_change(frequencies, shapes, reference)
        if not (in_order and change @ change < self._unmistakable):
            frequencies, shapes = pair(modes, reference, shape_weight)
            change = modal_change(frequencies, shapes, reference)
        if not self._extra_uniform or np.isnan(frequencies).all():
            return _Paired(frequencies, shapes, change, 0.0)
        # The baseline's range is wider than the network's: take out up to the difference.
        removed = np.clip(2 * np.nanmean(change[: len(frequencies)]), -self._extra_uniform, self._extra_uniform)
        return _Paired(
            frequencies, shapes, change - removed * uniform_direction(self.reference), float(np.expm1(removed))
        )

    def _run(self, frequencies: Floats, shapes: Floats, changes: Floats) -> Floats:
        own = self._graph.card.reference
        if self.reference is not own:  # the graph is given the modes that differ from its reference by the same change
            frequencies, shapes = apply_change(changes, own)
        return self._graph.run(frequencies, shapes).astype(float)

    def _judge(self, modes: Modes, paired: _Paired, output: Floats) -> Look:
        judge = self._judge_for(np.isnan(paired.change).tobytes(), self._stated_gain(modes, paired))
        if not judge.complete and judge.gaps.too_many:
            error = judge.gaps.input_error(modes)
            reason = error or reasons.unpaired(modes, self.reference, judge.gaps.modes)
            return Look(Prediction("", "cannot_tell", reason, error=error), None, judge, paired.frequencies)
        estimate = Estimate(*output)
        if judge.evidence is not self._graph.card.evidence:  # more noise or less data: each signal is that much weaker
            weakening = np.maximum(self._graph.card.evidence.strengths / judge.evidence.strengths, 1)
            estimate = estimate.widened(weakening, judge.evidence.max_loss)
        return Look(*judge.judge(judge.whiten(paired.change), estimate, paired.removed), judge, paired.frequencies)

    def _stated_gain(self, modes: Modes, paired: _Paired) -> float:
        """Below 1 if a shape's stated spread, as from a weakly excited record, is above the noise that is assumed."""
        if modes.shape_sd is None or not self.reference.sensors:
            return 1.0
        # What exceeds the assumed noise is taken to be white, so it weighs most at the usually quiet sensors.
        added = paired_shape_sd(modes, paired.frequencies)[:, None] ** 2 - self._shape_variances.mean(1, keepdims=True)
        excess = np.sqrt(1 + np.nanmax((added / self._shape_variances).mean(axis=1), initial=0))
        return GAIN_STEP ** -round(np.log(min(excess, 100)) / np.log(GAIN_STEP))

    def _new_judge(self, entries: bytes, gain: float) -> Judge:
        gaps = Gaps.of(np.frombuffer(entries, dtype=bool), self.reference)
        evidence = self._evidence if gain == 1 else self._evidence.sharpened(gain)
        return Judge(self._graph.card, evidence, gaps, bool(self.baseline_cases))
