"""Large structures: what training costs, and how often a detectable loss is in the first finding.

The test cases come from the exact solver. Each has one loss, between its element's detectable one and the largest.
"""

import time
from functools import partial

import numpy as np
from measuring import PARAAF, print_markdown, run_command
from reference_data import TEST_SEED, arguments, trained
from scipy import sparse
from tall_frame import write_tall_frame
from tower import write_tower

import paraaf_keras as paraaf
from paraaf_keras.simulation.datasets import measure
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.simulator import Simulator
from paraaf_keras.structures.solvers import exact_solver

WRITERS = {
    "tall": write_tall_frame,
    "tower": write_tower,
    "largest": partial(write_tower, storeys=50, rigid_floors=False, beam_elements=2),  # 10,000 members, 52,800 freedoms
}
CASES = 60


def located(structure, model):
    """The share of first findings that hold the loss, their median number of elements, and the time of a verdict."""
    predictor, rng = paraaf.Predictor(model), np.random.default_rng(TEST_SEED)
    detectable = predictor.card.detectable_loss
    elements = rng.choice(np.flatnonzero(detectable <= structure.max_loss), CASES)
    sizes = rng.uniform(detectable[elements], structure.max_loss)
    losses = sparse.csr_array((sizes, (np.arange(CASES), elements)), shape=(CASES, len(detectable)))
    intact = Intact.of(structure).as_measured()
    exact = Simulator(intact.modes, exact_solver(structure, structure.modes + 2))
    data = measure(exact, named_noise(intact, "field"), losses, rng)
    start = time.process_time()
    firsts = [case.findings[0].elements if case.findings else () for case in map(predictor.predict, data.cases())]
    seconds = (time.process_time() - start) / CASES
    right = np.mean([element + 1 in first for element, first in zip(elements, firsts, strict=True)])
    seen = f"{len(detectable):,} ({(detectable <= structure.max_loss).sum():,})"
    return seen, f"{right:.0%}", f"{np.median([len(first) for first in firsts if first]):.0f}", f"{seconds:.2f} s"


def row(name, models):
    path = WRITERS[name](models / f"{name}.toml") if name in WRITERS else name
    model, cost = trained(models / name, path)
    sensors = "{:.1f} s, {:.0f} MB".format(*run_command(PARAAF, "sensors", path))
    return name, sensors, cost, f"{model.stat().st_size / 1e6:.0f} MB", *located(paraaf.load_structure(path), model)


if __name__ == "__main__":
    options = arguments(__doc__, ["frame7-mixed", *WRITERS])
    options.models.mkdir(parents=True, exist_ok=True)
    header = ["structure", "`sensors`", "`train`", "model file", "elements (visible)", "located", "named", "a verdict"]
    print_markdown(header, (row(name, options.models) for name in options.parts))
