"""The keys of a structure that is given as matrices."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_file
from paraaf_keras.formats.tables.reading import open_table
from paraaf_keras.formats.text import read_text
from paraaf_keras.structures.builders.directions import Direction
from paraaf_keras.structures.builders.matrix_files import MAX_TEXT_BYTES, Entries, MatrixFiles, typed_matrix
from paraaf_keras.structures.builders.schema import MAX_ELEMENTS, MAX_SENSORS, At, Name, Names, StructureFile, Table

MAX_TABLE_COLUMNS = 4
PLACE_OF_HEADING = {"x": 1, "y": 2, "z": 3, "dof": 1, "direction": 1}  # after the node's number

Number = Annotated[int, Field(ge=1)]


def as_matrix(source: Any, info: ValidationInfo) -> Entries:
    """A file's name, or the rows of a small matrix."""
    return cast(MatrixFiles, info.context).read(source) if isinstance(source, str) else typed_matrix(source)


def as_table(source: Any, info: ValidationInfo) -> Floats:
    """As a matrix, or from a table of numbers, or the nodes of an Abaqus input file."""
    path = cast(MatrixFiles, info.context).locate(source)[0] if isinstance(source, str) else None
    if path and path.suffix.lower() not in (".mat", ".mtx"):
        check_file(path, MAX_TEXT_BYTES)
        return abaqus_nodes(path) if path.suffix.lower() == ".inp" else table_of_numbers(path)
    entries = as_matrix(source, info)
    if entries.shape is None or entries.shape[1] > MAX_TABLE_COLUMNS:
        raise InputError(f"expected a table of at most {MAX_TABLE_COLUMNS} columns, such as a CSV file")
    return entries.matrix(entries.shape).toarray()


def table_of_numbers(path: Path) -> Floats:
    """Without empty rows and columns, and in the usual order if the headings give another."""
    with open_table(path) as table:
        blocks = list(table.blocks())
    numbers, lines = np.vstack([block.numbers for block in blocks]), np.concatenate([block.lines for block in blocks])
    headings = [re.findall("[a-z]+", name.lower()) for name in table.header.names]
    places = [max((PLACE_OF_HEADING.get(word, 0) for word in words), default=0) for words in headings]
    numbers = numbers[:, np.argsort(places, kind="stable")]
    filled = np.isfinite(numbers).any(axis=1)
    numbers = numbers[filled][:, np.isfinite(numbers).any(axis=0)]
    for line in lines[filled][~np.isfinite(numbers).all(axis=1)]:
        raise InputError(f"{path.name}, line {line}: a cell is empty or not a number")
    return numbers


def abaqus_nodes(path: Path) -> Floats:
    """The lines under each *NODE, without the normals that may follow the coordinates."""
    text = re.sub(r"(?m)^\*\*.*\n", "", read_text(path))
    if len(re.findall(r"(?im)^\*instance\b", text)) > 1:
        raise InputError(f"{path.name} has several instances, whose nodes Abaqus numbers anew: write it without parts")
    lines = "".join(re.findall(r"(?im)^\*node[ \t]*(?:,.*)?\n([^*]*)", text)).split("\n")
    rows = [
        [float(cell or 0) for cell in line.replace(" ", "").strip(",").split(",")[:4]] for line in lines if line.strip()
    ]
    if not rows:
        raise InputError(f"{path.name} has no lines under *NODE: name the file that holds the nodes")
    width = max(map(len, rows))
    return np.array([row + [0.0] * (width - len(row)) for row in rows])


Matrix = Annotated[Entries, PlainValidator(as_matrix)]
Columns = Annotated[Floats, PlainValidator(as_table)]


class Group(Table):
    synonyms: ClassVar = {"matrix": "stiffness", "file": "stiffness", "zones": "zone"}
    name: Name | None = None
    stiffness: Matrix
    zone: Names = ()
    nodes: tuple[int, ...] = ()


class MatrixSensor(Table):
    name: Name
    at: At | None = None
    node: int | None = None
    direction: Direction | None = None
    dof: Number | None = None
    row: Number | None = None

    @model_validator(mode="after")
    def one_place(self) -> Self:
        ways = {"dof"}, {"row"}, {"node", "dof"}, {"node", "direction"}, {"at", "direction"}
        if self.model_fields_set - {"name"} not in ways:
            raise ValueError(
                "give either `dof`, or `row` for a row of `sensor_rows`, or `direction` with `node` or `at`"
            )
        return self


class MatricesFile(StructureFile):
    mass: Matrix
    fixed_stiffness: Matrix | None = None
    total_stiffness: Matrix | None = None
    groups: Annotated[list[Group], Field(min_length=1, max_length=MAX_ELEMENTS)]
    nodes: Columns | None = None
    dofs: Columns | None = None
    sensor_rows: Matrix | None = None
    sensors: Annotated[tuple[MatrixSensor, ...], Field(max_length=MAX_SENSORS)] = ()
    candidate_dofs: tuple[Number, ...] = ()

    @model_validator(mode="after")
    def one_rest(self) -> Self:
        if self.fixed_stiffness and self.total_stiffness:
            raise ValueError("give either fixed_stiffness or total_stiffness, not both")
        return self

    @property
    def matrices(self) -> dict[str, Entries]:
        """The mass and every stiffness, by their places in the file."""
        whole = {"mass": self.mass, "fixed_stiffness": self.fixed_stiffness, "total_stiffness": self.total_stiffness}
        groups = {f"groups[{number}]": group.stiffness for number, group in enumerate(self.groups, 1)}
        return {place: entries for place, entries in (whole | groups).items() if entries}
