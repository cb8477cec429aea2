"""Predictions as a picture: the structure with its findings marked, and a bar for each element."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paraaf_keras.reports.drawing import Drawing
from paraaf_keras.reports.figures import save_figure
from paraaf_keras.reports.marks import finding_colour, finding_marks
from paraaf_keras.reports.sheet import Sheet, paragraphs_height, write_paragraphs
from paraaf_keras.runtime.results import Prediction

if TYPE_CHECKING:
    from paraaf_keras.runtime.card import ModelCard

VERDICT_COLOURS = {"damaged": "#b3261e", "no_damage_found": "#1b6e3c", "cannot_tell": "#9a6700"}
WIDTH, TITLE, BARS = 11.0, 0.5, 2.4  # inches
SHOWN_PROBABILITY = 0.2  # other elements get no interval


def plot_predictions(predictions: Sequence[Prediction], card: "ModelCard", path: str | Path) -> None:
    """Write a PNG, SVG or PDF file with a row for each prediction."""
    drawing = Drawing(card.geometry, card.element_names, card.sensors)
    rows = [_Row(prediction, drawing) for prediction in predictions]
    top = sum(row.height for row in rows)
    figure = Figure((WIDTH, top))
    for row in rows:
        row.draw(figure, top)
        top -= row.height
    save_figure(figure, path)


class _Row:
    """Words and bars go under a wide structure, and beside any other."""

    def __init__(self, prediction: Prediction, drawing: Drawing) -> None:
        self.prediction, self.drawing = prediction, drawing
        self.dead = {*prediction.missing_sensors, *(fault.channel for fault in prediction.faults)}
        self.words = [*drawing.key(prediction.findings, self.dead), (prediction.reason, "#1f2933")]
        self.drawing_width, self.left = (WIDTH, 0.2) if drawing.is_wide else (5.2, 5.4)
        self.drawing_height = drawing.height(self.drawing_width)
        self.words_height = paragraphs_height(self.words, WIDTH - self.left)
        self.above_words = TITLE + self.drawing_height * drawing.is_wide
        self.height = max(TITLE + self.drawing_height, self.above_words + self.words_height + BARS + 0.3) + 0.2

    def draw(self, figure: Figure, top: float) -> None:
        prediction, size = self.prediction, figure.get_size_inches()
        title = f"Case {prediction.case}: {prediction.verdict.replace('_', ' ')}"
        style = {"color": VERDICT_COLOURS[prediction.verdict], "fontsize": 13, "fontweight": "bold", "ha": "center"}
        figure.text(0.5, (top - 0.35) / size[1], title, style, parse_math=False)
        sheet = Sheet(figure, (0, top - TITLE - self.drawing_height, self.drawing_width, self.drawing_height))
        self.drawing.draw(sheet, finding_marks(prediction.findings, self.drawing.element_names), self.dead)
        write_paragraphs(figure, self.words, self.left, top - self.above_words, WIDTH - self.left)
        if len(prediction.stiffness_loss):
            bottom = top - self.above_words - self.words_height - BARS + 0.15
            box = np.array([self.left + 0.75, bottom, WIDTH - self.left - 0.95, BARS - 0.5]) / np.tile(size, 2)
            _draw_bars(figure.add_axes(tuple(box)), prediction)


def _draw_bars(axes: Axes, prediction: Prediction) -> None:
    loss, numbers = prediction.stiffness_loss, np.arange(1, len(prediction.stiffness_loss) + 1)
    colours = np.full(len(loss), "#9aa5b1")
    for finding in reversed(prediction.findings):
        colours[np.array(finding.elements, dtype=int) - 1] = finding_colour(finding)
    tall = loss > 0.001
    axes.bar(numbers[tall], loss[tall], color=colours[tall], edgecolor=colours[tall], linewidth=0.6)
    if (likely := prediction.probability >= SHOWN_PROBABILITY).any():
        intervals = numbers[likely], prediction.low[likely], prediction.high[likely]
        axes.vlines(*intervals, "#1f2933", linewidth=1, label="90% interval, if damaged")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), frameon=False, fontsize=8)
    if prediction.verdict == "cannot_tell":
        axes.set_title("Not to be relied on", fontsize=9, loc="left", color=VERDICT_COLOURS["cannot_tell"])
    limit = max(0.3, 1.05 * loss.max(), 1.05 * prediction.high[likely].max(initial=0))
    axes.set(xlabel="element", ylabel="expected loss", xlim=(0.3, len(loss) + 0.7), ylim=(0, limit))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
