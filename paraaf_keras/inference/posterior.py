"""Explanations of one measurement, and how probable each is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.causes import Cause, Loss, Support
from paraaf_keras.inference.metric import Spread
from paraaf_keras.inference.scatter import (
    Misidentified,
    Unexplained,
    Widespread,
)

Guess = dict[Cause, float]  # causes with their sizes
Kinds = type | tuple[type, ...]

MOST_CAUSES = 5  # that have a size, in one explanation
MOST_MISIDENTIFIED = 2  # an explanation that needs more explains nothing
CLEAR = 4.5  # standard deviations


@dataclass(frozen=True, eq=False)
class Fit:
    """What some causes leave of a measurement, and how that depends on those of them that have a size."""

    sizes: Guess
    residual: Floats
    slopes: Floats  # (sized causes, entries), of what they explain
    change: Floats  # in the structure's own modes


@dataclass(frozen=True, eq=False)
class Explanation:
    """Causes with their sizes and the standard deviations of those. One that only the tables weighed has no `fit`."""

    sizes: Guess
    deviations: Guess
    log_evidence: float
    fit: Fit | None = None
    spread: Spread | None = None

    def having(self, kind: Kinds) -> list:
        return of_kind(self.sizes, kind)

    @property
    def is_damage(self) -> bool:
        return bool(self.established((Loss, Support)))

    def established(self, kind: Kinds) -> list:
        """Its causes of a kind, unless it does not fit. Where all stiffness is in doubt, only the clear ones."""
        if self.having(Unexplained) or len(self.having(Misidentified)) > MOST_MISIDENTIFIED:
            return []
        least = CLEAR if self.having(Widespread) else -np.inf
        return [cause for cause in self.having(kind) if self.sizes[cause] / (self.deviations[cause] + 1e-9) > least]


class Posterior:
    """The explanations that were found, most probable first."""

    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self.explanations = sorted(explanations, key=lambda one: -one.log_evidence)
        self.best = self.explanations[0]
        weights = np.exp([one.log_evidence - self.best.log_evidence for one in self.explanations])
        self.probabilities: list[float] = (weights / weights.sum()).tolist()

    def __iter__(self) -> Iterator[tuple[Explanation, float]]:
        return zip(self.explanations, self.probabilities, strict=True)

    def doubting(self, margin: float) -> "Posterior":
        """With the log odds of damage lowered by a margin."""
        return Posterior(
            [replace(one, log_evidence=one.log_evidence - margin * one.is_damage) for one in self.explanations]
        )

    @property
    def damage_odds(self) -> float:
        """The log odds of damage against everything else."""
        evidence = np.array([one.log_evidence for one in self.explanations])
        damage = np.array([one.is_damage for one in self.explanations])
        return float(np.logaddexp.reduce(evidence[damage]) - np.logaddexp.reduce(evidence[~damage]))

    def chance(self, holds: Callable[[Explanation], object]) -> float:
        return min(sum(probability for one, probability in self if holds(one)), 1.0)

    def likeliest(self, holds: Callable[[Explanation], object]) -> Explanation | None:
        """Of those that were fitted."""
        return next((one for one in self.explanations if one.fit and holds(one)), None)


def sized(guess: Guess) -> list[Cause]:
    return [cause for cause in guess if cause.has_size]


def of_kind(guess: Guess, kind: Kinds) -> list:
    return [cause for cause in guess if isinstance(cause, kind)]
