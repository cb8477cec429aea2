"""From a TOML file to a checked structure."""

import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from paraaf_keras.errors import InputError
from paraaf_keras.formats.text import read_text
from paraaf_keras.structures.builders.frame_file import FrameFile
from paraaf_keras.structures.builders.frames import build_frame
from paraaf_keras.structures.builders.matrices import build_matrices
from paraaf_keras.structures.builders.matrices_file import MatricesFile
from paraaf_keras.structures.builders.matrix_files import MatrixFiles
from paraaf_keras.structures.builders.saved import SavedFile, build_saved
from paraaf_keras.structures.builders.schema import FORMAT_VERSION, StructureFile, describe
from paraaf_keras.structures.builders.shear import ShearFile, build_shear
from paraaf_keras.structures.builders.stability import check_stable
from paraaf_keras.structures.model import NoiseLevels, Structure
from paraaf_keras.structures.starters import TEMPLATES

BUILT_IN = ("frame7", "frame7-mixed", "asce", "lumo")
MAX_FILE_BYTES = 20_000_000
RESERVED_NAMES = ("case", "mode", "frequency_hz", "damping")  # the other columns of a modes file


def load_structure(source: str | Path) -> Structure:
    """Read a structure file, or a built-in one: `frame7`, `frame7-mixed`, `asce` or `lumo`."""
    path = TEMPLATES / f"{source}.toml" if str(source) in BUILT_IN and not Path(source).is_file() else Path(source)
    if not path.is_file():
        raise InputError(f"{source}: no such structure file. Give a TOML file, or one of {', '.join(BUILT_IN)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than a structure file may be ({MAX_FILE_BYTES:,} bytes)")
    try:
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a page
        return build_structure(tomllib.loads(text), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}. `paraaf init` writes a file to start from") from error
    except ValidationError as error:
        raise InputError(f"{source}: {describe(error)}") from error
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def build_structure(table: dict[str, Any], path: Path) -> Structure:
    keys = {StructureFile.standard_key(key): value for key, value in table.items()}
    if str(keys.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(
            f"this release reads format_version = {FORMAT_VERSION} only: upgrade paraaf-keras for a later one"
        )
    file: StructureFile
    if "members" in keys:
        structure = build_frame(file := FrameFile.model_validate(table))
    elif "storeys" in keys:
        structure = build_shear(file := ShearFile.model_validate(table))
    elif "groups" in keys:
        structure = build_matrices(file := MatricesFile.model_validate(table, context=MatrixFiles(path.parent)))
    elif "matrices" in keys:
        structure = build_saved(file := SavedFile.model_validate(table), path.parent)
    else:
        raise InputError(
            "expected `members` (a frame, beam or truss), `storeys` (a shear building) or `groups` (matrices) "
            f"above the first [table]; the file has {', '.join(table) or 'no keys'}"
        )
    return finished(structure, file, path.stem)


def finished(structure: Structure, file: StructureFile, name: str) -> Structure:
    """With the keys that all kinds of structure share, and checked."""
    elements = len(structure.element_names)
    structure = replace(
        structure,
        name=file.name or name,
        max_loss=file.damage.max_loss,
        max_elements=min(file.damage.max_elements or min(3, max(1, elements // 2)), elements),
        noise=NoiseLevels(**file.noise.model_dump()),
    )
    check_sensor_names(structure.sensors)
    check_sensors_move(structure)
    check_stable(structure)
    return structure


def check_sensor_names(names: tuple[str, ...]) -> None:
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise InputError(
                f"sensors: {count} are named {next(n for n in names if n.casefold() == name)!r}: give each its own name"
            )
        if name in RESERVED_NAMES:
            raise InputError(f"sensors: {name!r} is a column of every modes file: give the sensor another name")


def check_sensors_move(structure: Structure) -> None:
    for index in np.flatnonzero(abs(structure.sensor_rows).sum(axis=1) == 0):
        sensor = structure.placements[index]
        raise InputError(
            f"sensors[{index + 1}] ({sensor.name}) would read nothing: with {sensor.toml} it is held by a support, "
            "or is on a pin that has no rotation. Move the sensor or turn it"
        )
