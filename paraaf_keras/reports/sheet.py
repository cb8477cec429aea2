"""An area of a figure, measured in points, on which labels find room for themselves."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from paraaf_keras.arrays import Floats

POINTS_AN_INCH = 72
LETTER_WIDTH, LINE_HEIGHT = 0.62, 1.25  # as fractions of the font's size
FONT, SMALL_FONT = 9, 8
MOST_VECTORS = 2000  # more lines than this go into an SVG or PDF as one image
CELL = 2  # points
LABEL = 100.0  # the cost of covering a cell of another label, or of leaving the sheet, where a line's costs 1
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])

Paragraph = tuple[str, str]  # text and colour


def text_size(text: str, size: float) -> Floats:
    lines = text.splitlines() or [""]
    return size * np.array([LETTER_WIDTH * max(map(len, lines)), LINE_HEIGHT * len(lines)])


class Sheet:
    """The `box` (left, bottom, width, height) of a figure, in inches. Its text is never read as mathematics."""

    def __init__(self, figure: Figure, box: tuple[float, float, float, float]) -> None:
        self.size = POINTS_AN_INCH * np.array(box[2:])
        self.axes = figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2)))
        self.axes.set(xlim=(0, self.size[0]), ylim=(0, self.size[1]))
        self.axes.set_axis_off()
        self._taken = np.zeros((self.size // CELL + 1).astype(int))

    def lines(self, lines: Floats, **style: Any) -> None:
        """Draw (lines, 2 ends, 2)."""
        style.setdefault("capstyle", "round")
        style.setdefault("rasterized", len(lines) > MOST_VECTORS)
        self.axes.add_collection(LineCollection(list(lines), **style), autolim=False)
        steps = int(np.ptp(lines, axis=1).max(initial=0) / CELL) + 2
        self._take(np.linspace(lines[:, 0], lines[:, 1], steps).reshape(-1, 2), 1.0)

    def markers(self, points: Floats, marker: Any, size: float, **style: Any) -> None:
        self.axes.plot(*points.T, linestyle="", marker=marker, markersize=size, clip_on=False, **style)
        self._take((points[:, None] + size / 3 * DIRECTIONS).reshape(-1, 2), 3.0)

    def text(
        self, text: str, centre: Floats, size: float, padding: float = 0, left: bool = False, **style: Any
    ) -> None:
        """Write text, and keep other labels off it and its `padding`."""
        half = text_size(text, size) / 2
        x, side = (centre[0] - half[0], "left") if left else (centre[0], "center")
        self.axes.text(x, centre[1], text, fontsize=size, ha=side, va="center", parse_math=False, **style)
        self._taken[self._cells(centre - half - padding, centre + half + padding - CELL)] = LABEL

    def room(
        self, text: str, size: float, beside: Floats, gaps: tuple[float, ...], first: int = 0, most: float = np.inf
    ) -> Floats | None:
        """The centre for a label at one of the `gaps` from a point, where it covers no label and the fewest lines.

        `DIRECTIONS[first]` wins a tie. There is no room if the cost of the best is `most` or more.
        """
        half, directions = text_size(text, size) / 2, np.roll(DIRECTIONS, -first, axis=0)
        best, least = None, most
        for gap in gaps:
            for centre in beside + directions * (half + gap / np.linalg.norm(directions, axis=1, keepdims=True)):
                covered = self._taken[self._cells(centre - half, centre + half)]
                inside = (centre >= half).all() and (centre + half <= self.size).all()
                if inside and covered.max(initial=0) < LABEL and (cost := covered.sum() + gap / 2) < least:
                    best, least = centre, cost
        return best

    def _take(self, points: Floats, cost: float) -> None:
        cells = tuple((points // CELL).astype(int).clip(0, np.array(self._taken.shape) - 1).T)
        self._taken[cells] = np.maximum(self._taken[cells], cost)

    def _cells(self, low: Floats, high: Floats) -> tuple[slice, ...]:
        return tuple(map(slice, np.maximum(low // CELL, 0).astype(int), np.maximum(high // CELL + 1, 0).astype(int)))


def wrap(text: str, letters: int, **limits: Any) -> str:
    """Break text into lines, but never between a number and its metres."""
    return textwrap.fill(re.sub(r"(?<=\d) m\b", "\0m", text), letters, **limits).replace("\0", " ")


def _wrapped(paragraphs: Sequence[Paragraph], width: float) -> list[Paragraph]:
    letters = int((width - 0.1) * POINTS_AN_INCH / FONT / 0.56)
    return [(wrap(text, letters), colour) for text, colour in paragraphs]


def _inches(text: str) -> float:
    return (text.count("\n") + 1.4) * FONT * LINE_HEIGHT / POINTS_AN_INCH


def paragraphs_height(paragraphs: Sequence[Paragraph], width: float) -> float:
    return sum(_inches(text) for text, _ in _wrapped(paragraphs, width))


def write_paragraphs(figure: Figure, paragraphs: Sequence[Paragraph], left: float, top: float, width: float) -> None:
    """Wrapped text from a corner downwards. Lengths are in inches."""
    for text, colour in _wrapped(paragraphs, width):
        x, y = np.array([left + 0.05, top - 0.03]) / figure.get_size_inches()
        figure.text(x, y, text, fontsize=FONT, color=colour, va="top", parse_math=False)
        top -= _inches(text)
