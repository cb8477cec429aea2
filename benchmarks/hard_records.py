"""`identify` on seeded records of awkward kinds, made by recursion in time and not by the package's simulator.

Usage: python benchmarks/hard_records.py [FIRST_SEED [COUNT [KIND...]]]
"""

import sys
import time
from collections.abc import Callable, Sequence

import numpy as np
from measuring import print_markdown
from numpy.random import Generator
from scipy import ndimage, optimize, signal

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record

RATE = 100  # nothing in `identify` depends on the unit of time
Case = tuple[Floats, Floats]  # samples, true frequencies


def between(random: Generator, low: float, high: float, size: int | None = None) -> Floats:
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def spaced(random: Generator, count: int, low: float, high: float, ratio: float = 1.12) -> Floats:
    while (np.diff(np.log(frequencies := np.sort(between(random, low, high, count)))) < np.log(ratio)).any():
        pass
    return frequencies


def shapes(random: Generator, modes: int, channels: int) -> Floats:
    return random.uniform(0.2, 1, (modes, channels)) * random.choice([-1, 1], (modes, channels))


def respond(forces: Floats, frequencies: Floats, damping: Floats, direct: float = 1) -> Floats:
    """Modal accelerations (time, modes). With `direct` = 0 they lack the force's own part, as away from the load."""
    roots = 2 * np.pi * frequencies * (1j * np.sqrt(1 - damping**2) - damping) / RATE
    forces = np.broadcast_to(forces, (len(roots), forces.shape[-1]))
    modal = [
        direct * force
        + (signal.lfilter([0.5, 0.5 * np.exp(root)], [1, -np.exp(root)], force) * root**2).imag / root.imag
        for root, force in zip(roots, forces, strict=True)
    ]
    return np.transpose(modal)


def noisy(random: Generator, samples: Floats, level: float) -> Floats:
    return samples + level * random.normal(size=samples.shape)


def wobble(random: Generator, length: int, scale: float) -> Floats:
    """A smooth random course of unit variance that changes within `scale` samples."""
    knots = ndimage.gaussian_filter1d(random.normal(size=int(4 * length / scale) + 40), 4)
    return np.interp(np.arange(length) * 4 / scale + 20, np.arange(len(knots)), knots) / knots.std()


def knocks(random: Generator, count: int = 1, noise: tuple[float, float] = (1e-5, 3e-3)) -> Case:
    """One to six modes with 0.03 to 4% damping, whose sizes differ up to thirtyfold, mostly on one channel."""
    length, modes = int(between(random, 2000, 16_000)), random.integers(1, 7)
    frequencies = spaced(random, modes, max(0.3, 15 * RATE / length), 40)
    damping = between(random, 4e-4, 0.03) * between(random, 0.75, 1.33, modes) ** random.integers(2)
    force = np.zeros(count * length)
    for start in (np.arange(count) + random.uniform(0, 0.3, count)) * length:
        width = random.integers(1, 4)
        force[int(start) : int(start) + width] = random.uniform(0.5, 1) * np.hanning(width + 2)[1:-1]
    modal = respond(force, frequencies, damping, direct=0)
    modal *= between(random, 1 / 30, 1, modes) / np.abs(modal).max(axis=0)
    samples = modal @ shapes(random, modes, random.choice([1, 1, 2, 5]))
    if random.random() < 0.3:  # no pre-trigger
        samples = samples[force.nonzero()[0][0] + 3 :]
    return noisy(random, samples, between(random, *noise) * np.abs(samples).max()) + random.normal(), frequencies


def several_knocks(random: Generator) -> Case:
    return knocks(random, random.integers(2, 7))


def noisy_knocks(random: Generator) -> Case:
    return knocks(random, random.integers(1, 4), (3e-3, 2e-2))


