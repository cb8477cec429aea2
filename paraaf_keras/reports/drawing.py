"""The one drawing of a structure that every plot and page uses."""

import textwrap
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.figure import Figure

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.marks import RED, Mark, caption, finding_colour, finding_marks
from paraaf_keras.reports.pen import FAINT, INK, LISTED_ELEMENTS, Pen, line_weight
from paraaf_keras.reports.sheet import POINTS_AN_INCH, Paragraph, Sheet, paragraphs_height, write_paragraphs
from paraaf_keras.reports.view import View
from paraaf_keras.runtime.results import Finding
from paraaf_keras.structures.geometry import Geometry


class Drawing:
    """A plane or space structure with its sensors and scales. Without a geometry, a list of its elements."""

    def __init__(self, geometry: Geometry | None, element_names: Sequence[str], sensors: Sequence[str] = ()) -> None:
        self.element_names, self.sensors = element_names, sensors
        self.to_scale = geometry is not None
        self.geometry = geometry = geometry or _cells(len(element_names))
        self.lines = np.array([*geometry.elements, *geometry.outline], dtype=float)  # (lines, 2 ends, axes)
        self._axes = self.lines.shape[-1]
        self.view = View.of(self.lines.reshape(-1, self._axes))
        self.extent = np.ptp(self.view(self.lines), axis=(0, 1))
        self._spans = np.ptp(self.lines[: len(element_names)], axis=(0, 1))
        self.is_wide = self.to_scale and bool(self.extent[0] > 2 * self.extent[1])
        sides = (52 if self._spans[-1] else 18, 62 if self.view.away is not None else 34 if self._spans[-1] else 18)
        self._margins = np.array([[sides[0], 58 if self.is_wide else 46], [sides[1], 70 if self.is_wide else 18]])

    def figure(
        self, findings: Sequence[Finding] = (), dead: Collection[str] = (), width: float = 4.2, key: bool = True
    ) -> Figure:
        """The structure with numbered findings, over a key to them. The default `width`, in inches, suits a phone."""
        return self.marked(
            finding_marks(findings, self.element_names), self.key(findings, dead) if key else [], dead, width
        )

    def marked(
        self, marks: Sequence[Mark], key: Sequence[Paragraph], dead: Collection[str] = (), width: float = 4.2
    ) -> Figure:
        """The structure with any marks, over the paragraphs of a key."""
        height, below = self.height(width), paragraphs_height(key, width)
        figure = Figure((width, height + below))
        self.draw(Sheet(figure, (0, below, width, height)), marks, dead)
        write_paragraphs(figure, key, 0, below, width)
        return figure

    def key(self, findings: Sequence[Finding], dead: Collection[str] = ()) -> list[Paragraph]:
        key = [
            (f"{number}. {caption(finding, self.element_names)}", finding_colour(finding))
            for number, finding in enumerate(findings, 1)
        ]
        silent = textwrap.shorten(", ".join(name for name in self.sensors if name in dead), 200, placeholder=" ...")
        return key + [(f"Silent or faulty: {silent}", RED)] * bool(silent)

    def height(self, width: float, most: float = 5.6) -> float:
        """The inches that the drawing needs at this width."""
        if not self.to_scale:
            rows = len(np.unique(self.lines[..., 1]))
            return min(most, (16 * rows + 60) / POINTS_AN_INCH)
        across, up = self._margins.sum(axis=0) / POINTS_AN_INCH
        return float(min(most, (width - across) * self.extent[1] / max(self.extent[0], 1e-9) + up + 0.02))

    def draw(
        self, sheet: Sheet, marks: Sequence[Mark] = (), dead: Collection[str] = (), numbered: bool = False
    ) -> None:
        """Fill a sheet. With `numbered`, elements show their numbers, if they are few enough."""
        Pen(self, sheet, self._margins).draw(marks, dead, numbered)

    def draw_moved(self, sheet: Sheet, moves: Floats) -> None:
        """The structure faintly, and over it with the ends of its `lines` moved: a mode shape."""
        swing = 0.07 * self.extent.max()
        moves = moves @ (self.view.matrix / self.view.stretch[:, None])
        moves = swing * moves / (np.abs(moves).max() or 1)
        scale = (sheet.size / (self.extent + 2.2 * swing)).min()
        lines = self.view(self.lines)
        lines = sheet.size / 2 + scale * (lines - lines.min(axis=(0, 1)) - self.extent / 2)
        weight = line_weight(len(lines)) * 0.6
        sheet.lines(lines, colors=FAINT, linewidths=0.7 * weight)
        nearness = 1 - 0.7 * self.view.farness(self.lines).mean(axis=1)
        sheet.lines(lines + scale * moves, colors=INK, alpha=nearness, linewidths=weight)


def _cells(count: int) -> Geometry:
    """Elements that have no place, as dashes in reading order."""
    columns = 1 if count <= LISTED_ELEMENTS else 10 if count <= 200 else 50
    places = (divmod(index, columns) for index in range(count))
    return Geometry(tuple(((column, -row), (column + 0.85, -row)) for row, column in places))
