"""A measured case with its truth, and the noise that every specimen's instruments add."""

import zlib
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from paraaf_keras.modal.types import Modes

STRUCTURES = Path(__file__).with_name("structures")
TEMPLATES = files("paraaf_keras") / "structures" / "templates"
FREQUENCY_NOISE, SHAPE_NOISE, STIFFNESS_SCATTER = 0.001, 0.005, 0.01  # the manual's `field` noise


@dataclass(frozen=True)
class Cause:
    """One true change. `size` is a fraction of stiffness lost, a mass in kg, a gain, or a notch's share of depth."""

    kind: str  # loss, support, mass, gain, uniform, or a tower's bay
    size: float
    elements: tuple[int, ...] = ()  # of the structure file, from 1: the loss is in all of them
    at: tuple[float, ...] | None = None
    beside: tuple[int, ...] = ()  # elements that a notch's disturbed stresses reach into


@dataclass(frozen=True)
class Case:
    modes: Modes
    causes: tuple[Cause, ...] = ()


def generator(seed, *purpose) -> np.random.Generator:
    """Random numbers of their own for each purpose, so that asking for more cases only adds to the list."""
    return np.random.default_rng([seed, zlib.crc32(repr(purpose).encode())])


def measured(frequencies, shapes, sensors, rng, case, temperatures=None) -> Modes:
    """Modes with noise, each shape at an arbitrary sign and with its largest entry 1."""
    rms = np.sqrt((shapes**2).mean(axis=1, keepdims=True))
    shapes = shapes + SHAPE_NOISE * rms * rng.standard_normal(shapes.shape)
    shapes *= rng.choice([-1, 1], (len(shapes), 1)) / np.abs(shapes).max(axis=1, keepdims=True)
    frequencies = frequencies * rng.normal(1, FREQUENCY_NOISE, len(frequencies))
    return Modes(frequencies, shapes, tuple(sensors), case, temperatures=temperatures or {})


def with_wrong_gain(cases, low, high, seed) -> list[Case]:
    """The same cases, each with one sensor that reads `low` to `high` times what it should."""
    rng, changed = generator(seed, "gain", low, high), []
    for case in cases:
        gains = np.ones(len(case.modes.sensors))
        gains[rng.integers(len(gains))] = gain = rng.uniform(low, high)
        changed.append(Case(replace(case.modes, shapes=case.modes.shapes * gains), (*case.causes, Cause("gain", gain))))
    return changed


def with_loose_sensor(cases, seed) -> list[Case]:
    """The same cases, each with one sensor whose entries are mere noise."""
    rng, changed = generator(seed, "loose"), []
    for case in cases:
        shapes = case.modes.shapes.copy()
        shapes[:, rng.integers(shapes.shape[1])] = rng.normal(0, 0.3, len(shapes))
        changed.append(replace(case, modes=replace(case.modes, shapes=shapes)))
    return changed


def modes_of(cases) -> list[Modes]:
    return [case.modes for case in cases]
