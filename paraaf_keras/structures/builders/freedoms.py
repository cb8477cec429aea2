"""The degrees of freedom of a frame, before its supports hold any, and how its nodes and elements follow them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.directions import DIRECTIONS, axes_of
from paraaf_keras.structures.builders.frame_file import FrameFile
from paraaf_keras.structures.builders.mesh import Mesh
from paraaf_keras.structures.builders.schema import written
from paraaf_keras.structures.model import block_diagonal

IN_PLAN = [0, 1, 5]  # x, y and rz


@dataclass(frozen=True, eq=False)
class Freedoms:
    """Motions as rows over the degrees of freedom: those of the nodes, then of hinged ends, then of floors."""

    names: tuple[str, ...]
    nodes: sparse.csr_array  # (nodes x 6, dofs)
    elements: sparse.csr_array  # (elements x 12, dofs), in each element's own axes
    floors: sparse.csr_array  # (floors x 3, dofs)


def number_freedoms(file: FrameFile, mesh: Mesh, axes: Floats, is_bar: Flags) -> Freedoms:
    """`axes` (elements, 3, 3) are the elements' own."""
    hinged = hinged_ends(file, mesh) & ~is_bar[:, None]
    moves = np.tile(np.isin(DIRECTIONS, axes_of(file.dimensions)), (len(mesh.points), 1))
    turns = np.isin(np.arange(len(mesh.points)), mesh.ends[~hinged & ~is_bar[:, None]])
    moves[~turns, 3:] = False  # where only hinges and bars meet

    # A hinge frees bending, and passes twist on to a node that turns or that a support keeps from turning.
    for number, support in enumerate(file.supports, 1):
        node = mesh.node_at(support.at, f"supports[{number}]")
        if file.dimensions == 3 and not turns[node] and node in mesh.ends[hinged]:
            moves[node, 3:] |= [
                axis in support.held or getattr(support.springs, axis, 0) > 0 for axis in DIRECTIONS[3:]
            ]
    own = np.zeros((len(hinged), 2, 6), bool)
    own[hinged, 3:] = np.isin(DIRECTIONS[3:], axes_of(file.dimensions))
    own[..., 3] &= ~moves[mesh.ends, 3:].any(axis=-1)
    element, side = np.nonzero(own[..., 3])
    spins = (side == 0) & np.isin(mesh.members[element], mesh.members[element[side == 1]])
    follows_node = ~own
    own[element[spins], 0, 3] = False  # a member between two ball joints is kept from spinning

    plates = floor_motion(file, mesh)
    free = np.flatnonzero(moves.ravel() & (np.diff(plates.indptr) == 0))
    hinges = np.flatnonzero(own)
    dofs = len(free) + len(hinges) + plates.shape[1]
    floors = sparse.eye_array(plates.shape[1], dofs, k=dofs - plates.shape[1], format="csr")
    nodes = picking(free, 0, (moves.size, dofs)) + plates @ floors
    ends = nodes[(6 * mesh.ends[..., None] + np.arange(6)).ravel()]
    followed = sparse.diags_array(1.0 * follows_node.ravel()) @ block_diagonal(np.repeat(axes, 4, axis=0)) @ ends

    places = [written(point) for point in mesh.points.tolist()]
    names = [f"{DIRECTIONS[dof % 6]} at {places[dof // 6]}" for dof in free.tolist()]
    names += [f"the pinned end's rotation at {places[node]}" for node in mesh.ends.ravel()[hinges // 6]]
    names += [f"{axis} of the floor at {written(floor.at)}" for floor in file.floors for axis in ("x", "y", "rz")]
    return Freedoms(tuple(names), nodes, sparse.csr_array(followed + picking(hinges, len(free), ends.shape)), floors)


def picking(rows: Integers, first: int, shape: tuple[int, int]) -> sparse.csr_array:
    """The matrix in which each of `rows` is one degree of freedom, counted on from `first`."""
    return sparse.csr_array((np.ones(len(rows)), (rows, first + np.arange(len(rows)))), shape=shape)


def hinged_ends(file: FrameFile, mesh: Mesh) -> Flags:
    """(elements, 2)."""
    pinned = np.array([[member.pinned in (side, "both") for side in ("from", "to")] for member in file.members])
    changes = np.diff(mesh.members, prepend=-1, append=-1) != 0
    return pinned[mesh.members] & np.column_stack([changes[:-1], changes[1:]])


def floor_motion(file: FrameFile, mesh: Mesh) -> sparse.csr_array:
    """(nodes x 6, floors x 3): how the nodes of each floor follow its x, y and rz."""
    floor_of = np.full(len(mesh.points), -1)
    for index, floor in enumerate(file.floors):
        nodes = mesh.nodes_at_height(floor.at[2], f"floors[{index + 1}]")
        if (other := floor_of[nodes].max()) >= 0:
            raise InputError(f"floors[{other + 1}] and floors[{index + 1}] are at one height: give one floor there")
        floor_of[nodes] = index
    nodes = np.flatnonzero(floor_of >= 0)
    x, y = (mesh.points[nodes, :2] - np.reshape([floor.at[:2] for floor in file.floors], (-1, 2))[floor_of[nodes]]).T
    values = np.column_stack([np.ones((len(nodes), 3)), -y, x])
    rows, columns = 6 * nodes[:, None] + [*IN_PLAN, 0, 1], 3 * floor_of[nodes, None] + [0, 1, 2, 2, 2]
    shape = 6 * len(mesh.points), 3 * len(file.floors)
    return sparse.csr_array((values.ravel(), (rows.ravel(), columns.ravel())), shape=shape)
