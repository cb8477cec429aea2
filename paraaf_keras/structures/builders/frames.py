"""Frames, continuous beams and trusses. A plane one is a space frame that moves in x, y and rz alone."""

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.directions import DIRECTIONS, axes_of, components
from paraaf_keras.structures.builders.elements import consistent_masses, local_axes, strain_rows
from paraaf_keras.structures.builders.frame_file import FrameFile
from paraaf_keras.structures.builders.freedoms import Freedoms, number_freedoms
from paraaf_keras.structures.builders.mesh import Mesh, build_mesh
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.builders.schema import members_of, zones_of
from paraaf_keras.structures.builders.supports import supported
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import Restraint, Structure, block_diagonal
from paraaf_keras.structures.places import support_names

PARALLEL = 1e-3  # radians; a column whose ends were typed to the millimetre is still vertical
RIGID = 1e-12  # what rounding leaves of a deformation that a rigid floor prevents


@np.errstate(all="ignore")  # values that overflow are refused once the structure is built
def build_frame(file: FrameFile) -> Structure:
    mesh = build_mesh(file.members)
    is_bar = np.array([file.is_bar(member) for member in file.members])[mesh.members]
    freedoms = number_freedoms(file, mesh, local_axes(mesh.spans, depth_directions(file, mesh)), is_bar)
    nodes = Nodes(mesh.points, freedoms.nodes)

    sections = {name: (*section.rigidities, *section.line_inertias) for name, section in file.sections.items()}
    properties = np.array([sections[member.section] for member in file.members])[mesh.members]
    masses, twist_inertias = properties[:, 4:].T * mesh.lengths
    strains, owners = deformations(strain_rows(mesh.lengths, properties[:, :4]), freedoms, is_bar, file.dimensions)
    own_mass = block_diagonal(consistent_masses(mesh.lengths, masses, twist_inertias, is_bar))

    drawing = Geometry(
        elements=tuple((tuple(start), tuple(end)) for start, end in mesh.points[mesh.ends].tolist()),
        supports=tuple(support.at for support in file.supports),
    )
    names = [member.name or f"member {number}" for number, member in enumerate(file.members, 1)]
    members = members_of(names, [member.elements for member in file.members])
    sensor_nodes = [
        mesh.node_at(sensor.at, f"sensors[{number}] ({sensor.name})") for number, sensor in enumerate(file.sensors, 1)
    ]
    floating = Structure(
        name="frame",
        modes=file.modes,
        element_names=element_names(names, file),
        mass=sparse.csr_array(freedoms.elements.T @ own_mass @ freedoms.elements + added_mass(file, mesh, freedoms)),
        strains=strains,
        stresses=strains,
        owners=owners,
        dof_names=freedoms.names,
        placements=tuple(
            nodes.placement(sensor.name, node, sensor.direction)
            for sensor, node in zip(file.sensors, sensor_nodes, strict=True)
        ),
        candidates=nodes.candidates(),
        rigid_modes=file.rigid_modes,
        drawing=drawing,
        drawn_motion=nodes.translations(mesh.ends),
        element_masses=masses,
        members=members,
        zones=zones_of([member.zone for member in file.members], members.values()),
        restraints=restraints(file, mesh, nodes, drawing),
    )
    return supported(floating)


def depth_directions(file: FrameFile, mesh: Mesh) -> Floats:
    """(elements, 3): a direction in the plane of each element's depth."""
    along = mesh.spans / mesh.lengths[:, None]
    if file.dimensions == 2:
        return np.cross([0, 0, 1], along)
    given = np.zeros((len(file.members), 3))
    for index, member in enumerate(file.members):
        if member.depth_along:
            given[index] = components(member.depth_along, 3, f"members[{index + 1}].depth_along")[:3]
    default = np.where(np.hypot(*along.T[:2])[:, None] < PARALLEL, [1, 0, 0], [0, 0, 1])
    is_given = np.array([bool(member.depth_along) for member in file.members])
    depths = np.where(is_given[mesh.members, None], given[mesh.members], default)
    for member in mesh.members[np.linalg.norm(np.cross(along, depths), axis=1) < PARALLEL / 2]:
        raise InputError(f"members[{member + 1}]: depth_along must point across the member, not along it")
    return depths


def deformations(rows: Floats, freedoms: Freedoms, is_bar: Flags, dimensions: int) -> tuple[sparse.csr_array, Integers]:
    """Those of `rows` (elements, 6, 12) that can deform, over the degrees of freedom, and their owners."""
    local = block_diagonal(rows)
    strains = local @ freedoms.elements
    deforms = ~(abs(strains).sum(axis=1) <= RIGID * abs(local).sum(axis=1)).reshape(-1, 6)
    deforms &= np.arange(6) < np.where(is_bar, 1, 3 * (dimensions - 1))[:, None]
    deforms[:, 0] |= ~deforms.any(axis=1)  # every element keeps a row
    kept = np.flatnonzero(deforms)
    return strains[kept], kept // 6


def added_mass(file: FrameFile, mesh: Mesh, freedoms: Freedoms) -> sparse.csr_array:
    at_nodes = np.zeros((len(mesh.points), 6))
    for number, mass in enumerate(file.masses, 1):
        at_nodes[mesh.node_at(mass.at, f"masses[{number}]")] += mass.mass, mass.mass, mass.mass, *mass.inertia
    at_floors = [value for floor in file.floors for value in (floor.mass, floor.mass, floor.inertia)]
    motion = sparse.vstack([freedoms.nodes, freedoms.floors], format="csr")
    return motion.T @ sparse.diags_array(np.append(at_nodes, at_floors)) @ motion


def element_names(names: list[str], file: FrameFile) -> tuple[str, ...]:
    return tuple(
        name + (f" ({part + 1}/{member.elements})" if member.elements > 1 else "")
        for name, member in zip(names, file.members, strict=True)
        for part in range(member.elements)
    )


def restraints(file: FrameFile, mesh: Mesh, nodes: Nodes, drawing: Geometry) -> tuple[Restraint, ...]:
    """Supports at one node act as one."""
    stiffnesses: dict[int, Floats] = {}
    for number, support in enumerate(file.supports, 1):
        node = mesh.node_at(support.at, f"supports[{number}]")
        own = [np.inf if axis in support.held else getattr(support.springs, axis, 0.0) for axis in DIRECTIONS]
        stiffnesses[node] = stiffnesses.get(node, 0) + np.array(own)
    names = support_names(drawing, [mesh.point(node) for node in stiffnesses])
    return tuple(
        Restraint(name, axis, weights, stiffness, stiffness == np.inf, mesh.point(node))
        for name, (node, values) in zip(names, stiffnesses.items(), strict=True)
        for index, (axis, stiffness) in enumerate(zip(DIRECTIONS, values.tolist(), strict=True))
        if axis in axes_of(file.dimensions) and (weights := nodes.weights(node, index))
    )
