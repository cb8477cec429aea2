"""`predict` and `evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paraaf_keras.cli.options import FILE, json_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.outputs import PLOT, check_output

if TYPE_CHECKING:
    from paraaf_keras.runtime.results import Prediction

PLOTTED_CASES = 6
LISTED_ELEMENTS = 8


@click.command()
@click.argument("model", type=FILE)
@click.argument("modes", type=FILE)
@click.option("--baseline", type=FILE, metavar="MODES", help="Healthy measurements, in place of the model's reference.")
@click.option("--plot", type=FILE, help=f"Draw the {PLOTTED_CASES} most urgent cases into this PNG, SVG or PDF file.")
@json_option
def predict(model: Path, modes: Path, baseline: Path | None, plot: Path | None, as_json: bool) -> None:
    """Say of each case in a modes file whether it is damaged, where, how much and how sure."""
    from paraaf_keras.modal.files import read_modes
    from paraaf_keras.runtime.predictor import Predictor
    from paraaf_keras.runtime.results import WORST_FIRST

    check_output(plot, PLOT)
    predictor = Predictor(model, read_modes(baseline) if baseline else None)
    urgent: list[Prediction] = []
    failed = False
    for prediction in predictor.predict_many(read_modes(modes)):
        if as_json:
            print_json(prediction.to_json())
        else:
            print_prediction(prediction)
        if prediction.error:
            failed = True
            say(f"Error: {modes}, case {prediction.case}: {prediction.error.removeprefix(f'{modes}, ')}")
        elif plot:
            urgent = sorted([*urgent, prediction], key=lambda case: WORST_FIRST.index(case.verdict))[:PLOTTED_CASES]
    if plot and urgent:
        from paraaf_keras.reports.prediction_plot import plot_predictions

        plot_predictions(urgent, predictor.card, plot)
    if failed:
        raise SystemExit(2)


def print_prediction(prediction: "Prediction") -> None:
    """The verdict, its reason, and a table of findings."""
    click.echo(f"case {prediction.case}: {prediction.verdict}\n{prediction.reason}")
    if prediction.findings:
        print_table(["element", "loss", "90% interval", "probability", "where"], _finding_rows(prediction))
    click.echo()


def _finding_rows(prediction: "Prediction") -> Iterator[list[str]]:
    for finding in prediction.findings:
        numbers = list(map(str, finding.elements))
        spread = f"all of {', '.join(numbers)}" if len(numbers) <= LISTED_ELEMENTS else f"{len(numbers)} elements"
        what = " or ".join(numbers) if finding.extent == "one_of" else spread if numbers else finding.kind
        size = [f"{finding.stiffness_loss:.1%}", f"{finding.low:.1%} to {finding.high:.1%}"]
        yield [what, *(["", ""] if finding.kind == "mass" else size), f"{finding.probability:.2f}", finding.place]


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@json_option
def evaluate(model: Path, data: Path, as_json: bool) -> None:
    """Score a model on a labelled data set."""
    from paraaf_keras.modal.dataset import load_dataset
    from paraaf_keras.runtime import evaluation

    scores = evaluation.evaluate(model, load_dataset(data))
    if as_json:
        print_json(vars(scores))
    else:
        print_table(["mse", "r"], [[f"{scores.mse:.3e}", f"{scores.r:.4f}"]])
