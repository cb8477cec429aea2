"""The named models of measurement noise."""

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import apply_change
from paraaf_keras.modal.noise import NOISE_NAMES, Noise
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Simulator

STIFFNESS_SCATTER = 0.01
FIELD_FREQUENCY, FIELD_SHAPE = 0.001, 0.005  # what subspace identification leaves in ten minutes of ambient vibration
PAPER_FREQUENCY, PAPER_SHAPE = 0.01, 0.05
PAPER_REFERENCE_CASES = 2000


def named_noise(intact: Intact, name: str) -> Noise:
    """The levels of the noise model `name` on the modes that are used."""
    if name not in NOISE_NAMES:
        raise InputError(f"unknown noise {name!r}: use one of {', '.join(NOISE_NAMES)}")
    per_mode, per_entry = np.ones_like(intact.modes.frequencies), np.ones_like(intact.modes.shapes)
    if name == "clean":
        return Noise.none(intact.modes)
    if name == "relative":
        return Noise(name, PAPER_FREQUENCY * per_mode, 0 * per_entry, STIFFNESS_SCATTER, shape_fraction=PAPER_SHAPE)

    stated = intact.structure.noise
    shape_rms = 1 / np.sqrt(max(len(intact.modes.sensors), 1))
    field = Noise(
        "field",
        (FIELD_FREQUENCY if stated.frequency is None else stated.frequency) * per_mode,
        (FIELD_SHAPE if stated.shape is None else stated.shape) * shape_rms * per_entry,
        STIFFNESS_SCATTER if stated.stiffness is None else stated.stiffness,
    )
    if name == "field":
        return field

    rng = np.random.default_rng(0)
    losses = draw_losses(intact.structure, "random", PAPER_REFERENCE_CASES, 0, rng)
    changes = Simulator.of(intact, field).changes(losses, STIFFNESS_SCATTER, 0, rng)
    frequencies, shapes = apply_change(changes, intact.modes)
    spread = frequencies.std(axis=0) / frequencies.mean(axis=0)
    return Noise(name, PAPER_FREQUENCY * spread, PAPER_SHAPE * shapes.std(axis=0), STIFFNESS_SCATTER)
