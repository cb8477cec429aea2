"""report.html: what a trained model can and cannot do."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paraaf_keras.reports.drawing import Drawing
from paraaf_keras.reports.figures import draw_damage, figure_svg
from paraaf_keras.reports.pages import render_page
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.assessment import Assessment
from paraaf_keras.runtime.card import Card
from paraaf_keras.structures.updating import Tuning

Curves = Mapping[str, Mapping[str, Sequence[float]]]
SCATTER_CASES = 1500
SCATTER_POINTS = 150_000


def training_report(card: Card, assessment: Assessment, curves: Curves, tuning: Tuning | None, samples: int) -> str:
    """The page, as one file that needs no network."""
    return render_page(
        "report.html",
        card=card,
        assessment=assessment,
        samples=samples,
        assumptions=reasons.assumptions(card, card.baseline_cases),
        hidden=(np.flatnonzero(card.detectable_loss > card.evidence.max_loss) + 1).tolist(),
        tuning=tuning,
        shape_noise=np.linalg.norm(card.noise.shape_deviations(card.reference.shapes), axis=1).mean(),
        accuracy=figure_svg(_accuracy(assessment)),
        detectable=figure_svg(_detectable(card)),
        examples=[
            figure_svg(Drawing(card.geometry, card.element_names, card.sensors).figure(prediction.findings))
            for prediction, _ in assessment.examples
        ],
        curves=figure_svg(_curves(curves)),
    )


def _accuracy(assessment: Assessment) -> Figure:
    figure = Figure((11, 4.4), layout="constrained")
    scatter, reliability = figure.subplots(1, 2)
    cases = min(SCATTER_CASES, SCATTER_POINTS // assessment.true.shape[1])
    true, predicted = assessment.true[:cases].ravel(), assessment.estimate.stiffness_loss[:cases].ravel()
    scatter.plot(true, predicted, ".", markersize=3, alpha=0.25, color="#1565c0", rasterized=True)
    scatter.set(xlabel="true loss", ylabel="predicted loss", title="Predicted against true, a point an element")
    stated, observed, _ = assessment.reliability()
    reliability.plot(stated, observed, "o-", color="#1565c0")
    reliability.set(xlabel="stated probability", ylabel="share truly damaged", title="Are the probabilities right?")
    for axes in (scatter, reliability):
        axes.axline((0, 0), slope=1, color="#7b8794", linewidth=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _detectable(card: Card) -> Figure:
    figure, limit = Figure((11, 4.4), layout="constrained"), card.evidence.max_loss
    if card.geometry:
        structure, bars = figure.subplots(1, 2, width_ratios=(1, 2))
        draw_damage(structure, card.geometry, card.detectable_loss, "", limit)
    else:
        bars = figure.subplots()
    bars.stairs(card.detectable_loss, np.arange(len(card.element_names) + 1) + 0.5, fill=True, color="#7b8794")
    bars.axhline(limit, color="#b3261e", linewidth=1, label="largest trained loss")
    bars.set(xlabel="element", ylabel="smallest detectable loss")
    bars.xaxis.set_major_locator(MaxNLocator(integer=True))
    bars.yaxis.set_major_formatter(PercentFormatter(1))
    bars.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _curves(curves: Curves) -> Figure:
    """A panel for each stage, with its layers one after another."""
    stages = {stage: list(fits) for stage, fits in groupby(curves, lambda label: label.split()[0])}
    figure = Figure((11, 3), layout="constrained")
    for axes, (stage, fits) in zip(figure.subplots(1, len(stages), squeeze=False)[0], stages.items(), strict=True):
        for name, legend in (("error", "training"), ("val_error", "validation")):
            errors = np.concatenate([curves[fit][name] for fit in fits])
            axes.plot(np.arange(len(errors)) + 1, errors, ".-", markersize=4, label=legend)
        for end in np.cumsum([len(curves[fit]["error"]) for fit in fits[:-1]]):
            axes.axvline(end + 0.5, color="#d9dee3")
        axes.set(title=stage if len(fits) == 1 else f"{stage}, layer by layer", xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    figure.axes[0].set_ylabel("squared error a sample")
    figure.axes[0].legend(frameon=False)
    return figure
