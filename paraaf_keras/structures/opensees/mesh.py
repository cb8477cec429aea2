"""What a model's mesh shows but does not state: its members, and the edges of its shells and solids."""

from collections.abc import Collection

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from paraaf_keras.arrays import Floats
from paraaf_keras.structures.opensees.probing import Element, NodeTable

STRAIGHT = 1e-3  # one less the cosine of a kink, about 2.5 degrees
TRIANGLE, QUADRILATERAL = [(0, 1), (1, 2), (2, 0)], [(0, 1), (1, 2), (2, 3), (3, 0)]
TETRAHEDRON = [*TRIANGLE, (0, 3), (1, 3), (2, 3)]
BRICK = [edge for a, b in QUADRILATERAL for edge in ((a, b), (a + 4, b + 4), (a, a + 4))]
# By the number of nodes, of which the corners come first.
SURFACES = {3: TRIANGLE, 4: QUADRILATERAL, 6: TRIANGLE, 8: QUADRILATERAL, 9: QUADRILATERAL}
SOLIDS = {4: TETRAHEDRON, 8: BRICK, 10: TETRAHEDRON, 20: BRICK, 27: BRICK}


def mesh_edges(elements: list[Element], table: NodeTable) -> list[tuple[int, int]]:
    edges = set()
    for element in elements:
        is_solid = table.directions[element.nodes[0]] == (0, 1, 2)
        for corners in (SOLIDS if is_solid else SURFACES).get(len(element.nodes), ()):
            first, second = sorted(element.nodes[list(corners)].tolist())
            edges.add((first, second))
    return sorted(edges)


def straight_members(elements: list[Element], points: Floats, supports: Collection[int]) -> dict[str, tuple[int, ...]]:
    """Elements that carry each other on in a straight line, between joints and supports, in order along it."""
    meeting: dict[int, list[int]] = {}
    for index, element in enumerate(elements):
        for node in element.nodes.tolist():
            meeting.setdefault(node, []).append(index)
    spans = np.array([points[element.nodes[-1]] - points[element.nodes[0]] for element in elements])
    lengths = np.linalg.norm(spans, axis=1) * [len(element.nodes) == 2 for element in elements]
    pairs = [meeting[node] for node in meeting.keys() - supports if len(meeting[node]) == 2]
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    product = lengths[first] * lengths[second]
    links = (product > 0) & (np.abs(np.vecdot(spans[first], spans[second])) > (1 - STRAIGHT) * product)
    graph = sparse.csr_array((np.ones(links.sum()), (first[links], second[links])), shape=(len(elements),) * 2)

    chains: dict[int, list[int]] = {}
    for index, chain in enumerate(connected_components(graph, directed=False)[1].tolist()):
        chains.setdefault(chain, []).append(index)
    members = {}
    for chain in chains.values():
        along = np.array([points[elements[index].nodes].mean(axis=0) for index in chain]) @ spans[chain[0]]
        ordered = tuple(chain[position] for position in np.argsort(along))
        start, end = elements[ordered[0]].tag, elements[ordered[-1]].tag
        members[f"tag {start}" if start == end else f"tags {start} to {end}"] = ordered
    return members
