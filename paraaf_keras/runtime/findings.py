"""From each element's estimate to a short list of damages."""

from math import sqrt

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.evidence import NORMAL_95, Evidence, flexibility, loss_of
from paraaf_keras.runtime.graph import Estimate
from paraaf_keras.runtime.results import Finding

LISTED_PROBABILITY = 0.5  # findings after the first need this much
LEAD_PROBABILITY = 0.1  # an element below this starts no finding but the first
LOOK_ALIKE_SHARE = 0.02  # of the leading element's probability
RIVAL_SHARE = 0.1
RIVAL_COSINE = 0.5
ENOUGH_PROBABILITY = 0.9
ONE_DAMAGE = 1.2  # probabilities that add up to more belong to two damages


def find_damages(estimate: Estimate, evidence: Evidence) -> tuple[Finding, ...]:
    """Group one case's elements around the most probable ones. The findings come most probable first."""
    probability = estimate.probability
    least = LOOK_ALIKE_SHARE * min(probability.item(probability.argmax()), LISTED_PROBABILITY)
    (candidates,) = (probability >= least).nonzero()
    chances = dict(zip(candidates.tolist(), probability[candidates].tolist(), strict=True))
    waiting = sorted(chances, key=chances.__getitem__, reverse=True)
    findings: list[Finding] = []
    while waiting and (not findings or chances[waiting[0]] >= LEAD_PROBABILITY):
        group = _group(waiting, chances, estimate, evidence)
        findings += _describe(group, chances, estimate, evidence.max_loss)
        waiting = [element for element in waiting if element not in group]
    findings.sort(key=lambda finding: (-finding.probability, -finding.stiffness_loss))
    return (findings[0], *(finding for finding in findings[1:] if finding.probability >= LISTED_PROBABILITY))


def estimate_single_damage(whitened: Floats, evidence: Evidence) -> Estimate:
    """The posterior, given that just one element is damaged."""
    signal, likelihood = evidence.single_damage(whitened)
    weights = np.exp(likelihood - likelihood.max()) / np.maximum(evidence.reach, np.sqrt(2 * np.pi))
    probability = weights / weights.sum()
    loss, low, high = (
        loss_of(np.clip(signal + offset, 0, evidence.reach) / evidence.strengths)
        for offset in (0, -NORMAL_95, NORMAL_95)
    )
    return Estimate(probability * loss, probability, loss, low, high)


def _group(waiting: list[int], chances: dict[int, float], estimate: Estimate, evidence: Evidence) -> list[int]:
    """The first waiting element, its look-alikes, and similar rivals until the damage is probably among them."""
    lead, least = waiting[0], LOOK_ALIKE_SHARE * chances[waiting[0]]
    similar = [i for i in waiting[1:] if chances[i] >= least and evidence.cosines.item(lead, i) > RIVAL_COSINE]
    if not similar:
        return [lead]
    signal = evidence.strengths.item(lead) * flexibility(estimate.loss_if_damaged.item(lead))
    alike = evidence.look_alikes(lead, signal)
    group = [lead, *(element for element in similar if alike[element])]
    total = sum(chances[element] for element in group)
    for element in similar:
        if total >= ENOUGH_PROBABILITY or chances[element] < RIVAL_SHARE * chances[lead]:
            break
        if not alike[element] and total + chances[element] < ONE_DAMAGE:
            group.append(element)
            total += chances[element]
    return group


def _describe(group: list[int], chances: dict[int, float], estimate: Estimate, max_loss: float) -> list[Finding]:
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
    elements = tuple([element + 1 for element in group])
    return count * [Finding(elements, min(total / count, 1.0), size, max(low, 0.0), min(high, max_loss))]
