"""Cut members into elements, and join them where their nodes coincide."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.frame_file import Member
from paraaf_keras.structures.geometry import Point

# As fractions of the shortest element.
SAME_POINT = 0.005  # enough for a third typed as 0.333
NEAR_MISS = 0.05  # a member that ends this close to another was meant to join it


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Floats  # (nodes, 2)
    ends: Integers  # (elements, 2) nodes
    members: Integers  # (elements,)
    shortest: float

    def node_at(self, point: Point, place: str) -> int:
        distances = np.hypot(*(self.points - point).T)
        node = int(distances.argmin())
        if distances[node] > SAME_POINT * self.shortest:
            raise InputError(
                f"{place}: there is no node at {written(point)}; the nearest is {written(self.point(node))}. "
                "Move it there, or change the member's `elements` so that a node falls on it"
            )
        return node

    def point(self, node: int) -> Point:
        return float(self.points[node, 0]), float(self.points[node, 1])


def written(point: Point) -> str:
    """A point as a structure file has it."""
    return f"[{round(point[0], 9) + 0.0}, {round(point[1], 9) + 0.0}]"


def build_mesh(members: list[Member]) -> Mesh:
    chains = [np.linspace(member.start, member.end, member.elements + 1) for member in members]
    shortest = min(float(np.hypot(*(chain[1] - chain[0]))) for chain in chains)
    points = np.concatenate(chains)
    first_alike = [min(alike) for alike in KDTree(points).query_ball_point(points, SAME_POINT * shortest)]
    kept, nodes = np.unique(first_alike, return_inverse=True)
    runs = np.split(nodes, np.cumsum([len(chain) for chain in chains])[:-1])
    mesh = Mesh(
        points=points[kept],
        ends=np.concatenate([np.column_stack([run[:-1], run[1:]]) for run in runs]),
        members=np.repeat(np.arange(len(members)), [member.elements for member in members]),
        shortest=shortest,
    )
    check_overlaps(mesh)
    check_joints(mesh, {int(node): member for member, run in enumerate(runs) for node in run[[0, -1]]})
    return mesh


def check_overlaps(mesh: Mesh) -> None:
    seen: dict[frozenset[int], int] = {}
    for ends, member in zip(mesh.ends.tolist(), mesh.members.tolist(), strict=True):
        if (other := seen.setdefault(frozenset(ends), member)) != member:
            raise InputError(f"members[{other + 1}] and members[{member + 1}] lie on each other: remove one")


def check_joints(mesh: Mesh, member_ends: dict[int, int]) -> None:
    """A member that ends on another away from its nodes would hang loose there, and nothing else would show it."""
    plane = mesh.points @ np.array([1, 1j])
    start, span = plane[mesh.ends[:, 0]], plane[mesh.ends[:, 1]] - plane[mesh.ends[:, 0]]
    for node, member in member_ends.items():
        offset = plane[node] - start
        gaps = np.abs(offset - (offset / span).real.clip(0, 1) * span)
        for element in np.flatnonzero(gaps < NEAR_MISS * mesh.shortest):
            if node not in mesh.ends[element]:
                nodes = " and ".join(written(mesh.point(end)) for end in mesh.ends[element])
                raise InputError(
                    f"members[{member + 1}] ends at {written(mesh.point(node))}, which is no node of "
                    f"members[{mesh.members[element] + 1}] (the nearest are {nodes}), so the two are not joined. "
                    "Move the end, or change `elements` so that a node falls on it"
                )
