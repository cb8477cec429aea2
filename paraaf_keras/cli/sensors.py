"""`sensors`."""

import click

from paraaf_keras.cli.options import NOISES, json_option
from paraaf_keras.cli.printing import print_json, print_table, say

MOST_LISTED = 20


@click.command()
@click.argument("structure")
@click.option("--suggest", type=int, metavar="N", help="Print the best N translational sensors as TOML.")
@click.option("--noise", type=NOISES, default="field")
@json_option
def sensors(structure: str, suggest: int | None, noise: str, as_json: bool) -> None:
    """Show each element's smallest detectable loss and its look-alikes, before any training."""
    from paraaf_keras.simulation.layout import suggest_sensors, twin_visibility
    from paraaf_keras.simulation.twin import Twin
    from paraaf_keras.structures.loading import load_structure

    described = load_structure(structure)
    if suggest is not None:
        described = suggest_sensors(described, suggest)
    twin = Twin.of(described, noise)
    rows, limit = twin_visibility(twin), described.max_loss
    toml = described.sensor_toml(range(len(described.sensors)))
    if as_json:
        skipped = {str(mode): reason for mode, reason in twin.skipped_modes.items()}
        layout = {"structure": described.name, "sensors": described.sensors, "toml": toml}
        print_json(layout | {"elements": rows, "skipped_modes": skipped})
    elif suggest is not None:
        click.echo(toml)
    else:
        losses = [f"{row.detectable_loss:.1%}" if row.detectable_loss <= limit else f"over {limit:.0%}" for row in rows]
        print_table(
            ["id", "element", "smallest detectable loss", "look-alikes"],
            ([row.id, row.name, loss, _listed(row.look_alikes)] for row, loss in zip(rows, losses, strict=True)),
        )
    for mode, reason in twin.skipped_modes.items():
        say(f"Mode {mode} is left out: {reason}.")
    seen = [row for row in rows if row.detectable_loss <= limit]
    alone = sum(not row.look_alikes for row in seen)
    say(f"These sensors see a loss of {limit:.0%} in {len(seen)} of {len(rows)} elements; {alone} have no look-alike.")


def _listed(elements: tuple[int, ...]) -> str:
    return " ".join(map(str, elements[:MOST_LISTED])) + " and more" * (len(elements) > MOST_LISTED)
