"""The fixities and multi-point constraints of an OpenSees model. Degrees of freedom count six to a node."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from paraaf_keras.arrays import Flags, Floats
from paraaf_keras.errors import InputError
from paraaf_keras.structures.model import sparse_rows
from paraaf_keras.structures.opensees.probing import NodeTable, listed

PRINTED = 1e-5  # OpenSees prints six digits
TIE = re.compile(
    r"Node Constrained: (-?\d+) node Retained: (-?\d+)\s+constrained dof:([\d\s]+)retained dof:([\d\s]+)"
    r"constraint matrix:([-+.e\d\s]+)"
)


@dataclass(frozen=True)
class Tie:
    """One constrained degree of freedom, as a sum of weight x displacement over retained ones."""

    name: str
    dof: int
    weights: dict[int, float]


def read_constraints(ops: Any, table: NodeTable) -> tuple[Flags, list[Tie]]:
    """Which degrees of freedom are fixed, and the ties. No command but printModel gives a constraint's matrix."""
    with TemporaryDirectory() as folder:
        ops.printModel("-file", str(path := Path(folder) / "model.txt"))
        text = path.read_text("latin-1")
    fixed = np.zeros(6 * len(table.index), bool)
    fixed[[table.dof(tag, dof) for tag in listed(ops.getFixedNodes()) for dof in listed(ops.getFixedDOFs(tag))]] = True

    ties, read = [], set()
    for follower, leader, own, retained, printed in TIE.findall(text):
        name = f"the constraint of node {follower} to node {leader}"
        try:
            rows = np.array([table.dof(int(follower), int(dof)) for dof in own.split()], dtype=int)
            columns = np.array([table.dof(int(leader), int(dof)) for dof in retained.split()], dtype=int)
            matrix = np.array(printed.split(), dtype=float).reshape(len(rows), len(columns))
        except (KeyError, IndexError, ValueError):
            raise InputError(f"{name} names a node or a degree of freedom that the model lacks: remove it") from None
        offset = table.points[table.index[int(follower)]] - table.points[table.index[int(leader)]]
        exact = rigid_motion(offset)[np.ix_(rows % 6, columns % 6)]
        matrix = np.where(np.isclose(matrix, exact, rtol=PRINTED, atol=0), exact, matrix)
        ties += [Tie(name, dof, dict(zip(columns, row, strict=True))) for dof, row in zip(rows, matrix, strict=True)]
        read.add(int(follower))
    for tag in set(listed(ops.getConstrainedNodes())) - read:
        raise InputError(f"the constraint on node {tag} cannot be read: use equalDOF, rigidLink or rigidDiaphragm")
    return fixed, ties


def rigid_motion(offset: Floats) -> Floats:
    """(6, 6): the motion of a point of a rigid body, from that of the point which it is `offset` from."""
    motion = np.eye(6)
    motion[:3, 3:] = np.cross(np.eye(3), np.pad(offset, (0, 3 - len(offset)))).T
    return motion


def resolve_ties(ties: list[Tie], dofs: int) -> sparse.csr_array:
    """(dofs, dofs): each degree of freedom in terms of those that follow no other, through any chain of ties."""
    first = {tie.dof: tie for tie in reversed(ties)}
    motion = sparse_rows([first[dof].weights if dof in first else {dof: 1.0} for dof in range(dofs)], dofs)
    motion.eliminate_zeros()
    _, loops = connected_components(motion, connection="strong")
    in_loop = np.bincount(loops)[loops] > 1
    for tie in first.values():
        if in_loop[tie.dof] or tie.weights.get(tie.dof):
            raise InputError(f"{tie.name} is part of a loop, in which a node follows itself: remove one constraint")
    while np.isin(motion.indices, list(first)).any():
        motion = motion @ motion
    asked, got = sparse_rows([tie.weights for tie in ties], dofs) @ motion, motion[[tie.dof for tie in ties]]
    for index in np.flatnonzero(abs(asked - got).sum(axis=1) > PRINTED * abs(got).sum(axis=1)):
        raise InputError(
            f"{ties[index].name} and {first[ties[index].dof].name} tie the same degree of freedom: "
            "let each follow one node only, by swapping the nodes of one constraint"
        )
    return motion
