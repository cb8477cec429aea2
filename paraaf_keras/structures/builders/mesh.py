"""Cut members into elements, and join them where their nodes coincide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.frame_file import Member
from paraaf_keras.structures.builders.schema import written
from paraaf_keras.structures.geometry import Point

# As fractions of the shortest element.
SAME_POINT = 0.005  # enough for a third typed as 0.333
NEAR_MISS = 0.05  # a member that ends this close to another was meant to join it
ELEMENTS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Floats  # (nodes, 2 or 3)
    ends: Integers  # (elements, 2) nodes
    members: Integers  # (elements,)
    shortest: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def spans(self) -> Floats:
        """(elements, 3): from each element's start to its end."""
        return np.pad(np.diff(self.points[self.ends], axis=1)[:, 0], ((0, 0), (0, 3 - self.points.shape[1])))

    @cached_property
    def lengths(self) -> Floats:
        return np.linalg.norm(self.spans, axis=1)

    def node_at(self, point: Point, place: str) -> int:
        distance, node = self.tree.query(point)
        if distance > SAME_POINT * self.shortest:
            raise InputError(
                f"{place}: there is no node at {written(point)}; the nearest is {written(self.point(node))}. "
                "Move it there, or change the member's `elements` so that a node falls on it"
            )
        return int(node)

    def nodes_at_height(self, height: float, place: str) -> Integers:
        gaps = np.abs(self.points[:, -1] - height)
        if gaps.min() > SAME_POINT * self.shortest:
            nearest = self.points[gaps.argmin(), -1]
            raise InputError(f"{place}: there is no node at the height {height:g}; the nearest is at {nearest:g}")
        return np.flatnonzero(gaps <= SAME_POINT * self.shortest)

    def point(self, node: int) -> Point:
        return tuple(self.points[node].tolist())


def build_mesh(members: list[Member]) -> Mesh:
    counts = np.array([member.elements for member in members])
    starts, stops = np.array([member.start for member in members]), np.array([member.end for member in members])
    steps = (stops - starts) / counts[:, None]
    shortest = float(np.linalg.norm(steps, axis=1).min())

    # Each member's own chain of points, before they are joined.
    member_of = np.repeat(np.arange(len(members)), counts + 1)
    last = np.cumsum(counts + 1) - 1
    first = last - counts
    points = starts[member_of] + (np.arange(len(member_of)) - first[member_of])[:, None] * steps[member_of]
    points[last] = stops

    distinct, earliest, same = np.unique(points, axis=0, return_index=True, return_inverse=True)
    near = KDTree(distinct).query_ball_point(distinct, SAME_POINT * shortest)
    kept, nodes = np.unique(np.array([earliest[alike].min() for alike in near])[same.ravel()], return_inverse=True)
    ends = np.column_stack([np.delete(nodes, last), np.delete(nodes, first)])
    mesh = Mesh(points[kept], ends, np.delete(member_of, last), shortest)
    check_overlaps(mesh)
    tips = np.column_stack([first, last]).ravel()
    check_joints(mesh, dict(zip(nodes[tips].tolist(), member_of[tips].tolist(), strict=True)))
    return mesh


def check_overlaps(mesh: Mesh) -> None:
    seen: dict[frozenset[int], int] = {}
    for ends, member in zip(mesh.ends.tolist(), mesh.members.tolist(), strict=True):
        if (other := seen.setdefault(frozenset(ends), member)) != member:
            raise InputError(f"members[{other + 1}] and members[{member + 1}] lie on each other: remove one")


def check_joints(mesh: Mesh, member_ends: dict[int, int]) -> None:
    """A member that ends on another away from its nodes would hang loose there, and nothing else would show it."""
    tips, near = np.array(list(member_ends)), NEAR_MISS * mesh.shortest
    tree, spans = KDTree(mesh.points[tips]), mesh.spans[:, : mesh.points.shape[1]]
    for some in np.array_split(np.arange(len(spans)), len(spans) // ELEMENTS_AT_ONCE + 1):
        around = tree.query_ball_point(mesh.points[mesh.ends[some]].mean(axis=1), mesh.lengths[some] / 2 + near)
        elements, nodes = np.repeat(some, list(map(len, around))), tips[np.concatenate(around).astype(int)]
        offsets = mesh.points[nodes] - mesh.points[mesh.ends[elements, 0]]
        along = (np.vecdot(offsets, spans[elements]) / mesh.lengths[elements] ** 2).clip(0, 1)
        touching = np.linalg.norm(offsets - along[:, None] * spans[elements], axis=1) < near
        for loose in np.flatnonzero(touching & (mesh.ends[elements] != nodes[:, None]).all(axis=1)):
            node, element = nodes[loose], elements[loose]
            nearest = " and ".join(written(mesh.point(end)) for end in mesh.ends[element])
            raise InputError(
                f"members[{member_ends[node] + 1}] ends at {written(mesh.point(node))}, which is no node of "
                f"members[{mesh.members[element] + 1}] (the nearest are {nearest}), so the two are not joined. "
                "Move the end, or change `elements` so that a node falls on it"
            )
