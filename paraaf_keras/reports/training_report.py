"""report.html: what a trained model can and cannot do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.drawing import Drawing
from paraaf_keras.reports.figures import figure_svg
from paraaf_keras.reports.marks import AMBER, BLUE, RED, Mark, finding_marks, named
from paraaf_keras.reports.pages import render_page
from paraaf_keras.reports.pen import GREY, INK
from paraaf_keras.reports.readiness import GONE, Readiness, hard_to_see, judge_readiness
from paraaf_keras.runtime.assessment import Assessment
from paraaf_keras.runtime.results import Prediction
from paraaf_keras.structures.places import place_of
from paraaf_keras.structures.updating import Tuning

if TYPE_CHECKING:
    from paraaf_keras.runtime.card import ModelCard

Curves = Mapping[str, Mapping[str, Sequence[float]]]
SCATTER_CASES = 1500
SCATTER_POINTS = 50_000
ROWS = 200  # of a table of elements
NAMED_ON_DRAWING = 6
GROUP_COLOURS = (BLUE, AMBER, "#7b1fa2", "#00838f", "#ad1457", "#6d4c41")


def training_report(
    card: "ModelCard",
    assessment: Assessment,
    curves: Curves,
    tuning: Tuning | None,
    samples: int,
    readiness: Readiness | None = None,
) -> str:
    """The page, as one file that needs no network."""
    drawing = Drawing(card.geometry, card.element_names, card.sensors)
    groups = card.look_alikes()
    blind, faint = hard_to_see(card)

    def views(draw: Callable[..., Figure], *about: object) -> list[str]:
        """For a phone, and if the structure is wide, for a desktop."""
        return [figure_svg(draw(drawing, *about, width)) for width in (4.4, 9)[: 1 + drawing.is_wide]]

    return render_page(
        "report.html",
        card=card,
        max_loss=card.max_loss,
        readiness=readiness or judge_readiness(card, assessment, tuning),
        assessment=assessment,
        samples=samples,
        tuning=tuning,
        shape_noise=np.linalg.norm(card.noise.shape_deviations(card.reference.shapes), axis=1).mean(),
        accuracy=[figure_svg(chart(assessment)) for chart in (_scatter, _reliability)],
        unseen=[
            (number, _place(card, [number]), card.detectable_loss[number - 1]) for number in (blind + faint)[:ROWS]
        ],
        unseen_count=len(blind + faint),
        look_alikes=[(group, named(group, card.element_names, "or", most=8)) for group in groups[:ROWS]],
        look_alike_count=len(groups),
        unseen_drawing=views(_unseen, blind, faint, card.max_loss),
        look_alike_drawing=views(_alike, groups) if groups else [],
        detectable=figure_svg(_detectable(card.detectable_loss, card.max_loss)),
        examples=[views(_example, *example) for example in assessment.examples],
        curves=[figure_svg(figure) for figure in _curves(curves)],
        gone=GONE,
    )


def _place(card: "ModelCard", elements: Sequence[int]) -> str:
    return place_of(card.geometry, card.element_names, [number - 1 for number in elements])


def _unseen(drawing: Drawing, blind: list[int], faint: list[int], max_loss: float, width: float) -> Figure:
    """The first few are named on the drawing itself."""
    marks = [Mark(faint, AMBER), Mark(blind, RED)]
    for number in (blind + faint)[: NAMED_ON_DRAWING * drawing.to_scale]:
        marks.append(Mark([number], RED if number in blind else AMBER, (drawing.element_names[number - 1],)))
    key = [
        (f"Red: can be missed even when gone ({len(blind):,})", RED) if blind else None,
        (f"Amber: a loss of {max_loss:.0%} can be missed ({len(faint):,})", AMBER) if faint else None,
        (f"Grey: a loss of {max_loss:.0%} or less is found", GREY),
    ]
    return drawing.marked(marks, list(filter(None, key)), width=width)


def _alike(drawing: Drawing, groups: list[tuple[int, ...]], width: float) -> Figure:
    marks, key = [], []
    for letter, colour, group in zip(ascii_uppercase, GROUP_COLOURS, groups, strict=False):
        marks += [Mark(group, colour), *(Mark([number], colour, (letter,)) for number in {group[0], group[-1]})]
        key.append((f"{letter}: {named(group, drawing.element_names, 'or')}", colour))
    return drawing.marked(marks, key, width=width)


def _example(drawing: Drawing, prediction: Prediction, true: Floats, width: float) -> Figure:
    worst = np.argsort(-true)[: min(np.count_nonzero(true), 4)]
    truth = "; ".join(f"{true[index]:.0%} in {drawing.element_names[index]}" for index in worst)
    key = [(f"True: {truth}. Verdict: {prediction.verdict}", INK), *drawing.key(prediction.findings)]
    return drawing.marked(finding_marks(prediction.findings, drawing.element_names), key, width=width)


def _chart(title: str, x: str, y: str, width: float = 4.4, height: float = 3.6) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    axes = figure.add_axes((0.8 / width, 0.55 / height, 1 - 1 / width, 1 - 0.9 / height), xlabel=x, ylabel=y)
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _against_diagonal(title: str, x: str, y: str, top: float) -> tuple[Figure, Axes]:
    figure, axes = _chart(title, x, y)
    axes.update_datalim([(0, 0), (top, top)])
    axes.axline((0, 0), slope=1, color="#7b8794", linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes


def _scatter(assessment: Assessment) -> Figure:
    title = "Predicted against true, a point an element"
    figure, axes = _against_diagonal(title, "true loss", "predicted loss", assessment.true.max())
    cases = min(SCATTER_CASES, SCATTER_POINTS // assessment.true.shape[1])
    true, predicted = assessment.true[:cases].ravel(), assessment.estimate.stiffness_loss[:cases].ravel()
    axes.plot(true, predicted, ".", markersize=3, alpha=0.25, color=BLUE, rasterized=True)
    return figure


def _reliability(assessment: Assessment) -> Figure:
    figure, axes = _against_diagonal("Are the probabilities right?", "stated probability", "share truly damaged", 1)
    axes.plot(*assessment.reliability()[:2], "o-", color=BLUE)
    return figure


def _detectable(losses: Floats, max_loss: float) -> Figure:
    figure, axes = _chart("The red line is the largest trained loss", "element", "smallest detectable loss", height=2.8)
    edges = np.arange(len(losses) + 1) + 0.5
    axes.stairs(np.fmin(losses, 1), edges, fill=True, color="#7b8794", rasterized=len(losses) > ROWS)
    axes.axhline(max_loss, color=RED, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _curves(curves: Curves) -> Iterator[Figure]:
    """A chart for each stage, with its layers one after another."""
    for stage, labels in groupby(curves, lambda label: label.split()[0]):
        fits = list(labels)
        figure, axes = _chart(stage + ", layer by layer" * (len(fits) > 1), "epoch", "squared error", height=2.6)
        for name, legend in (("error", "training"), ("val_error", "validation")):
            errors = np.concatenate([curves[fit][name] for fit in fits])
            axes.plot(np.arange(len(errors)) + 1, errors, ".-", markersize=4, label=legend)
        for end in np.cumsum([len(curves[fit]["error"]) for fit in fits[:-1]]):
            axes.axvline(end + 0.5, color="#d9dee3")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter("{x:.3g}")
        axes.legend(frameon=False)
        yield figure
