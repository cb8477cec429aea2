"""Each cause's modal change at a few sizes, so that all causes can be tried with one matrix product."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause, Gain, Loss, Structural, flexibility
from paraaf_keras.inference.metric import Metric
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.types import Modes

Path = tuple[Sequence[float], Floats]  # ascending sizes of one cause, and the change (sizes, entries) at each

ORIGIN = -1  # the last node, which is no change
MOST_PATTERNS = 96
MOST_IMITATIONS = 24
CHUNK_VALUES = 200_000


@dataclass(frozen=True, eq=False)
class Tables:
    """Straight segments in the space of modal changes. Each ends at one node and starts at another.

    The first nodes are the first of each structural cause, in their order. So they begin with each element at the
    largest loss that the network was trained for.
    """

    changes: Floats  # (nodes, entries), float32
    owners: Integers  # (nodes,): its cause
    starts: Integers  # (nodes,)
    sizes: Floats  # (nodes, 2): at the start and at the node
    log_priors: Floats  # (nodes,): of the cause with a size on this segment
    extended: Flags  # (nodes,): its cause is a loss in several elements
    curvature: Floats  # (elements, entries): the second-order term in flexibility; no columns where it is not known
    structural: int  # causes

    @classmethod
    def of(cls, causes: Sequence[Cause], paths: Iterable[Path], curvature: Floats) -> "Tables":
        """From a path for each cause. One with a single size is a point; any other starts from its least size."""
        changes: list[Floats] = []
        nodes: list[tuple[int, int, float, float, float]] = []
        firsts = []
        for owner, (cause, (sizes, path)) in enumerate(zip(causes, paths, strict=True)):
            if isinstance(cause, Structural):
                firsts.append(len(nodes))
            start = ORIGIN if sizes[0] == 0 else len(nodes)
            if start != ORIGIN:
                changes.append(path[0])
                nodes.append((owner, start, sizes[0], sizes[0], -1e4 if cause.has_size else np.log(cause.odds)))
            for (low, high), change in zip(pairwise(sizes), path[1:], strict=True):
                changes.append(change)
                nodes.append((owner, start, low, high, cause.log_prior(low, high)))
                start = len(nodes) - 1
        changes.append(np.zeros_like(changes[0]))
        nodes.append((0, ORIGIN, 0, 0, -1e4))

        order = np.concatenate([firsts, np.setdiff1d(np.arange(len(nodes)), firsts)]).astype(int)
        columns = np.array(nodes)[order]
        owners, starts = columns[:, :2].T.astype(int)
        ordered = np.array([changes[node] for node in order], dtype=np.float32)
        extended = np.array([isinstance(cause, Loss) and len(cause.elements) > 1 for cause in causes])[owners]
        sizes, log_priors = columns[:, 2:4], columns[:, 4]
        return cls(ordered, owners, order.argsort()[starts], sizes, log_priors, extended, curvature, len(firsts))

    @property
    def elements(self) -> int:
        return len(self.curvature)

    @property
    def max_loss(self) -> float:
        return float(self.sizes[0, 1])

    @property
    def slopes(self) -> Floats:
        """(elements, entries): of the change to each element's loss, where that begins."""
        most = flexibility(self.max_loss)
        return self.changes[: self.elements] / most - (most * self.curvature if self.curvature.size else 0)

    @cached_property
    def rays(self) -> Floats:
        """The first node of each structural cause; for elements, on the line through half the largest loss."""
        if not self.curvature.size:
            return self.changes[: self.structural]
        rays, most = self.changes[: self.structural].copy(), flexibility(self.max_loss)
        rays[: self.elements] += most * (flexibility(self.max_loss / 2) - most) * self.curvature
        return rays

    @cached_property
    def all_elements(self) -> Floats:
        """The slope to a loss in every element. Unlike a uniform change, it leaves the supports as they are."""
        return self.slopes.sum(axis=0, dtype=float)

    @cached_property
    def patterns(self) -> Floats:
        """The slopes; or of many, sums with random signs that have the same covariance."""
        slopes = self.slopes
        if self.elements <= MOST_PATTERNS:
            return slopes.astype(float)
        rng = np.random.default_rng(0)
        hands = np.array_split(rng.permutation(self.elements), MOST_PATTERNS)
        return np.array([rng.choice([-1.0, 1.0], len(hand)) @ slopes[hand] for hand in hands])

    @cached_property
    def imitations(self) -> Floats:
        """The leading directions of small losses, with a total length of 1. A model's errors look like these."""
        _, weights, directions = np.linalg.svd(self.patterns, full_matrices=False)
        return (weights[:, None] * directions)[:MOST_IMITATIONS] / (np.linalg.norm(weights) + 1e-300)

    @cached_property
    def severest(self) -> Integers:
        """(elements,): the node of each element's largest loss."""
        last = np.zeros(self.owners.max() + 1, dtype=int)
        last[self.owners[:ORIGIN]] = np.arange(len(self.owners) - 1)
        return last[: self.elements]

    def only(self, entries: Flags) -> "Tables":
        curvature = self.curvature[:, entries] if self.curvature.size else self.curvature
        return replace(self, changes=np.ascontiguousarray(self.changes[:, entries]), curvature=curvature)

    def expected(self, xp: Any, probability: Any, loss: Any) -> Any:
        """The change that losses within the trained range (..., elements) give, each with its probability."""
        added, most = flexibility(loss), flexibility(self.max_loss)
        weighted = probability * added
        change = xp.array(weighted / most, "float32") @ self.changes[: self.elements]
        if self.curvature.size:
            change += xp.array(weighted * (added - most), "float32") @ self.curvature
        return xp.array(change, "float64")


