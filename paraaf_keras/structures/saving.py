"""Write any structure as files that `load_structure` reads."""

from dataclasses import asdict
from pathlib import Path

from paraaf_keras.outputs import Kind, atomic_path, check_output, holding, starting
from paraaf_keras.structures.builders.saved import write_archive
from paraaf_keras.structures.builders.schema import FORMAT_VERSION
from paraaf_keras.structures.model import Structure, quoted

FIRST_LINE = "# Written by paraaf-keras. Keep it beside its matrices. All that is in this file may be edited."
STRUCTURE_FILE = Kind("structure file", starting(rb"# Written by paraaf-keras"))
ARCHIVE = Kind("structure's matrix file", holding("contents", "owners", "format_version"))


def save_structure(structure: Structure, path: Path) -> None:
    archive = path.with_name(f"{path.stem}.matrices.npz")
    check_output(path, STRUCTURE_FILE)
    with atomic_path(path, STRUCTURE_FILE) as text, atomic_path(archive, ARCHIVE) as matrices:
        write_archive(structure, matrices)
        text.write_text(as_toml(structure, archive.name), encoding="utf-8")


def as_toml(structure: Structure, archive: str) -> str:
    lines = [
        FIRST_LINE,
        f"format_version = {FORMAT_VERSION}",
        f"name = {quoted(structure.name)}",
        f"matrices = {quoted(archive)}",
        f"modes = {structure.modes}",
        f"rigid_modes = {structure.rigid_modes}",
        "",
        structure.sensor_toml(range(len(structure.sensors))),
        "",
        '[zones]  # elements that can fail together, by number, as in "north bracing" = [3, 4]',
        *(f"{quoted(name)} = {[int(index) + 1 for index in zone]}" for name, zone in structure.zones.items()),
        "",
        "[damage]",
        f"max_loss = {structure.max_loss}",
        f"max_elements = {structure.max_elements}",
        "",
        "[noise]  # frequency, shape and stiffness: standard deviations, as fractions",
        *(f"{key} = {level}" for key, level in asdict(structure.noise).items() if level is not None),
    ]
    return "\n".join(lines) + "\n"
