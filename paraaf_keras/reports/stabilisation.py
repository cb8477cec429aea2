"""The stabilisation diagram over the singular-value spectrum."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.figures import plain
from paraaf_keras.signals.identification import Identification

# For each fate of a pole: its legend entry, marker and colour. The last is drawn on top.
FATES = {
    "noise": ("no stronger than noise", ".", "#b8c0c8"),
    "overdamped": ("too heavily damped", "v", "#9c7fc9"),
    "unstable": ("moves with the order", "x", "#e8590c"),
    "no peak": ("no peak in the spectrum", "s", "#d4a017"),
    "repeat": ("part of another peak", "+", "#1c7ed6"),
    "hum": ("steady tone: hum", "D", "#c2255c"),
    "mode": ("mode", "o", "#2b8a3e"),
}


def stabilisation_figure(diagrams: Sequence[tuple[Identification, Floats, Floats]]) -> Figure:
    """A panel for each result, with the frequencies and values that `singular_values` gives for it."""
    figure = Figure(figsize=(12, 0.6 + 5 * len(diagrams)), layout="constrained")
    entries: dict[str, Artist] = {}
    for axes, diagram in zip(figure.subplots(len(diagrams), squeeze=False)[:, 0], diagrams, strict=True):
        handles, labels = _draw(axes, *diagram).get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=len(FATES), frameon=False)
    return figure


def _draw(axes: Axes, result: Identification, frequencies: Floats, values: Floats) -> Axes:
    """Returns the axes that hold the poles."""
    axes.set(xlabel="frequency (Hz)", ylabel="singular values (dB)")
    axes.set_title(plain(f"{result.record}: {result.reason}"), loc="left", fontsize=10, wrap=True)
    if values.size:
        decibels = 10 * np.log10(np.maximum(values / (values.max() or 1), 1e-10))
        for rank, curve in enumerate(decibels.T):
            axes.plot(frequencies, curve, color="#1f3a5f", linewidth=0.9, alpha=0.8 / (1 + 1.5 * rank))
        axes.set(xlim=(0, frequencies[-1]), ylim=(decibels.min(), -0.12 * decibels.min() + 1))
    orders = axes.twinx()
    for fate, (label, marker, colour) in FATES.items():
        if points := [(pole.frequency, pole.order) for pole in result.poles if pole.fate == fate]:
            orders.plot(*np.transpose(points), linestyle="", marker=marker, markersize=4, color=colour, label=label)
    orders.set(ylabel="model order", ylim=(0, 1.2 * max((pole.order for pole in result.poles), default=10)))
    for frequency in result.modes.frequencies:
        orders.axvline(frequency, color=FATES["mode"][2], linewidth=0.5, alpha=0.5)
        place = orders.get_xaxis_transform()
        orders.text(frequency, 0.99, f"{frequency:.4g}", transform=place, rotation=90, ha="right", va="top", size=8)
    return orders
