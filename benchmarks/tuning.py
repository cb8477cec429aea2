"""How well, and how quickly, models are tuned to healthy modes. Needs PARAAF_TEST_DATA."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from footbridge import data_folder, measured_modes, write_footbridge
from measuring import print_markdown
from scipy import sparse
from tall_frame import write_tall_frame
from threadpoolctl import threadpool_limits
from tower import write_tower

from paraaf_keras import Twin
from paraaf_keras.modal.files import read_modes
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes

SHEAR4 = f"""
modes = 4
storeys = [{"{ mass = 5.47, stiffness = 1751.3 }," * 4}]
sensors = [{"".join(f'{{ name = "F{floor}", floor = {floor} }},' for floor in range(1, 5))}]
"""


def as_built(structure: Structure) -> Modes:
    """6% stiffer than the model, elements scattered by 5% and masses by 3%, with the noise left in a mean of 30."""
    random = np.random.default_rng(0)
    root = sparse.diags_array(np.sqrt(random.normal(1, 0.03, structure.dofs)))
    real = structure.rescaled(1.06 * random.normal(1, 0.05, len(structure.element_names)))
    modes = compute_modes(replace(real, mass=root @ real.mass @ root))
    shapes = random.normal(modes.shapes, 0.005 / np.sqrt(30 * len(modes.sensors)))
    return Modes(modes.frequencies * random.normal(1, 0.001 / np.sqrt(30), structure.modes), shapes, modes.sensors)


def fit(structure: Structure, baseline: list[Modes]) -> list[str]:
    start = time.process_time()
    tuning = Twin.of(structure, baseline=baseline).tuning
    errors = np.abs([tuning.frequencies_before, tuning.frequencies_after] / tuning.measured - 1).max(axis=1)
    return [
        structure.name,
        f"{errors[0]:.1%} to {errors[1]:.2%}",
        f"{tuning.mac_before.min():.4f} to {tuning.mac_after.min():.4f}",
        f"{tuning.scale.min():.2f} to {tuning.scale.max():.2f}",
        str(len(tuning.concerns)),
        f"{time.process_time() - start:.2f} s",
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    (folder / "shear4.toml").write_text(SHEAR4)
    healthy = read_modes(data_folder().parent / "shear4" / "healthy.csv")
    yield fit(load_structure(folder / "shear4.toml"), healthy)
    yield fit(load_structure(write_footbridge(folder / "footbridge.toml")), [measured_modes()])
    yield fit(load_structure("lumo"), read_modes(data_folder().parent / "lumo" / "healthy.csv"))
    for source in "frame7-mixed", write_tall_frame(folder / "tall-frame.toml"), write_tower(folder / "tower.toml"):
        structure = load_structure(source)
        yield fit(structure, [as_built(structure)])


if __name__ == "__main__":
    with TemporaryDirectory() as folder, threadpool_limits(1):
        print_markdown(
            ["structure", "worst frequency error", "lowest MAC", "elements", "concerns", "time"], rows(Path(folder))
        )
