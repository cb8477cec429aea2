"""New measurement noise for every training batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.modal.change import modal_change, uniform_direction
from paraaf_keras.modal.pairing import pair
from paraaf_keras.modal.types import BadCase, Modes

DRAWS, MOST_VALUES = 100_000, 30_000_000
DRIFT_SHARE = 0.4
PAST_LIMIT = 1.1  # uniform changes reach a tenth past their limit, so that it is no edge
GAP_SHARE = 0.08
BASELINE_GAP_SHARE = 0.8  # of the draws lack what one of the baseline's cases lacks, so that some stay whole
BASELINE_CASES = 500


class Corruption(keras.layers.Layer):
    """In training, adds one of `draws` (count, entries) at random to each modal change. NaN in a draw makes a gap."""

    def __init__(self, draws: Floats, seed: int = 0) -> None:
        super().__init__(name="corruption")
        self.has_gaps = bool(np.isnan(draws).any())
        # Looking a draw up is far quicker than making it. A variable is not copied into each compiled function.
        self.draws = keras.Variable(np.float32(draws), trainable=False, name="draws")
        self.seeds = keras.random.SeedGenerator(seed)

    @classmethod
    def of(
        cls, healthy: HealthyState, baseline: Sequence[Modes | BadCase] | None = None, seed: int = 0
    ) -> "Corruption":
        """The scatter of a healthy state such as `Twin.healthy`, a uniform change of stiffness in some, and gaps.

        Modes and sensors are missing as often as in the `baseline`, and now and then besides. `clean` noise is only the
        rounding by which eigen-solvers differ.
        """
        reference, rng = healthy.reference, np.random.default_rng([seed, 3])
        uniform = uniform_direction(reference)
        count = min(DRAWS, MOST_VALUES // len(uniform))
        if healthy.noise.name == "clean":
            rounding = healthy.noise.with_rounding(reference).deviations(reference)
            return cls(rounding * rng.standard_normal((count, len(uniform))), seed)
        draws = replace(healthy, uniform_limit=0.0).sample(count, rng)
        drifts = (rng.random(count) < DRIFT_SHARE) * rng.uniform(-PAST_LIMIT, PAST_LIMIT, count)
        draws += np.outer(drifts * healthy.uniform_limit, uniform)
        draws[_random_gaps(reference, count, rng)] = np.nan
        if cases := [case for case in baseline or () if isinstance(case, Modes) and len(case.frequencies)]:
            chosen = rng.permutation(len(cases))[:BASELINE_CASES]
            seen = np.isnan([modal_change(*pair(cases[case], reference), reference) for case in chosen])
            draws[rng.choice(seen, count) & (rng.random((count, 1)) < BASELINE_GAP_SHARE)] = np.nan
        return cls(draws, seed)

    def call(self, change: Any, training: bool = False) -> Any:
        if not training:
            return change
        rows = keras.random.randint(ops.shape(change)[:1], 0, self.draws.shape[0], seed=self.seeds)
        return change + ops.take(self.draws, rows, axis=0)

    def compute_output_shape(self, shape: tuple[Any, int]) -> tuple[Any, int]:
        return shape


def _random_gaps(reference: Modes, count: int, rng: np.random.Generator) -> Flags:
    """Masks (count, entries), most empty. The rest lack one or two modes or sensors, a shape, or single entries."""
    modes, sensors = reference.shapes.shape
    frequencies, shapes = np.zeros((count, modes), bool), np.zeros((count, modes, sensors), bool)
    cases = np.arange(round(GAP_SHARE * count))
    cases = np.concatenate([cases, cases[rng.random(len(cases)) < 0.35]])
    kinds = rng.choice(["mode", "sensor", "shape", "entry"], len(cases), p=[0.55, 0.35, 0.05, 0.05])
    for case, kind in zip(cases, kinds, strict=True):
        mode, sensor = rng.integers(modes), rng.integers(max(sensors, 1))
        if kind == "mode" or not sensors:
            frequencies[case, mode] = shapes[case, mode] = True
        else:
            shapes[case, slice(None) if kind == "sensor" else mode, slice(None) if kind == "shape" else sensor] = True
    return np.hstack([frequencies, shapes.reshape(count, -1)])
