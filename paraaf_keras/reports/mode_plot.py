"""A structure, its sensors and its modes on one sheet."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.figures import plain
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import scale_after
from paraaf_keras.structures.solvers.exact import eigenpairs, hertz

INK, FAINT, SENSOR, DAMAGE = "#1f3a5f", "#c3ccd5", "#0b8a6f", "#e8590c"
SENSOR_MARKERS = {"x": ">", "y": "^", "rz": "o"}
MAX_DRAWN_MODES = 24
MAX_LABELS = 120  # more would cover the drawing


def mode_figure(structure: Structure, loss: Mapping[int, float] | None = None) -> Figure:
    """The numbered elements and named sensors, and each mode. Without a geometry, the modes at the sensors."""
    scale = scale_after(structure, loss or {})
    count = min(structure.modes, MAX_DRAWN_MODES)
    eigenvalues, vectors = (part[..., structure.rigid_modes :] for part in eigenpairs(structure, scale, count))
    geometry, motion = structure.geometry, structure.drawn_motion

    if geometry is None or motion is None:
        figure = Figure((10, 1 + 1.7 * count), layout="constrained")
        panels = grid(figure, count, 1)
        for axes, vector in zip(panels, vectors.T, strict=True):
            draw_readings(axes, structure, vector)
    else:
        lines = np.array(geometry.elements + geometry.outline)
        width, height = np.ptp(lines, axis=(0, 1))
        swing = 0.06 * max(width, height)
        if height > 0.6 * width:
            figure = Figure((14, 9), layout="constrained")
            overview, rest = figure.subfigures(1, 2, width_ratios=[1, 1.8], squeeze=False).flat
            rows = max(1, round(np.sqrt(count * (width / height + 0.2))))
            panels = grid(rest, count, ceil(count / rows))
        else:
            figure = Figure((12, 3.2 + 1.9 * ceil(count / 2)), layout="constrained")
            overview, rest = figure.subfigures(2, 1, height_ratios=[3.2, 1.9 * ceil(count / 2)], squeeze=False).flat
            panels = grid(rest, count, min(count, 2))
        draw_layout(overview.subplots(), geometry, structure.sensors, scale < 1)
        for axes, vector in zip(panels, vectors.T, strict=True):
            moves = (motion @ vector).reshape(lines.shape)
            axes.update_datalim([lines.min(axis=(0, 1)) - swing, lines.max(axis=(0, 1)) + swing])
            draw_lines(axes, lines, FAINT, 1)
            draw_lines(axes, lines + swing * moves / (np.abs(moves).max() or 1), INK, 1.4)

    for mode, (axes, frequency) in enumerate(zip(panels, hertz(eigenvalues), strict=True), 1):
        axes.set_title(f"Mode {mode}: {frequency:.4g} Hz", fontsize=10)
    lost = ", ".join(f"{fraction:.0%} in element {number}" for number, fraction in (loss or {}).items())
    figure.suptitle(plain(structure.name) + (f", having lost {lost}" if lost else ""), wrap=True)
    return figure


def grid(figure: Figure | SubFigure, count: int, columns: int) -> list[Axes]:
    cells = figure.add_gridspec(ceil(count / columns), columns)
    return [figure.add_subplot(cells[cell]) for cell in range(count)]


def draw_lines(axes: Axes, lines: Floats, colour: str, width: float) -> None:
    axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=width))
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.06)
    axes.autoscale_view()
    axes.set_axis_off()


def draw_layout(axes: Axes, geometry: Geometry, sensors: tuple[str, ...], damaged: np.ndarray) -> None:
    elements = np.array(geometry.elements)
    draw_lines(axes, np.array(geometry.outline), FAINT, 3)
    draw_lines(axes, elements, INK, 1.4)
    draw_lines(axes, elements[damaged], DAMAGE, 5)
    axes.plot(*np.reshape(geometry.supports, (-1, 2)).T, linestyle="", marker=6, markersize=12, color=INK)
    if len(elements) <= MAX_LABELS:
        axes.plot(*elements.reshape(-1, 2).T, linestyle="", marker="o", markersize=3, color=INK)
        for number, (x, y) in enumerate(elements.mean(axis=1), 1):
            box = {"facecolor": "white", "edgecolor": DAMAGE if damaged[number - 1] else "none", "pad": 0.8}
            axes.text(x, y, str(number), ha="center", va="center", fontsize=7, bbox=box)
    for name, point, direction in zip(sensors, geometry.sensors, geometry.sensor_directions, strict=True):
        axes.plot(*point, marker=SENSOR_MARKERS[direction], markersize=7, color=SENSOR)
        if len(sensors) <= MAX_LABELS:
            outward = ((-6, 3), "right") if point[0] <= elements[..., 0].mean() else ((7, 3), "left")
            offset, side = outward if direction == "x" else ((0, 7), "center")
            axes.annotate(plain(name), point, offset, textcoords="offset points", ha=side, fontsize=8, color=SENSOR)
    axes.set_title("Elements" + ", and sensors pointing along what they measure" * bool(sensors), fontsize=10)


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
