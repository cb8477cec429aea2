"""Where a structure's elements and sensors are, for drawing."""

from dataclasses import dataclass

Point = tuple[float, ...]  # x and y in a plane; x, y and z in space, with z up


@dataclass(frozen=True)
class Geometry:
    """Coordinates in metres, in the structure's order of elements and sensors."""

    elements: tuple[tuple[Point, Point], ...]
    sensors: tuple[Point, ...] = ()
    sensor_directions: tuple[str | Point, ...] = ()  # an axis, or a unit vector
    supports: tuple[Point, ...] = ()
    outline: tuple[tuple[Point, Point], ...] = ()  # lines that cannot be damaged, such as a shear building's floors
