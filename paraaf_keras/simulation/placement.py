"""Where to put sensors."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise

EXCHANGE_ROUNDS = 2
PRIOR_LOSS = 0.01  # small, as most elements are intact: a larger one spends sensors on patterns that damage never makes
MOVES_WELL = 0.1  # of a mode's largest motion
MOST_ELEMENTS = 400  # of more, a random choice stands for all, as neighbours differ little


def best_places(everywhere: Intact, count: int) -> list[int]:
    """The `count` of these sensors that leave the least total variance in the losses.

    The first go where every mode moves well, so that all can be identified. The others are added one at a time, then
    each in turn is moved to the best free place. All places have the same noise, so none gains by moving little.
    """
    design, chosen = _Design(everywhere), _seeing_every_mode(everywhere.modes.shapes)[:count]
    fixed = len(chosen)
    for place in chosen:
        design.update(place, sign=1)
    for _ in range((count - fixed) * (1 + EXCHANGE_ROUNDS)):
        if len(chosen) == count:
            design.update(chosen.pop(fixed), sign=-1)
        gains = design.gains()
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        design.update(chosen[-1], sign=1)
    return sorted(chosen)


def _seeing_every_mode(shapes: Floats) -> list[int]:
    """A few places, the most useful first, such that each mode moves well at one of them."""
    motion, chosen = np.abs(shapes) / np.abs(shapes).max(axis=1, keepdims=True), []
    while len(motion):
        well = motion >= MOVES_WELL
        chosen.append(int(np.lexsort([np.log(motion + 1e-6).sum(axis=0), well.sum(axis=0)])[-1]))
        motion = motion[~well[:, chosen[-1]]]
    return chosen


class _Design:
    """A linear Gaussian model of the losses and of each shape's unknown scale, seen through the sensors so far."""

    def __init__(self, intact: Intact) -> None:
        noise, modes = named_noise(intact, "field").at_least(1e-6), len(intact.used)
        patterns = np.random.default_rng(0).permutation(intact.patterns)[:MOST_ELEMENTS]
        self.elements = len(patterns)
        patterns = patterns * PRIOR_LOSS * np.sqrt(len(intact.patterns) / self.elements)
        shapes, scales = (
            patterns[:, modes:].reshape(self.elements, modes, -1),
            np.eye(modes)[:, :, None] * intact.modes.shapes,
        )
        # (places, modes, unknowns), in standard deviations of the noise for one of each unknown's prior.
        self.rows = (np.concatenate([shapes, scales]) / noise.shape).T.copy()
        known = np.concatenate([patterns[:, :modes] / noise.frequency, np.zeros((modes, modes))])
        self.weighted = self.rows @ np.linalg.inv(np.eye(len(known)) + known @ known.T)  # rows times the covariance

    def gains(self) -> Floats:
        """(places,): how much a sensor at each would lower the sum of the losses' variances."""
        losses = self.weighted[..., : self.elements]
        spread = np.eye(self.rows.shape[1]) + self.weighted @ self.rows.mT
        return np.linalg.solve(spread, losses @ losses.mT).trace(axis1=1, axis2=2)

    def update(self, place: int, sign: int) -> None:
        """Add a sensor, or with a `sign` of -1 take it away."""
        own = self.weighted[place].copy()
        step = np.linalg.solve(sign * np.eye(len(own)) + own @ self.rows[place].T, own)
        flat = self.weighted.reshape(-1, own.shape[1])
        flat -= (flat @ self.rows[place].T) @ step
