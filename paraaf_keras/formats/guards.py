"""Refusing files that are absent, too large or damaged."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from paraaf_keras.errors import InputError

MAX_CHANNELS = 1024
MAX_VALUES = 2_000_000_000  # samples x channels: over a day of 64 channels at 200 Hz
CUT_SHORT = "copy or export the file again once it is complete"


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse, without reading it, a file that is absent, empty or larger than `max_bytes`."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file; check the name and the folder")
    if path.is_dir():
        raise InputError(f"{path} is a folder: name the files in it")
    size = path.stat().st_size
    if size == 0 and path.is_file():
        raise InputError(f"{path} is empty: {CUT_SHORT}")
    if size > max_bytes:
        raise InputError(f"{path} has {size / 1e9:.1f} GB, over the limit of {max_bytes / 1e9:g} GB: split it")


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Blame the file for whatever a format's library raises; some raise a bare `Exception`."""
    try:
        yield
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} is cut short, damaged or not {kind} ({error}): {CUT_SHORT}") from error


def check_size(source: object, samples: int, channels: int) -> None:
    """Refuse a record past the limits."""
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{source} has {channels:,} channels, over the limit of {MAX_CHANNELS:,}: "
            "it needs one row a sample and one column a channel"
        )
    if samples * channels > MAX_VALUES:
        raise InputError(f"{source} has over {MAX_VALUES:,} values (samples x channels): split it into shorter records")


def check_rate(source: object, rate: float) -> None:
    """Refuse what cannot be a sampling rate."""
    if not 0 < rate < math.inf:
        raise InputError(f"{source}: the sampling rate must be a positive number in Hz, got {rate}")
