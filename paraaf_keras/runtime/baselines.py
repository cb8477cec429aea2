"""Giving a model the healthy state of a real structure, and a margin against that structure's own false alarms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.inference.healthy import learn_healthy_state
from paraaf_keras.inference.healthy.tracking import evenly
from paraaf_keras.inference.measurement import measure
from paraaf_keras.inference.metric import mode_of_entries
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.runtime.verdicts import Decider

FALSE_ALARMS = 0.02  # or one more than the baseline's cases in as many, if that is more
FOLDS = 6
FEWEST_CASES, MOST_CASES = 12, 150
MOST_MARGIN = 12.0  # a baseline with a damaged record in it must not silence the verdict


def with_baseline(card: ModelCard, baseline: Sequence[Modes | BadCase]) -> ModelCard:
    """The same model with the healthy state of these cases, and without the modes that they lack."""
    return with_margin(_relearnt(card, baseline), [case for case in baseline if isinstance(case, Modes)])


def with_margin(card: ModelCard, baseline: Sequence[Modes]) -> ModelCard:
    """Ask of a damage higher odds than the baseline's own cases reach when each is judged against the others.

    Where their scatter is Gaussian the stated rates hold as they are. Measured structures have more in store.
    """
    margin, cases = 0.0, [baseline[case] for case in evenly(len(baseline), MOST_CASES)]
    if card.healthy.tail < np.inf and len(cases) >= FEWEST_CASES:
        odds = sorted(value for fold in range(FOLDS) for value in _held_out_odds(card, cases, fold))
        margin = float(np.clip(odds[-max(int(FALSE_ALARMS * len(odds)), 1)], 0, MOST_MARGIN)) if odds else 0.0
    return replace(card, limits=replace(card.limits, margin=margin))


def _held_out_odds(card: ModelCard, cases: Sequence[Modes], fold: int) -> list[float]:
    try:
        decider = Decider(_relearnt(card, [case for number, case in enumerate(cases) if number % FOLDS != fold]))
    except InputError:  # only this fold has some sensor
        return []
    return [decider.damage_odds(measure(case, decider.card.healthy)) for case in cases[fold::FOLDS]]


def _relearnt(card: ModelCard, baseline: Sequence[Modes | BadCase]) -> ModelCard:
    own = card.baseline_cases
    one_measurement = card.noise.scaled((1 + 1 / own) ** -0.5 if own else 1)
    healthy = learn_healthy_state(baseline, card.reference, one_measurement, card.tables.slopes)
    entries = np.isin(mode_of_entries(card.reference), healthy.kept)
    return replace(card, healthy=healthy, tables=card.tables if entries.all() else card.tables.only(entries))
