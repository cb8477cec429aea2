"""Building the tables and the thresholds, from a structure's physics or from a labelled data set."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import Cause, Loss, Mass, Removal, Structural, flexibility
from paraaf_keras.inference.healthy import HealthyState
from paraaf_keras.inference.likelihood import Response
from paraaf_keras.inference.measurement import Measurement
from paraaf_keras.inference.screen import SCORE_FALSE_ALARMS, SIGNAL_FALSE_ALARMS, Limits, Screen
from paraaf_keras.inference.tables import Path, Tables, gains, products
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.pairing import turned_back
from paraaf_keras.modal.types import Modes

MOST_EXACT_ELEMENTS = 600  # of more, one member changes the modes so little that its slope gives the direction
MOST_VALUES = 12_000_000
SLOPE_REACH = 0.8  # the loss up to which a slope is followed
RUN_SIZES = (0.0, 0.3, 0.6, 0.92)
HEALTHY_DRAWS = 40_000
DRAW_WORK = 6e9  # multiplications


def from_physics(
    causes: Sequence[Structural],
    response: Response,
    reference: Modes,
    max_loss: float,
    single_changes: Callable[[float], Floats],
) -> tuple[list[Cause], Tables]:
    """`causes` begin with each element's loss. For a large structure, `single_changes` gives theirs all at once."""
    elements = sum(type(cause) is Loss and len(cause.elements) == 1 for cause in causes)
    entries = reference.frequencies.size + reference.shapes.size

    def path(cause: Structural, sizes: Sequence[float]) -> Path:
        modes = [response.modes([cause], np.array([[size]]), reference) for size in sizes if size]
        frequencies, shapes = (np.concatenate(part) for part in zip(*modes, strict=True))
        changes = np.nan_to_num(modal_change(frequencies, turned_back(shapes, reference), reference))
        return sizes, np.vstack([np.zeros((len(sizes) - len(changes), entries)), changes])

    def slope(cause: Loss) -> Path:
        return (0, SLOPE_REACH), np.outer([0, flexibility(SLOPE_REACH)], secants[list(cause.elements)].sum(axis=0))

    nodes = sum(len(_sizes(cause, max_loss)) for cause in causes)
    if elements > MOST_EXACT_ELEMENTS or nodes * entries > MOST_VALUES:
        secants = single_changes(max_loss) / flexibility(max_loss)
        causes = _within_budget([cause for cause in causes if not isinstance(cause, Removal)], elements, entries)
        paths = [slope(one) if isinstance(one, Loss) else path(one, one.SIZES[::2]) for one in causes]
        return _with_gains(causes, paths, np.empty((elements, 0), np.float32), reference)
    paths = [path(cause, _sizes(cause, max_loss)) for cause in causes]
    half, most = flexibility(max_loss / 2), flexibility(max_loss)
    halves = np.array([path(cause, [max_loss / 2])[1][0] for cause in causes[:elements]])
    curvature = (halves - half / most * np.array([full[1] for _, full in paths[:elements]])) / (half * (half - most))
    return _with_gains(causes, paths, curvature.astype(np.float32), reference)


def from_terms(linear: Floats, quadratic: Floats, max_loss: float, reference: Modes) -> tuple[list[Cause], Tables]:
    """For elements whose change is linear * x + quadratic * x², in their added flexibility x."""
    causes, most = (
        [Loss((element,), odds=priors.ELEMENT / len(linear)) for element in range(len(linear))],
        flexibility(max_loss),
    )
    paths: list[Path] = [((0, max_loss), np.outer([0, 1], change)) for change in linear * most + quadratic * most**2]
    return _with_gains(causes, paths, quadratic.astype(np.float32), reference)


def fitted_terms(changes: Floats, losses: Floats) -> tuple[Floats, Floats, Floats]:
    """The linear and quadratic terms that fit complete samples, and what they leave of each."""
    added, elements = flexibility(losses), losses.shape[1]
    design, most = np.hstack([added, added**2]), added.max()
    # Where an element has only one size of loss, a little ridge leaves its change to the linear term.
    ridge = np.repeat([1e-9, 1e-4 * most**2], elements) * (added**2).sum(axis=0).mean()
    inverse = np.linalg.inv(design.T @ design + np.diag(ridge))
    terms = inverse @ (design.T @ changes)
    left = changes - design @ terms
    # The fit's own error would pass for signal, and make an element that no sensor sees look visible.
    halfway = np.hstack([np.eye(elements), most / 2 * np.eye(elements)])
    chance = np.vecdot(halfway @ inverse, halfway) * changes.shape[1]
    signal = np.sum(np.square(halfway @ terms) / (left.var(axis=0) + 1e-30), axis=1)
    shrunk = np.sqrt(np.maximum(1 - chance / (signal + 1e-30), 0.01))[:, None]
    return shrunk * terms[:elements], shrunk * terms[elements:], left


def signal_limit(tables: Tables) -> float:
    """By Bonferroni's bound, which needs no simulation of so rare an event."""
    return NormalDist().inv_cdf(1 - SIGNAL_FALSE_ALARMS / tables.structural)


def calibrated_screen(healthy: HealthyState, tables: Tables) -> Screen:
    """The quick test, with the limits that healthy measurements pass at the stated rates. It allows no slack."""
    usual = Measurement.usual(healthy)
    screen = Screen(usual, tables, Limits(np.inf, signal_limit(tables), 0), healthy.uniform_limit, bool(healthy.cases))
    deviations, factors = usual.expectation.deviations, usual.expectation.factors
    rng, elements = np.random.default_rng(0), tables.elements
    draws, scores = int(np.clip(DRAW_WORK / tables.changes[:elements].size, 4000, HEALTHY_DRAWS)), []
    for _ in range(draws // 1000):
        changes = deviations * rng.standard_normal((1000, len(deviations)), np.float32)
        changes += rng.standard_normal((1000, len(factors)), np.float32) @ factors
        scores.append(
            screen.score(np, products(np, screen.metric.dual(changes), tables.rays[:elements]) / screen.reach)
        )
    screen.limits = replace(screen.limits, score=float(np.quantile(scores, 1 - SCORE_FALSE_ALARMS)))
    return screen


def _sizes(cause: Structural, max_loss: float) -> Sequence[float]:
    if not cause.has_size:
        return cause.SIZES[:1]
    if isinstance(cause, Mass):
        return cause.SIZES[::2]
    if not isinstance(cause, Loss) or cause.name:
        return cause.SIZES
    if len(cause.elements) > 1:
        return RUN_SIZES
    return 0.0, max_loss, *(size for size in cause.SIZES if 1 - size < 0.7 * (1 - max_loss))


def _within_budget(causes: list[Structural], elements: int, entries: int) -> list[Structural]:
    """Every element's loss, and as many of the likeliest other causes as there is room for."""
    room = max(MOST_VALUES // entries - elements, 0) // 2
    return [*causes[:elements], *sorted(causes[elements:], key=lambda cause: -cause.odds)[:room]]


def _with_gains(
    causes: Sequence[Cause], paths: list[Path], curvature: Floats, reference: Modes
) -> tuple[list[Cause], Tables]:
    faults, fault_paths = gains(reference)
    causes = [*causes, *faults]
    return causes, Tables.of(causes, [*paths, *fault_paths], curvature)
