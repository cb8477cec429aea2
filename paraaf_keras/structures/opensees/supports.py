"""Tell a model's supports from its elements, and from fixities that only keep it in a plane."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.structures.builders.directions import DIRECTIONS
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import Restraint
from paraaf_keras.structures.opensees.probing import Element
from paraaf_keras.structures.places import support_names

SAME_POINT = 1e-9  # of the model's size

Spring = tuple[int, Floats]  # a node, and the (6, 6) stiffness between it and the ground


def ground_springs(elements: list[Element], points: Floats, still: Flags) -> dict[Element, Spring]:
    """The elements of no length that have one end on the ground, whose degrees of freedom are `still`."""
    springs: dict[Element, Spring] = {}
    same_point = SAME_POINT * np.ptp(points, axis=0).max()
    for element in elements:
        if len(element.nodes) != 2 or np.ptp(points[element.nodes], axis=0).max() > same_point:
            continue
        active = element.stiffness.any(axis=0)
        ends = [active & (element.dofs // 6 == node) for node in element.nodes]
        for anchor, end, node in zip(ends, ends[::-1], element.nodes[::-1], strict=True):
            if end.any() and still[element.dofs[anchor]].all() and not still[element.dofs[end]].all():
                stiffness = np.zeros((6, 6))
                stiffness[np.ix_(*[element.dofs[end] % 6] * 2)] = element.stiffness[np.ix_(end, end)]
                if np.linalg.eigvalsh(stiffness)[0] > -1e-9 * stiffness.max():
                    springs[element] = int(node), stiffness
    return springs


def supporting(fixed: Flags, stiff: Flags, sprung: list[int]) -> Flags:
    """(nodes x 6,): the fixities that are supports.

    Not so are those that hold nothing `stiff`, as on a floor's own node; those of a direction that is fixed
    throughout; and those of a node that is only kept from turning, unless it is `sprung` to the ground.
    """
    fixed, stiff = fixed.reshape(-1, 6), stiff.reshape(-1, 6)
    holds = fixed & stiff & (stiff & ~fixed).any(axis=0)
    is_support = holds[:, :3].any(axis=1) | np.isin(np.arange(len(holds)), sprung)
    return (holds & is_support[:, None]).ravel()


def restraints(nodes: Nodes, rigid: Flags, springs: list[Spring], drawing: Geometry) -> tuple[Restraint, ...]:
    """Those of each support, with its free directions. All that acts at one point is one support."""
    stiffnesses: dict[int, Floats] = {int(dof) // 6: np.zeros((6, 6)) for dof in np.flatnonzero(rigid)}
    for node, stiffness in springs:
        stiffnesses[node] = stiffnesses.get(node, 0) + stiffness
    points = list(dict.fromkeys(nodes.point(node) for node in sorted(stiffnesses)))
    names = dict(zip(points, support_names(drawing, points), strict=True))

    found: dict[tuple[object, ...], Restraint] = {}
    for node, stiffness in sorted(stiffnesses.items()):
        at = nodes.point(node)
        acting = [(np.eye(6)[axis], np.inf) for axis in np.flatnonzero(rigid[6 * node : 6 * node + 6])]
        acting += principal_springs(stiffness)
        acting += [(np.eye(6)[axis], 0.0) for axis in np.flatnonzero(sum(np.abs(shares) for shares, _ in acting) == 0)]
        for shares, value in acting:
            if weights := nodes.combined(node, shares):
                one = Restraint(names[at], DIRECTIONS[np.abs(shares).argmax()], weights, value, value == np.inf, at)
                same = found.setdefault((at, *weights.items()), replace(one, stiffness=0.0))
                found[at, *weights.items()] = replace(
                    one, stiffness=same.stiffness + value, rigid=same.rigid or one.rigid
                )
    return tuple(sorted(found.values(), key=lambda one: (one.at, DIRECTIONS.index(one.direction))))


def principal_springs(stiffness: Floats) -> list[tuple[Floats, float]]:
    """Separate springs, each a direction (6,) of unit length and a stiffness, that add up to `stiffness` (6, 6)."""
    springs = []
    for axes in coupled_groups(stiffness):
        values, vectors = np.linalg.eigh(stiffness[np.ix_(axes, axes)])
        for value, vector in zip(values.tolist(), vectors.T, strict=True):
            if value > 1e-13 * values[-1]:
                springs.append((np.sign(vector[np.abs(vector).argmax()]) * vector @ np.eye(6)[axes], value))
    return springs


def coupled_groups(stiffness: Floats) -> list[Integers]:
    groups, group_of = connected_components(sparse.csr_array(stiffness), directed=False)
    return [np.flatnonzero(group_of == group) for group in range(groups)]
