"""Structures that `Structure.save` wrote: a short TOML file, and an archive of matrices and geometry beside it."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import parsing
from paraaf_keras.structures.builders.directions import Direction
from paraaf_keras.structures.builders.schema import MAX_SENSORS, At, Name, StructureFile, Table, written
from paraaf_keras.structures.geometry import Geometry
from paraaf_keras.structures.model import HeldColumns, Placement, Restraint, Structure

ARCHIVE_VERSION = 1
MAX_ARCHIVE_BYTES = 4_000_000_000  # expanded
MATRICES = ("mass", "strains", "stresses", "drawn_motion")


class Contents(BaseModel):
    """All in the archive that is not a matrix."""

    model_config = ConfigDict(ser_json_inf_nan="strings", defer_build=True)
    element_names: tuple[str, ...]
    dof_names: tuple[str, ...]
    held_dof_names: tuple[str, ...]
    places: tuple[Placement, ...]  # of the sensors when it was saved
    candidates: tuple[Placement, ...]
    drawing: Geometry | None
    members: dict[str, tuple[int, ...]]
    restraints: tuple[Restraint, ...]


class SavedSensor(Table):
    """A place, in the keys of the kind of structure that was saved."""

    name: Name
    at: At | None = None
    node: int | None = None
    direction: Direction | None = None
    dof: int | None = None
    row: int | None = None
    floor: int | None = None

    @property
    def toml(self) -> str:
        def typed(value: Any) -> str:
            return (
                written(value) if isinstance(value, tuple) else f'"{value}"' if isinstance(value, str) else str(value)
            )

        return ", ".join(f"{key} = {typed(value)}" for key, value in self if key != "name" and value is not None)


class SavedFile(StructureFile):
    matrices: str
    sensors: Annotated[tuple[SavedSensor, ...], Field(max_length=MAX_SENSORS)] = ()
    zones: dict[Name, Annotated[tuple[int, ...], Field(min_length=1)]] = Field(default_factory=dict)


def build_saved(file: SavedFile, folder: Path) -> Structure:
    path = folder / file.matrices
    if not path.is_file():
        raise InputError(f"there is no {path}: copy it along with the structure file, or save the structure again")
    with parsing(path, "the matrices of a saved structure"):
        structure = read_archive(path)
    for name, numbers in file.zones.items():
        if not 1 <= min(numbers) <= max(numbers) <= len(structure.element_names):
            raise InputError(f"zones.{name}: elements are numbered 1 to {len(structure.element_names)}")
    places = {place.toml: place for place in structure.candidates + structure.placements}
    return replace(
        structure,
        modes=file.modes,
        rigid_modes=file.rigid_modes,
        placements=tuple(placed(sensor, number, places) for number, sensor in enumerate(file.sensors, 1)),
        zones={name: tuple(number - 1 for number in dict.fromkeys(numbers)) for name, numbers in file.zones.items()},
    )


def placed(sensor: SavedSensor, number: int, places: dict[str, Placement]) -> Placement:
    if place := places.get(sensor.toml):
        return replace(place, name=sensor.name)
    if place := places.get(sensor.toml.replace('direction = "-', 'direction = "').replace("dof = -", "dof = ")):
        reverse = {dof: -weight for dof, weight in place.weights.items()}
        return replace(place, name=sensor.name, weights=reverse, toml=sensor.toml)
    raise InputError(
        f"sensors[{number}] ({sensor.name}): the saved structure has no place {{ {sensor.toml} }} that moves. "
        f"Its places are written like {{ {next(iter(places), '')} }}; for one between them, save it again"
    )


def write_archive(structure: Structure, path: Path) -> None:
    contents = Contents(
        element_names=structure.element_names,
        dof_names=structure.dof_names,
        held_dof_names=structure.held.dof_names if structure.held else (),
        places=structure.placements,
        candidates=structure.candidates,
        drawing=structure.drawing,
        members=dict(structure.members),
        restraints=structure.restraints,
    )
    arrays: dict[str, Any] = {
        "format_version": ARCHIVE_VERSION,
        "contents": np.frombuffer(contents.model_dump_json().encode(), np.uint8),
        "owners": structure.owners,
    }
    if structure.element_masses is not None:
        arrays["element_masses"] = structure.element_masses
    for prefix, holder in ("", structure), ("held_", structure.held):
        for name in MATRICES:
            if (matrix := getattr(holder, name, None)) is not None:
                rows = sparse.csr_array(matrix)
                arrays |= {f"{prefix}{name}.{part}": getattr(rows, part) for part in ("data", "indices", "indptr")}
    np.savez_compressed(path, **arrays)


def read_archive(path: Path) -> Structure:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise InputError(f"{path.name} expands to more than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB")
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    if arrays["format_version"] != ARCHIVE_VERSION:
        raise InputError(f"{path.name} is of a later format than this release reads: upgrade paraaf-keras")
    contents = Contents.model_validate_json(arrays["contents"].tobytes())

    def matrices(prefix: str, dofs: tuple[str, ...]) -> dict[str, Any]:
        found: dict[str, Any] = dict.fromkeys(MATRICES)
        for name in MATRICES:
            if (starts := arrays.get(f"{prefix}{name}.indptr")) is not None:
                parts = arrays[f"{prefix}{name}.data"], arrays[f"{prefix}{name}.indices"], starts
                found[name] = sparse.csr_array(parts, shape=(len(starts) - 1, len(dofs)))
                found[name].check_format()
        return {"dof_names": dofs, **found}

    structure = Structure(
        name=path.stem,
        modes=1,
        element_names=contents.element_names,
        owners=arrays["owners"],
        placements=contents.places,
        candidates=contents.candidates,
        drawing=contents.drawing,
        element_masses=arrays.get("element_masses"),
        members=contents.members,
        restraints=contents.restraints,
        held=HeldColumns(**matrices("held_", contents.held_dof_names)) if contents.held_dof_names else None,
        **matrices("", contents.dof_names),
    )
    structure.released().stiffness(np.ones(len(structure.element_names)))  # fails unless all parts fit each other
    return structure
