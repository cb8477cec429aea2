"""Structures given as matrices from another finite-element program."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.drawing import draw_parts
from paraaf_keras.structures.builders.factors import ROUNDING, Factors, factored, joined
from paraaf_keras.structures.builders.matrices_file import MatricesFile
from paraaf_keras.structures.builders.matrix_files import Entries, mirrored
from paraaf_keras.structures.builders.matrix_rows import Rows, find_nodes, find_rows
from paraaf_keras.structures.builders.matrix_sensors import SensorPlaces
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.builders.schema import members_of, zones_of
from paraaf_keras.structures.model import Structure

PRINTED = 1e-5  # relative differences that a matrix printed to six digits can have
MAX_FACTORED = 60  # rows of a part, as of a brick of 20 nodes; the factors of larger ones would be too dense


@np.errstate(all="ignore")  # values that overflow are refused once the structure is built
def build_matrices(file: MatricesFile) -> Structure:
    rows = find_rows(file)
    size = len(rows.free)
    whole = {place: symmetric(rows, entries, place) for place, entries in file.matrices.items()}
    groups = [whole[f"groups[{number}]"] for number in range(1, len(file.groups) + 1)]
    for number, group in enumerate(groups, 1):
        if not len(group.values):
            raise InputError(f"groups[{number}] is all zeros, so its damage could not be seen: leave it out")
    rest = remainder(whole["total_stiffness"], groups, rows) if file.total_stiffness else whole.get("fixed_stiffness")
    parts = [*groups, rest] if rest and len(rest.values) else groups
    strains, stresses, owners = joined([part_factors(part) for part in parts], size)

    nodes, index = find_nodes(file.nodes, rows) or (None, {})
    places = SensorPlaces(file, rows, nodes, index)
    placements = places.sensors()
    names = tuple(group.name or f"group {number}" for number, group in enumerate(file.groups, 1))
    structure = Structure(
        name="matrices",
        modes=file.modes,
        element_names=names,
        mass=whole["mass"].matrix((size, size)),
        strains=strains,
        stresses=stresses,
        owners=np.where(owners < len(groups), owners, -1),
        dof_names=rows.names,
        placements=placements,
        candidates=places.candidates() or placements,
        rigid_modes=file.rigid_modes,
        members=members_of(names, [1] * len(names)),
        zones=zones_of([group.zone for group in file.groups], [[index] for index in range(len(names))]),
    )
    return with_drawing(structure, file, rows, nodes, index) if nodes and file.nodes is not None else structure


def compact(entries: Entries) -> tuple[Integers, sparse.csr_array]:
    """The rows that are not empty, and the matrix of those alone, so that a part costs no more than its size."""
    used, places = np.unique([entries.rows, entries.columns], return_inverse=True)
    return used, sparse.csr_array((entries.values, tuple(places.reshape(2, -1))), shape=(len(used), len(used)))


def symmetric(rows: Rows, entries: Entries, place: str) -> Entries:
    """A mass or stiffness on the free degrees of freedom: checked, whole, and rid of the asymmetry of rounding."""
    free = rows.renumbered(entries)
    if not len(free.values):
        return free
    used, matrix = compact(free)
    if (free.rows >= free.columns).all() or (free.rows <= free.columns).all():
        matrix = mirrored(matrix)
    diagonal = matrix.diagonal()
    negligible = PRINTED**2 * np.abs(free.values[free.rows != free.columns]).max(initial=0)  # penalties have no say
    difference = sparse.coo_array(matrix - matrix.T)
    size_there = np.sqrt(np.abs(diagonal[difference.row] * diagonal[difference.col]))
    if (np.abs(difference.data) > PRINTED * size_there + negligible).any():
        raise InputError(f"{place} is not symmetric: export the whole matrix, or one triangle of it")
    if diagonal.min() < -max(negligible, PRINTED**2 * np.median(np.abs(diagonal))):
        row = rows.free[used[diagonal.argmin()]] + 1
        raise InputError(f"{place} is negative on its diagonal, in row {row}: check its sign")
    mean = sparse.coo_array(matrix / 2 + matrix.T / 2)
    return Entries(used[mean.row], used[mean.col], mean.data)


def remainder(total: Entries, groups: list[Entries], rows: Rows) -> Entries:
    """What the groups leave of the total stiffness."""
    shape = len(rows.free), len(rows.free)
    summed = Entries(
        np.concatenate([group.rows for group in groups]),
        np.concatenate([group.columns for group in groups]),
        np.concatenate([group.values for group in groups]),
    )
    diagonal, rest = total.matrix(shape).diagonal(), total.matrix(shape) - summed.matrix(shape)
    if (short := rest.diagonal() < -PRINTED * diagonal).any():
        row = rows.free[short.argmax()] + 1
        raise InputError(f"the groups are stiffer than total_stiffness in row {row}: check that no two overlap")
    left = Entries.of(rest, "total_stiffness")
    return left.where(np.abs(left.values) > ROUNDING / 100 * np.sqrt(diagonal[left.rows] * diagonal[left.columns]))


def part_factors(part: Entries) -> Factors:
    """The "strains" of a large part are its displacements, and its "stresses" the forces there."""
    dofs, matrix = compact(part)
    if len(dofs) <= MAX_FACTORED:
        return factored(dofs, matrix.toarray())
    return Factors(dofs, sparse.eye_array(len(dofs), format="coo"), sparse.coo_array(matrix))


def with_drawing(
    structure: Structure, file: MatricesFile, rows: Rows, nodes: Nodes, index: dict[int, int]
) -> Structure:
    """Each group is drawn between its farthest nodes. A node that lacks one of the others' translations is held."""
    assert rows.labels is not None
    parts = []
    for number, group in enumerate(file.groups, 1):
        labels = group.nodes or [label for label in rows.labels[rows.touched(group.stiffness), 0] if label in index]
        if not labels or not index.keys() >= set(labels):
            raise InputError(f"groups[{number}] cannot be drawn: give it `nodes`, from those of the table of nodes")
        parts.append(np.array([index[label] for label in dict.fromkeys(labels)]))
    moves = (np.diff(nodes.motion.indptr) > 0).reshape(-1, 6)[:, :3]
    drawing, motion = draw_parts(nodes, parts, np.flatnonzero((moves < moves.any(axis=0)).any(axis=1)))
    if not np.ptp(drawing.elements, axis=(0, 1)).any():
        raise InputError("every group would be drawn at one point: give the groups their `nodes`, held ones included")
    return replace(structure, drawing=drawing, drawn_motion=motion)
