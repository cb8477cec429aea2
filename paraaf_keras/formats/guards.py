"""Refusing files that are absent, too large or damaged."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from paraaf_keras.errors import InputError

MAX_CHANNELS = 1024
MAX_VALUES = 2_000_000_000  # samples x channels: over a day of 64 channels at 200 Hz
MAX_COMPRESSION = 100
ALWAYS_EXPANDED_BYTES = 200_000_000
CUT_SHORT = "copy or export the file again once it is complete"
_tighter_limit: ContextVar[int] = ContextVar("max_values")


@contextmanager
def size_limit(values: int) -> Iterator[None]:
    """Within the block, refuse files that hold more `values` than this, or expand to over eight bytes for each."""
    token = _tighter_limit.set(values)
    try:
        yield
    finally:
        _tighter_limit.reset(token)


def max_values() -> int:
    """The limit in force on samples x channels, or on cells."""
    return min(MAX_VALUES, _tighter_limit.get(MAX_VALUES))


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


def check_expansion(path: Path, expanded: int, max_bytes: int = 8 * MAX_VALUES) -> None:
    """Refuse a compressed file that would expand past `max_bytes`, or far more than measurements ever do."""
    if expanded > min(max_bytes, 8 * max_values(), max(ALWAYS_EXPANDED_BYTES, MAX_COMPRESSION * path.stat().st_size)):
        raise InputError(
            f"{path} would expand from {path.stat().st_size / 1e6:,.1f} MB to {expanded / 1e6:,.0f} MB, "
            "over the limit: save the measurements alone, without compression, and split them if they are long"
        )


def check_size(source: object, samples: int, channels: int) -> None:
    """Refuse a record past the limits."""
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{source} has {channels:,} channels, over the limit of {MAX_CHANNELS:,}: "
            "it needs one row a sample and one column a channel"
        )
    if samples * channels > max_values():
        raise InputError(
            f"{source} has over {max_values():,} values (samples x channels): split it into shorter records"
        )


def check_rate(source: object, rate: float) -> None:
    """Refuse what cannot be a sampling rate."""
    if not 0 < rate < math.inf:
        raise InputError(f"{source}: the sampling rate must be a positive number in Hz, got {rate}")
