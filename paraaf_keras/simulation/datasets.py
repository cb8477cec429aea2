"""Simulated data sets, the same for a seed on any number of workers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import apply_change
from paraaf_keras.modal.dataset import MAX_VALUES, Dataset
from paraaf_keras.modal.noise import Noise
from paraaf_keras.progress import progress
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Losses, Simulator
from paraaf_keras.simulation.workers import run_chunks
from paraaf_keras.structures.model import Structure

CHUNK = 1000  # cases that share a seed
MOST_DENSE = 1000  # elements, past which a data set's losses stay sparse

Measuring = Callable[[Losses, np.random.Generator], tuple[Floats, Floats]]


def simulate(
    structure: Structure,
    samples: int,
    noise: str = "field",
    scenarios: str = "random",
    healthy: float = 0.0,
    seed: int = 0,
    scheduler: str | None = None,
) -> Dataset:
    """Noisy modes of `samples` damage scenarios, a share `healthy` of them intact, on a Dask `scheduler` if given.

    Modes in which no sensor moves are left out.
    """
    elements = len(structure.element_names)
    most = MAX_VALUES // (structure.modes * (1 + len(structure.sensors)) + elements * (elements <= MOST_DENSE))
    if not 0 < samples <= most:
        raise InputError(f"the number of samples must be from 1 to {most:,} for this structure, got {samples:,}")
    rng = np.random.default_rng(seed)
    losses = draw_losses(structure, scenarios, samples, healthy, rng)
    intact = Intact.of(structure).as_measured()
    levels = named_noise(intact, noise)
    return measure(Simulator.of(intact, levels), levels, losses, rng, scheduler)


def measure(
    simulator: Simulator, noise: Noise, losses: Losses, rng: np.random.Generator, scheduler: str | None = None
) -> Dataset:
    """One noisy measurement for each row of `losses`."""
    frequencies, shapes = in_chunks(partial(_measure, simulator, noise), losses, rng, scheduler)
    return Dataset(frequencies, shapes, labels(losses), simulator.reference.sensors, noise.name)


def labels(losses: Losses) -> Any:
    """Losses as a data set holds them."""
    return losses.toarray() if isinstance(losses, sparse.csr_array) and losses.shape[1] <= MOST_DENSE else losses


def in_chunks(
    work: Measuring, losses: Losses, rng: np.random.Generator, scheduler: str | None
) -> tuple[Floats, Floats]:
    """The frequencies and shapes that `work` gives for the rows of `losses`, each chunk with its own seed."""
    count = losses.shape[0]
    chunks = [slice(start, start + CHUNK) for start in range(0, count, CHUNK)]
    jobs = zip((losses[chunk] for chunk in chunks), rng.spawn(len(chunks)), strict=True)
    results = zip(progress(chunks, "simulating"), run_chunks(work, jobs, scheduler), strict=True)
    whole: list[Floats] = []
    for chunk, parts in results:
        whole = whole or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        whole[0][chunk], whole[1][chunk] = parts
    return whole[0], whole[1]


def _measure(simulator: Simulator, noise: Noise, losses: Losses, rng: np.random.Generator) -> tuple[Floats, Floats]:
    return noise.add(*apply_change(simulator.changes(losses, noise.stiffness, 0.0, rng), simulator.reference), rng)
