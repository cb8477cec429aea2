"""From the poles of many model orders to one candidate for each mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paraaf_keras.arrays import Flags, Integers
from paraaf_keras.signals.subspace import Poles

SAME_SHAPE = 0.8  # MAC


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pole that stays put as the order grows. The fields are those of `Poles`; `members` index into them."""

    root: complex
    spread: float
    shape: np.ndarray
    members: Integers
    is_exact: bool = False  # it comes from free decays, and explains them down to the noise

    @property
    def is_decay(self) -> bool:
        """Whether it was fitted to free decays, and so comes from no poles."""
        return not len(self.members)

    @property
    def damping(self) -> float:
        """As a fraction of critical."""
        return -self.root.real / abs(self.root)

    @property
    def half_width(self) -> float:
        """Half of the half-power bandwidth, in Hz."""
        return abs(self.root.real)

    def is_like(self, other: "Candidate") -> bool:
        """Whether the two have the same shape."""
        return bool(abs(np.vdot(self.shape, other.shape)) ** 2 > SAME_SHAPE)

    def overlaps(self, other: "Candidate", times: float = 1) -> bool:
        """Whether the two peaks merge into one, or would if they were so many `times` as wide."""
        reach = self.half_width + other.half_width + 2 * (self.spread + other.spread) + 0.001 * self.root.imag
        return abs(self.root.imag - other.root.imag) < times * reach

    def repeats(self, others: Sequence["Candidate"]) -> bool:
        """Whether it adds no shape to those under its peak: it is a twin of one, or the broad skirt of several."""
        near = [other for other in others if self.overlaps(other)]
        if any(self.is_like(other) for other in near):
            return True
        sharper = np.array([other.shape for other in near if 2.5 * other.half_width < self.half_width]).T
        return bool(sharper.size and np.linalg.norm(np.linalg.qr(sharper)[0].conj().T @ self.shape) ** 2 > SAME_SHAPE)


def cluster(poles: Poles, eligible: Flags) -> Iterator[Candidate]:
    """Groups of like poles, one an order, that span at least half of the orders. The tightest come first."""
    shapes = poles.shapes / np.linalg.norm(poles.shapes, axis=1, keepdims=True)
    overlaps = shapes.conj() @ shapes.T
    reach = 0.5 * np.abs(poles.roots.real) + 0.001 * poles.roots.imag + np.minimum(poles.spreads, -poles.roots.real)
    distances = np.abs(poles.roots[:, None] - poles.roots) / np.minimum.outer(reach, reach)
    closeness = np.maximum(1 - distances - 4 * (1 - np.abs(overlaps) ** 2), 0) * np.outer(eligible, eligible)
    starts = np.flatnonzero(np.diff(poles.orders, prepend=-1))
    while closeness.any():
        seed = np.maximum.reduceat(closeness, starts, axis=1).sum(axis=1).argmax()
        members = starts + [part.argmax() for part in np.split(closeness[seed], starts[1:])]
        members = members[closeness[seed, members] > 0]
        closeness[members] = closeness[:, members] = 0
        if len(members) >= max(len(starts) / 2, 3):
            weights = poles.spreads[members] ** -2
            shape = (weights * overlaps[members, seed]) @ shapes[members]
            root = complex(np.average(poles.roots[members], weights=weights))
            yield Candidate(root, float(weights.mean() ** -0.5), shape / np.linalg.norm(shape), members)


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The most certain of each set of repeats, since bands overlap. In ascending order."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.spread):
        if not candidate.repeats(kept):
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: abs(candidate.root))
