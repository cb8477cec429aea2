"""The stabilisation diagram over the singular-value spectrum."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.figures import plain
from paraaf_keras.signals.identification import Identification

# For each fate of a pole: its legend entry, marker and colour. The last is drawn on top.
FATES = {
    "noise": ("no stronger than noise", ".", "#c5ccd3"),
    "overdamped": ("too heavily damped", "v", "#b9a5db"),
    "unstable": ("moves with the order", "x", "#f0935c"),
    "no peak": ("no peak in the spectrum", "s", "#d4a017"),
    "repeat": ("part of another peak", "+", "#1c7ed6"),
    "echo": ("sideband or harmonic", "^", "#7048e8"),
    "hum": ("hum", "D", "#c2255c"),
    "decay": ("mode of free decays", "*", "#2b8a3e"),
    "mode": ("mode", "o", "#2b8a3e"),
}
LABEL_WIDTH = 0.0125  # of the axis
WIDEST_LINEAR = 8  # the ratio of the highest frequency shown to the lowest


def stabilisation_figure(diagrams: Sequence[tuple[Identification, Floats, Floats]]) -> Figure:
    """A panel for each result, with the frequencies and values that `singular_values` gives for it."""
    figure = Figure(figsize=(13, 0.6 + 5.5 * len(diagrams)), layout="constrained")
    entries: dict[str, Artist] = {}
    for axes, diagram in zip(figure.subplots(len(diagrams), squeeze=False)[:, 0], diagrams, strict=True):
        handles, labels = _draw(axes, *diagram).get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        spacing = {"ncols": len(FATES), "columnspacing": 1, "handletextpad": 0.1, "markerscale": 1.6, "fontsize": 9}
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", frameon=False, **spacing)
    return figure


def _draw(axes: Axes, result: Identification, frequencies: Floats, values: Floats) -> Axes:
    """The spectrum fills the lower part, and the poles the upper. Returns the axes that hold the poles."""
    axes.set_title(plain(textwrap.fill(f"{result.record}: {result.reason}", 150)), loc="left", fontsize=10)
    axes.set_xlabel("frequency (Hz)")
    axes.set_ylabel("singular values (dB)", y=0.25)
    orders = axes.twinx()
    orders.set_ylabel("model order", y=0.68)
    if len(frequencies) < 2:
        return orders
    decibels = 10 * np.log10(np.maximum(values / (values.max() or 1), 1e-10))
    for rank, curve in enumerate(decibels.T):
        axes.plot(frequencies, curve, color="#1f3a5f", linewidth=0.9, alpha=0.9 / (1 + 2 * rank))
    floor = max(decibels.min(), decibels[:, 0].min() - 15) - 1
    axes.set(xlim=frequencies[[0, -1]], ylim=(floor, -floor), yticks=np.arange(0, floor, -20 if floor < -50 else -10))
    if frequencies[-1] > WIDEST_LINEAR * frequencies[0]:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")

    shown = [pole for pole in result.poles if frequencies[0] <= pole.frequency <= frequencies[-1]]
    for fate, (label, marker, colour) in FATES.items():
        if points := [(pole.frequency, pole.order) for pole in shown if pole.fate == fate]:
            orders.plot(
                *np.transpose(points),
                linestyle="",
                marker=marker,
                markersize=3 + 5 * (marker == "*"),
                color=colour,
                label=label,
            )
    top = max((pole.order for pole in shown), default=10)
    orders.set(ylim=(-1.5 * top, 1.5 * top), yticks=np.arange(0, top + 1, 10 if top < 60 else 20))
    _label_modes(axes, result.modes.frequencies)
    return orders


def _label_modes(axes: Axes, frequencies: Floats) -> None:
    """A line up to each mode's frequency in figures. Those of close modes move apart."""
    places = (axes.transScale + axes.transLimits).transform(np.column_stack([frequencies, 0 * frequencies]))[:, 0]
    room = min(LABEL_WIDTH, 1 / (len(places) + 1)) * np.arange(len(places))
    pushed = np.maximum.accumulate(places - room) + np.minimum.accumulate((places - room)[::-1])[::-1]
    for frequency, place, moved in zip(frequencies, places, pushed / 2 + room, strict=True):
        line = [place, place, moved], [0, 0.86, 0.89]
        axes.plot(*line, transform=axes.transAxes, color=FATES["mode"][2], linewidth=0.5, alpha=0.6)
        axes.text(moved, 0.9, f"{frequency:.4g}", transform=axes.transAxes, rotation=90, ha="center", size=8.5)
