"""Drawing and saving shared by the plots."""

import io
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.outputs import PLOT, atomic_path
from paraaf_keras.structures.geometry import Geometry

DAMAGE_COLOURS = LinearSegmentedColormap.from_list("damage", ["#c3ccd5", "#f5c542", "#e8590c", "#8b0000"])
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def plain(text: str) -> str:
    """Users' text, safe from being read as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure in the format that the file's suffix names."""
    if Path(path).suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(PLOT_SUFFIXES)}")
    with atomic_path(path, PLOT) as scratch:
        figure.savefig(scratch, dpi=130)


def figure_svg(figure: Figure) -> str:
    """A figure as an <svg> element for a page."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = buffer.getvalue()
    return text[text.index("<svg") :]


def draw_damage(axes: Axes, geometry: Geometry, values: Floats, label: str, limit: float) -> None:
    """Colour each element by its value, a fraction shown in percent, from 0 to `limit`."""
    width = float(np.clip(50 / np.sqrt(len(values)), 2, 6))
    order = np.argsort(values)  # the worst on top
    lines = LineCollection(
        list(np.array(geometry.elements)[order]),
        array=np.asarray(values)[order],
        cmap=DAMAGE_COLOURS,
        norm=Normalize(0, limit),
        linewidths=width,
    )
    axes.add_collection(LineCollection(geometry.outline, colors="#9aa5b1", linewidths=1.5))
    axes.add_collection(lines)
    for points, marker, size in ((geometry.supports, 6, 11), (geometry.sensors, "o", width * 0.7)):
        axes.plot(*np.reshape(points, (-1, 2)).T, linestyle="", marker=marker, markersize=size, color="#1f3a5f")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.06)
    axes.autoscale_view()
    axes.set_axis_off()
    axes.figure.colorbar(lines, ax=axes, label=label, shrink=0.8, format=lambda value, _: f"{100 * value:g}%")
