"""Simulated data sets, the same for a seed on any number of workers."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.dataset import MAX_VALUES, Dataset
from paraaf_keras.modal.noise import Noise
from paraaf_keras.progress import progress
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Simulator, named_noise
from paraaf_keras.simulation.workers import run_chunks
from paraaf_keras.structures.model import Structure

CHUNK = 1000  # cases that share a seed


@dataclass(frozen=True)
class Campaign:
    """Measures a structure in the damage states that it is given."""

    simulator: Simulator
    noise: Noise
    model_error: float = 0.0
    scheduler: str | None = None

    def measure(self, losses: Floats, rng: np.random.Generator) -> Dataset:
        """One noisy measurement for each row of `losses`."""
        reference = self.simulator.reference
        frequencies = np.empty((len(losses), *reference.frequencies.shape))
        shapes = np.empty((len(losses), *reference.shapes.shape))
        chunks = [slice(start, start + CHUNK) for start in range(0, len(losses), CHUNK)]
        jobs = zip((losses[chunk] for chunk in chunks), rng.spawn(len(chunks)), strict=True)
        results = run_chunks(self._measure_chunk, jobs, self.scheduler)
        for chunk, result in zip(progress(chunks, "simulating"), results, strict=True):
            frequencies[chunk], shapes[chunk] = result
        return Dataset(frequencies, shapes, losses, reference.sensors, self.noise.name)

    def _measure_chunk(self, job: tuple[Floats, np.random.Generator]) -> tuple[Floats, Floats]:
        losses, rng = job
        return self.noise.add(*self.simulator.respond(losses, self.noise.stiffness, self.model_error, rng), rng)


def simulate(
    structure: Structure,
    samples: int,
    noise: str = "field",
    scenarios: str = "random",
    healthy: float = 0.0,
    seed: int = 0,
    scheduler: str | None = None,
) -> Dataset:
    """Noisy modes of `samples` damage scenarios, a share `healthy` of them intact, on a Dask `scheduler` if given."""
    most = MAX_VALUES // (structure.modes * (1 + len(structure.sensors)) + len(structure.element_names))
    if not 0 < samples <= most:
        raise InputError(f"the number of samples must be from 1 to {most:,} for this structure, got {samples:,}")
    rng = np.random.default_rng(seed)
    losses = draw_losses(structure, scenarios, samples, healthy, rng)
    levels = named_noise(structure, noise)
    return Campaign(Simulator.of(structure, levels), levels, scheduler=scheduler).measure(losses, rng)
