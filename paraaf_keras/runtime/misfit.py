"""How much of a measurement a right answer may leave unexplained."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Tolerance:
    """Set from the residuals of simulated damage, which hold noise, the network's error and non-linear effects."""

    slack: Floats  # (entries,): variance beyond the noise's, for each unit of energy that the answer explains
    pattern_limit: float

    def sizes(self, residual: Floats, explained_energy: Floats | float, evidence: Evidence) -> tuple[Floats, Floats]:
        """A residual's energy, and its energy along the elements' damage patterns.

        The second is the sharper test of a structure whose stiffness differs in many places.
        """
        scaled = residual / np.sqrt(1 + explained_energy * self.slack)
        patterns = scaled @ evidence.directions.T
        return np.vecdot(scaled, scaled), np.vecdot(patterns, patterns)

    def misfit(self, residual: Floats, explained_energy: float, evidence: Evidence) -> float:
        """Above 1, more is left than a right answer leaves."""
        energy, patterns = self.sizes(residual, explained_energy, evidence)
        return max(float(energy) / evidence.energy_limit, float(patterns) / self.pattern_limit)
