"""The resonances' heights. Damage changes them but so does the load, so they can only raise a doubt."""

from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.detection.distance import chance_limit

DRIFT = 0.8  # of each height, in log power
WIDENING = 1.5  # of the scatter that the healthy records showed
LOAD = (100.0, 4.0, 2.0)  # how far the load's level may change, and the slope and bend of its spectrum


@dataclass(frozen=True, eq=False)
class Heights:
    """The mean and the covariance of the resonances' log powers."""

    height_mean: Floats
    height_covariance: Floats

    def score(self, heights: Floats) -> float:
        """Above 1 is beyond any usual load. NaN means not measured."""
        known = ~np.isnan(heights)
        change = (heights - self.height_mean)[known]
        squared = change @ np.linalg.solve(self.height_covariance[np.ix_(known, known)], change)
        return float(squared / chance_limit(len(change)))


def fit_heights(heights: Floats, frequencies: Floats) -> Heights:
    """From the `heights` (records, resonances) of healthy records."""
    mean = np.nanmean(heights, axis=0)
    changes = heights - mean
    changes = np.nan_to_num(changes - np.ma.median(np.ma.masked_invalid(changes), axis=1).filled(0)[:, None])
    position = np.log(frequencies) - np.log(frequencies).mean()
    load = np.vander(position, len(LOAD), increasing=True) * LOAD
    return Heights(mean, np.diag(DRIFT**2 + (WIDENING * changes.std(axis=0)) ** 2) + load @ load.T)
