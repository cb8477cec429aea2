import pytest

from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.places import centre, place_at, place_of, spans

GIRDER = Geometry(tuple(((2.0 * x, 0.0), (2.0 * x + 2, 0.0)) for x in range(20)), supports=((0, 0), (20, 0), (40, 0)))


@pytest.mark.parametrize(
    ("member", "elements", "words"),
    [
        ("member 1", [12], "span 2, 24 to 26 m"),
        ("member 1", [10, 9], "spans 1 to 2, 18 to 22 m"),
        ("member 1", [0, 19], "span 1, 0 to 2 m; span 2, 38 to 40 m"),
        ("deck", [9], "deck, span 1, 18 to 20 m"),
        ("deck", range(1, 20, 2), "10 elements of deck, 2 to 40 m"),
    ],
)
def test_places_on_a_beam(member, elements, words):
    assert place_of(GIRDER, [f"{member} ({part}/20)" for part in range(1, 21)], elements) == words


@pytest.mark.parametrize(
    ("structure", "elements", "words"),
    [
        ("frame7", [6, 7, 8], "left column, 0.6 to 0.9 m up"),
        ("frame7", [21], "beam 1, x = 0 to 0.125 m, 0.3 m up"),
        ("asce", [2], "member 3, x = 2.5 m, y = 0 m, 0 to 0.9 m up"),
        ("asce", range(21, 29), "8 elements, x = 0 to 2.5 m, y = 0 to 2.5 m, 0 to 0.9 m up"),
    ],
)
def test_places_in_frames(structure, elements, words):
    model = load_structure(structure)
    assert place_of(model.geometry, model.element_names, elements) == words


def test_points_and_spans(mixed):
    assert (centre(GIRDER, [12, 13]), spans(GIRDER), spans(mixed.geometry)) == ((26, 0), ((0, 20), (20, 40)), ())
    assert (place_at(GIRDER, (12.5, 0)), place_at(mixed.geometry, (0.5, 0.6))) == (
        "at 12.5 m",
        "at x = 0.5 m, 0.6 m up",
    )


def test_without_geometry_there_are_only_names():
    assert (centre(None, [0]), place_of(None, list("abcdef"), [2, 0])) == (None, "a and c")
    assert place_of(None, list("abcdef"), range(6)) == "a, b and 4 more"
