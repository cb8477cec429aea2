"""Sensor faults that show only against the reference shapes: reversed, swapped and wrongly scaled channels."""

from itertools import combinations

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.modal.types import Fault, Modes

# A gain, what it is called, and the multiples of its effect that also count. Between them they cover every gain.
GAINS = (
    (-1.0, "reversed", 0.7, 1.4),
    (0.0, "dead", 0.97, 1.1),
    (0.3, "wrongly scaled", 0.6, 1.4),
    (0.7, "wrongly scaled", 0.0, 1.6),
    (1.4, "wrongly scaled", 0.0, 2.0),
    (3.0, "wrongly scaled", 0.5, 1.6),
    (10.0, "wrongly scaled", 0.5, 1.6),
    (1000.0, "wrongly scaled", 0.5, 1.1),
)
SWAP_RANGE = (0.85, 1.15)


class FaultFinder:
    """Compares a whitened change with what each single fault would do to the healthy structure's shapes."""

    def __init__(self, reference: Modes, evidence: Evidence) -> None:
        sensors, count = reference.sensors, len(reference.sensors)
        self._faults: list[tuple[Fault, ...]] = [()]
        shapes, ranges = [reference.shapes], [(0.0, 0.0)]
        for column, sensor in enumerate(sensors):
            for gain, name, *multiples in GAINS:
                self._faults.append((Fault(sensor, name),))
                shapes.append(reference.shapes * np.where(np.arange(count) == column, gain, 1))
                ranges.append((multiples[0], multiples[1]))
        for first, second in combinations(range(count), 2):
            order = np.arange(count)
            order[[first, second]] = second, first
            self._faults.append((Fault(sensors[first], "swapped"), Fault(sensors[second], "swapped")))
            shapes.append(reference.shapes[:, order])
            ranges.append(SWAP_RANGE)
        frequencies = np.tile(reference.frequencies, (len(shapes), 1))
        effects = modal_change(frequencies, np.array(shapes), reference) @ evidence.whitening
        sizes = np.linalg.norm(effects, axis=1)
        self._directions = effects / np.maximum(sizes, 1e-9)[:, None]
        self._least, self._most = sizes * np.transpose(ranges)

    def best(self, whitened: Floats) -> tuple[tuple[Fault, ...], float]:
        """The fault that fits best, and its log likelihood ratio against no fault."""
        matched = self._directions @ whitened
        signal = np.minimum(np.maximum(matched, self._least), self._most)
        likelihood = signal * (matched - signal / 2)
        best = likelihood.argmax()
        return self._faults[best], likelihood.item(best)
