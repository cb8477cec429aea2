"""What a healthy structure would give under one case's conditions."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats


@dataclass(frozen=True, eq=False)
class Expectation:
    """The distribution of a healthy modal change, whose covariance is diag(deviations²) + factors.T @ factors.

    The factors are the rows of `scatter` and `drift`. Each array has the entries of a modal change on its last axis.
    """

    mean: Floats
    deviations: Floats  # independent for each entry and record
    scatter: Floats  # new in each record, so that pooling averages it out
    drift: Floats  # shared by neighbouring records: the uniform allowance, then hidden weather and what says nothing
    unseen: Floats  # further factors, under conditions that the baseline lacks; else no rows
    tail: float = np.inf  # Student's degrees of freedom, for a scale that each mode of each record has to itself
    note: str = ""  # a sentence on conditions that were not seen, or on a thermometer that was not believed
    lasting: float = 0.0  # the share of the variance of `deviations` and `scatter` that pooling does not average out
    frost_contrast: float = 0.0  # where it may freeze: the share of its stiffness by which one part can lag the rest

    @property
    def factors(self) -> Floats:
        return np.vstack([self.scatter, self.drift])
