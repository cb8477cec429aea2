"""Plane frames, continuous beams and trusses."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.elements import element_matrices
from paraaf_keras.structures.builders.frame_file import AXES, FrameFile
from paraaf_keras.structures.builders.mesh import Mesh, build_mesh, written
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import Placement, Structure, sparse_rows


class Numbering:
    """The free degrees of freedom of each node (nodes, 3) and element (elements, 6); -1 where held or absent."""

    def __init__(self, file: FrameFile, mesh: Mesh) -> None:
        # Every node has three to begin with, and each pinned end of a beam a rotation of its own.
        nodes = np.arange(3 * len(mesh.points)).reshape(-1, 3)
        names = [f"{axis} at {written(mesh.point(node))}" for node in range(len(nodes)) for axis in AXES]
        elements = nodes[mesh.ends].reshape(-1, 6)
        last = np.cumsum([member.elements for member in file.members]) - 1
        for member, end in zip(file.members, last, strict=True):
            if file.is_bar(member):
                elements[end, [2, 5]] = -1
                continue
            for side, place in ("from", (end + 1 - member.elements, 2)), ("to", (end, 5)):
                if member.pinned in (side, "both"):
                    names.append(f"the pinned end's {names[elements[place]]}")
                    elements[place] = len(names) - 1

        held = [
            nodes[mesh.node_at(support.at, f"supports[{number}]"), AXES.index(axis)]
            for number, support in enumerate(file.supports, 1)
            for axis in support.held
        ]
        free = np.setdiff1d(elements, [-1, *held])
        numbers = np.full(len(names) + 1, -1)
        numbers[free] = np.arange(len(free))
        self.nodes: Integers = numbers[nodes]
        self.elements: Integers = numbers[elements]
        self.names = tuple(names[dof] for dof in free)


def build_frame(file: FrameFile) -> Structure:
    mesh = build_mesh(file.members)
    numbering = Numbering(file, mesh)
    dofs = len(numbering.names)

    rows: list[Mapping[int, float]] = []
    owners, masses = [], []
    for element, (start, end) in enumerate(mesh.points[mesh.ends]):
        member = file.members[mesh.members[element]]
        strains, mass = element_matrices(end - start, file.sections[member.section], file.is_bar(member))
        rows += [dict(zip(numbering.elements[element].tolist(), row, strict=True)) for row in strains.tolist()]
        owners += [element] * len(strains)
        masses.append(mass)
    springs = spring_rows(file, mesh, numbering)
    all_strains = sparse_rows(rows + springs, dofs)
    all_strains.eliminate_zeros()

    gather = sparse_rows([{dof: 1.0} for dof in numbering.elements.ravel().tolist()], dofs)
    total_mass = gather.T @ sparse.block_diag(masses, format="csr") @ gather + point_masses(file, mesh, numbering)
    return Structure(
        name="frame",
        modes=file.modes,
        element_names=element_names(file),
        mass=sparse.csr_array(total_mass),
        strains=all_strains,
        stresses=all_strains,
        owners=np.array(owners + [-1] * len(springs)),
        dof_names=numbering.names,
        placements=sensors(file, mesh, numbering),
        candidates=tuple(
            placement(f"N{node + 1}{AXES[axis]}", node, AXES[axis], mesh, numbering)
            for node, axis in np.argwhere(numbering.nodes[:, :2] >= 0).tolist()
        ),
        rigid_modes=file.rigid_modes,
        drawing=Geometry(
            elements=tuple((mesh.point(start), mesh.point(end)) for start, end in mesh.ends),
            supports=tuple(support.at for support in file.supports),
        ),
        drawn_motion=gather[np.arange(gather.shape[0]) % 3 < 2],
    )


def element_names(file: FrameFile) -> tuple[str, ...]:
    return tuple(
        (member.name or f"member {number}") + (f" ({part + 1}/{member.elements})" if member.elements > 1 else "")
        for number, member in enumerate(file.members, 1)
        for part in range(member.elements)
    )


def spring_rows(file: FrameFile, mesh: Mesh, numbering: Numbering) -> list[Mapping[int, float]]:
    rows: list[Mapping[int, float]] = []
    for number, support in enumerate(file.supports, 1):
        for axis, dof in zip(AXES, numbering.nodes[mesh.node_at(support.at, f"supports[{number}]")], strict=True):
            if (stiffness := getattr(support.springs, axis, 0.0)) and dof >= 0:
                rows.append({dof: stiffness**0.5})
    return rows


def point_masses(file: FrameFile, mesh: Mesh, numbering: Numbering) -> sparse.dia_array:
    diagonal = np.zeros(len(numbering.names) + 1)  # the last entry takes what sits on a support
    for number, mass in enumerate(file.masses, 1):
        diagonal[numbering.nodes[mesh.node_at(mass.at, f"masses[{number}]")]] += mass.mass, mass.mass, mass.inertia
    return sparse.diags_array(diagonal[:-1])


def sensors(file: FrameFile, mesh: Mesh, numbering: Numbering) -> tuple[Placement, ...]:
    placed = []
    for number, sensor in enumerate(file.sensors, 1):
        place = f"sensors[{number}] ({sensor.name})"
        placed.append(placement(sensor.name, mesh.node_at(sensor.at, place), sensor.direction, mesh, numbering))
        if -1 in placed[-1].weights:
            raise InputError(
                f"{place} would read nothing: {written(sensor.at)} is held in {sensor.direction}, "
                "or is a pin and has no rotation. Move the sensor or turn it"
            )
    return tuple(placed)


def placement(name: str, node: int, direction: str, mesh: Mesh, numbering: Numbering) -> Placement:
    axis, point = direction.lstrip("-"), mesh.point(node)
    weights = {int(numbering.nodes[node, AXES.index(axis)]): 1.0 if axis == direction else -1.0}
    return Placement(name, weights, f'at = {written(point)}, direction = "{direction}"', point, axis)
