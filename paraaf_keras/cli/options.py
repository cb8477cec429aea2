"""Arguments that several commands share."""

from pathlib import Path

import click

from paraaf_keras.modal.noise import NOISE_NAMES

FILE = click.Path(path_type=Path)
NOISES = click.Choice(NOISE_NAMES, case_sensitive=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
rate_option = click.option("--rate", type=float, metavar="HZ", help="Sampling rate, for files that do not state it.")
channels_option = click.option(
    "--channels",
    metavar="A,B,...",
    callback=lambda context, option, text: [name.strip() for name in text.split(",")] if text else None,
    help="The channels to use; or their names, if the file has none.",
)
effort_option = click.option(
    "--effort",
    type=click.FloatRange(0, 100, min_open=True),
    default=1.0,
    help="Scales the number of simulated scenarios, and the time with it.",
)
