"""Errors that a user can put right."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the file, the place in it and the remedy."""


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install `extra` if one of its top-level `modules` is absent."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f'this needs {module}: in the paraaf-keras folder, run pip install ".[{extra}]"')
