"""The acceleration record that a structure's sensors would give under ambient forces, and in an earthquake."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.sparse.linalg import lsqr

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.signals.record import Record
from paraaf_keras.structures.model import Structure, sparse_rows
from paraaf_keras.structures.solvers.exact import available_modes, eigenpairs, hertz

USUAL_RMS = 0.01  # m/s² over the intact structure's sensors, at an excitation of 1
MAX_VALUES = 2_000_000_000  # samples times channels


@dataclass(frozen=True)
class Earthquake:
    """Ground motion along `direction` that reaches `peak` m/s², for about `duration` seconds from `start` on.

    It is noise with a Kanai-Tajimi spectrum for firm soil (2.5 Hz, 60% damping), and nothing below about 0.3 Hz.
    """

    peak: float
    start: float = 60.0
    duration: float = 20.0
    direction: str = "x"

    def acceleration(self, length: int, rate: float, random: np.random.Generator) -> Floats:
        if not (self.peak >= 0 and self.duration > 0 and 0 <= self.start < (length - 1) / rate):
            raise InputError(f"an earthquake needs a peak, a duration and a start within the record, got {self}")
        lines = fft.rfftfreq(length, 1 / rate)
        soil = (1 + 1.2j * lines / 2.5) * _accelerance(lines, 0.3, 0.7) / (1 - (lines / 2.5) ** 2 + 1.2j * lines / 2.5)
        age = np.maximum(np.arange(length) / rate - self.start, 0) / (0.2 * self.duration)
        motion = fft.irfft(soil * fft.rfft(random.standard_normal(length)), length) * (age * np.exp(-age)) ** 1.25
        return motion * self.peak / np.abs(motion).max()


def linear_law(temperature: float) -> float:
    """Stiffness relative to that at 20 °C: 0.03% less for each degree warmer."""
    return 1 - 0.0003 * (temperature - 20)


def simulate_record(
    structure: Structure,
    *,
    loss: Mapping[int, float] | ArrayLike | None = None,
    temperature: float = 20.0,
    excitation: float = 1.0,
    duration: float = 600.0,
    rate: float = 200.0,
    seed: int = 0,
    damping: float = 0.01,
    noise: float = 5e-4,
    stiffness_law: Callable[[float], ArrayLike] = linear_law,
    name: str | None = None,
    earthquake: Earthquake | None = None,
) -> Record:
    """A stationary record in m/s² (float32), as from a logger with an ideal anti-aliasing filter.

    The forces are white in time and space, with a variance in proportion to the mass they act on, so each mode gets
    an equal and independent share. All modes up to twice the Nyquist frequency take part.

    `loss` maps element numbers (from 1) to fractions, or has an entry an element. `stiffness_law` turns `temperature`
    (°C) into a factor on stiffness: one for all, or one an element. `excitation` scales the forces; at 1 the intact
    structure moves by `USUAL_RMS`. `noise` is each sensor's own RMS in m/s², whatever the excitation. An
    `earthquake` adds to the record that the seed gives without it; the sensors measure absolute acceleration.
    """
    if not (rate > 0 and 2 <= duration * rate <= MAX_VALUES / max(len(structure.sensors), 1)):
        raise InputError(f"expected from 2 samples to {MAX_VALUES:,} values, got {duration} s at {rate} Hz")
    if not (0 < damping < 1 and excitation >= 0 and noise >= 0):
        raise InputError("damping must lie between 0 and 1, and excitation and noise must not be negative")
    if not structure.sensors:
        raise InputError(f"{structure.name} has no sensors to record with: add some to its file")
    scale = (1 - _loss_by_element(structure, loss)) * np.asarray(stiffness_law(temperature))
    if not (scale > 0).all():
        raise InputError("loss and temperature leave an element without stiffness: a loss is a fraction below 1")

    force_density = excitation**2 * _usual_force_density(structure, rate, damping)
    frequencies, vectors = _modes_below(structure, scale, rate)
    length = round(duration * rate)
    # The synthesis is periodic: the surplus lets the slowest mode forget the record's end before its start.
    surplus = min(5 * rate / (2 * np.pi * damping * frequencies[0]), 20 * length)
    period = fft.next_fast_len(length + int(surplus), real=True)
    lines = fft.rfftfreq(period, 1 / rate).astype(np.float32)

    random = np.random.default_rng(seed)
    modal = random.standard_normal((len(frequencies), 2 * len(lines)), dtype=np.float32)
    for spectrum, frequency in zip(modal.view(np.complex64), frequencies.tolist(), strict=True):
        # The force's phase is random, so only the size of the accelerance matters.
        ratio = (lines / frequency) ** 2
        spectrum *= ratio / np.sqrt((1 - ratio) ** 2 + 4 * damping**2 * ratio)
    gains = (structure.sensor_rows @ vectors * np.sqrt(force_density * rate * period / 4)).astype(np.float32)
    samples = random.standard_normal((length, len(gains)), dtype=np.float32)
    samples *= noise
    samples += fft.irfft((gains @ modal).view(np.complex64), period)[:, :length].T
    if earthquake:
        ground = fft.rfft(earthquake.acceleration(length, rate, random.spawn(1)[0]), period)
        rigid = _rigid_motion(structure, earthquake.direction)
        relative = [_accelerance(lines, frequency, damping) * ground for frequency in frequencies]
        participation = structure.sensor_rows @ vectors * (structure.mass @ rigid @ vectors)
        absolute = np.outer(structure.sensor_rows @ rigid, ground) - participation @ relative
        samples += fft.irfft(absolute, period)[:, :length].T
    return Record(samples, float(rate), structure.sensors, name or f"{structure.name}-{seed}")


def _accelerance(lines: Floats, frequency: float, damping: float) -> np.ndarray:
    """An oscillator's acceleration for a unit force on a unit mass."""
    ratio = lines / frequency
    return ratio**2 / (ratio**2 - 1 - 2j * damping * ratio)


