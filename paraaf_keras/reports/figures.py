"""Saving a figure, as a file or into a page."""

import io
import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from paraaf_keras.errors import InputError
from paraaf_keras.outputs import PLOT, atomic_path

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
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser has its own fonts
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = buffer.getvalue()
    return text[text.index("<svg") :]
