"""`sensors`."""

import click

from paraaf_keras.cli.options import NOISES, json_option
from paraaf_keras.cli.printing import print_json, print_table, say


@click.command()
@click.argument("structure")
@click.option("--suggest", type=int, metavar="N", help="Print the best N translational sensors as TOML.")
@click.option("--noise", type=NOISES, default="field")
@json_option
def sensors(structure: str, suggest: int | None, noise: str, as_json: bool) -> None:
    """Show each element's smallest detectable loss and its look-alikes, before any training."""
    from paraaf_keras.simulation.layout import suggest_sensors, visibility
    from paraaf_keras.structures.loading import load_structure

    described = load_structure(structure)
    if suggest is not None:
        described = suggest_sensors(described, suggest)
    rows, limit = visibility(described, noise), described.max_loss
    toml = described.sensor_toml(range(len(described.sensors)))
    if as_json:
        print_json({"structure": described.name, "sensors": described.sensors, "toml": toml, "elements": rows})
    elif suggest is not None:
        click.echo(toml)
    else:
        losses = [f"{row.detectable_loss:.1%}" if row.detectable_loss <= limit else f"over {limit:.0%}" for row in rows]
        print_table(
            ["id", "element", "smallest detectable loss", "look-alikes"],
            (
                [row.id, row.name, loss, " ".join(map(str, row.look_alikes))]
                for row, loss in zip(rows, losses, strict=True)
            ),
        )
    seen = [row for row in rows if row.detectable_loss <= limit]
    alone = sum(not row.look_alikes for row in seen)
    say(f"These sensors see a loss of {limit:.0%} in {len(seen)} of {len(rows)} elements; {alone} have no look-alike.")
