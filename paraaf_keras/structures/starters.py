"""Commented structure and site files to start from."""

from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.outputs import PRIVATE, atomic_path

TEMPLATES = Path(__file__).with_name("templates")


def list_templates() -> dict[str, Path]:
    """Each template's name and file."""
    folders = TEMPLATES, TEMPLATES.parents[1] / "gateway" / "templates"
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def write_template(name: str, target: str | Path) -> Path:
    """Copy a template to a file that does not exist yet."""
    templates, target = list_templates(), Path(target)
    if name.lower() not in templates:
        raise InputError(f"there is no template {name!r}: use one of {', '.join(templates)}")
    if target.is_file():
        raise InputError(f"{target} exists already: choose another name, or remove it first")
    with atomic_path(target, PRIVATE) as scratch:
        scratch.write_bytes(templates[name.lower()].read_bytes())
    return target
