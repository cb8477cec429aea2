"""Hard scenarios, and how far a solver is from the exact modes on them."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import FAINT

SCATTER = 0.05  # of every element's stiffness
CLOSE = 0.02  # modes nearer than this in frequency mix at the slightest cause


def hard_losses(structure: Structure, count: int, rng: np.random.Generator) -> Floats:
    """Losses (count, elements) that damage the elements in turn, as many at once and as heavily as is allowed."""
    losses = np.zeros((count, elements := len(structure.element_names)))
    rounds = [rng.permutation(elements) for _ in range(count * structure.max_elements // elements + 1)]
    damaged = np.concatenate(rounds)[: count * structure.max_elements].reshape(count, -1)
    losses[np.arange(count)[:, None], damaged] = structure.max_loss * rng.uniform(0.8, 1, damaged.shape)
    return losses


def hard_scenarios(structure: Structure, count: int, seed: int) -> Floats:
    """Scales (count, elements) with those losses, in elements that all scatter."""
    rng = np.random.default_rng(seed)
    scales = np.exp(SCATTER * rng.standard_normal((count, len(structure.element_names))))
    return scales * (1 - hard_losses(structure, count, rng))


def worst_error(found: tuple[Floats, Floats], exact: tuple[Floats, Floats], modes: int) -> float:
    """The largest distance between unit-length shapes, or ten times the relative error of a frequency.

    The shape of a mode counts for less the nearer it is to another mode, and the fainter the sensors see it.
    """
    (frequencies, shapes), (true_frequencies, true_shapes) = found, exact
    error = 10 * np.abs(frequencies[:, :modes] / true_frequencies[:, :modes] - 1)
    if shapes.size:
        shapes, true_shapes = shapes[:, :modes], true_shapes[:, :modes]
        fit = np.vecdot(shapes, true_shapes) / np.vecdot(shapes, shapes).clip(1e-300)
        distance = np.linalg.norm(fit[..., None] * shapes - true_shapes, axis=-1)
        lengths = np.linalg.norm(true_shapes, axis=-1)
        gaps = np.diff(np.log(true_frequencies), prepend=-np.inf, append=np.inf)
        apart = (np.minimum(gaps[:, :-1], gaps[:, 1:])[:, :modes] / CLOSE).clip(max=1)
        error = np.maximum(error, apart * distance / lengths.clip(FAINT * lengths.max() + 1e-300))
    return float(error.max())
