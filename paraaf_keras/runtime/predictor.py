"""From measured modes to a verdict, with one ONNX file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.baseline import make_baseline
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.pairing import pair, paired_shape_sd
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.doubts import second_look
from paraaf_keras.runtime.examiner import Examiner, Look
from paraaf_keras.runtime.graph import BATCH, Graph
from paraaf_keras.runtime.results import Prediction


class Predictor:
    """A trained model, ready to judge measurements. A `baseline` of healthy cases replaces the one in the file."""

    def __init__(self, path: str | Path, baseline: Sequence[Modes | BadCase] | None = None) -> None:
        graph = Graph(path)
        self.card, self.digest = graph.card, graph.digest
        self._examiner = Examiner(graph, None if baseline is None else make_baseline(baseline, self.card.reference))
        self._assumptions = reasons.assumptions(self.card, self._examiner.baseline_cases)

    def predict(self, modes: Modes | BadCase) -> Prediction:
        """The verdict on one case. Its modes may come in any order, with extra ones, and with a few missing."""
        if isinstance(modes, BadCase):
            return Prediction(modes.case, "cannot_tell", modes.error, error=modes.error)
        return self._conclude(modes, self._examiner.look(modes))

    def predict_many(self, cases: Iterable[Modes | BadCase]) -> Iterator[Prediction]:
        """The same verdicts as `predict`, in order, and quicker for many cases."""
        cases = iter(cases)
        while batch := list(islice(cases, BATCH)):
            looks = self._examiner.look_at_many([case for case in batch if isinstance(case, Modes)])
            for case in batch:
                yield self._conclude(case, next(looks)) if isinstance(case, Modes) else self.predict(case)

    def pool(self, cases: Sequence[Modes]) -> Prediction:
        """One verdict on the mean of several measurements of one state, which shows a smaller damage than each does."""
        if not cases:
            raise InputError("there are no cases to pool")
        reference = self._examiner.reference
        paired = [pair(case, reference) for case in cases]
        changes = np.ma.masked_invalid([modal_change(*modes, reference) for modes in paired])
        spreads = np.ma.masked_invalid(
            [paired_shape_sd(case, modes[0]) for case, modes in zip(cases, paired, strict=True)]
        )
        counts = changes.count(axis=0)
        usual = 2 * counts > len(cases)
        frequencies, shapes = apply_change(np.where(usual, changes.mean(axis=0).data, np.nan), reference)
        typical_sd = np.sqrt((spreads**2).mean(axis=0).filled(np.nan))
        found = ~np.isnan(frequencies)
        mean = Modes(
            frequencies[found],
            shapes[found],
            reference.sensors,
            f"mean of {len(cases)} cases",
            shape_sd=typical_sd[found],
        )
        look = self._examiner.look(mean)
        if look.prediction.verdict == "no_damage_found":
            look = self._examiner.look_closer(mean, int(counts[usual].min()))
        return self._conclude(mean, look)

    def _conclude(self, modes: Modes, look: Look) -> Prediction:
        """Take a second look, and add the case's name, what was missing and what was assumed."""
        prediction, checks, judge, frequencies = second_look(self._examiner, modes, look)
        notes = [prediction.reason]
        if checks:
            notes += [self._assumptions] if judge.complete else [judge.gaps.note(modes), self._assumptions]
        about_case: dict[str, Any] = {
            "case": modes.case,
            "reason": " ".join(notes).rstrip(),
            "frequencies": frequencies,
            "missing_modes": judge.gaps.modes,
            "missing_sensors": judge.gaps.sensors,
        }
        return Prediction(**vars(prediction) | about_case)
