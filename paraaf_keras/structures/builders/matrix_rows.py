"""What the rows of a model's matrices stand for: which are held, and their nodes and directions if those are known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.matrices_file import MatricesFile
from paraaf_keras.structures.builders.matrix_files import DOFS_A_NODE, Entries
from paraaf_keras.structures.builders.nodes import Nodes

PENALTY = 1e36  # Abaqus puts this on the diagonal of a degree of freedom that a support holds


@dataclass(frozen=True, eq=False)
class Rows:
    keys: Integers  # (rows,) ascending, as `Entries` has them
    dofs: Integers  # (rows,) each one's degree of freedom in the structure, or -1 if it is held
    labels: Integers | None  # (rows, 2): node, and direction from 1

    @property
    def free(self) -> Integers:
        return np.flatnonzero(self.dofs >= 0)

    def touched(self, entries: Entries) -> Integers:
        """The rows in which a stiffness acts, held ones included."""
        acting = entries.where((entries.values != 0) & (entries.values < PENALTY))
        return np.searchsorted(self.keys, np.union1d(acting.rows, acting.columns))

    def renumbered(self, entries: Entries) -> Entries:
        """The entries by degree of freedom, without those that are held."""
        rows, columns = (self.dofs[np.searchsorted(self.keys, keys)] for keys in (entries.rows, entries.columns))
        return replace(entries, rows=rows, columns=columns).where((rows >= 0) & (columns >= 0) & (entries.values != 0))

    @property
    def names(self) -> tuple[str, ...]:
        if self.labels is None:
            return tuple(f"degree of freedom {row + 1}" for row in self.free)
        return tuple(f"node {node} in direction {direction}" for node, direction in self.labels[self.free].tolist())


def find_rows(file: MatricesFile) -> Rows:
    matrices = file.matrices
    for place, entries in matrices.items():
        if entries.labelled != file.mass.labelled:
            raise InputError(f"only one of mass and {place} names its rows by node: export all in one format")
    labels: Integers | None
    if file.mass.labelled:
        keys = np.unique(np.concatenate([keys for one in matrices.values() for keys in (one.rows, one.columns)]))
        labels = np.column_stack(np.divmod(keys, DOFS_A_NODE))
        if file.dofs is not None:
            raise InputError("these matrices name their own nodes and directions: leave out `dofs`")
    else:
        keys = np.arange(common_size(matrices))
        labels = None if file.dofs is None else checked_labels(file.dofs, len(keys))
    is_free = ~np.isin(keys, np.concatenate([one.rows[one.values >= PENALTY] for one in matrices.values()]))
    if not is_free.any():
        raise InputError(f"every row has {PENALTY:g} or more, which marks it as held: check the units")
    return Rows(keys, np.where(is_free, np.cumsum(is_free) - 1, -1), labels)


def common_size(matrices: dict[str, Entries]) -> int:
    """That of the first matrix which states one, or else the largest."""
    shapes = {place: one.shape or (one.rows.max() + 1, one.columns.max() + 1) for place, one in matrices.items()}
    size = next((one.shape[0] for one in matrices.values() if one.shape), max(map(max, shapes.values())))
    for place, shape in shapes.items():
        if max(shape) > size or (matrices[place].shape and shape != (size, size)):
            raise InputError(f"{place} is {shape[0]} x {shape[1]}, but the model's size is {size} x {size}")
    return int(size)


def checked_labels(table: Floats, size: int) -> Integers:
    if table.shape != (size, 2) or (table != table.round()).any() or table[:, 1].min() < 1 or abs(table).max() >= 2**31:
        raise InputError(f"dofs must have a node and a direction (1 to 6) for each of the matrices' {size} rows")
    if len(np.unique(table, axis=0)) < size:
        raise InputError("dofs gives one direction of a node to two rows: give each row its own")
    return table.astype(np.int64)


def find_nodes(table: Floats | None, rows: Rows) -> tuple[Nodes, dict[int, int]] | None:
    """The nodes, and their places among them by label. Without a `table` of coordinates, all are at the origin."""
    if rows.labels is None:
        if table is not None:
            raise InputError("with `nodes`, also give `dofs`: the node and the direction of each row of the matrices")
        return None
    labels, directions = rows.labels.T
    if table is None:
        table = np.pad(np.unique(labels)[:, None], ((0, 0), (0, 3))).astype(float)
    index = {int(label): node for node, label in enumerate(table[:, 0].tolist())}
    if table.shape[1] not in (3, 4) or not np.array_equal(list(index), table[:, 0]) or not np.isfinite(table).all():
        raise InputError("nodes must have a row for each node, once: its number, and then x and y, or x, y and z")
    for label in set(labels[labels >= 0].tolist()) - index.keys():  # Abaqus's own nodes are negative
        raise InputError(f"the matrices have rows of node {label}, which `nodes` lacks")

    points = table[:, 1:]
    if np.isin(directions, (1, 2, 6)).all() and not np.ptp(points[:, 2:], axis=0).any():
        points = points[:, :2]
    elif points.shape[1] == 2:
        if np.isin(directions, (4, 5)).any():
            raise InputError("the matrices have rotations about x or y, so the model is in space: give `nodes` a z")
        directions = np.where(directions == 3, 6, directions)
    shown = np.flatnonzero((rows.dofs >= 0) & (directions <= 6) & np.isin(labels, table[:, 0]))
    moved = 6 * np.array([index[label] for label in labels[shown].tolist()], dtype=int) + directions[shown] - 1
    motion = sparse.csr_array((np.ones(len(shown)), (moved, rows.dofs[shown])), shape=(6 * len(index), len(rows.free)))
    return Nodes(points, motion), index
