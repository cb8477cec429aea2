"""From a model that is built in OpenSeesPy to a structure."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError
from scipy import sparse

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.directions import DIRECTIONS
from paraaf_keras.structures.builders.drawing import draw_parts
from paraaf_keras.structures.builders.factors import ROUNDING, Factors, diagonal_roots, factored, joined, stacked
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.builders.schema import MAX_SENSORS, Name, StructureFile, describe
from paraaf_keras.structures.builders.supports import supported
from paraaf_keras.structures.loading import finished
from paraaf_keras.structures.model import Placement, Structure, block_diagonal
from paraaf_keras.structures.opensees.constraints import Tie, read_constraints, resolve_ties
from paraaf_keras.structures.opensees.isolation import on_a_copy
from paraaf_keras.structures.opensees.mesh import mesh_edges, straight_members
from paraaf_keras.structures.opensees.probing import PRELOAD_NOISE, Element, NodeTable, read_elements, read_nodes
from paraaf_keras.structures.opensees.supports import Spring, ground_springs, restraints, supporting

Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # a quarter turn about x, which brings y to z


class Options(StructureFile):
    sensors: Annotated[dict[Name, tuple[int, int]], Field(max_length=MAX_SENSORS)]
    zones: dict[Name, Annotated[list[int], Field(min_length=1)]]
    up: Literal["y", "z"]


def from_opensees(
    ops: Any,
    sensors: Mapping[str, tuple[int, int]] | None = None,
    *,
    modes: int,
    name: str = "opensees",
    zones: Mapping[str, Iterable[int]] | None = None,
    rigid_modes: int = 0,
    up: Literal["y", "z"] = "z",
) -> Structure:
    """The structure of the model that is built in `ops`, the module `openseespy.opensees`.

    `sensors` gives each name a node's tag and a degree of freedom, from 1, and negative if the sensor is reversed.
    `zones` gives each name the tags of elements that can fail together. `up` is the vertical of a model in space.
    Elements are numbered in the order of their tags, without the springs to the ground, which become supports.
    """
    given = {"sensors": sensors or {}, "zones": zones or {}, "rigid_modes": rigid_modes, "up": up}
    try:
        options = Options.model_validate({"modes": modes, "name": name, **given})
    except ValidationError as error:
        raise InputError(f"from_opensees: {describe(error)}") from error
    table = read_nodes(ops)
    check_sensors(options, table)
    (fixed, ties), elements = on_a_copy(lambda: (read_constraints(ops, table), read_elements(ops, table)))
    return finished(build(options, table, elements, fixed, ties), options, name)


def build(options: Options, table: NodeTable, elements: list[Element], fixed: Flags, ties: list[Tie]) -> Structure:
    motion = resolve_ties(ties, len(fixed))
    # Without extent, as in a shear building of springs, there is no drawing, and the lowest spring is an element.
    has_extent = any(np.ptp(table.points[element.nodes], axis=0).any() for element in elements)
    springs = ground_springs(elements, table.points, fixed | (abs(motion) @ ~fixed == 0)) if has_extent else {}
    parts = [element for element in elements if element not in springs]
    strains, stresses, owners = joined([element_factors(part) for part in parts], len(fixed))
    mass = assembled_mass(elements, table)
    kept, rigid = kept_dofs(motion, fixed, abs(strains).sum(axis=0) > 0, mass.diagonal() > 0, springs)
    motion = motion[:, kept]

    turn = np.kron(np.eye(2), Y_UP if options.up == "y" and table.points.shape[1] == 3 else np.eye(3))
    turned, axes = block_diagonal(np.tile(turn, (len(table.index), 1, 1))), slice(table.points.shape[1])
    nodes = Nodes(table.points @ turn[axes, axes].T, turned @ motion)
    supports = sorted({*(np.flatnonzero(rigid) // 6).tolist(), *(node for node, _ in springs.values())})
    drawing, drawn_motion = draw_parts(nodes, [part.nodes for part in parts], supports, mesh_edges(parts, table))
    grounded = [(node, turn @ stiffness @ turn.T) for node, stiffness in springs.values()]

    def placement(name: str, tag: int, dof: int) -> Placement:
        shares = np.sign(dof) * turn[:, table.dof(tag, abs(dof)) % 6]
        direction = "-" * int(shares.sum() < 0) + DIRECTIONS[np.abs(shares).argmax()]
        return replace(nodes.placement(name, table.index[tag], direction), toml=f"node = {tag}, dof = {dof}")

    tags = list(table.index)
    floating = Structure(
        name="opensees",
        modes=options.modes,
        element_names=tuple(f"tag {part.tag}" for part in parts),
        mass=sparse.csr_array(motion.T @ mass @ motion),
        strains=strains @ motion,
        stresses=stresses @ motion,
        owners=owners,
        dof_names=tuple(f"node {tags[dof // 6]} in {DIRECTIONS[dof % 6]}" for dof in kept),
        placements=tuple(placement(name, *place) for name, place in options.sensors.items()),
        candidates=tuple(
            placement(f"N{tag}{DIRECTIONS[direction]}", tag, dof)
            for tag, directions in zip(tags, table.directions, strict=True)
            for dof, direction in enumerate(directions, 1)
            if direction < 3
        ),
        rigid_modes=options.rigid_modes,
        drawing=drawing if has_extent else None,
        drawn_motion=drawn_motion if has_extent else None,
        element_masses=np.array([own_mass(part) for part in parts]),
        members=straight_members(parts, table.points, supports),
        zones=zone_elements(options.zones, parts),
        restraints=restraints(nodes, abs(turned) @ rigid > 0, grounded, drawing),
    )
    return supported(floating)


def kept_dofs(
    motion: sparse.csr_array, fixed: Flags, strained: Flags, heavy: Flags, springs: dict[Element, Spring]
) -> tuple[Integers, Flags]:
    """The degrees of freedom that the structure has, and those that a support holds.

    Left out are those that follow others, those on which nothing acts, and those that are fixed but are no support.
    """
    is_tied, stiff = motion.diagonal() == 0, strained.copy()
    for node, stiffness in springs.values():
        stiff[6 * node : 6 * node + 6] |= stiffness.any(axis=0)
    stiff |= abs(motion).T @ stiff > 0
    rigid = supporting(fixed, stiff, [node for spring in springs for node in spring.nodes])
    kept = ~is_tied & np.where(fixed, rigid, stiff | (abs(motion).T @ heavy > 0))
    return np.flatnonzero(kept), rigid | (fixed & is_tied)


def element_factors(element: Element) -> Factors:
    """The asymmetry of a probed stiffness shows how much of it is noise."""
    stiffness = (element.stiffness + element.stiffness.T) / 2
    if stiffness.diagonal().max() <= 0 and stiffness.any():
        raise InputError(f"{element} has a negative stiffness: check its material and section")
    root = diagonal_roots(stiffness)
    skew = np.abs(element.stiffness - stiffness) / root / root[:, None]
    return factored(element.dofs, stiffness, min(PRELOAD_NOISE, ROUNDING + 2 * skew.sum(axis=1).max()))


def assembled_mass(elements: list[Element], table: NodeTable) -> sparse.csr_array:
    size = table.masses.size
    gather = sparse.eye_array(size, format="csr")[np.concatenate([element.dofs for element in elements])]
    mass = gather.T @ stacked([(element.dofs, sparse.coo_array(element.mass)) for element in elements], size)
    return sparse.csr_array((mass + mass.T) / 2 + sparse.diags_array(table.masses.ravel()))


def own_mass(element: Element) -> float:
    along_x: Floats = 1.0 * (element.dofs % 6 == 0)
    return float(along_x @ element.mass @ along_x)


def zone_elements(zones: Mapping[str, list[int]], parts: list[Element]) -> dict[str, tuple[int, ...]]:
    index = {part.tag: number for number, part in enumerate(parts)}
    for name, tags in zones.items():
        for tag in set(tags) - index.keys():
            raise InputError(f"zone {name!r}: there is no element {tag}, or it is a spring to the ground")
    return {name: tuple(sorted({index[tag] for tag in tags})) for name, tags in zones.items()}


def check_sensors(options: Options, table: NodeTable) -> None:
    for name, (tag, dof) in options.sensors.items():
        if tag not in table.index:
            raise InputError(f"sensor {name}: the model has no node {tag}")
        dofs = len(table.directions[table.index[tag]])
        if not 1 <= abs(dof) <= dofs:
            raise InputError(f"sensor {name}: the degrees of freedom of node {tag} count from 1 to {dofs}, got {dof}")
