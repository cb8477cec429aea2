"""A prediction as a picture: the structure coloured by damage, beside a bar for each element."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.figures import DAMAGE_COLOURS, draw_damage, plain, save_figure
from paraaf_keras.runtime.card import Card
from paraaf_keras.runtime.reasons import listed
from paraaf_keras.runtime.results import Prediction

VERDICT_COLOURS = {"damaged": "#b3261e", "no_damage_found": "#1b6e3c", "cannot_tell": "#9a6700"}
ROW_SIZE = (11, 5)
SHOWN_PROBABILITY = 0.2  # other elements get no interval


def plot_predictions(predictions: Sequence[Prediction], card: Card, path: str | Path) -> None:
    """Write a PNG, SVG or PDF file with a row for each prediction."""
    figure = Figure((ROW_SIZE[0], ROW_SIZE[1] * len(predictions)), layout="constrained")
    for row, prediction in zip(figure.subfigures(len(predictions), squeeze=False)[:, 0], predictions, strict=True):
        draw_prediction(row, prediction, card)
    save_figure(figure, path)


def prediction_figure(prediction: Prediction, card: Card, true: Floats | None = None) -> Figure:
    """One prediction, with the `true` losses if they are known."""
    figure = Figure(ROW_SIZE, layout="constrained")
    draw_prediction(figure, prediction, card, true)
    return figure


def draw_prediction(figure: Figure | SubFigure, prediction: Prediction, card: Card, true: Floats | None = None) -> None:
    title = f"Case {prediction.case}: {prediction.verdict.replace('_', ' ')}"
    figure.suptitle(plain(title), color=VERDICT_COLOURS[prediction.verdict], fontweight="bold")
    figure.supxlabel(plain(textwrap.fill(prediction.reason, 150)), fontsize=9)
    if not len(prediction.stiffness_loss):
        return
    if card.geometry:
        structure, bars = figure.subplots(1, 2, width_ratios=(1, 2))
        draw_damage(structure, card.geometry, prediction.stiffness_loss, "", card.evidence.max_loss)
    else:
        bars = figure.subplots()
    _draw_bars(bars, prediction, card.evidence.max_loss, true)


def _draw_bars(axes: Axes, prediction: Prediction, limit: float, true: Floats | None) -> None:
    loss, numbers = prediction.stiffness_loss, np.arange(1, len(prediction.stiffness_loss) + 1)
    tall = np.abs(loss) > limit / 300
    colours = DAMAGE_COLOURS(loss[tall] / limit)
    axes.bar(numbers[tall], loss[tall], color=colours, edgecolor=colours)
    if (likely := prediction.probability >= SHOWN_PROBABILITY).any():
        axes.vlines(
            numbers[likely],
            prediction.low[likely],
            prediction.high[likely],
            "#1f2933",
            label="90% interval, if damaged",
        )
    if true is not None:
        axes.plot(numbers[true > 0], true[true > 0], "x", color="#1565c0", markersize=8, label="true loss")
    for rank, finding in enumerate(prediction.findings):
        sizes, label = [finding.stiffness_loss] * len(finding.elements), None if rank else "a finding's loss"
        axes.plot(finding.elements, sizes, "o", color="#1f2933", markersize=4, label=label)
        where = textwrap.shorten(listed(finding.elements, "or"), 40, placeholder=" ...")
        text = (
            f"element {where}: {finding.stiffness_loss:.0%} "
            f"({finding.low:.0%} to {finding.high:.0%}), probability {finding.probability:.2f}"
        )
        axes.text(0.01, 0.98 - 0.06 * rank, text, transform=axes.transAxes, va="top", fontsize=9)
    if prediction.verdict == "cannot_tell":
        axes.set_title("These estimates are not to be relied on", fontsize=10, color=VERDICT_COLOURS["cannot_tell"])
    axes.set(xlabel="element", ylabel="expected loss", xlim=(0.3, len(loss) + 0.7), ylim=(0, 1.3 * limit))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right", frameon=False, fontsize=9)
