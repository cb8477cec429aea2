"""From measured modes to a verdict, with one ONNX file."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.inference.measurement import Measurement, measure, pooled
from paraaf_keras.inference.metric import mode_of_entries
from paraaf_keras.modal.pairing import NOT_FOUND, sensor_columns, shapes_at
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.decisions import Decision
from paraaf_keras.runtime.graph import BATCH, Graph
from paraaf_keras.runtime.results import Prediction
from paraaf_keras.runtime.verdicts import Decider


class Predictor:
    """A trained model, ready to judge measurements. A `baseline` of healthy cases replaces the one in the file."""

    def __init__(self, path: str | Path, baseline: Sequence[Modes | BadCase] | None = None) -> None:
        self._graph = Graph(path)
        self.digest = self._graph.digest
        self._use(baseline)

    def with_baseline(self, baseline: Sequence[Modes | BadCase]) -> "Predictor":
        """The same model, comparing with these healthy cases."""
        other = copy.copy(self)
        other._use(baseline)
        return other

    def predict(self, modes: Modes | BadCase) -> Prediction:
        """The verdict on one case. Its modes may come in any order, with extra ones, and with some missing."""
        if isinstance(modes, BadCase):
            return Prediction(modes.case, "cannot_tell", modes.error, error=modes.error)
        measurement = measure(modes, self.card.healthy)
        return self._judge(modes, measurement, self._run(measurement.change[None])[0])

    def predict_many(self, cases: Iterable[Modes | BadCase]) -> Iterator[Prediction]:
        """The same verdicts as `predict`, in order, and quicker for many cases."""
        cases, size = iter(cases), max(BATCH * 100 // max(len(self.card.element_names), 100), 1)
        while batch := list(islice(cases, size)):
            measurements = [measure(case, self.card.healthy) for case in batch if isinstance(case, Modes)]
            outputs = list(self._run(np.array([one.change for one in measurements]))) if measurements else []
            judged = zip(measurements, outputs, strict=True)
            for case in batch:
                yield self._judge(case, *next(judged)) if isinstance(case, Modes) else self.predict(case)

    def pool(self, cases: Sequence[Modes]) -> Prediction:
        """One verdict on several measurements of one state, which show a smaller damage than each does alone."""
        if not cases:
            raise InputError("there are no cases to pool")
        measurement = pooled([measure(case, self.card.healthy) for case in cases])
        fullest = replace(max(cases, key=lambda case: case.shapes.size), case=f"mean of {len(cases)} cases")
        return self._judge(fullest, measurement, self._run(measurement.change[None])[0], one_case=False)

    def _use(self, baseline: Sequence[Modes | BadCase] | None) -> None:
        self.card = trained = self._graph.card
        if baseline is not None:
            from paraaf_keras.runtime.baselines import with_baseline  # a plain verdict starts quicker without it

            self.card = with_baseline(trained, baseline)
        kept = range(len(trained.reference.frequencies)) if baseline is None else self.card.healthy.kept
        self._entries = np.isin(mode_of_entries(trained.reference), kept)
        self._decider, self._assumptions = Decider(self.card), reasons.assumptions(self.card, self.card.baseline_cases)

    def _run(self, changes: Floats) -> Floats:
        """The network takes the changes for ones from its own reference, with gaps for modes that are not used."""
        if changes.shape[1] < len(self._entries):
            changes, known = np.full((len(changes), len(self._entries)), np.nan), changes
            changes[:, self._entries] = known
        return self._graph.run_on_changes(changes).astype(float)

    def _judge(self, modes: Modes, measurement: Measurement, output: Floats, one_case: bool = True) -> Prediction:
        card, has_gaps = self.card, not measurement.complete or measurement.strays
        if has_gaps and (refusal := self._refusal(modes, measurement)):
            return refusal
        trained = self._graph.card.screen if one_case and card.names_elements else None
        decision = self._decider.decide(measurement, Estimate(*output), trained)
        sentences = [reasons.explain(decision, card), measurement.expectation.note]
        missing_modes, missing_sensors = self._missing(measurement, decision) if has_gaps else ((), ())
        if missing_modes or missing_sensors:
            sentences.append(reasons.judged_without(missing_modes, missing_sensors, self._unknown_sensors(modes)))
        estimate = decision.estimate
        return Prediction(
            modes.case,
            decision.verdict,
            " ".join(filter(None, (*sentences, self._assumptions))),
            decision.findings,
            card.element_names,
            estimate.stiffness_loss,
            estimate.probability,
            estimate.low,
            estimate.high,
            measurement.without(decision.ignored).frequencies if decision.ignored else measurement.frequencies,
            decision.uniform_change,
            decision.beyond_range,
            missing_modes,
            missing_sensors,
            decision.faults,
        )

    def _refusal(self, modes: Modes, measurement: Measurement) -> Prediction | None:
        """The answer to a case in which there is nothing to judge."""
        reference, error = self.card.reference, None
        absent = ~np.isfinite(shapes_at(modes, reference.sensors)).sum(axis=0).astype(bool)
        if len(modes.frequencies) and 2 * absent.sum() > len(absent):
            names = [name for name, lacking in zip(reference.sensors, absent, strict=True) if lacking]
            reason = error = reasons.absent_sensors(names, self._unknown_sensors(modes))
        elif unit := reasons.wrong_unit(modes, reference):
            reason = unit
        elif np.isnan(measurement.change).all():
            reason = (
                "No measured mode is like any of the model's." if len(modes.frequencies) else "The case has no modes."
            )
        else:
            return None
        frequencies = np.full(len(reference.frequencies), np.nan)
        missing = tuple(range(1, len(frequencies) + 1))
        return Prediction(
            modes.case, "cannot_tell", reason, frequencies=frequencies, missing_modes=missing, error=error
        )

    def _missing(self, measurement: Measurement, decision: Decision) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """The modes (from 1) and the sensors that the verdict had to do without."""
        reference, gaps = self.card.reference, np.isnan(measurement.without(decision.ignored).change)
        shapes = gaps[len(reference.frequencies) :].reshape(reference.shapes.shape)
        modes = gaps[: len(shapes)] | (shapes.all(axis=1) & bool(reference.sensors))
        sensors = tuple(reference.sensors[column] for column in np.flatnonzero(shapes[~modes].any(axis=0)))
        return tuple((np.flatnonzero(modes) + 1).tolist()), sensors

    def _unknown_sensors(self, modes: Modes) -> list[str]:
        used = set(sensor_columns(modes.sensors, self.card.sensors)) - {NOT_FOUND}
        return [name for column, name in enumerate(modes.sensors) if column not in used]
