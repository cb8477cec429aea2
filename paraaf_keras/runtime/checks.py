"""Whether a measurement stands out from the noise, and whether the network's answer accounts for it."""

from math import expm1, sqrt
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import Evidence
from paraaf_keras.runtime.graph import Estimate
from paraaf_keras.runtime.misfit import Tolerance

UNIFORM_MARGIN = 2.3  # standard deviations past the limit before a uniform change counts as outside it
# Further margins before a change counts as beyond the trained range, which alarms at once.
FAR_UNIFORM_MARGIN = 6.0
FAR_MISFIT = 2.5


class Checks(NamedTuple):
    """The tests on one case."""

    whitened: Floats  # the change
    residual: Floats  # what the damage found leaves of it
    quiet: bool  # nothing stands out
    damage_likelihood: float  # log likelihood ratio of the damage found, or of the best single one, against none
    significant: bool  # that damage stands out
    misfit: float  # of the residual; above 1 is more than noise leaves
    uniform_change: float  # of all stiffness, as a fraction
    uniform_excess: float  # standard deviations by which that passes its limit

    @property
    def uniform_in_range(self) -> bool:
        return self.uniform_excess <= UNIFORM_MARGIN

    @property
    def explained(self) -> bool:
        """The damage found is real and accounts for the measurement."""
        return self.significant and self.misfit <= 1

    @property
    def beyond_range(self) -> bool:
        return self.misfit > FAR_MISFIT or (self.uniform_change < 0 and self.uniform_excess > FAR_UNIFORM_MARGIN)


def run_checks(whitened: Floats, estimate: Estimate, evidence: Evidence, tolerance: Tolerance) -> Checks:
    """Test one case's whitened change against no damage and against the `estimate`."""
    energy, likelihood = float(whitened @ whitened), float(evidence.score(whitened))
    quiet = likelihood <= evidence.score_limit and energy <= evidence.energy_limit
    residual, misfit, variance = whitened, energy / evidence.energy_limit, evidence.uniform_deviation**2
    if not quiet:
        explained = evidence.explained(estimate.probability, estimate.loss_if_damaged)
        residual, explained_energy = whitened - explained, float(explained @ explained)
        likelihood = max(likelihood, (energy - float(residual @ residual)) / 2)
        misfit = tolerance.misfit(residual, explained_energy, evidence)
        variance += explained_energy * float(tolerance.slack @ np.square(evidence.uniform_weights))
    uniform = expm1(min(float(residual @ evidence.uniform_weights), 10))
    excess = (abs(uniform) - evidence.uniform_limit) / sqrt(variance + 1e-10)
    return Checks(whitened, residual, quiet, likelihood, likelihood > evidence.score_limit, misfit, uniform, excess)
