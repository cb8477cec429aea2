"""Simulation speed and accuracy, beside a loop of SciPy's eigen-solver. The footbridge needs PARAAF_TEST_DATA."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np
from footbridge import write_footbridge
from measuring import print_markdown
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from tall_frame import write_tall_frame
from threadpoolctl import threadpool_limits
from tower import write_tower

from paraaf_keras import Twin, load_structure
from paraaf_keras.simulation.regions import whitened
from paraaf_keras.structures.solvers import exact_solver


def compare(source: str | Path, samples: int, checked: int) -> list[str]:
    """One thread each. SciPy gets its matrices ready-made; our time includes scenarios, pairing and noise."""
    structure, rng = load_structure(source), np.random.default_rng(2)
    start = time.process_time()
    twin = Twin.of(structure)
    twin.sample(1, rng)
    set_up = time.process_time() - start

    losses = twin.sample(checked, rng, measured=False).stiffness_loss.astype(float)
    stiffnesses = [structure.stiffness(1 - loss) for loss in losses[: checked // 20 + 1].toarray()]
    if structure.dofs < 500:
        stiffnesses = [stiffness.toarray() for stiffness in stiffnesses]
        peer = partial(eigh, b=structure.mass.toarray(), subset_by_index=(0, structure.modes - 1))
    else:
        peer = partial(eigsh, k=structure.modes, M=structure.mass.tocsc(), sigma=0)
    jobs = partial(twin.sample, samples, rng), lambda: [peer(stiffness) for stiffness in stiffnesses]
    # Processor time, taken in turns, so that other work on the machine favours neither.
    rounds = [[timeit(job, timer=time.process_time, number=1) for job in jobs] for _ in range(4)]
    ours, theirs = np.min(rounds, axis=0) / (samples, len(stiffnesses))

    quick = twin.simulator
    exact = replace(quick, solver=exact_solver(structure, structure.modes + 2))
    found, true = (simulator.changes(losses, 0, 0, rng) for simulator in (quick, exact))
    signal, error = (np.linalg.norm(whitened(part, twin.healthy.expect()), axis=1) for part in (true, found - true))
    return [
        f"{structure.name}, {len(structure.element_names):,} / {structure.dofs:,}",
        quick.solver.name,
        f"{set_up:.1f} s",
        f"{ours * 1e6:,.0f} µs",
        f"`{peer.func.__name__}` {theirs * 1e6:,.0f} µs",
        f"{theirs / ours:.0f}x",
        f"{np.median(error):.2f} / {error.max():.2f}",
        f"{np.median(signal):.0f}",
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    for name in "frame7", "frame7-mixed", "asce", "lumo":
        yield compare(name, 1000, 100)
    if "PARAAF_TEST_DATA" in os.environ:
        yield compare(write_footbridge(folder / "footbridge.toml"), 240, 100)
    yield compare(write_tall_frame(folder / "tall-frame.toml"), 1000, 100)
    yield compare(write_tower(folder / "tower.toml"), 1000, 30)


if __name__ == "__main__":
    header = ["structure, elements / degrees of freedom", "method", "set-up", "a sample", "SciPy", "speed-up"]
    with TemporaryDirectory() as folder, threadpool_limits(1):
        print_markdown([*header, "error, median / worst", "signal, median"], rows(Path(folder)))
