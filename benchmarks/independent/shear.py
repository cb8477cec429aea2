"""Small shear buildings that differ from their drawings."""

import tomllib

import numpy as np
from scipy.linalg import eigh

from .cases import STIFFNESS_SCATTER, STRUCTURES, Case, Cause, generator, measured


class ShearBuildings:
    """Buildings made to one drawing. Each case is another building, its storeys' stiffness off by `error` (RMS)."""

    def __init__(self, storeys=5, seed=0, error=0.05):
        self.structure_file, self.seed, self.error = STRUCTURES / f"shear{storeys}.toml", seed, error
        self._file = tomllib.loads(self.structure_file.read_text())

    def cases(self, count, loss=0.0) -> list[Case]:
        """One measurement of each building, with this `loss` in any one storey."""
        drawn, masses = np.array([(storey["stiffness"], storey["mass"]) for storey in self._file["storeys"]]).T
        names, floors = zip(*((sensor["name"], sensor["floor"] - 1) for sensor in self._file["sensors"]), strict=True)
        drifts, cases = np.eye(len(drawn)) - np.eye(len(drawn), k=-1), []
        for number in range(count):
            rng = generator(self.seed, len(drawn), loss, number)
            stiffness = drawn * rng.normal(1, np.hypot(self.error, STIFFNESS_SCATTER), len(drawn))
            storey = int(rng.integers(len(drawn)))
            stiffness[storey] *= 1 - loss
            lowest = 0, self._file["modes"] - 1
            values, vectors = eigh(drifts.T * stiffness @ drifts, np.diag(masses), subset_by_index=lowest)
            modes = measured(np.sqrt(values) / (2 * np.pi), vectors[floors, :].T, names, rng, str(number + 1))
            cases.append(Case(modes, (Cause("loss", loss, (storey + 1,)),) if loss else ()))
        return cases
