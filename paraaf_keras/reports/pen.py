"""The strokes and labels of a drawing."""

from collections.abc import Collection, Sequence
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.marks import RED, Mark
from paraaf_keras.reports.sheet import (
    FONT,
    LETTER_WIDTH,
    SMALL_FONT,
    Sheet,
    text_size,
    wrap,
)
from paraaf_keras.structures.places import PART, UNNAMED, spans

if TYPE_CHECKING:
    from paraaf_keras.reports.drawing import Drawing

INK, FAINT, GREY, SENSOR = "#1f3a5f", "#c3ccd5", "#52606d", "#0b7a62"
NEAR, FAR = np.array(to_rgb("#5b6f88")), np.array(to_rgb("#ccd4dd"))
MOST_LABELS = 60  # of one kind: more would cover the drawing
MOST_MEMBER_NAMES = 20
LISTED_ELEMENTS = 24  # without a geometry, more are drawn as a table of numbered cells
RING, MOST_RINGS = 22, 6  # points across, and for one mark
CALLOUT_LETTERS, CALLOUT_LINES = 19, 4


def line_weight(lines: int) -> float:
    return float(np.clip(18 / np.sqrt(lines), 0.3, 2.4))


def _cut(name: str, letters: int = 24) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


class Pen:
    """Draws one drawing on one sheet. Whatever matters most takes its room first."""

    def __init__(self, drawing: "Drawing", sheet: Sheet, margins: Floats) -> None:
        self.drawing, self.sheet, self.view, self.geometry = drawing, sheet, drawing.view, drawing.geometry
        self.count = len(drawing.element_names)
        room, extent = sheet.size - margins.sum(axis=0), np.maximum(drawing.extent, 1e-9)
        self.scale = np.full(2, (room / extent).min())
        corner = margins[0] + (room - self.scale * extent) / 2
        if not drawing.to_scale:
            listed = self.count <= LISTED_ELEMENTS
            corner = np.array([14 if listed else 40, 14])
            self.scale = np.minimum((sheet.size - corner - [14, 46]) / extent, [26 if listed else np.inf, 16])
        self.origin = corner - self.scale * self.view(drawing.lines).min(axis=(0, 1))
        self.lines = self.on_sheet(drawing.lines)
        self.weight = line_weight(self.count) if drawing.to_scale else min(7, 0.6 * self.scale[1])

    def on_sheet(self, points: object) -> Floats:
        points = np.array(points, dtype=float)
        return self.origin + self.scale * self.view(points if points.size else points.reshape(0, len(self.view.lowest)))

    def draw(self, marks: Sequence[Mark], dead: Collection[str], numbered: bool) -> None:
        self.members()
        if self.drawing.to_scale:
            self.scales()
        else:
            self.cell_names()
        anchors = [self.mark(mark) for mark in marks]
        places = self.sensor_places(dead) if self.geometry.sensors else []
        if numbered:
            self.numbers()
        for point, names, colour in places[:MOST_LABELS]:
            if colour == RED or len(places) <= MOST_LABELS:
                self.label(names, point, colour, first=2 if self.drawing.is_wide else int(point[0] < self.middle[0]))
        for mark, anchor in zip(marks, anchors, strict=True):
            if anchor is not None:
                self.callout(mark, anchor)
        if self.drawing.to_scale:
            self.member_names()

    @property
    def middle(self) -> Floats:
        return self.lines.mean(axis=(0, 1))

    def members(self) -> None:
        farness = self.view.farness(self.drawing.lines)[: self.count].mean(axis=1)
        order = np.argsort(-farness)
        colours = NEAR + farness[order, None] * (FAR - NEAR) if self.drawing.to_scale else FAINT
        ends = "round" if self.drawing.to_scale else "butt"
        self.sheet.lines(self.lines[self.count :], colors=FAINT, linewidths=1.5 * self.weight)
        self.sheet.lines(self.lines[order], colors=colours, linewidths=self.weight, capstyle=ends)
        size = 10 if len(self.geometry.supports) < 12 else 6
        self.sheet.markers(self.on_sheet(self.geometry.supports) - [0, size / 2], "^", size, color=INK, mew=0)

    def scales(self) -> None:
        """Rulers along the nearest face's foot and left side, and along the depth."""
        view, elements = self.view, self.drawing.lines[: self.count]
        low, high = elements.min(axis=(0, 1)), elements.max(axis=(0, 1))
        left, up = self.origin[0] - self.lines[..., 0].min(), len(low) - 1
        for axis, offset in ((view.along, (0, -24)), (up, (-left - 20, 0)), (view.away, (14, -8))):
            if axis is None or low[axis] == high[axis]:
                continue
            ends = np.tile(view.lowest, (2, 1))
            ends[:, axis] = low[axis], high[axis]
            if axis == view.away:
                ends[:, view.along] = high[view.along]
            name = "xyz"[axis] + " " if len(low) == 3 else ""
            self.ruler(self.on_sheet(ends) + offset, low[axis], high[axis], np.sign(offset), name)
        if view.stretch.max() > 1:
            note = f"{' and '.join('xyz'[axis] for axis in np.flatnonzero(view.stretch > 1))} drawn "
            note += f"{view.stretch.max():g} times too large"
            self.sheet.text(note, text_size(note, 7) / 2 + 1, 7, color=GREY)

    def ruler(self, ends: Floats, low: float, high: float, side: Floats, name: str) -> None:
        length, slanted = np.linalg.norm(ends[1] - ends[0]), side.all()
        if length < 24:
            return
        side = np.array([1, 0]) if slanted else side
        apart = 50 if slanted else max(36, 9 * len(f"{high:.0f}") * abs(side[1]))
        steps = max(1, int(length / apart))
        values = np.asarray(MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
        values = values[(values >= low - 1e-9) & (values <= high + 1e-9)] if steps > 1 else np.array([low, high])
        ticks = ends[0] + ((values - low) / (high - low))[:, None] * (ends[1] - ends[0])
        self.sheet.lines(np.array([ends, *np.stack([ticks, ticks + 3 * side], axis=1)]), colors=GREY, linewidths=0.6)
        for value, tick in zip(values, ticks, strict=True):
            text = f"{round(value, 2):z.10g}"
            text = f"{name}{text} m" if value == values[-1] else text
            half = text_size(text, SMALL_FONT) / 2
            centre = np.clip(tick + side * (half + 4), half, self.sheet.size - half)
            self.sheet.text(text, centre, SMALL_FONT, color=GREY)

    def cell_names(self) -> None:
        """Each element's name beside its cell, or for many, the first number of some rows."""
        names, letters = self.drawing.element_names, int((self.sheet.size[0] - 110) / LETTER_WIDTH / FONT)
        if self.count <= LISTED_ELEMENTS:
            for name, line in zip(names, self.lines, strict=True):
                text = _cut(name, letters)
                self.sheet.text(text, line[1] + [8 + text_size(text, FONT)[0] / 2, 0], FONT, left=True, color=INK)
            return
        starts = np.flatnonzero(self.drawing.lines[:, 0, 0] == 0)
        for index in starts[:: ceil(12 / self.scale[1])]:
            self.sheet.text(str(index + 1), self.lines[index, 0] - [20, 0], SMALL_FONT, color=GREY)

    def mark(self, mark: Mark) -> Floats | None:
        """Draw a mark, and return the point that its label belongs to."""
        if len(mark.elements):
            lines = self.lines[np.array(mark.elements) - 1]
            weight = max(1.6 * self.weight, line_weight(len(lines))) if self.drawing.to_scale else self.weight
            dashes = (0, (1.4, 0.7)) if mark.dashed else "solid"
            self.sheet.lines(lines, colors=mark.colour, linewidths=weight, linestyles=dashes, capstyle="butt", zorder=3)
            # Candidates come likeliest first, and may lie far apart.
            centres = lines.mean(axis=1)
            anchor = centres[0 if mark.dashed else np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()]
            if mark.ringed:
                self.sheet.lines(lines, colors=mark.colour, linewidths=weight + 9, alpha=0.16, zorder=1)
        elif mark.at is not None and self.drawing.to_scale:
            anchor = self.on_sheet(mark.at) - [0, 5 * (mark.marker == "^")]
            self.sheet.markers(anchor[None], mark.marker, 11, color=mark.colour, zorder=3)
        else:
            return None
        if mark.ringed and self.drawing.to_scale:
            self.rings(lines if len(mark.elements) else np.array([[anchor, anchor]]), mark)
        return anchor

    def rings(self, lines: Floats, mark: Mark) -> None:
        """Ring whatever is small enough to be overlooked: all the lines together, or else each candidate."""
        together = np.ptp(lines.mean(axis=1), axis=0).max() < RING
        for part in [lines] if together or not mark.dashed else lines[:MOST_RINGS, None]:
            if np.ptp(part, axis=(0, 1)).max() < RING:
                centre = part.mean(axis=(0, 1))[None]
                self.sheet.markers(centre, "o", RING + 2, markerfacecolor="none", color=mark.colour, zorder=3)

    def callout(self, mark: Mark, anchor: Floats) -> None:
        for label in mark.labels if self.drawing.to_scale or self.count > LISTED_ELEMENTS else mark.labels[-1:]:
            text = wrap(label, CALLOUT_LETTERS, max_lines=CALLOUT_LINES, placeholder=" ...")
            centre = self.sheet.room(text, FONT + 1, anchor, (16, 24, 34, 46, 60, 80, 105, 135))
            if centre is not None:
                box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": mark.colour, "linewidth": 0.8}
                self.sheet.lines(np.array([[anchor, centre]]), colors=mark.colour, linewidths=0.8, zorder=4)
                self.sheet.text(text, centre, FONT, padding=3, color=mark.colour, bbox=box, zorder=6)
                return

    def sensor_places(self, dead: Collection[str]) -> list[tuple[Floats, str, str]]:
        """Draw the sensors. Return each place with its names and their colour, the dead ones first."""
        points = self.on_sheet(self.geometry.sensors)
        together: dict[tuple, list[str]] = {}
        for name, point in zip(self.drawing.sensors, points.round(1).tolist(), strict=True):
            together.setdefault((name not in dead, *point), []).append(name)
        size = 5 if len(points) <= MOST_LABELS else 3
        arrows = [self._arrow(direction) for direction in self.geometry.sensor_directions]
        self.sheet.lines(np.stack([points, points + 1.7 * size * np.array(arrows)], axis=1), colors=SENSOR, zorder=4)
        self.sheet.markers(points, "o", size, color=SENSOR, mec="white", mew=0.5, zorder=4)
        silent = np.array([name in dead for name in self.drawing.sensors])
        self.sheet.markers(points[silent], "X", 10, color=RED, mec="white", mew=0.6, zorder=5)
        return [
            (np.array(point), _cut(", ".join(names)), SENSOR if alive else RED)
            for (alive, *point), names in sorted(together.items(), key=lambda item: item[0][0])
        ]

    def _arrow(self, direction: str | Sequence[float]) -> Floats:
        """A unit vector on the sheet, or none for a rotation."""
        if isinstance(direction, str):
            direction = [direction.lstrip("-") == axis for axis in "xyz"[: len(self.view.lowest)]]
        arrow = np.array(direction, dtype=float) @ self.view.matrix
        return arrow / (np.linalg.norm(arrow) or 1)

    def numbers(self) -> None:
        """Numbers on all elements that have room, unless there are so many that few would."""
        if self.count <= 2 * MOST_LABELS:
            self.sheet.markers(self.lines[: self.count].reshape(-1, 2), "o", 2.6, color=INK)
            for number, centre in enumerate(self.lines[: self.count].mean(axis=1), 1):
                if (spot := self.sheet.room(str(number), 6, centre, (4,), first=3)) is not None:
                    self.sheet.text(str(number), spot, 6.5, padding=-1, color=INK)

    def member_names(self) -> None:
        """A beam's spans under its scale, and the names that the structure file gives."""
        members: dict[str, list[int]] = {}
        for index, name in enumerate(self.drawing.element_names):
            if not (UNNAMED.match(name) or name.startswith("element ")):
                members.setdefault(PART.sub("", name), []).append(index)
        centres = {name: self.lines[indices].mean(axis=(0, 1)) for name, indices in members.items()}
        if len(all_spans := spans(self.geometry)) > 1:
            for number, ends in enumerate(all_spans, 1):
                under = self.on_sheet([np.mean(ends), *self.view.lowest[1:]]) - [0, 35]
                own = [name for name, at in centres.items() if "span" in name.lower() and abs(at[0] - under[0]) < 1]
                self.label(own[0] if own else f"span {number}", under, GREY, first=3, minor=True)
            centres = {name: centre for name, centre in centres.items() if "span" not in name.lower()}
        if len(centres) <= MOST_MEMBER_NAMES:
            for name, centre in centres.items():
                self.label(_cut(name), centre, GREY, first=3, minor=True)

    def label(self, text: str, point: Floats, colour: str, first: int, minor: bool = False) -> None:
        """Text beside a point, if there is room. A `minor` one may cover no line."""
        gaps = (9, 14) if self.drawing.is_wide and first == 2 else (5, 10, 16, 23)
        if (centre := self.sheet.room(text, SMALL_FONT, point, gaps, first, 9 if minor else np.inf)) is not None:
            self.sheet.text(
                text, centre, SMALL_FONT, padding=2, color=colour, style="italic" if minor else "normal", zorder=5
            )
