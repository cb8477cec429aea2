"""How often `find_transient` flags an ambient record, and which earthquakes it finds.

Usage: python benchmarks/transients.py [FIRST_SEED]
"""

import sys
from collections.abc import Callable

import numpy as np
from measuring import print_markdown
from scipy import ndimage, signal

from paraaf_keras.arrays import Floats
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.transients import find_transient
from paraaf_keras.simulation.ambient import Earthquake, simulate_record
from paraaf_keras.structures.loading import load_structure

RATE = 25
Load = Callable[[Floats, np.random.Generator], Floats]


def steady(time: Floats, random: np.random.Generator) -> Floats:
    return np.ones(len(time))


def gusts(time: Floats, random: np.random.Generator) -> Floats:
    """The force goes with the square of a wind speed whose turbulence intensity is up to 30%."""
    swell = ndimage.gaussian_filter1d(random.normal(size=len(time) // RATE + 1), random.uniform(1, 20))
    return np.exp(2 * random.uniform(0.1, 0.3) * swell / swell.std())[time.astype(int)]


def vehicles(time: Floats, random: np.random.Generator) -> Floats:
    """One to ten a minute, of widely different weights, and typically 3 to 30 times as strong as the background."""
    count = random.poisson(10 ** random.uniform(0, 1) * time[-1] / 60)
    arrivals, weights = random.uniform(0, time[-1], count), random.lognormal(0, 0.5, count)
    passing = weights**2 @ np.exp(-(((time - arrivals[:, None]) / random.uniform(1, 4)) ** 2))
    return np.sqrt(1 + 10 ** random.uniform(1, 3) * passing)


def ambient(load: Load, seed: int, seconds: int = 600) -> Record:
    """One to six modes from 0.3 to 10 Hz with 0.2 to 3% damping, on one to six channels."""
    random = np.random.default_rng(seed)
    modes, channels = random.integers(1, 7, 2)
    strength = load(np.arange(-200 * RATE, seconds * RATE) / RATE + 200, random)
    roots = 2 * np.pi * 10 ** random.uniform(-0.5, 1, modes) * (1j - 10 ** random.uniform(-2.7, -1.5, modes))
    modal = [
        signal.lfilter([1], [1, -np.exp(root / RATE)], strength * random.normal(size=len(strength))) for root in roots
    ]
    samples = np.transpose(modal).real[200 * RATE :] @ random.normal(size=(modes, channels))
    samples += 0.02 * samples.std() * random.normal(size=samples.shape)
    return Record(samples, RATE, tuple(map(str, range(channels))))


def main(first: int = 10_000) -> None:
    seeds = range(first, first + 600)
    flagged = (
        (load.__name__, f"{sum(bool(find_transient(ambient(load, seed))) for seed in seeds)} of {len(seeds)}")
        for load in (steady, gusts, vehicles)
    )
    print_markdown(("ambient load", "flagged"), flagged)

    frame = load_structure("frame7-mixed")

    def found(peak: float, excitation: float) -> str:
        quakes = {seed: Earthquake(peak, start=20 + 50 * (seed % 10)) for seed in seeds[:10]}
        records = (
            simulate_record(frame, rate=70, seed=s, excitation=excitation, earthquake=q) for s, q in quakes.items()
        )
        return f"{sum(bool(find_transient(record)) for record in records)} of {len(quakes)}"

    rows = ((peak, found(peak, 0.1), found(peak, 1)) for peak in (0.01, 0.02, 0.05, 0.1, 0.5))
    print_markdown(("peak ground acceleration (m/s²)", "found in 0.001 m/s² RMS", "in 0.01 m/s² RMS"), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
