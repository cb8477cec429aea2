"""A structure, its sensors and its modes on one sheet."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.drawing import Drawing
from paraaf_keras.reports.figures import plain
from paraaf_keras.reports.marks import RED, Mark
from paraaf_keras.reports.pen import FAINT, INK
from paraaf_keras.reports.sheet import Sheet
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import scale_after
from paraaf_keras.structures.solvers.exact import eigenpairs, hertz

MAX_DRAWN_MODES = 24
WIDTH, TALL_HEIGHT, TALL_WIDTH, TITLE, CAPTION = 14.0, 8.5, 5.6, 0.6, 0.4  # inches


def mode_figure(structure: Structure, loss: Mapping[int, float] | None = None) -> Figure:
    """The numbered elements and named sensors, and each mode. Without a geometry, the modes at the sensors."""
    loss = loss or {}
    count = min(structure.modes, MAX_DRAWN_MODES)
    solved = eigenpairs(structure, scale_after(structure, loss), count)
    eigenvalues, vectors = (part[..., structure.rigid_modes :] for part in solved)
    titles = [f"Mode {mode}: {frequency:.4g} Hz" for mode, frequency in enumerate(hertz(eigenvalues), 1)]

    if structure.geometry is None or structure.drawn_motion is None:
        figure = Figure((10, 1 + 1.7 * count), layout="constrained")
        for axes, vector, title in zip(figure.subplots(count, squeeze=False).flat, vectors.T, titles, strict=True):
            draw_readings(axes, structure, vector)
            axes.set_title(title, fontsize=10)
    else:
        drawing = Drawing(structure.geometry, structure.element_names, structure.sensors)
        figure, overview, panels = sheets(drawing, count)
        marks = [Mark([number], RED, (f"{fraction:.0%} lost",), ringed=True) for number, fraction in loss.items()]
        drawing.draw(overview, marks, numbered=True)
        for panel, vector, title in zip(panels, vectors.T, titles, strict=True):
            moves = (structure.drawn_motion @ vector).reshape(drawing.lines.shape)
            drawing.draw_moved(panel, moves)
            panel.axes.set_title(title + direction(drawing.lines, moves), fontsize=10, pad=2)

    lost = ", ".join(f"{fraction:.0%} in element {number}" for number, fraction in loss.items())
    figure.suptitle(plain(structure.name) + (f", having lost {lost}" if lost else ""), wrap=True)
    return figure


def direction(points: Floats, moves: Floats) -> str:
    """A second line for the title of a mode in space, where one view cannot show which way it moves."""
    if points.shape[-1] < 3:
        return ""
    points, moves = points.reshape(-1, 3), moves.reshape(-1, 3)
    levels = np.unique(points[:, 2], return_inverse=True)[1]
    middles = np.transpose([np.bincount(levels, axis) / np.bincount(levels) for axis in points.T])
    around = np.cross([0, 0, 1], points - middles[levels])
    turns, radii = (np.bincount(levels, np.vecdot(around, each)) for each in (moves, around))
    twist = (turns[radii > 0] ** 2 / radii[radii > 0]).sum()
    shares = np.append(twist, (moves**2).sum(axis=0)) / ((moves**2).sum() or 1)
    names = ("twist", "along x", "along y", "up and down")
    return next((f"\n{name}" for name, share in zip(names, shares, strict=True) if share > 2 / 3), "\nmixed")


def sheets(drawing: Drawing, count: int) -> tuple[Figure, Sheet, list[Sheet]]:
    """A sheet for the whole structure, and under or beside it a grid in which its modes come out largest."""
    shape = drawing.extent + 0.16 * drawing.extent.max()
    if drawing.is_wide:
        columns, left, above = min(count, 2), 0.0, drawing.height(WIDTH)
        height = ceil(count / columns) * (WIDTH / columns * shape[1] / shape[0] + CAPTION)
        box = 0.0, height, WIDTH, above
    else:
        left, height, above = TALL_WIDTH, TALL_HEIGHT, 0.0
        room = np.array([WIDTH - left, height])
        columns = max(range(1, count + 1), key=lambda across: (room / (across, ceil(count / across)) / shape).min())
        box = 0.0, 0.0, left, height
    figure = Figure((WIDTH, height + above + TITLE))
    across, down = (WIDTH - left) / columns, height / ceil(count / columns)
    corners = [(left + index % columns * across, height - (index // columns + 1) * down) for index in range(count)]
    return figure, Sheet(figure, box), [Sheet(figure, (x, y, across, down - CAPTION)) for x, y in corners]


def draw_readings(axes: Axes, structure: Structure, vector: Floats) -> None:
    """Bars at the sensors, or a line over the degrees of freedom if there are none."""
    if structure.sensors:
        axes.bar(range(len(structure.sensors)), structure.sensor_rows @ vector, color=INK)
        every = ceil(len(structure.sensors) / 60)
        names = [plain(name) for name in structure.sensors[::every]]
        axes.set_xticks(range(0, len(structure.sensors), every), names, fontsize=7, rotation=90 * (len(names) > 15))
    else:
        axes.plot(np.arange(1, len(vector) + 1), vector, color=INK)
    axes.axhline(0, color=FAINT, linewidth=1)
    axes.set_yticks([])
    axes.spines[["top", "right", "left"]].set_visible(False)
