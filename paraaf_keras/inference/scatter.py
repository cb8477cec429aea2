"""Causes that predict no particular change, only a wider scatter."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause
from paraaf_keras.inference.metric import Spread, mode_of_entries
from paraaf_keras.modal.change import uniform_direction
from paraaf_keras.modal.types import Modes

FITTED_LEVEL = 0.15  # the odds that a level that could be anything is about as fitted
FORM_SHARE = 0.05  # of an error in the drawings, the share that no stiffness of the model's elements can imitate


@dataclass(frozen=True)
class Scatter(Cause):
    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Scatter) and not isinstance(other, Misidentified)

    def widened(self, spread: Spread, residual: Floats, reference: Modes, patterns: Floats) -> Spread:
        """`residual` is what the other causes leave, 0 in gaps. `patterns` are slopes to the elements' stiffness."""
        raise NotImplementedError


@dataclass(frozen=True)
class Misidentified(Scatter):
    """One mode (from 0) whose frequency, shape or both have nothing to do with the structure."""

    mode: int
    frequency: bool = True
    shape: bool = True

    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Misidentified) and self.mode == other.mode

    def widened(self, spread: Spread, residual: Floats, reference: Modes, patterns: Floats) -> Spread:
        modes = mode_of_entries(reference)
        wrong = np.where(np.arange(len(modes)) < len(reference.frequencies), self.frequency, self.shape)
        return spread.plus(wrong * (modes == self.mode) * levels_of(residual, reference, shared=0))


@dataclass(frozen=True)
class Uniform(Scatter):
    """All frequencies moved alike: wear of the whole structure, ice, or a wrong sampling rate."""

    def widened(self, spread: Spread, residual: Floats, reference: Modes, patterns: Floats) -> Spread:
        return spread.plus(factors=2 * abs(residual[: len(reference.frequencies)]).max() * uniform_direction(reference))


@dataclass(frozen=True)
class Widespread(Scatter):
    """Every element is off by about `level`. Without a baseline, that is a structure that is not its drawings."""

    level: float

    def widened(self, spread: Spread, residual: Floats, reference: Modes, patterns: Floats) -> Spread:
        uniform = uniform_direction(reference)
        form = FORM_SHARE * np.where(uniform, 1, 1 / np.sqrt(max(len(reference.sensors), 1)))
        return spread.plus((self.level * form) ** 2, self.level * np.vstack([patterns, uniform]))


@dataclass(frozen=True)
class Unexplained(Scatter):
    """A change of no known kind. It wins when nothing else fits, so that the best of bad fits is not taken for true."""

    def widened(self, spread: Spread, residual: Floats, reference: Modes, patterns: Floats) -> Spread:
        return spread.plus(levels_of(residual, reference, shared=0.5))


def widespread_causes(has_baseline: bool) -> list[Widespread]:
    odds = (priors.WIDESPREAD if has_baseline else priors.NOT_AS_DRAWN) / len(priors.WIDESPREAD_LEVELS)
    return [Widespread(level, odds=odds) for level in priors.WIDESPREAD_LEVELS]


def levels_of(change: Floats, reference: Modes, shared: float) -> Floats:
    """(entries,): the mean square of each frequency and each shape, with that share taken from all modes instead."""
    count, sensors = reference.shapes.shape
    own = np.stack([change[:count] ** 2, (change[count:] ** 2).reshape(count, sensors).sum(axis=1) / max(sensors, 1)])
    frequencies, shapes = (1 - shared) * own + shared * own.mean(axis=1, keepdims=True)
    return np.concatenate([frequencies, shapes.repeat(sensors)])
