"""Progress bars on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(steps: Iterable[Any] | None, label: str, total: int | None = None) -> tqdm:
    """A bar that appears once the work has taken two seconds, and updates seldom when written to a log."""
    return tqdm(steps, desc=label, total=total, delay=2, mininterval=0.2 if sys.stderr.isatty() else 15)
