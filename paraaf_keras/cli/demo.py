"""`demo`."""

from pathlib import Path

import click

from paraaf_keras.cli.options import effort_option, json_option
from paraaf_keras.cli.prediction import print_prediction
from paraaf_keras.cli.printing import print_json, say
from paraaf_keras.networks.backend import require_training


@click.command()
@click.option("--out", type=click.Path(path_type=Path, file_okay=False), default="demo", metavar="DIR")
@effort_option
@json_option
def demo(out: Path, effort: float, as_json: bool) -> None:
    """Train a model of the seven-storey frame, damage the frame, and find the damage."""
    require_training()
    say("Training a model of the seven-storey frame. This takes a few minutes.")
    from paraaf_keras.training.demo import run_demo

    prediction = run_demo(out, effort)
    if as_json:
        print_json(prediction.to_json())
    else:
        print_prediction(prediction)
    say(f"Look at {out / 'damage.png'} and {out / 'report.html'}. A gateway needs only {out / 'model.onnx'}.")
