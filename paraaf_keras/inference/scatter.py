"""Causes that predict no particular change, only a wider scatter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause, SensorFault, Structural
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.metric import Metric, Spread, mode_of_entries
from paraaf_keras.inference.tables import Tables
from paraaf_keras.modal.change import uniform_direction
from paraaf_keras.modal.types import Modes

STANDS_OUT = 12.0  # an energy below which no cause could pay for its prior
NOISIEST = 5.0  # times the usual noise
FITTED_LEVEL = 0.15  # the odds that a level that could be anything is about as fitted


class Leftover(NamedTuple):
    """What the other causes of an explanation make of a measurement."""

    reference: Modes
    tables: Tables
    change: Floats  # that they give the structure's modes
    residual: Floats  # 0 in gaps


@dataclass(frozen=True)
class Scatter(Cause):
    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Scatter) and not isinstance(other, Misidentified | NoisySensor)

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        raise NotImplementedError


@dataclass(frozen=True)
class Misidentified(Scatter):
    """One mode (from 0) whose frequency, shape or both have nothing to do with the structure."""

    mode: int
    frequency: bool = True
    shape: bool = True

    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Misidentified) and self.mode == other.mode

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        modes = mode_of_entries(left.reference)
        wrong = np.where(np.arange(len(modes)) < len(left.reference.frequencies), self.frequency, self.shape)
        return spread.plus(wrong * (modes == self.mode) * levels_of(left.residual, left.reference, shared=0))


@dataclass(frozen=True)
class NoisySensor(Scatter):
    """A sensor whose entries have little to do with the shapes, as when it is loose."""

    sensor: int

    def conflicts(self, other: Cause) -> bool:
        return self == other or (isinstance(other, SensorFault) and self.sensor in other.sensors)

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        count, sensors = left.reference.shapes.shape
        own = np.zeros(len(left.residual), dtype=bool)
        own[count + self.sensor :: sensors] = True
        return spread.plus(own * np.mean(left.residual[own] ** 2))


@dataclass(frozen=True)
class NoisyRecord(Scatter):
    """A record that is noisier throughout than the baseline's."""

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        ratios = (left.residual**2 / spread.variances)[np.isfinite(spread.variances)]
        return replace(spread, variances=spread.variances * np.clip(ratios.mean(), 1, NOISIEST**2))


@dataclass(frozen=True)
class Rough(Scatter):
    """A damage that the model's elements imitate only roughly, such as a deep notch."""

    most: float  # the share of its change that they may miss

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        missed, change = (levels_of(part, left.reference, shared=0.5) for part in (left.residual, left.change))
        return spread.plus(np.minimum(missed, self.most**2 * change))


@dataclass(frozen=True)
class Uniform(Scatter):
    """All frequencies moved alike: wear of the whole structure, ice, or a wrong sampling rate."""

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        size = 2 * abs(left.residual[: len(left.reference.frequencies)]).max()
        return spread.plus(factors=size * np.array([uniform_direction(left.reference), left.tables.all_elements]))


@dataclass(frozen=True)
class Widespread(Scatter):
    """Every element is off by about `level`. Without a baseline, that is a structure that is not its drawings."""

    level: float

    def conflicts(self, other: Cause) -> bool:
        """Among few elements the worst one always stands out. So a damage has to stand out of a wide level."""
        return super().conflicts(other) or (isinstance(other, Structural) and self.level == priors.WIDESPREAD_LEVELS[0])

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        uniform = uniform_direction(left.reference)
        # What the slopes cannot give is of second order in the level.
        form = self.level**2 / 3 * np.where(uniform, 1, 1 / np.sqrt(max(len(left.reference.sensors), 1)))
        return spread.plus(form**2, self.level * np.vstack([left.tables.patterns, uniform]))


@dataclass(frozen=True)
class Unexplained(Scatter):
    """A change of no known kind. It wins when nothing else fits, so that the best of bad fits is not taken for true."""

    def widened(self, spread: Spread, left: Leftover) -> Spread:
        return spread.plus(levels_of(left.residual, left.reference, shared=0.5))


def called_for(
    residual: Floats, spread: Spread, measurement: Measurement, widespread: float, roughness: float
) -> Iterator[Scatter]:
    """The causes that are worth weighing beside an explanation that leaves this `residual` and has this `spread`."""
    count, measured = len(measurement.frequencies), np.isfinite(spread.variances)
    dual = Metric(spread).dual(residual)
    misfits = dual @ residual > measured.sum()
    if misfits or widespread > priors.WIDESPREAD:
        yield from widespread_causes(widespread)
    yield from (Misidentified(mode, odds=priors.STRAY) for mode in measurement.strays)
    if not misfits:
        return
    yield Uniform(odds=priors.UNIFORM * FITTED_LEVEL)
    yield NoisyRecord(odds=priors.NOISY_RECORD * FITTED_LEVEL)
    if roughness:
        yield Rough(roughness, odds=priors.ROUGH * FITTED_LEVEL**2)

    # What no factor takes up of each entry, less what noise may well give.
    excess = np.square(dual * np.where(measured, spread.variances, 0)) / measurement.spread.variances - 1.5 * measured
    frequencies, shapes = excess[:count], excess[count:].reshape(count, -1)
    by_mode, by_sensor = shapes.sum(axis=1), shapes.sum(axis=0)
    if len(by_sensor) > 2 and by_sensor.max() > STANDS_OUT:
        yield NoisySensor(int(by_sensor.argmax()), odds=priors.NOISY_SENSOR * FITTED_LEVEL / len(by_sensor))
    for mode in {int(frequencies.argmax()), int(by_mode.argmax())} - set(measurement.strays):
        if any(wrong := (bool(frequencies[mode] > STANDS_OUT), bool(by_mode[mode] > STANDS_OUT))):
            yield Misidentified(mode, *wrong, odds=priors.MISIDENTIFIED * FITTED_LEVEL / (3 * count))


def widespread_causes(odds: float) -> list[Widespread]:
    return [Widespread(level, odds=odds / len(priors.WIDESPREAD_LEVELS)) for level in priors.WIDESPREAD_LEVELS]


def levels_of(change: Floats, reference: Modes, shared: float) -> Floats:
    """(entries,): the mean square of each frequency and each shape, with that share taken from all modes instead."""
    count, sensors = reference.shapes.shape
    own = np.stack([change[:count] ** 2, (change[count:] ** 2).reshape(count, sensors).sum(axis=1) / max(sensors, 1)])
    frequencies, shapes = (1 - shared) * own + shared * own.mean(axis=1, keepdims=True)
    return np.concatenate([frequencies, shapes.repeat(sensors)])
