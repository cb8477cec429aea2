"""Writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from paraaf_keras.errors import InputError


def protect_inputs(target: str | Path | None, *inputs: str | Path) -> None:
    """Refuse an output that would replace one of the job's own inputs."""
    if target and Path(target).exists() and any(Path(path).exists() and Path(target).samefile(path) for path in inputs):
        raise InputError(f"{target} is one of the inputs: give the output another name")


@contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yield a scratch path with `target`'s name, and move it into place if the block succeeds."""
    target = Path(target)
    if target.is_dir():
        raise InputError(f"{target} is a folder: give a file name")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        scratch = Path(folder) / target.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
