"""Read the nodes and the element matrices of an OpenSees model.

OpenSees gives out no element matrices, but it does give each element's forces. So nodes are moved a little, as many at
once as share no element, and the forces are the columns of the stiffness. Accelerations give the mass in the same way.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.schema import MAX_ELEMENTS

# For (ndm, ndf): which of x, y, z, rx, ry and rz a node's degrees of freedom are.
DIRECTIONS_OF = {
    (1, 1): (0,),
    (2, 1): (0,),
    (2, 2): (0, 1),
    (2, 3): (0, 1, 5),
    (3, 3): (0, 1, 2),
    (3, 6): (0, 1, 2, 3, 4, 5),
}
STRAIN = 1e-6  # of a probe: far above rounding, and far below yield
PRELOAD_NOISE = 1e-9  # the most that forces already in an element blur its probed stiffness
NOT_LINEAR = 1e-2  # a share of the stiffness; geometric effects under gravity stay well below it


@dataclass(frozen=True, eq=False)
class Element:
    """Its `dofs` count six to a node."""

    tag: int
    kind: str
    nodes: Integers
    dofs: Integers
    stiffness: Floats
    mass: Floats

    def __str__(self) -> str:
        return f"element {self.tag} ({self.kind})"


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The nodes in the order of their tags."""

    index: dict[int, int]  # by tag
    points: Floats  # (nodes, 2 or 3)
    directions: list[tuple[int, ...]]
    masses: Floats  # (nodes, 6)

    def dof(self, tag: int, dof: int) -> int:
        """The number, at six to a node, of a degree of freedom that counts from 1 as in OpenSees."""
        return 6 * self.index[tag] + self.directions[self.index[tag]][dof - 1]


def read_nodes(ops: Any) -> NodeTable:
    tags = sorted(listed(ops.getNodeTags()))
    if not tags or not listed(ops.getEleTags()):
        raise InputError("the OpenSees model has no elements: call from_opensees once it is built, before wipe()")
    coordinates = [ops.nodeCoord(tag) for tag in tags]
    points, masses = np.zeros((len(tags), max(2, *map(len, coordinates)))), np.zeros((len(tags), 6))
    directions = []
    for node, (tag, point) in enumerate(zip(tags, coordinates, strict=True)):
        kind = len(point), len(ops.nodeDisp(tag))
        if kind not in DIRECTIONS_OF:
            raise InputError(
                f"node {tag} has {kind[1]} degrees of freedom in {kind[0]} dimensions, so they are not just "
                "displacements and rotations: replace the elements there by plain beams, shells or solids"
            )
        directions.append(DIRECTIONS_OF[kind])
        points[node, : len(point)], masses[node, DIRECTIONS_OF[kind]] = point, ops.nodeMass(tag)
    return NodeTable({tag: node for node, tag in enumerate(tags)}, points, directions, masses)


