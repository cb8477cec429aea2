"""What a layout of sensors can see, and a better one, before any training."""

from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.modal.evidence import flexibility
from paraaf_keras.modal.noise import Noise
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.twin import Twin
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.sensitivity import sensitivities

EXCHANGE_ROUNDS = 2
PRIOR_LOSS = 0.01  # small, as most elements are intact: a larger one spends sensors on patterns that damage never makes


@dataclass(frozen=True)
class Visibility:
    """One element, as the sensors see it."""

    id: int
    name: str
    detectable_loss: float  # found by one measurement in 9 cases of 10; extrapolated past the largest trained loss
    look_alikes: tuple[int, ...]  # elements whose damage can pass for this one's, even at the largest trained loss


def visibility(structure: Structure, noise: str = "field") -> list[Visibility]:
    """Each element's smallest detectable loss and its look-alikes."""
    evidence = Twin.of(structure, noise).evidence()
    signals = evidence.strengths * flexibility(np.maximum(evidence.detectable_loss, evidence.max_loss))
    rows = []
    for index, name in enumerate(structure.element_names):
        alike = np.flatnonzero(evidence.look_alikes(index, signals[index])).tolist()
        others = tuple(other + 1 for other in alike if other != index)
        rows.append(Visibility(index + 1, name, float(evidence.detectable_loss[index]), others))
    return rows


def suggest_sensors(structure: Structure, count: int) -> Structure:
    """The structure with `count` translational sensors, placed to leave the least total variance in the losses.

    The first goes where every mode moves well, so that all can be identified. The others are added one at a time, then
    each in turn is moved to the best free place. All places have the same noise, so none gains by moving little.
    """
    everywhere = structure.with_candidate_sensors()
    places = len(everywhere.sensors)
    if not 1 <= count <= places:
        raise InputError(f"{structure.name} has {places} places for a sensor: ask for 1 to {places}, not {count}")
    design = _Design(everywhere, named_noise(Intact.of(everywhere), "field").at_least(1e-6))
    chosen = [int(np.log(np.abs(compute_modes(everywhere).shapes) + 1e-6).sum(axis=0).argmax())]
    design.update(chosen[0], sign=1)
    for _ in range((count - 1) * (1 + EXCHANGE_ROUNDS)):
        if len(chosen) == count:
            design.update(chosen.pop(1), sign=-1)
        gains = design.gains()
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        design.update(chosen[-1], sign=1)
    return replace(everywhere, placements=tuple(everywhere.placements[place] for place in sorted(chosen)))


class _Design:
    """A linear Gaussian model of the losses and of each shape's unknown scale, seen through the sensors so far."""

    def __init__(self, structure: Structure, noise: Noise) -> None:
        frequencies, shapes = sensitivities(structure)
        self.elements, modes = frequencies.shape
        scales = np.eye(modes)[:, :, None] * compute_modes(structure).shapes
        # (places, modes, unknowns), in standard deviations of the noise for one of each unknown's prior.
        self.rows = (np.concatenate([PRIOR_LOSS * shapes, scales]) / noise.shape).T.copy()
        known = np.concatenate([PRIOR_LOSS * frequencies / noise.frequency, np.zeros((modes, modes))])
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
