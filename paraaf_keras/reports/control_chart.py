"""A detector's scores over a series of records."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from paraaf_keras.detection.results import Detection

STYLES = {"no_damage_found": ("o", "#2a6f97"), "cannot_tell": ("s", "#d98e04"), "damaged": ("^", "#c1121f")}
MAX_LABEL = 24


def draw_control_chart(axes: Axes, detections: Sequence[Detection]) -> None:
    """Scores in the order given, marked by verdict, with the threshold. A record without a score is a grey line."""
    scores = np.array([each.score for each in detections], dtype=float)
    thresholds = np.array([each.threshold for each in detections], dtype=float)
    verdicts = np.array([each.verdict for each in detections])
    places = np.arange(len(detections))
    for verdict, (marker, colour) in STYLES.items():
        if (chosen := (verdicts == verdict) & ~np.isnan(scores)).any():
            axes.plot(places[chosen], scores[chosen], marker, color=colour, ms=4, label=verdict.replace("_", " "))
    if (unjudged := places[np.isnan(scores)]).size:
        axes.vlines(unjudged, 0, 1, transform=axes.get_xaxis_transform(), color="0.75", label="not judged")
    edges = np.repeat(places, 2) + np.tile([-0.5, 0.5], len(places))
    axes.plot(edges, np.repeat(thresholds, 2), "--", color="0.2", linewidth=1, label="threshold")
    if (scores > 0).any() and not (scores <= 0).any():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())

    ticks = [int(at) for at in MaxNLocator(8, integer=True).tick_values(0, len(places)) if 0 <= at < len(places)]
    labels = [detections[at].record[-MAX_LABEL:] for at in ticks]
    axes.set_xticks(ticks, labels, rotation=30, horizontalalignment="right", parse_math=False)
    axes.set_ylabel("score")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False)


def control_chart(detections: Sequence[Detection]) -> Figure:
    """The chart that `paraaf detect --plot` saves."""
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    draw_control_chart(figure.subplots(), detections)
    return figure
