"""Where a structure's elements and sensors are, for drawing."""

from dataclasses import dataclass

Point = tuple[float, float]


@dataclass(frozen=True)
class Geometry:
    """Plane coordinates in metres, in the structure's order of elements and sensors."""

    elements: tuple[tuple[Point, Point], ...]
    sensors: tuple[Point, ...] = ()
    sensor_directions: tuple[str, ...] = ()
    supports: tuple[Point, ...] = ()
    outline: tuple[tuple[Point, Point], ...] = ()  # lines that cannot be damaged, such as a shear building's floors