def read_elements(ops: Any, table: NodeTable) -> list[Element]:
    """The elements in the order of their tags, linearised about the model's present state. Wipes the analysis."""
    tags = sorted(listed(ops.getEleTags()))
    if len(tags) > MAX_ELEMENTS:
        raise InputError(f"{len(tags):,} elements are more than the limit of {MAX_ELEMENTS:,}: use a coarser mesh")
    elements = [blank_element(ops, table, tag) for tag in tags]
    sizes = [size for element in elements if (size := np.ptp(table.points[element.nodes], axis=0).max())]
    steps = STRAIN * np.repeat([np.median(sizes or 1), 1], 3)

    node_tags, colours = list(table.index), colour_nodes(elements, len(table.index))
    probes = 6 * np.repeat(colours, 6) + np.tile(np.arange(6), len(colours))  # which one moves each degree of freedom
    columns: dict[int, list[tuple[Element, int]]] = {}
    for element in elements:
        for column, probe in enumerate(probes[element.dofs].tolist()):
            columns.setdefault(probe, []).append((element, column))

    with updating(ops) as update:
        update()
        at_rest = {element.tag: np.array(ops.eleForce(element.tag)) for element in elements}
        moving = {element.tag: np.array(ops.eleDynamicalForce(element.tag)) for element in elements}
        kinks: dict[Element, Floats] = {element: np.zeros_like(element.stiffness) for element in elements}
        for probe, wanted in columns.items():
            direction, step = probe % 6, steps[probe % 6]
            nodes = [node for node in np.flatnonzero(colours == probe // 6) if direction in table.directions[node]]
            moved = [(node_tags[node], table.directions[node].index(direction) + 1) for node in nodes]
            with nudged(ops.nodeAccel, ops.setNodeAccel, moved, 1.0):
                for element, column in wanted:
                    element.mass[:, column] += ops.eleDynamicalForce(element.tag) - moving[element.tag]
            for sign in 1, -1:
                with nudged(ops.nodeDisp, ops.setNodeDisp, moved, sign * step):
                    update()
                    for element, column in wanted:
                        force = ops.eleForce(element.tag) - at_rest[element.tag]
                        element.stiffness[:, column] += sign * force / (2 * step)
                        kinks[element][:, column] += force / (2 * step)
            update()
    for element in elements:
        check_linear(element, kinks[element], steps[element.dofs % 6])
    return elements


def blank_element(ops: Any, table: NodeTable, tag: int) -> Element:
    nodes = np.array([table.index[node] for node in listed(ops.eleNodes(tag))])
    dofs = np.array([6 * node + direction for node in nodes for direction in table.directions[node]])
    element = Element(tag, ops.eleType(tag), nodes, dofs, *np.zeros((2, len(dofs), len(dofs))))
    if len(set(nodes)) < len(nodes):
        raise InputError(f"{element} names a node twice: give it different nodes")
    if len(ops.eleForce(tag)) != len(dofs):
        raise InputError(f"{element} does not give a force for each degree of freedom of its nodes: check their ndf")
    return element


def colour_nodes(elements: list[Element], nodes: int) -> Integers:
    """(nodes,): small numbers, such that no two nodes of an element have the same."""
    neighbours: list[set[int]] = [set() for _ in range(nodes)]
    for element in elements:
        for node in element.nodes:
            neighbours[node].update(element.nodes.tolist())
    colours = [-1] * nodes
    for node, others in enumerate(neighbours):
        taken = {colours[other] for other in others}
        colours[node] = next(colour for colour in count() if colour not in taken)
    return np.array(colours)


@contextmanager
def updating(ops: Any) -> Iterator[Callable[[], None]]:
    """Yield a function that brings the elements up to date with their nodes.

    No command does only that. But a time step of no length fails at once, and OpenSees then updates every element
    without committing its state, advancing the time or running a recorder.
    """

    def update() -> None:
        with redirect_stderr(io.StringIO()):
            ops.analyze(1, 0.0)

    ops.wipeAnalysis()
    try:
        ops.constraints("Penalty", 1.0, 1.0)
        ops.numberer("Plain")
        ops.system("Diagonal")
        ops.test("FixedNumIter", 1)
        ops.algorithm("Linear")
        ops.integrator("Newmark", 0.5, 0.25)
        ops.analysis("Transient")
        yield update
    finally:
        update()
        ops.wipeAnalysis()


@contextmanager
def nudged(get: Any, put: Any, dofs: list[tuple[int, int]], step: float) -> Iterator[None]:
    """Add `step` to the displacement or acceleration of each (node, dof), and restore it afterwards."""
    before = [get(*dof) for dof in dofs]
    try:
        for dof, value in zip(dofs, before, strict=True):
            put(*dof, value + float(step), "-commit")
        yield
    finally:
        for dof, value in zip(dofs, before, strict=True):
            put(*dof, value, "-commit")


def check_linear(element: Element, kink: Floats, steps: Floats) -> None:
    """`kink` is half the difference between the stiffnesses forwards and backwards."""
    if not (np.isfinite(element.stiffness).all() and np.isfinite(element.mass).all()):
        raise InputError(f"{element} has a stiffness or mass that is not finite: check its length and its properties")
    if len(element.nodes) > 2 and not element.stiffness.any():
        raise InputError(f"{element} shows no stiffness: use a linear kind, such as ShellDKGQ for ShellNLDKGQ")
    # Each entry is judged against the diagonal in its row and column, since bending is far softer than stretching.
    root = np.sqrt(np.abs(element.stiffness.diagonal()))
    allowed, largest = NOT_LINEAR * np.outer(root, root), ((root * steps) ** 2).max() / np.outer(steps, steps)
    if (np.abs(kink) > allowed + 100 * STRAIN * largest).any():  # large rotations give a kink of the order of STRAIN
        raise InputError(
            f"{element} is not linear for small motions: it answers a push and a pull differently, as a gap, a slack "
            "cable or concrete without tension does. Give it an elastic material"
        )
    if (np.abs(element.stiffness - element.stiffness.T) > allowed + PRELOAD_NOISE * largest).any():
        raise InputError(
            f"{element} is not linear: its forces give no symmetric stiffness. If its transformation is Corotational, "
            "use Linear or PDelta; if it has swayed under PDelta, take the model before the lateral loads"
        )


def listed(tags: int | list[int] | None) -> list[int]:
    """Some commands give a lone tag without a list."""
    return [tags] if isinstance(tags, int) else list(tags or [])
