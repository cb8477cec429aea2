"""Distances and likelihoods of modal changes, under independent noise plus a few correlated factors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.modal.types import Modes


def mode_of_entries(reference: Modes) -> Integers:
    """(entries,): the mode that each entry of a modal change belongs to."""
    modes, sensors = reference.shapes.shape
    return np.concatenate([np.arange(modes), np.arange(modes).repeat(sensors)])


@dataclass(frozen=True, eq=False)
class Spread:
    """The covariance diag(variances) + factors.T @ factors. Entries that were not measured have infinite variance."""

    variances: Floats
    factors: Floats

    def plus(self, variances: Floats | float = 0.0, factors: Floats | None = None) -> "Spread":
        factors = self.factors if factors is None else np.vstack([self.factors, factors])
        return Spread(self.variances + variances, factors)

    def without(self, gaps: Flags) -> "Spread":
        return replace(self, variances=np.where(gaps, np.inf, self.variances))


class Metric:
    """The inverse of a spread, by Woodbury's identity, so that nothing grows with the square of the entries.

    A change's *dual* is its product with that inverse. Its product with its own dual is its *energy*, which for
    healthy noise is about the number of entries.
    """

    def __init__(self, spread: Spread) -> None:
        self.measured = np.isfinite(spread.variances)
        self.weights = 1 / spread.variances
        weighted = spread.factors * self.weights
        root = np.linalg.cholesky(np.eye(len(weighted)) + weighted @ spread.factors.T)
        self.removal = _forward_substitution(root, weighted)
        self.log_determinant = float(np.log(spread.variances[self.measured]).sum() + 2 * np.log(root.diagonal()).sum())

    def dual(self, changes: Any) -> Any:
        """For arrays or tensors (..., entries), which must hold numbers even in their gaps."""
        return changes * self.weights - (changes @ self.removal.T) @ self.removal

    def energy(self, changes: Floats) -> Floats:
        return np.vecdot(changes, self.dual(changes))


def heavy_tail_gain(xp: Any, energies: Any, counts: Floats, tail: float) -> Any:
    """How much likelier noise is when each mode's scale varies as in Student's t, as a log likelihood ratio.

    `energies` (..., modes) are those of the independent noise, each over `counts` entries.
    """
    return xp.sum(energies / 2 - (tail + counts) / 2 * xp.log((tail + energies) / (tail + counts)) - counts / 2, -1)


def _forward_substitution(lower: Floats, right: Floats) -> Floats:
    """inv(lower) @ right, by halves. NumPy has no triangular solver, and SciPy is too slow to import on a gateway."""
    if len(lower) <= 24:
        return np.linalg.inv(lower) @ right
    half = len(lower) // 2
    top = _forward_substitution(lower[:half, :half], right[:half])
    return np.vstack([top, _forward_substitution(lower[half:, half:], right[half:] - lower[half:, :half] @ top)])
