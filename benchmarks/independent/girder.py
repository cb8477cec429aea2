"""A two-span girder as a solid, with real notches, weather and traffic. `structures/girder.toml` is its beam model."""

import tomllib
from dataclasses import dataclass

import numpy as np

from paraaf_keras.signals.record import Record

from .cases import STIFFNESS_SCATTER, STRUCTURES, Case, Cause, generator, measured
from .solid import Plate

LENGTH, DEPTH, WIDTH, MODULUS, DENSITY, BEARING = 25.0, 0.6, 0.1, 30e9, 2500.0, 1e8
COLUMNS, ROWS, BEAM_ELEMENTS = 200, 6, 50
PER_ELEMENT = COLUMNS // BEAM_ELEMENTS
BEARINGS = (0, COLUMNS // 2, COLUMNS)
CUT_AWAY = 1e-6  # what a notch leaves of modulus and density, so that its nodes stay defined
DAMPING = 0.01


@dataclass(frozen=True)
class Notch:
    """A cut 125 mm wide from the face in tension, anywhere but within 1 m of an end, where nothing bends."""

    sixths: int

    def __call__(self, modulus, density, bearings, rng):
        column = int(rng.integers(8, COLUMNS - 8))
        x = (column + 0.5) * LENGTH / COLUMNS
        rows = slice(ROWS - self.sixths, ROWS) if abs(x - LENGTH / 2) < LENGTH / 8 else slice(self.sixths)
        modulus[column, rows] *= CUT_AWAY
        density[column, rows] *= CUT_AWAY
        element = column // PER_ELEMENT + 1
        return Cause("loss", self.sixths / ROWS, (element,), (x, 0.0), beside=(element - 1, element + 1))


@dataclass(frozen=True)
class WeakZone:
    """3 m of weaker concrete, which need not start where a beam element does."""

    loss: float = 0.25

    def __call__(self, modulus, density, bearings, rng):
        columns = rng.integers(8, COLUMNS - 31) + np.arange(24)
        modulus[columns] *= 1 - self.loss
        elements = np.flatnonzero(np.bincount(columns // PER_ELEMENT) >= PER_ELEMENT / 2) + 1
        return Cause("loss", self.loss, tuple(elements.tolist()), (float(columns.mean() + 0.5) * LENGTH / COLUMNS, 0.0))


@dataclass(frozen=True)
class SoftBearing:
    loss: float

    def __call__(self, modulus, density, bearings, rng):
        bearing = int(rng.integers(3))
        bearings[bearing] *= 1 - self.loss
        return Cause("support", self.loss, at=(bearing * LENGTH / 2, 0.0))


@dataclass(frozen=True)
class SoftDeck:
    loss: float = 0.08

    def __call__(self, modulus, density, bearings, rng):
        modulus *= 1 - self.loss
        return Cause("uniform", self.loss)


def temperature(weather, rng):
    """The deck's mean temperature in °C. `weather` is a number, mild, frost, or a season: year, summer or winter."""
    if not isinstance(weather, str):
        return float(weather)
    if weather in ("mild", "frost"):
        return rng.uniform(*{"mild": (15, 25), "frost": (-10, -2)}[weather])
    day = rng.uniform(*{"year": (0, 365), "summer": (135, 255), "winter": (-45, 75)}[weather])
    return 9 - 12 * np.cos(2 * np.pi * (day - 15) / 365) + rng.normal(0, 4)


def weathered(celsius, rng):
    """Factors on the modulus (columns, rows) and on the bearings.

    Sun and shade, which the one thermometer misses, make gradients. Below 0 °C the wet top layers freeze, more so
    towards the shaded end, and the bearings' rubber hardens.
    """
    along, up = np.linspace(-1, 1, COLUMNS)[:, None], np.linspace(-1, 1, ROWS)
    local = celsius + rng.normal(0, 1.0) * along + rng.normal(0, 1.5) * up
    frozen = np.clip(-local / 5, 0, 1)
    modulus = (1 - 0.001 * (local - 20)) * (1 + frozen * (0.07 + 0.36 * up.clip(0) * (1 - 0.4 * along)))
    return modulus, 1 + 0.5 * frozen[[0, COLUMNS // 2, -1], 0]


class Girder:
    """One girder as built, with its concrete scattered by 3%."""

    structure_file = STRUCTURES / "girder.toml"

    def __init__(self, seed=0):
        described = tomllib.loads(self.structure_file.read_text())
        self.seed, self._count = seed, described["modes"]
        self.sensors = tuple(sensor["name"] for sensor in described["sensors"])
        self._plate = Plate(LENGTH, DEPTH, WIDTH, COLUMNS, ROWS, poisson=0.2)
        columns = [round(sensor["at"] * COLUMNS / LENGTH) for sensor in described["sensors"]]
        self._sensor_dofs = self._plate.dofs[columns, ROWS, 1]
        self._modulus = MODULUS * _scatter(0.03, generator(seed, "girder"))

    def cases(self, count, *damages, weather="mild", vehicles=0, draw=0) -> list[Case]:
        """Measurements, each with the `damages` in new places. Another `draw` gives other cases of the same girder.

        `weather` can be a list, with an entry a case. Each of the `vehicles` has up to 0.5% of the girder's mass.
        """
        return [
            Case(measured(frequencies, shapes, self.sensors, rng, name, temperatures), causes)
            for name, frequencies, shapes, temperatures, causes, rng in self._states(
                count, damages, weather, vehicles, draw
            )
        ]

    def baseline(self, count=30, weather="mild", vehicles=0):
        return [case.modes for case in self.cases(count, weather=weather, vehicles=vehicles, draw="baseline")]

    def records(self, count, *damages, weather="mild", vehicles=0, draw=0, seconds=600, rate=200):
        """Ambient records of the same states as `cases` gives, each with its causes. Sensors add 5% noise."""
        for name, frequencies, shapes, temperatures, causes, rng in self._states(
            count, damages, weather, vehicles, draw
        ):
            ratio = np.fft.rfftfreq(seconds * rate, 1 / rate)[:, None] / frequencies
            forces = np.fft.rfft(rng.standard_normal((seconds * rate, len(frequencies))), axis=0)
            samples = np.fft.irfft(forces * ratio**2 / (1 - ratio**2 + 2j * DAMPING * ratio), axis=0) @ shapes
            samples += 0.05 * samples.std() * rng.standard_normal(samples.shape)
            yield Record(0.01 * samples, rate, self.sensors, name, temperatures=temperatures), causes

    def _states(self, count, damages, weather, vehicles, draw):
        dofs = self._plate.dofs
        for number, today in enumerate(weather[:count] if np.ndim(weather) else [weather] * count):
            rng = generator(self.seed, damages, str(today), vehicles, draw, number)
            celsius = temperature(today, rng)
            modulus, bearings = weathered(celsius, rng)
            modulus *= self._modulus * _scatter(STIFFNESS_SCATTER, rng)
            density = np.full((COLUMNS, ROWS), DENSITY)
            causes = tuple(damage(modulus, density, bearings, rng) for damage in damages)
            springs, masses = np.zeros((2, dofs.size))
            springs[dofs[BEARINGS, 0, 1]] = BEARING * bearings
            springs[dofs[COLUMNS // 2, ROWS // 2, 0]] = 1e10
            weights = rng.uniform(0, 0.005, vehicles) * DENSITY * LENGTH * DEPTH * WIDTH
            np.add.at(masses, dofs[rng.integers(COLUMNS + 1, size=vehicles), ROWS, 1], weights)
            frequencies, shapes = self._plate.modes(modulus, density, springs, masses, self._count + 2)
            vertical, lengthwise = ((shapes[:, dofs[..., axis].ravel()] ** 2).sum(axis=1) for axis in (1, 0))
            seen = np.flatnonzero(vertical > 0.1 * lengthwise)[: self._count]
            logged = {"deck": round(celsius + rng.normal(0, 0.3), 2)}
            yield str(number + 1), frequencies[seen], shapes[seen][:, self._sensor_dofs], logged, causes, rng


def _scatter(deviation, rng):
    return rng.normal(1, deviation, (BEAM_ELEMENTS, 1)).repeat(PER_ELEMENT, axis=0)
