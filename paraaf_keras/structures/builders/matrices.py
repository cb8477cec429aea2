"""Structures given as matrices from another finite-element program."""

from typing import Annotated, Any, ClassVar, Self, cast

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo, model_validator
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.matrix_files import MatrixFiles, typed_matrix
from paraaf_keras.structures.builders.schema import (
    MAX_ELEMENTS,
    MAX_SENSORS,
    Name,
    Names,
    StructureFile,
    Table,
    members_of,
    zones_of,
)
from paraaf_keras.structures.model import Placement, Structure

ROUNDING = 1e-5  # relative differences that a matrix printed to six digits can have

Number = Annotated[int, Field(ge=1)]


def as_matrix(source: Any, info: ValidationInfo) -> sparse.csr_array:
    """A file's name, or the rows of a small matrix."""
    return cast(MatrixFiles, info.context).read(source) if isinstance(source, str) else typed_matrix(source)


Matrix = Annotated[sparse.csr_array, PlainValidator(as_matrix)]


class Group(Table):
    synonyms: ClassVar = {"matrix": "stiffness", "file": "stiffness"}
    name: Name | None = None
    stiffness: Matrix
    zone: Names = ()


class MatrixSensor(Table):
    name: Name
    dof: Number | None = None
    row: Number | None = None

    @model_validator(mode="after")
    def one_place(self) -> Self:
        if (self.dof is None) == (self.row is None):
            raise ValueError("give either `dof`, or `row` for a row of `sensor_rows`")
        return self


class MatricesFile(StructureFile):
    mass: Matrix
    fixed_stiffness: Matrix | None = None
    total_stiffness: Matrix | None = None
    groups: Annotated[list[Group], Field(min_length=1, max_length=MAX_ELEMENTS)]
    sensor_rows: Matrix | None = None
    sensors: Annotated[tuple[MatrixSensor, ...], Field(max_length=MAX_SENSORS)] = ()
    candidate_dofs: tuple[Number, ...] = ()


def build_matrices(file: MatricesFile) -> Structure:
    dofs = file.mass.shape[0]
    mass = symmetric(file.mass, dofs, "mass")
    groups = [symmetric(group.stiffness, dofs, f"groups[{number}]") for number, group in enumerate(file.groups, 1)]
    for number, group in enumerate(groups, 1):
        if not group.nnz:
            raise InputError(f"groups[{number}] is all zeros, so its damage could not be seen: leave it out")

    # A part's rows are those of its matrix that are not empty, and its "strains" the displacements there.
    parts = [*groups, fixed_stiffness(file, groups)]
    touched = [np.flatnonzero(np.diff(part.indptr)) for part in parts]
    placements = sensors(file, dofs)
    candidates = [at_dof(f"dof{dof}", dof, dofs, "candidate_dofs") for dof in dict.fromkeys(file.candidate_dofs)]
    names = tuple(group.name or f"group {number}" for number, group in enumerate(file.groups, 1))
    return Structure(
        name="matrices",
        modes=file.modes,
        element_names=names,
        mass=mass,
        strains=sparse.eye_array(dofs, format="csr")[np.concatenate(touched)],
        stresses=sparse.vstack([part[rows] for part, rows in zip(parts, touched, strict=True)], format="csr"),
        owners=np.repeat([*range(len(groups)), -1], [len(rows) for rows in touched]),
        dof_names=tuple(f"degree of freedom {dof + 1}" for dof in range(dofs)),
        placements=placements,
        candidates=tuple(candidates) or placements,
        rigid_modes=file.rigid_modes,
        members=members_of(names, [1] * len(names)),
        zones=zones_of([group.zone for group in file.groups], [[index] for index in range(len(names))]),
    )


def symmetric(matrix: sparse.csr_array, dofs: int, place: str) -> sparse.csr_array:
    """A mass or stiffness matrix, checked and rid of the asymmetry that rounding leaves."""
    if matrix.shape != (dofs, dofs):
        raise InputError(f"{place} is {matrix.shape[0]} x {matrix.shape[1]}, but the model's size is {dofs} x {dofs}")
    diagonal = matrix.diagonal()
    negligible = ROUNDING**2 * np.abs(diagonal).max()
    difference = sparse.coo_array(matrix - matrix.T)
    size_there = np.sqrt(np.abs(diagonal[difference.row] * diagonal[difference.col]))
    if (np.abs(difference.data) > ROUNDING * size_there + negligible).any():
        raise InputError(f"{place} is not symmetric: export the whole matrix, or mark one triangle as `symmetric`")
    if diagonal.min() < -negligible:
        raise InputError(f"{place} is negative on its diagonal, in row {diagonal.argmin() + 1}: check its sign")
    return sparse.csr_array(matrix + matrix.T) / 2


def fixed_stiffness(file: MatricesFile, groups: list[sparse.csr_array]) -> sparse.csr_array:
    dofs = groups[0].shape[0]
    if file.fixed_stiffness is not None:
        if file.total_stiffness is not None:
            raise InputError("give either fixed_stiffness or total_stiffness, not both")
        return symmetric(file.fixed_stiffness, dofs, "fixed_stiffness")
    if file.total_stiffness is None:
        return sparse.csr_array((dofs, dofs))
    total = symmetric(file.total_stiffness, dofs, "total_stiffness")
    rest = total - sum(groups)
    if (short := rest.diagonal() < -ROUNDING * total.diagonal()).any():
        raise InputError(
            f"the groups are stiffer than total_stiffness in row {short.argmax() + 1}: check that no two overlap"
        )
    return rest


def sensors(file: MatricesFile, dofs: int) -> tuple[Placement, ...]:
    rows = sparse.csr_array((0, dofs)) if file.sensor_rows is None else file.sensor_rows
    if rows.shape[1] != dofs:
        raise InputError(f"sensor_rows has {rows.shape[1]} columns: it needs a row a sensor, and {dofs} columns")
    if not file.sensors and rows.shape[0] > MAX_SENSORS:
        raise InputError(f"sensor_rows has more than {MAX_SENSORS:,} rows: list those in use under `sensors`")
    placed = []
    listed = file.sensors or [MatrixSensor(name=str(row + 1), row=row + 1) for row in range(rows.shape[0])]
    for number, sensor in enumerate(listed, 1):
        place = f"sensors[{number}] ({sensor.name})"
        if sensor.row is None:
            placed.append(at_dof(sensor.name, sensor.dof or 0, dofs, place))
        elif sensor.row > rows.shape[0] or not (row := rows[[sensor.row - 1]]).nnz:
            raise InputError(f"{place}: row {sensor.row} of `sensor_rows` is missing or all zeros")
        else:
            weights = dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))
            placed.append(Placement(sensor.name, weights, f"row = {sensor.row}"))
    return tuple(placed)


def at_dof(name: str, dof: int, dofs: int, place: str) -> Placement:
    if dof > dofs:
        raise InputError(f"{place}: degrees of freedom count from 1 to {dofs}, got {dof}")
    return Placement(name, {dof - 1: 1.0}, f"dof = {dof}")