def awkward_knocks(random: Generator) -> Case:
    """Up to 15 modes, struck at the sensor by a soft hammer that may bounce, and logged with 10 to 16 bits."""
    length, modes = int(between(random, 3000, 20_000)), random.integers(2, 16)
    frequencies = np.geomspace(0.8, between(random, 6, 30), modes) * between(random, 0.97, 1.03, modes)
    force, width = np.zeros(length), int(0.7 * RATE / frequencies[-1])
    start, pulse = int(random.uniform(0, 0.5) ** 2 * length), np.hanning(width + 2)[1:-1]
    force[start : start + width] = pulse
    force[start + 4 * width : start + 5 * width] = pulse * random.choice([0, 0.4])
    samples = respond(force, frequencies, between(random, 0.002, 0.02, modes)) @ random.uniform(0.3, 1, (modes, 1))
    counts = samples / np.abs(samples).max() * 2 ** random.uniform(9, 15)
    return np.round(noisy(random, counts, between(random, 0.05, 2))), frequencies


def ambient(random: Generator, length: int = 0, strength: Floats | float = 1, channels: int = 0) -> Case:
    """Two to five modes with 0.5 to 3% damping on one to six channels, under partly common forces."""
    length, modes = length or int(between(random, 6000, 40_000)), random.integers(2, 6)
    frequencies = spaced(random, modes, 2, 35)
    forces = strength * (random.normal(size=(modes, length)) + random.uniform(0, 1.5) * random.normal(size=length))
    modal = respond(forces, frequencies, between(random, 0.005, 0.03, modes))
    modal *= between(random, 0.3, 1, modes) / modal.std(axis=0)
    samples = modal @ shapes(random, modes, channels or random.integers(1, 7))
    return noisy(random, samples, between(random, 0.01, 0.3) * samples.std()), frequencies


def short_ambient(random: Generator) -> Case:
    return ambient(random, int(between(random, 1500, 5000)))


def long_ambient(random: Generator) -> Case:
    return ambient(random, 60_000, channels=random.integers(3, 9))


def bursts(random: Generator, length: int, count: int, width: float) -> Floats:
    centres = (np.arange(count) + random.uniform(0.15, 0.5, count)) * length / count
    return random.uniform(0.4, 1, count) @ np.exp(-(((np.arange(length) - centres[:, None]) / width) ** 2))


def traffic(random: Generator) -> Case:
    passing = bursts(random, 30_000, random.integers(5, 30), between(random, 50, 300))
    return ambient(random, 30_000, 1 + between(random, 3, 30) * passing)


def few_vehicles(random: Generator) -> Case:
    passing = bursts(random, 15_000, random.integers(1, 5), between(random, 30, 300))
    return ambient(random, 15_000, 1 + between(random, 3, 100) * passing)


def wavering(random: Generator) -> Case:
    """Shapes that waver by some percent, as under moving masses or a yawing nacelle."""
    samples, frequencies = ambient(random, 30_000, channels=random.integers(2, 7))
    scale, depth = between(random, 50, 2000), between(random, 0.02, 0.25)
    return samples * np.transpose([1 + depth * wobble(random, 30_000, scale) for _ in samples.T]), frequencies


def close_pair(random: Generator) -> Case:
    """Two modes within 3% whose sizes differ up to fivefold."""
    frequencies = between(random, 2, 30) * np.array([1, 1 + between(random, 0.003, 0.03)])
    modal = respond(random.normal(size=(2, 30_000)), frequencies, between(random, 0.007, 0.02, 2))
    modal *= between(random, 0.2, 1, 2) / modal.std(axis=0)
    samples = modal @ np.linalg.qr(random.normal(size=(4, 2)))[0].T
    return noisy(random, samples, 0.05 * samples.std()), frequencies


def burst(random: Generator, count: int = 1, damping: tuple[float, float] = (0.01, 0.05)) -> Case:
    """A few seconds of ground motion, which the sensors also feel directly."""
    length, frequencies = int(between(random, 4000, 12_000)), spaced(random, 3, 2, 20, 1.3)
    ground = random.normal(size=length) * bursts(random, length, count, between(random, 60, 300))
    modal = respond(ground, frequencies, between(random, *damping, 3))
    samples = modal @ shapes(random, 3, random.integers(1, 6)) + ground[:, None]
    return noisy(random, samples, between(random, 1e-3, 3e-2) * samples.std()), frequencies


def distorted(random: Generator, samples: Floats) -> Floats:
    """With a square or a cube of the motion, as a tilting sensor or a rattling joint adds."""
    power = (samples[:, 0] / samples[:, 0].std()) ** random.choice([2, 3])
    return samples + np.outer(power / power.std(), samples.std() * between(random, 0.02, 0.2, samples.shape[1]))