def products(xp: Any, dual: Any, changes: Floats) -> Any:
    """(..., changes): of float32 changes with a dual. `xp` is NumPy or `keras.ops`."""
    return xp.array(xp.array(dual, "float32") @ changes.T, "float64")


def lengths(metric: Metric, changes: Floats) -> Floats:
    """Of float32 changes, in standard deviations."""
    parts = map(_double, np.array_split(changes, changes.size // CHUNK_VALUES + 1))
    squares = [np.square(part) @ metric.weights - _squared(part @ metric.removal.T) for part in parts]
    return np.sqrt(np.concatenate(squares).clip(1e-18))


class Segments:
    """The tables under one metric."""

    def __init__(self, tables: Tables, energies: Floats, overlaps: Floats) -> None:
        """`energies` are the nodes', and `overlaps` the products of each with the dual of its start."""
        self._tables, self._energies, self._overlaps = tables, energies, overlaps
        before = energies[tables.starts]
        self.lengths = np.sqrt(np.maximum(energies - 2 * overlaps + before, 1e-6))
        self._behind = overlaps - before
        self.log_weights = tables.log_priors - np.log1p(self.lengths**2 / (2 * np.pi)) / 2
        self._offsets = self.log_weights - before / 2

    @classmethod
    def under(cls, tables: Tables, metric: Metric) -> "Segments":
        count = len(tables.changes)
        removed, energies, overlaps = np.empty((count, len(metric.removal))), np.empty(count), np.empty(count)
        for start in range(0, count, step := CHUNK_VALUES // tables.changes.shape[1]):
            some = slice(start, start + step)
            changes = _double(tables.changes[some])
            removed[some], weighted = changes @ metric.removal.T, changes * metric.weights
            energies[some] = np.vecdot(weighted, changes)
            overlaps[some] = np.vecdot(weighted, tables.changes[tables.starts[some]])
        return cls(tables, energies - _squared(removed), overlaps - np.vecdot(removed, removed[tables.starts]))

    def ignoring(self, duals: Floats) -> "Segments":
        """The same, blind along some orthonormal directions, given by their duals."""
        along = products(np, duals, self._tables.changes).T
        overlaps = self._overlaps - np.vecdot(along, along[self._tables.starts])
        return Segments(self._tables, self._energies - _squared(along), overlaps)

    def fit(self, dual: Floats) -> tuple[Floats, Floats]:
        """Each segment's log odds against no change, and how far along it the best fit lies."""
        odds, signal = self._fit(np, dual)
        return odds, signal / self.lengths

    def log_odds(self, xp: Any, dual: Any) -> Any:
        return self._fit(xp, dual)[0]

    def _fit(self, xp: Any, dual: Any) -> tuple[Any, Any]:
        at_end = products(xp, dual, self._tables.changes)
        at_start = xp.take(at_end, self._tables.starts, -1)
        matched = (at_end - at_start - self._behind) / self.lengths
        signal = xp.minimum(xp.maximum(matched, 0.0), self.lengths)
        return self._offsets + at_start + signal * (matched - signal / 2), signal


class TableResponse:
    """Modes from the tables alone, for losses within the trained range: where no structure's matrices are at hand."""

    form_error = 0.05  # of a change, as two terms follow it only roughly
    roughness = 0.0  # a loss past the tables must not pass for one within them

    def __init__(self, tables: Tables, reference: Modes) -> None:
        self._tables, self.reference = tables, reference

    def largest(self, cause: Structural) -> float:
        return self._tables.max_loss

    def interaction_error(self, sizes: Floats) -> float:
        """The share by which losses fail to add up: each changes what the others do by about its own size."""
        return float(sizes.sum() - sizes.max())

    def modes(self, causes: Sequence[Any], sizes: Floats, like: Modes) -> tuple[Floats, Floats]:
        elements, added = [cause.elements[0] for cause in causes], flexibility(sizes)
        most = flexibility(self._tables.max_loss)
        change = added / most @ self._tables.changes[elements]
        return apply_change(change + added * (added - most) @ self._tables.curvature[elements], self.reference)

    def model_error(self, causes: Sequence[Any], sizes: Floats, like: Modes) -> Floats:
        """A loss changes the slopes to the elements' stiffness by about as much as it changes the modes."""
        change = modal_change(*self.modes(causes, sizes, like), self.reference)
        return np.linalg.norm(change) * self._tables.imitations


def gains(reference: Modes) -> tuple[list[Cause], list[Path]]:
    """A wrong gain of each sensor, with its path. Shapes have no scale of their own, so one sensor has no gain."""
    count = len(reference.sensors)
    causes = [Gain((sensor,), odds=priors.GAIN / count) for sensor in range(count if count > 1 else 0)]
    sizes = np.array(Gain.SIZES)
    factors = np.where(abs(sizes) > 1, np.sign(sizes) / (2 - abs(sizes)), sizes)[:, None, None]
    frequencies = np.tile(reference.frequencies, (len(sizes), 1))
    read = (reference.shapes * np.where(np.arange(count) == cause.sensors[0], factors, 1) for cause in causes)
    return list(causes), [(Gain.SIZES, modal_change(frequencies, shapes, reference)) for shapes in read]


def _double(values: Floats) -> Floats:
    return values.astype(float)


def _squared(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)
