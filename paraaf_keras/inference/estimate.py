"""The network's answer, and the damages that it amounts to."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.causes import flexibility
from paraaf_keras.inference.screen import ONE_DAMAGE, Screen

NORMAL_95 = 1.645  # standard deviations to either end of a 90% interval
LISTED_PROBABILITY = 0.5  # findings after the first need this much
ENOUGH_PROBABILITY = 0.9  # a finding lists rivals until the damage is this probably among them
RIVAL_SHARE = 0.1  # of the leading element's probability
LOOK_ALIKE_SHARE = 0.02
LEAD_PROBABILITY = 0.1  # an element below this starts no finding but the first
RIVAL_COSINE = 0.5


class Estimate(NamedTuple):
    """Each field is (..., elements). `low` to `high` is the 90% interval of the loss, if damaged."""

    stiffness_loss: Floats
    probability: Floats
    loss_if_damaged: Floats
    low: Floats
    high: Floats

    def widened(self, factors: Floats, max_loss: float) -> "Estimate":
        """The same estimate with intervals `factors` (elements,) times as wide."""
        low, high = (self.loss_if_damaged + factors * (end - self.loss_if_damaged) for end in (self.low, self.high))
        return self._replace(low=np.maximum(low, 0), high=np.minimum(high, max_loss))


class Damage(NamedTuple):
    """A loss in one of some elements (from 0), the likeliest first."""

    elements: tuple[int, ...]
    probability: float
    loss: float
    low: float
    high: float


def find_damages(estimate: Estimate, screen: Screen, max_loss: float) -> list[Damage]:
    """Group one case's elements around the most probable ones. The damages come most probable first."""
    probability = estimate.probability
    least = LOOK_ALIKE_SHARE * min(probability.item(probability.argmax()), LISTED_PROBABILITY)
    (candidates,) = (probability >= least).nonzero()
    chances = dict(zip(candidates.tolist(), probability[candidates].tolist(), strict=True))
    waiting = sorted(chances, key=chances.__getitem__, reverse=True)
    damages: list[Damage] = []
    while waiting and (not damages or chances[waiting[0]] >= LEAD_PROBABILITY):
        group = _group(waiting, chances, estimate, screen)
        damages += _describe(group, chances, estimate, max_loss)
        waiting = [element for element in waiting if element not in group]
    damages.sort(key=lambda damage: (-damage.probability, -damage.loss))
    return [damages[0], *(damage for damage in damages[1:] if damage.probability >= LISTED_PROBABILITY)]


def _group(waiting: list[int], chances: dict[int, float], estimate: Estimate, screen: Screen) -> list[int]:
    """The first waiting element, its look-alikes, and similar rivals until the damage is probably among them."""
    lead, least = waiting[0], LOOK_ALIKE_SHARE * chances[waiting[0]]
    similar = [i for i in waiting[1:] if chances[i] >= least and screen.cosines(lead).item(i) > RIVAL_COSINE]
    if not similar:
        return [lead]
    signal = screen.strengths.item(lead) * flexibility(estimate.loss_if_damaged.item(lead))
    alike = screen.look_alikes(lead, signal)
    group = [lead, *(element for element in similar if alike[element])]
    total = sum(chances[element] for element in group)
    for element in similar:
        if total >= ENOUGH_PROBABILITY or chances[element] < RIVAL_SHARE * chances[lead]:
            break
        if not alike[element] and total + chances[element] < ONE_DAMAGE:
            group.append(element)
            total += chances[element]
    return group


def _describe(group: list[int], chances: dict[int, float], estimate: Estimate, max_loss: float) -> list[Damage]:
    """The damage in a group; or several, if its probabilities add up to more than one damage can give."""
    total = weighted = squares = below = above = 0.0
    for element in group:
        chance, loss = chances[element], estimate.loss_if_damaged.item(element)
        total += chance
        weighted += chance * loss
        squares += chance * loss**2
        below += chance * (loss - estimate.low.item(element)) ** 2
        above += chance * (estimate.high.item(element) - loss) ** 2
    count = max(1, int(total + 0.3))
    # A damage that may be split over two look-alikes is one damage with the sum of their losses.
    size = min(weighted / min(total, count), max_loss)
    between = NORMAL_95**2 * max(squares - weighted**2 / total, 0)
    low, high = size - sqrt((between + below) / total), size + sqrt((between + above) / total)
    return count * [Damage(tuple(group), min(total / count, 1.0), size, max(low, 0.0), min(high, max_loss))]
