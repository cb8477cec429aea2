"""A drawing of parts that are known only by their nodes, such as beams, shells and solids from another program."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.geometry import Geometry


def draw_parts(
    nodes: Nodes, parts: Sequence[Integers], supports: Iterable[int], edges: Iterable[tuple[int, int]] = ()
) -> tuple[Geometry, sparse.csr_array]:
    """The geometry and its motion. Each part is the line between its farthest nodes, and `edges` are the outline."""
    ends = np.array([*(part[farthest_pair(nodes.points[part])] for part in parts), *edges])
    lines = tuple((tuple(start), tuple(end)) for start, end in nodes.points[ends].tolist())
    held = tuple(dict.fromkeys(nodes.point(node) for node in supports))
    return Geometry(lines[: len(parts)], supports=held, outline=lines[len(parts) :]), nodes.translations(ends)


def farthest_pair(points: Floats) -> list[int]:
    """Two of the points that are far apart, in their order: the ends of a line, or a diagonal of a panel."""
    first = int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())
    return sorted([first, int(np.linalg.norm(points - points[first], axis=1).argmax())])
