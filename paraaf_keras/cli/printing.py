"""Results on standard output, messages on standard error."""

from collections.abc import Iterable, Sequence
from typing import Any

import click
import orjson


def print_json(result: Any) -> None:
    """One line of JSON. NumPy values are allowed, and NaN becomes null."""
    click.echo(orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Left-aligned columns."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def say(message: str) -> None:
    """A message that is not a result."""
    click.echo(message, err=True)
