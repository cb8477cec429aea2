"""From a posterior or a network's estimate to a short list of what was found, and where."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from paraaf_keras.inference.causes import Cause, Loss, Mass, Removal, Structural, Support
from paraaf_keras.inference.estimate import (
    ENOUGH_PROBABILITY,
    LISTED_PROBABILITY,
    NORMAL_95,
    RIVAL_SHARE,
    Damage,
    Estimate,
)
from paraaf_keras.inference.posterior import Explanation, Kinds, Posterior
from paraaf_keras.inference.scatter import Scatter
from paraaf_keras.structures.geometry import Geometry, Point
from paraaf_keras.structures.places import centre, place_at, place_of

SIZE_ERROR = 0.04  # of a size, which no number of records averages out: the element's own stiffness is not known
MINOR = 0.3  # of the largest cause's change
TRUST_IN_DOUBT = 0.8
PLACES_NAMED = 3
MOST_CANDIDATES = 12
CANDIDATE_SHARE = 0.03  # of the likeliest element's probability


@dataclass(frozen=True)
class Finding:
    """One change to the structure, with the 90% interval of its loss. Elements are numbered from 1."""

    elements: tuple[int, ...]
    probability: float
    stiffness_loss: float
    low: float
    high: float
    kind: Literal["loss", "support", "mass"] = "loss"  # the last two have no elements
    extent: Literal["one_of", "all"] = "one_of"  # in one of the elements, the likeliest first, or spread over them
    at: Point | None = None  # the coordinates of its centre; of `one_of`, the likeliest element's
    place: str = ""  # words that an inspector can find with a tape
    mass: float | None = None  # that was added, in the structure's unit


class Places:
    """Turns damages and causes into findings on one structure."""

    def __init__(self, geometry: Geometry | None, names: Sequence[str]) -> None:
        self._geometry, self._names = geometry, names
        self._locate = lru_cache(1024)(self._new_place)

    def of_damage(self, damage: Damage, zone: str = "", spread: bool = False) -> Finding:
        numbers, at, place = self._locate(damage.elements, spread)
        if zone and at:  # a zone's name says which members, and its centre where
            place = f"{zone}, {place_at(self._geometry, at)}"
        return Finding(numbers, *damage[1:], "loss", "all" if spread else "one_of", at, place if at else zone or place)

    def of_posterior(
        self, posterior: Posterior, leader: Explanation, kinds: Kinds = (Loss, Support, Mass)
    ) -> list[Finding]:
        """A finding for each cause of the `leader`: damage before mass, and then the most probable first."""
        causes = leader.established(kinds)
        if leader.is_damage:  # a minor mass beside it mostly makes up for the model's error
            causes = [cause for cause in causes if not isinstance(cause, Mass) or _trust(leader, cause) == 1]
        findings = [self._of_cause(posterior, leader, cause) for cause in causes]
        findings = [one for one in findings if not any(self._is_fringe(one, other) for other in findings)]
        findings.sort(key=lambda one: (one.kind == "mass", -one.probability, -abs(one.stiffness_loss)))
        return [*findings[:1], *(one for one in findings[1:] if one.probability >= LISTED_PROBABILITY)]

    def clearest(self, posterior: Posterior, leader: Explanation) -> Explanation:
        """The leader; or losses in place of its rigid supports if their findings, which pool elements, are likelier."""

        def in_elements(one: Explanation) -> bool:
            return one.is_damage and len(one.sizes) == len(leader.sizes) and not one.having(Support)

        supports = leader.having(Support)
        if not (supports and all(one.is_rigid for one in supports) and (rival := posterior.likeliest(in_elements))):
            return leader
        return max(leader, rival, key=lambda one: min(each.probability for each in self.of_posterior(posterior, one)))

    def runner_up(self, posterior: Posterior, leader: Explanation, first: Finding) -> Finding | None:
        """The likeliest damage that is none of the leader's, if the first finding leaves room for one."""
        known = [Loss(tuple(number - 1 for number in first.elements), odds=1.0), *leader.sizes]

        def others(one: Explanation) -> list[Structural]:
            damages = one.established((Loss, Support))
            return [cause for cause in damages if not any(_same(cause, each) for each in known)]

        rival = posterior.likeliest(others) if first.probability < ENOUGH_PROBABILITY else None
        finding = rival and self._of_cause(posterior, rival, others(rival)[0])
        new = finding and set(finding.elements).isdisjoint(first.elements)
        return finding if finding and new and finding.probability >= RIVAL_SHARE else None

    def _of_cause(self, posterior: Posterior, leader: Explanation, cause: Structural) -> Finding:
        candidates: Sequence[Cause] = [cause]
        if isinstance(cause, Loss) and len(cause.elements) == 1:
            candidates = _rivals(posterior, leader, cause)
        others = [other for other in leader.sizes if other != cause]
        found = []
        for one, probability in posterior:
            causes = [own for own in one.established(Structural) if own not in others]
            if same := [own for own in causes if any(_same(own, each) for each in candidates)]:
                found.append((probability, one, same[0]))
        chance = round(sum(probability for probability, _, _ in found) * _trust(leader, cause), 4)
        sized = [each for each in found if _alike(each[2], candidates[0])] or [(1.0, leader, cause)]
        low, size, high = _interval(sized)
        if isinstance(cause, Loss):
            elements = tuple(element for each in candidates for element in getattr(each, "elements", ()))
            return self.of_damage(Damage(elements, chance, size, low, high), cause.name, len(cause.elements) > 1)
        assert isinstance(cause, Support | Mass)
        finding = Finding((), chance, size, low, high, cause.KIND, "all", cause.at, cause.place)
        return replace(finding, mass=cause.added_mass(leader.sizes[cause])) if isinstance(cause, Mass) else finding

    def _is_fringe(self, one: Finding, run: Finding) -> bool:
        """A smaller loss at the end of a run is where that damage fades out, as it need not stop at a node."""
        if not (self._geometry and one.extent == "one_of" and run.extent == "all" and run.elements):
            return False
        lines = self._geometry.elements
        ends = {end for number in run.elements for end in lines[number - 1]}
        beside = abs(one.elements[0] - np.array(run.elements)).min() == 1
        return beside and one.stiffness_loss < run.stiffness_loss and not ends.isdisjoint(lines[one.elements[0] - 1])

    def _new_place(self, elements: tuple[int, ...], spread: bool) -> tuple[tuple[int, ...], Point | None, str]:
        geometry, names, numbers = self._geometry, self._names, tuple(element + 1 for element in elements)
        if spread:
            return numbers, centre(geometry, elements), place_of(geometry, names, elements)
        if geometry and len(elements) > 1 and max(elements) - min(elements) < len(elements):  # neighbours
            names_of = [place_of(geometry, names, elements)]
        else:
            names_of = [place_of(geometry, names, [element]) for element in elements[:PLACES_NAMED]]
            names_of += [f"one of {len(elements) - PLACES_NAMED} others"] * (len(elements) > PLACES_NAMED)
        return numbers, centre(geometry, elements[:1]), "; or ".join(names_of)