def _rigid_motion(structure: Structure, direction: str) -> Floats:
    """The displacement (dofs,) that moves every place for a sensor by 1 along `direction`."""
    places = structure.candidates or structure.placements
    readings = [float(place.direction == direction) for place in places]
    if not any(readings):
        raise InputError(
            f"nothing in {structure.name} moves along {direction!r}: give the earthquake another direction"
        )
    return lsqr(sparse_rows([place.weights for place in places], structure.dofs), np.array(readings))[0]


def _loss_by_element(structure: Structure, loss: Mapping[int, float] | ArrayLike | None) -> Floats:
    count = len(structure.element_names)
    loss = {} if loss is None else loss
    if isinstance(loss, Mapping):
        if not all(isinstance(number, Integral) and 1 <= int(number) <= count for number in loss):
            raise InputError(f"loss names elements {list(loss)}, but they are numbered from 1 to {count}")
        return np.array([loss.get(number, 0.0) for number in range(1, count + 1)])
    if np.shape(loss) != (count,):
        raise InputError(f"expected a loss for each of {count} elements, got shape {np.shape(loss)}")
    return np.asarray(loss, dtype=float)


def _modes_below(structure: Structure, scale: Floats | None, limit: float) -> tuple[Floats, Floats]:
    """Frequencies and mass-normalised vectors (dofs, modes) up to `limit` Hz, and at least the first."""
    count = structure.modes
    while True:
        count *= 4
        eigenvalues, vectors = eigenpairs(structure, scale, min(count, available_modes(structure)))
        frequencies, vectors = hertz(eigenvalues[structure.rigid_modes :]), vectors[:, structure.rigid_modes :]
        if frequencies[-1] > limit or len(frequencies) < count:
            kept = max(1, int(np.searchsorted(frequencies, limit)))
            return frequencies[:kept], vectors[:, :kept]


def _usual_force_density(structure: Structure, rate: float, damping: float) -> float:
    """The one-sided density of modal force at which the intact structure's resonances add up to `USUAL_RMS`."""
    frequencies, vectors = _modes_below(structure, None, rate / 2)
    if frequencies[0] > rate / 2:
        raise InputError(f"{rate} Hz is too slow to record {structure.name}: its first mode is {frequencies[0]:.4g} Hz")
    return USUAL_RMS**2 / float(
        np.pi * frequencies / (4 * damping) @ np.mean((structure.sensor_rows @ vectors) ** 2, axis=0)
    )