def distorted_bursts(random: Generator) -> Case:
    samples, frequencies = burst(random, random.integers(1, 4), (0.003, 0.01))
    return distorted(random, samples), frequencies


def distorted_ambient(random: Generator) -> Case:
    samples, frequencies = ambient(random)
    return distorted(random, samples), frequencies


def tones(random: Generator, length: int, channels: int, speed: float, wander: float, swell: float) -> Floats:
    """Harmonics of a machine whose speed wanders, and whose strength swells, for each harmonic or for each channel."""
    phase = 2 * np.pi * speed / RATE * np.cumsum(1 + wander * wobble(random, length, length / between(random, 5, 40)))
    total, separate = np.zeros((length, channels)), random.choice([1, channels])
    for order in range(1, min(8, int(45 / speed)) + 1):
        swells = [1 + swell * wobble(random, length, length / between(random, 10, 80)) for _ in range(separate)]
        waves = np.cos(order * phase[:, None] + random.uniform(0, 6.3, channels)) * np.transpose(swells)
        total += waves * between(random, 0.05, 1) * shapes(random, 1, channels)
    return total


def rotor(random: Generator) -> Case:
    samples, frequencies = ambient(random)
    machine = between(random, 2, 10), between(random, 1e-4, 5e-3), random.uniform(0, 0.35)
    return samples + between(random, 0.5, 3) * samples.std() * tones(random, *samples.shape, *machine), frequencies


def fan(random: Generator) -> Case:
    size = int(between(random, 800, 6000)), random.integers(1, 4)
    machine = between(random, 4, 12), between(random, 1e-5, 1e-3), random.uniform(0, 0.15)
    return noisy(random, tones(random, *size, *machine), between(random, 0.005, 0.2)), np.empty(0)


def bursts_of_noise(random: Generator) -> Case:
    length, channels = int(between(random, 3000, 20_000)), random.integers(1, 5)
    strength = 0.02 + bursts(random, length, random.integers(1, 6), between(random, 30, 400))
    common = signal.lfilter([1], [1, -random.uniform(0, 0.9)], strength * random.normal(size=length))
    return noisy(random, common[:, None] * shapes(random, 1, channels), 0.01), np.empty(0)


KINDS = {
    kind.__name__: kind
    for kinds in (
        (knocks, several_knocks, noisy_knocks, awkward_knocks),
        (ambient, short_ambient, long_ambient, close_pair, wavering, traffic, few_vehicles),
        (burst, bursts_of_noise, distorted_bursts, distorted_ambient, rotor, fan),
    )
    for kind in kinds
}


def make(kind: Callable[[Generator], Case], seed: int) -> tuple[Record, Floats]:
    samples, frequencies = kind(np.random.default_rng(seed))
    return Record(samples, RATE, tuple(map(str, range(samples.shape[1]))), f"{kind.__name__}-{seed}"), frequencies


def score(found: Floats, true: Floats) -> tuple[int, int]:
    """True modes found within 1%; and false ones, which lie over 3% from every true one or repeat another."""
    errors = np.abs(found[:, None] / true - 1).clip(max=0.03)
    nearest = errors[optimize.linear_sum_assignment(errors)]
    return int(np.sum(nearest < 0.01)), len(found) - int(np.sum(nearest < 0.03))


def row(name: str, seeds: range) -> Sequence[object]:
    cases = [make(KINDS[name], seed) for seed in seeds]
    start = time.process_time()
    good, false = np.transpose([score(identify(record).modes.frequencies, true) for record, true in cases])
    seconds, modes = (time.process_time() - start) / len(cases), sum(len(true) for _, true in cases)
    share = f"{good.sum() / modes:.1%}" if modes else ""
    return (
        name.replace("_", " "),
        modes,
        share,
        false.sum(),
        f"{np.count_nonzero(false)} of {len(cases)}",
        f"{seconds:.3f}",
    )


if __name__ == "__main__":
    first, count = (*map(int, sys.argv[1:3]), *(10_000, 60)[len(sys.argv[1:3]) :])
    header = "kind", "modes", "found within 1%", "false modes", "records with any", "CPU seconds a record"
    print_markdown(header, (row(name, range(first, first + count)) for name in sys.argv[3:] or KINDS))
