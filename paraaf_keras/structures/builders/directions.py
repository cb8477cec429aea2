"""Axes and directions as a structure file names them. Up is y in a plane, and z in space."""

from math import hypot
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.schema import suggestion
from paraaf_keras.structures.geometry import Point

DIRECTIONS = ("x", "y", "z", "rx", "ry", "rz")
SYNONYMS = {
    2: {"horizontal": "x", "vertical": "y", "rotation": "rz", "ux": "x", "uy": "y"},
    3: {"vertical": "z", "ux": "x", "uy": "y", "uz": "z"},
}


def as_direction(value: Any) -> str | Point:
    if isinstance(value, str):
        return value.lower().replace(" ", "").replace("\N{MINUS SIGN}", "-").removeprefix("+")
    numbers = isinstance(value, list | tuple) and all(isinstance(number, int | float) for number in value)
    if not (numbers and 0 < hypot(*value) < np.inf):
        raise ValueError(f'expected an axis such as "x" or "-y", or a vector that is not zero, got {value!r:.60}')
    length = 1 if abs(hypot(*value) - 1) < 1e-8 else hypot(*value)  # a unit vector reads back as it was written
    return tuple(number / length for number in value)


Direction = Annotated[str | Point, PlainValidator(as_direction)]


def axes_of(dimensions: int) -> tuple[str, ...]:
    """The directions in which a node can move, translations first."""
    return DIRECTIONS if dimensions == 3 else ("x", "y", "rz")


def named_axis(name: str, dimensions: int) -> str:
    axis = SYNONYMS[dimensions].get(name := name.strip().lower(), name)
    if axis in DIRECTIONS and axis not in axes_of(dimensions):
        raise InputError(f"a plane structure has x, y (up) and rz, but no {axis}: for space, give points as [x, y, z]")
    if axis not in DIRECTIONS:
        raise InputError(f"{name!r} is no direction: {suggestion(name, list(axes_of(dimensions)))}")
    return axis


def components(direction: str | Point, dimensions: int, place: str) -> Floats:
    """(6,): a direction's share of each of `DIRECTIONS`."""
    if not isinstance(direction, str):
        check_dimensions(dimensions, place, direction)
        return np.pad(direction, (0, 6 - dimensions))
    try:
        axis = named_axis(direction.removeprefix("-"), dimensions)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    return np.eye(6)[DIRECTIONS.index(axis)] * (-1 if direction.startswith("-") else 1)


def check_dimensions(dimensions: int, place: str, *points: Point) -> None:
    if any(len(point) != dimensions for point in points):
        form = "[x, y, z]" if dimensions == 3 else "[x, y]"
        raise InputError(f"{place}: the structure's first point is {form}, so all its points and vectors must be")
