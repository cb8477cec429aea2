"""Test data from SciPy's dense eigen-solver, so that no figure leans on the fast solvers, and the models under test."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.linalg
from measuring import PARAAF, run_command

from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.simulation import datasets
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Simulator
from paraaf_keras.structures.model import Structure

TEST_SEED = 2027


@dataclass(frozen=True)
class DenseSolver:
    """A loop of `scipy.linalg.eigh`."""

    structure: Structure

    def __call__(self, scales):
        structure, frequencies, shapes = self.structure, [], []
        mass = structure.mass.toarray()
        for scale in scales:
            values, vectors = scipy.linalg.eigh(
                structure.stiffness(scale).toarray(), mass, subset_by_index=(0, structure.modes - 1)
            )
            frequencies.append(np.sqrt(values) / (2 * np.pi))
            shapes.append((structure.sensor_rows @ vectors).T)
        return np.array(frequencies), np.array(shapes)


def measure(structure, losses, noise="field", seed=TEST_SEED, dense=False) -> Dataset:
    """One noisy measurement for each row of `losses`."""
    intact = Intact.of(structure).as_measured()
    levels = named_noise(intact, noise)
    simulator = Simulator(intact.modes, DenseSolver(structure)) if dense else Simulator.of(intact, levels)
    return datasets.measure(simulator, levels, losses, np.random.default_rng([seed, 1]))


def unseen(structure, noise="field", samples=6000, seed=TEST_SEED, dense=True) -> Dataset:
    """`random` scenarios that no training drew."""
    return measure(
        structure, draw_losses(structure, "random", samples, 0, np.random.default_rng(seed)), noise, seed, dense
    )


def arguments(description, parts=()):
    """The command line of a benchmark that needs trained models."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--models", type=Path, default=Path("build/models"), help="trained models are kept and reused here"
    )
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"some of: {' '.join(parts)}")
    return parser.parse_args()


def trained(folder: Path, structure, *options) -> tuple[Path, str]:
    """The ONNX file that `paraaf train` writes into `folder`, and the time and memory that it took."""
    cost = folder / "cost.txt"
    if not cost.exists():
        seconds, megabytes = run_command(PARAAF, "train", structure, *options, "--out", folder)
        cost.write_text(f"{seconds:.0f} s, {megabytes / 1024:.1f} GB")
    return folder / "model.onnx", cost.read_text()
