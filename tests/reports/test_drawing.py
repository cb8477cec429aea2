from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

from paraaf_keras import load_structure
from paraaf_keras.reports.drawing import Drawing
from paraaf_keras.reports.figures import figure_svg
from paraaf_keras.reports.marks import RED
from paraaf_keras.reports.mode_plot import mode_figure
from paraaf_keras.reports.view import View
from paraaf_keras.runtime.results import Finding
from paraaf_keras.structures.starters import list_templates


def drawing_of(name):
    structure = load_structure(list_templates()[name])
    return Drawing(structure.geometry, structure.element_names, structure.sensors), structure


def labels(figure):
    """Each text on the drawing, with its box in pixels."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    return [(text.get_text(), text.get_window_extent(renderer)) for text in figure.axes[0].texts]


@pytest.mark.parametrize("name", ["lumo", "asce", "frame7-mixed", "beam", "truss", "shear", "matrices"])
def test_at_a_phones_width_labels_are_whole_and_apart(name):
    drawing, structure = drawing_of(name)
    figure = drawing.figure([Finding((2,), 0.9, 0.3, 0.2, 0.4, place="here")], structure.sensors[:1])
    found = labels(figure)
    assert {"1. here", "1"} & {text for text, _ in found}
    assert not structure.geometry or all(sensor in str(found) for sensor in structure.sensors)
    assert [text for text, box in found if not all(figure.bbox.contains(*corner) for corner in box.get_points())] == []
    assert [(a, b) for (a, one), (b, other) in combinations(found, 2) if one.padded(-1.5).overlaps(other)] == []


def test_a_towers_bay_is_marked_at_its_height_on_the_scale():
    drawing, tower = drawing_of("lumo")
    elements = tuple(np.add(tower.zones["diagonals at 3.5 to 3.9 m"], 1))
    figure = drawing.figure([Finding(elements, 0.9, 0.9, 0.8, 1, extent="all")], key=False)
    levels = {text: box.get_points()[:, 1].mean() for text, box in labels(figure)}
    red = next(lines for lines in figure.axes[0].collections if tuple(lines.get_colors()[:1, :3].flat) == to_rgb(RED))
    pixels = figure.axes[0].transData.transform(np.concatenate(red.get_segments()))[:, 1]
    heights = 3 + (pixels - levels["3"]) / (levels["4"] - levels["3"])
    assert (heights.min(), heights.max()) == pytest.approx((3.5, 3.9), abs=0.1)


@pytest.mark.parametrize("size", [(30, 4, 5), (4, 30, 5), (2, 2, 40), (20, 20, 0.1)])
def test_a_view_is_never_a_mirror_image(size):
    view = View.of(np.random.default_rng(0).random((40, 3)) * size)
    near, far = view(view.lowest), view(view.lowest + np.eye(3)[view.away] * np.sign(view.matrix[view.away, 1]))
    receding = np.eye(3)[view.away] * np.sign(view.matrix[view.away, 1])
    assert (far > near).all()
    assert np.cross(np.eye(3)[view.along], receding)[2] == 1


def test_findings_of_every_kind_and_users_text_reach_the_page():
    drawing, beam = drawing_of("beam")
    loss = Finding((3, 4), 0.9, 0.3, 0.2, 0.4, extent="all", place="$x^$ <b>")
    support = replace(loss, elements=(), kind="support", at=(16.0, 0.0), stiffness_loss=-2.0, place="pier")
    findings = [loss, support, replace(support, kind="mass", mass=1234.0, at=None)]
    for each in (drawing, Drawing(None, beam.element_names, beam.sensors)):
        page = figure_svg(each.figure(findings, dead={"B2"}, width=9))
        assert all(part in page for part in ("$x^$ &lt;b&gt;", "has stiffened", "1,200 kg", "faulty: B2", "span 2"))


def test_modes_in_space_say_which_way_they_move():
    titles = [axes.get_title() for axes in mode_figure(load_structure("asce")).axes[1:4]]
    assert [title.split("\n")[1] for title in titles] == ["along y", "along x", "twist"]
