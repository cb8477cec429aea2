"""Simulation speed and accuracy, beside a loop of SciPy's eigen-solver. The footbridge needs PARAAF_TEST_DATA."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np
from footbridge import write_footbridge
from measuring import PARAAF, print_markdown, run_command
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from tall_frame import write_tall_frame
from threadpoolctl import threadpool_limits

from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Simulator, named_noise
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.solvers import exact_solver
from paraaf_keras.structures.solvers.checking import worst_error

TALL_SAMPLES = 2000


def compare(source: str | Path, noise_name: str, samples: int) -> list[str]:
    """One thread each. SciPy gets its matrices ready-made; our time includes scenarios, pairing and noise."""
    structure, random = load_structure(source), np.random.default_rng(2)
    noise = named_noise(structure, noise_name)
    start = time.process_time()
    simulator = Simulator.of(structure, noise)
    set_up = time.process_time() - start

    def simulate() -> None:
        losses = draw_losses(structure, "random", samples, 0, random)
        noise.add(*simulator.respond(losses, noise.stiffness, 0, random), random)

    scales = 1 - draw_losses(structure, "random", 100, 0, random)
    scales *= 1 + noise.stiffness * random.standard_normal(scales.shape)
    stiffnesses, mass = [structure.stiffness(scale) for scale in scales[:10]], structure.mass.tocsc()
    if structure.dofs < 500:
        stiffnesses = [stiffness.toarray() for stiffness in stiffnesses]
        peer = partial(eigh, b=mass.toarray(), subset_by_index=(0, structure.modes - 1))
    else:
        peer = partial(eigsh, k=structure.modes, M=mass, sigma=0)
    jobs = simulate, lambda: [peer(stiffness) for stiffness in stiffnesses]
    # Processor time, taken in turns, so that other work on the machine favours neither.
    rounds = [[timeit(job, timer=time.process_time, number=1) for job in jobs] for _ in range(8)]
    ours, theirs = np.min(rounds, axis=0) / (samples, len(stiffnesses))
    truth = exact_solver(structure, structure.modes + 1)(scales)
    error = worst_error(simulator.solver(scales), truth, structure.modes)
    return [
        f"{structure.name}, `{noise_name}`",
        simulator.solver.name,
        f"{set_up:.1f} s",
        f"{ours * 1e6:,.0f} µs",
        f"`{peer.func.__name__}` {theirs * 1e6:,.0f} µs",
        f"{theirs / ours:.1f}x",
        f"{error:.0e}",
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    yield compare("frame7", "field", 1000)
    yield compare("frame7-mixed", "field", 1000)
    yield compare("frame7", "clean", 300)
    if "PARAAF_TEST_DATA" in os.environ:
        yield compare(write_footbridge(folder / "footbridge.toml"), "field", 240)
    yield compare(write_tall_frame(folder / "tall-frame.toml"), "field", 25)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, threadpool_limits(1):
        header = ["structure, noise", "method", "set-up", "a sample", "SciPy", "speed-up", "worst error"]
        print_markdown(header, rows(Path(folder)))
        tall, out = Path(folder) / "tall-frame.toml", Path(folder) / "tall.npz"
        seconds, megabytes = run_command(PARAAF, "simulate", tall, "--samples", TALL_SAMPLES, "--out", out)
        print(f"\n`paraaf simulate` of {TALL_SAMPLES:,} tall-frame samples: {seconds:.1f} s, {megabytes:.0f} MB")
