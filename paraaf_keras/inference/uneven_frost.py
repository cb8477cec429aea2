"""Frost that reaches one part before the others. The rest then looks softer, or a bearing seized."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from math import hypot, log, pi, sqrt
from typing import ClassVar

from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause, Loss, Seizure, Sizes
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.posterior import Explanation, Posterior

LEAST_SHARE = 0.2  # of the elements: no frost spares a smaller part alone
HARDENING = 3.0  # frost changes a bearing's rubber so many times more than it does a deck
NEGLIGIBLE = -6.0  # log odds


@dataclass(frozen=True)
class UnevenFrost(Cause):
    """A harmless cause that changes the modes just `like` a damage."""

    SIZES: ClassVar[Sizes] = (0.0, 1.0)

    like: Cause


def with_uneven_frost(posterior: Posterior, expectation: Expectation, elements: int) -> Posterior:
    """Each explanation gains a twin with frost in place of the damages that frost could give. Only their priors differ.

    A softer support is never one of them. In weather that the baseline lacks, nothing says how far a bearing may
    harden, so there every seizure is put down to frost.
    """
    least = max(LEAST_SHARE * elements, 2)

    def rivals(one: Explanation) -> Iterator[Explanation]:
        yield (one := _as_frost(one, one.having(Seizure)) if len(expectation.unseen) else one)
        if expectation.frost_contrast:
            wide = [cause for cause in one.having(Loss) if cause.has_size and len(cause.elements) >= least]
            odds = {cause: _log_odds(one, cause, expectation.frost_contrast) for cause in wide + one.having(Seizure)}
            if likely := {cause: value for cause, value in odds.items() if value > NEGLIGIBLE}:
                yield _as_frost(one, likely, sum(likely.values()))

    return Posterior([rival for one in posterior.explanations for rival in rivals(one)])


def _log_odds(one: Explanation, cause: Loss | Seizure, contrast: float) -> float:
    """Of frost over damage, at the size that was fitted. The sizes that frost gives are half-normal."""
    level = hypot(contrast * (HARDENING if isinstance(cause, Seizure) else 1), one.deviations[cause])
    small_damage = cause.SHARES[1] / cause.SIZES[1]  # the density of its prior
    return log(priors.UNEVEN_FROST * sqrt(2 / pi) / level / small_damage) - (one.sizes[cause] / level) ** 2 / 2


def _as_frost(one: Explanation, causes: Collection[Cause], log_odds: float = 0.0) -> Explanation:
    sizes, deviations = (
        {UnevenFrost(cause, odds=cause.odds) if cause in causes else cause: value for cause, value in values.items()}
        for values in (one.sizes, one.deviations)
    )
    return replace(one, sizes=sizes, deviations=deviations, log_evidence=one.log_evidence + log_odds)
