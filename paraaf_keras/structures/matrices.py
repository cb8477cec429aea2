"""Structures given as matrices from another finite-element program."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.matrix_files import read_matrix
from paraaf_keras.structures.model import Placement, Structure
from paraaf_keras.structures.schema import MAX_ELEMENTS, MAX_SENSORS, Name, StructureFile, Table

ROUNDING = 1e-6  # relative differences that a matrix printed to seven digits can have

Number = Annotated[int, Field(ge=1)]


class Group(Table):
    synonyms = {"matrix": "stiffness", "file": "stiffness"}
    name: Name | None = None
    stiffness: str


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
    mass: str
    fixed_stiffness: str | None = None
    total_stiffness: str | None = None
    groups: Annotated[list[Group], Field(min_length=1, max_length=MAX_ELEMENTS)]
    sensor_rows: str | None = None
    sensors: Annotated[list[MatrixSensor], Field(max_length=MAX_SENSORS)] = []
    candidate_dofs: list[Number] = []


def build_matrices(file: MatricesFile, folder: Path) -> Structure:
    mass = symmetric(file.mass, folder)
    dofs = mass.shape[0]
    groups = [symmetric(group.stiffness, folder, dofs) for group in file.groups]
    for group, matrix in zip(file.groups, groups, strict=True):
        if not matrix.nnz:
            raise InputError(f"{group.stiffness} is all zeros, so its damage could not be seen: leave the group out")

    # A part's rows are those of its matrix that are not empty, and its "strains" the displacements there.
    parts = [*groups, fixed_stiffness(file, folder, groups)]
    touched = [np.flatnonzero(np.diff(part.indptr)) for part in parts]
    placements = sensors(file, folder, dofs)
    candidates = [at_dof(f"dof{dof}", dof, dofs, "candidate_dofs") for dof in dict.fromkeys(file.candidate_dofs)]
    return Structure(
        name="matrices",
        modes=file.modes,
        element_names=tuple(group.name or f"group {number}" for number, group in enumerate(file.groups, 1)),
        mass=mass,
        strains=sparse.eye_array(dofs, format="csr")[np.concatenate(touched)],
        stresses=sparse.vstack([part[rows] for part, rows in zip(parts, touched, strict=True)], format="csr"),
        owners=np.repeat([*range(len(groups)), -1], [len(rows) for rows in touched]),
        dof_names=tuple(f"degree of freedom {dof + 1}" for dof in range(dofs)),
        placements=placements,
        candidates=tuple(candidates) or placements,
        rigid_modes=file.rigid_modes,
    )


def symmetric(source: str, folder: Path, dofs: int | None = None) -> sparse.csr_array:
    """A mass or stiffness matrix."""
    matrix = read_matrix(source, folder)
    size = dofs or matrix.shape[0]
    if matrix.shape != (size, size):
        raise InputError(f"{source} is {matrix.shape[0]} x {matrix.shape[1]}, but the model's size is {size} x {size}")
    diagonal = matrix.diagonal()
    slack = ROUNDING * np.abs(diagonal).max()
    difference = sparse.coo_array(matrix - matrix.T)
    size_there = np.sqrt(np.abs(diagonal[difference.row] * diagonal[difference.col]))
    if (np.abs(difference.data) > ROUNDING * (10 * size_there + ROUNDING * slack)).any():
        raise InputError(f"{source} is not symmetric: export the whole matrix, or mark one triangle as `symmetric`")
    if diagonal.min() < -ROUNDING * slack:
        raise InputError(f"{source} is negative on its diagonal, in row {diagonal.argmin() + 1}: check its sign")
    return sparse.csr_array(matrix + matrix.T) / 2


def fixed_stiffness(file: MatricesFile, folder: Path, groups: list[sparse.csr_array]) -> sparse.csr_array:
    dofs = groups[0].shape[0]
    if file.fixed_stiffness and file.total_stiffness:
        raise InputError("give either fixed_stiffness or total_stiffness, not both")
    if not file.total_stiffness:
        return symmetric(file.fixed_stiffness, folder, dofs) if file.fixed_stiffness else sparse.csr_array((dofs, dofs))
    total = symmetric(file.total_stiffness, folder, dofs)
    rest = total - sum(groups)
    if (short := rest.diagonal() < -10 * ROUNDING * total.diagonal()).any():
        raise InputError(
            f"the groups are stiffer than total_stiffness in row {short.argmax() + 1}: check that no two overlap"
        )
    return rest


def sensors(file: MatricesFile, folder: Path, dofs: int) -> tuple[Placement, ...]:
    rows = read_matrix(file.sensor_rows, folder) if file.sensor_rows else sparse.csr_array((0, dofs))
    if rows.shape[1] != dofs:
        raise InputError(f"{file.sensor_rows} has {rows.shape[1]} columns: it needs a row a sensor, and {dofs} columns")
    if not file.sensors and rows.shape[0] > MAX_SENSORS:
        raise InputError(f"{file.sensor_rows} has more than {MAX_SENSORS:,} rows: list those in use under `sensors`")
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