def element_estimate(posterior: Posterior, elements: int) -> Estimate:
    """What the posterior says of each element."""
    shares = defaultdict(list)
    for one, probability in posterior:
        for cause in one.having(Loss) if probability > 1e-4 else ():
            shares[cause].append((probability, one, cause))
    sums = np.zeros((4, elements))
    for cause, found in shares.items():
        sums[:, cause.elements] += sum(share for share, _, _ in found) * np.array([1, *_interval(found)])[:, None]
    probability, (low, size, high) = sums[0], sums[1:] / np.maximum(sums[0], 1e-300)
    return Estimate(sums[2], probability.clip(max=1), size, low, high)


def _trust(leader: Explanation, cause: Structural) -> float:
    """The posterior holds only what the search found. Where that is least likely to be all, no finding is sure.

    Such are the minor causes beside a large one, any but the largest in a rough fit, and all in a crowd.
    """
    assert leader.fit
    causes, sized = leader.having(Structural), [one for one in leader.sizes if one.has_size]
    effects = dict.fromkeys(causes, float(np.linalg.norm(leader.fit.change)))
    for one, slope in zip(sized, leader.fit.slopes, strict=True):
        if one in effects and (size := leader.sizes[one]) < 0.9:
            effects[one] = float(np.linalg.norm(slope)) * size * (1 - size)
    share, rough = effects[cause] / (max(effects.values()) + 1e-300), bool(leader.having(Scatter))
    return TRUST_IN_DOUBT if share < (1 if rough else MINOR) or len(causes) + rough > 3 else 1.0


def _rivals(posterior: Posterior, leader: Explanation, cause: Loss) -> list[Loss]:
    """The single elements that could stand in the place of this one, the likeliest first."""
    others = [other for other in leader.having(Structural) if other != cause]
    chances: dict[tuple[int, ...], float] = defaultdict(float)
    for one, probability in posterior:
        own = [each for each in one.established(Structural) if not any(_same(each, other) for other in others)]
        if len(own) == 1 and isinstance(own[0], Loss) and len(own[0].elements) == 1:
            chances[own[0].elements] += probability
    chances[cause.elements] += 1e-300
    ranked = sorted(chances, key=lambda elements: -chances[elements])[:MOST_CANDIDATES]
    return [
        Loss(elements, odds=1.0) for elements in ranked if chances[elements] >= CANDIDATE_SHARE * chances[ranked[0]]
    ]


def _same(cause: Cause, other: Cause) -> bool:
    """Whether an inspector who is sent to the one would find the other."""
    if isinstance(cause, Loss) and isinstance(other, Loss):
        shared = len(set(cause.elements) & set(other.elements))
        return 2 * shared >= max(min(len(cause.elements), len(other.elements)), 1)
    if isinstance(cause, Support) and isinstance(other, Support):
        return cause.at == other.at if cause.at else cause.conflicts(other)
    return cause == other


def _alike(cause: Cause, other: Cause) -> bool:
    """Whether their sizes mean the same."""
    if isinstance(cause, Loss) and isinstance(other, Loss):
        return cause.elements == other.elements or min(len(cause.elements), len(other.elements)) > 1
    return cause == other


def _interval(found: Sequence[tuple[float, Explanation, Structural]]) -> tuple[float, float, float]:
    """The low end, mean and high end of a stated loss over several explanations."""
    rows = []
    for probability, one, cause in found:
        size = one.sizes[cause]
        margin = NORMAL_95 * np.hypot(one.deviations[cause], SIZE_ERROR * size * (1 - size))
        sizes = np.clip([size - margin, size, size + margin], cause.SIZES[0], cause.SIZES[-1]).tolist()
        stated = [1.0] * 3 if isinstance(cause, Removal) else sorted(map(cause.stated_loss, sizes))
        rows.append([probability + 1e-300, *stated])
    weights, low, size, high = np.transpose(rows)
    weights /= weights.sum()
    mean = weights @ size
    between = NORMAL_95**2 * (size - mean) ** 2
    below, above = (np.sqrt(weights @ ((end - size) ** 2 + between)) for end in (low, high))
    return float(max(mean - below, low.min())), float(mean), float(min(mean + above, high.max()))
