"""The status page's pictures. Records are plotted in the order stored, so that a wrong clock cannot fold them."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from paraaf_keras.arrays import Floats
from paraaf_keras.reports.control_chart import STYLES, draw_control_chart
from paraaf_keras.reports.figures import draw_damage, figure_svg
from paraaf_keras.reports.history_state import DAMAGE_ALARMS, History, Json
from paraaf_keras.runtime.detection import Detection
from paraaf_keras.structures.geometry import Geometry

RED = STYLES["damaged"][1]
MAX_MODES_IN_LEGEND = 7


def structure_chart(model: Json, findings: list[Json]) -> str:
    """Every element that a finding could be in, coloured by that finding's loss. The likeliest is ringed."""
    geometry = Geometry(**model["geometry"])
    losses = np.zeros(len(geometry.elements))
    for finding in findings:
        places = np.array(finding["elements"]) - 1
        losses[places] = np.maximum(losses[places], finding["stiffness_loss"])
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    draw_damage(axes, geometry, losses, "stiffness lost", 0.3 if losses.max() <= 0.3 else 1.0)
    for finding in findings:
        middle = np.mean(geometry.elements[finding["elements"][0] - 1], axis=0)
        axes.plot(*middle, "o", markersize=24, markerfacecolor="none", color=RED)
        label = str(finding["elements"][0])
        axes.annotate(label, middle, (-18, 0), textcoords="offset points", ha="right", va="center", color=RED)
    return figure_svg(figure)


def frequency_chart(history: History) -> str | None:
    """Each of the model's modes as a change from its first values; with no model, all identified frequencies."""
    entries = list(history.entries.values())
    paired: list[list[float | None]] = [
        entry["prediction"]["frequencies_hz"] if entry["prediction"] else [] for entry in entries
    ]
    identified = [(place, mode["frequency_hz"]) for place, entry in enumerate(entries) for mode in entry["modes"]]
    axes = _wide_axes()
    if any(paired):
        count = len(next(row for row in reversed(paired) if row))  # an earlier model may have had other modes
        _draw_changes(axes, np.array([row if len(row) == count else [None] * count for row in paired], dtype=float))
    elif identified:
        axes.plot(*np.transpose(identified), ".", markersize=4, color=STYLES["no_damage_found"][1])
        axes.set_ylabel("frequency (Hz)")
    else:
        return None
    return _over_time(axes, history)


def score_chart(history: History) -> str | None:
    """The detector's control chart."""
    results = [entry["detection"] or {} for entry in history.entries.values()]
    if all(result.get("score") is None for result in results):
        return None
    detections = [
        Detection("", result.get("verdict", "cannot_tell"), "", result.get("score"), result.get("threshold"))
        for result in results
    ]
    axes = _wide_axes()
    draw_control_chart(axes, detections)
    return _over_time(axes, history)


def _draw_changes(axes: Axes, frequencies: Floats) -> None:
    """`frequencies` is (records, modes)."""
    for series in frequencies.T:
        if (found := series[np.isfinite(series)]).size:
            first = np.median(found[:10])
            axes.plot(series / first - 1, ".-", linewidth=0.5, markersize=4, label=f"{first:.3g} Hz")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("change")
    if 0 < len(axes.get_legend_handles_labels()[0]) <= MAX_MODES_IN_LEGEND:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=MAX_MODES_IN_LEGEND, frameon=False, columnspacing=1)


def _wide_axes() -> Axes:
    return Figure(figsize=(10, 3)).add_axes((0.085, 0.17, 0.86, 0.7))


def _over_time(axes: Axes, history: History) -> str:
    """Date the records, shade the part where they are thinned out, and mark those that raised a damage alarm."""
    entries = list(history.entries.values())
    ticks = np.unique(np.linspace(0, len(entries) - 1, 7).round().astype(int))
    labels = [entries[tick]["time"][:16].replace("T", "\n") for tick in ticks]
    axes.set_xticks(ticks, labels, rotation=0, horizontalalignment="center")
    axes.set_xlim(-0.5, len(entries) - 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    if history.count > len(entries):
        axes.axvspan(-0.5, np.flatnonzero(np.diff(list(history.entries)) > 1).max(initial=0), color="0.95", zorder=0)
    for place, entry in enumerate(entries):
        if any(alarm["kind"] in DAMAGE_ALARMS and alarm["state"] == "raised" for alarm in entry["alarms"]):
            axes.axvline(place, color=RED, linewidth=1)
            axes.annotate("alarm", (place, 0.93), (4, 0), axes.get_xaxis_transform(), "offset points", color=RED)
    return figure_svg(cast(Figure, axes.figure))
