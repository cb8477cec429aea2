"""Shear buildings: one mass a floor and one spring a storey."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.schema import (
    MAX_ELEMENTS,
    MAX_SENSORS,
    Name,
    Names,
    Positive,
    StructureFile,
    Table,
    members_of,
    zones_of,
)
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import Placement, Structure, sparse_rows


class Storey(Table):
    name: Name | None = None
    mass: Positive
    stiffness: Positive
    height: Positive = 3.0  # for drawings and places only
    zone: Names = ()


class FloorSensor(Table):
    synonyms: ClassVar = {"storey": "floor", "story": "floor", "level": "floor"}
    name: Name
    floor: int


class ShearFile(StructureFile):
    storeys: Annotated[list[Storey], Field(min_length=1, max_length=MAX_ELEMENTS)]
    base_mass: Positive | None = None
    sensors: Annotated[tuple[FloorSensor, ...], Field(max_length=MAX_SENSORS)] = ()


def build_shear(file: ShearFile) -> Structure:
    top, lowest = len(file.storeys), 0 if file.base_mass else 1
    floors = range(lowest, top + 1)  # those that move; floor 0 is the base
    masses = [file.base_mass, *(storey.mass for storey in file.storeys)][lowest:]
    strains = sparse_rows(
        [
            {below - lowest: -(storey.stiffness**0.5), below + 1 - lowest: storey.stiffness**0.5}
            for below, storey in enumerate(file.storeys)
        ],
        len(floors),
    )
    for number, sensor in enumerate(file.sensors, 1):
        if sensor.floor not in floors:
            raise InputError(f"sensors[{number}] ({sensor.name}): floor must be {lowest} to {top}, got {sensor.floor}")

    # Each storey is drawn as one column, with a floor slab across its top.
    levels = np.cumsum([0.0, *(storey.height for storey in file.storeys)]).tolist()
    reach = 0.6 * levels[-1] / top
    ends = [floor for below in range(top) for floor in (below, below + 1)] + np.repeat(range(top + 1), 2).tolist()
    motion: list[Mapping[int, float]] = [row for floor in ends for row in ({floor - lowest: 1.0}, {})]

    def placement(name: str, floor: int) -> Placement:
        return Placement(name, {floor - lowest: 1.0}, f"floor = {floor}", (reach, levels[floor]))

    names = tuple(storey.name or f"storey {number}" for number, storey in enumerate(file.storeys, 1))
    return Structure(
        name="shear building",
        modes=file.modes,
        element_names=names,
        mass=sparse.diags_array(np.array(masses, dtype=float), format="csr"),
        strains=strains,
        stresses=strains,
        owners=np.arange(top),
        dof_names=tuple(f"floor {floor}" for floor in floors),
        placements=tuple(placement(sensor.name, sensor.floor) for sensor in file.sensors),
        candidates=tuple(placement(f"floor{floor}", floor) for floor in floors),
        rigid_modes=file.rigid_modes or 1 - lowest,
        drawing=Geometry(
            elements=tuple(((0.0, levels[below]), (0.0, levels[below + 1])) for below in range(top)),
            supports=() if file.base_mass else ((0.0, 0.0),),
            outline=tuple(((-reach, level), (reach, level)) for level in levels),
        ),
        drawn_motion=sparse_rows(motion, len(floors)),
        members=members_of(names, [1] * top),
        zones=zones_of([storey.zone for storey in file.storeys], [[index] for index in range(top)]),
    )
