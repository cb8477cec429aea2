"""`simulate`, `train` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paraaf_keras.cli.options import FILE, NOISES, effort_option, json_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.networks.backend import require_training
from paraaf_keras.networks.presets import DEFAULT_PRESET, PRESETS
from paraaf_keras.outputs import DATA_SET, MODEL, check_output

if TYPE_CHECKING:
    from paraaf_keras.structures.updating import Tuning

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed gives the same result."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Simulate on the Dask cluster at this address.")


@click.command()
@click.argument("structure")
@click.option("--samples", type=int, required=True, help="How many scenarios.")
@click.option("--noise", type=NOISES, default="field")
@click.option("--scenarios", type=click.Choice(["random", "grouped"], case_sensitive=False), default="random")
@click.option("--healthy", type=float, default=0.0, metavar="FRACTION", help="The share of samples with no damage.")
@seed_option
@scheduler_option
@click.option("--out", type=FILE, required=True, metavar="DATA.npz")
@json_option
def simulate(
    structure: str,
    samples: int,
    noise: str,
    scenarios: str,
    healthy: float,
    seed: int,
    scheduler: str | None,
    out: Path,
    as_json: bool,
) -> None:
    """Write a labelled data set of damage scenarios."""
    from paraaf_keras.simulation import datasets
    from paraaf_keras.structures.loading import load_structure

    check_output(out, DATA_SET, structure)
    data = datasets.simulate(load_structure(structure), samples, noise, scenarios, healthy, seed, scheduler)
    data.save(out)
    counts = zip(("samples", "modes", "sensors"), data.mode_shapes.shape, strict=True)
    summary = dict(counts) | {"elements": data.stiffness_loss.shape[1], "noise": noise, "out": str(out)}
    if as_json:
        print_json(summary)
    else:
        print_table(list(summary), [list(summary.values())])


@click.command()
@click.argument("structure", required=False)
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), default=DEFAULT_PRESET)
@click.option("--noise", type=NOISES, help="The noise to train for.  [default: field, or the one that --data holds]")
@click.option("--data", type=FILE, metavar="DATA.npz", help="Train on these samples, and add no noise.")
@click.option("--baseline", type=FILE, metavar="MODES", help="Healthy measurements of the real structure.")
@seed_option
@effort_option
@scheduler_option
@click.option("--out", type=click.Path(path_type=Path, file_okay=False), required=True, metavar="DIR")
@json_option
def train(
    structure: str | None,
    preset: str,
    noise: str | None,
    data: Path | None,
    baseline: Path | None,
    seed: int,
    effort: float,
    scheduler: str | None,
    out: Path,
    as_json: bool,
) -> None:
    """Train a network, and write model.keras, model.onnx and report.html.

    With --data and no STRUCTURE, the data set's healthy samples are the reference.
    """
    require_training()
    from paraaf_keras.modal.dataset import load_dataset
    from paraaf_keras.modal.files import read_modes
    from paraaf_keras.structures.loading import load_structure
    from paraaf_keras.training import workflow

    described = load_structure(structure) if structure else None
    samples, healthy = load_dataset(data) if data else None, read_modes(baseline) if baseline else None
    result = workflow.train(
        described,
        out,
        preset=preset,
        noise=noise,
        data=samples,
        baseline=healthy,
        seed=seed,
        effort=effort,
        scheduler=scheduler,
    )
    scores, coverage = result.assessment.scores, result.assessment.coverage
    skipped = {str(mode): why for mode, why in result.skipped_modes.items()}
    fit = _fit(result.tuning) if result.tuning else []
    if as_json:
        about = {"coverage": coverage, "noise": result.card.noise.name, "baseline_fit": fit, "out": str(out)}
        print_json(vars(scores) | about | {"skipped_modes": skipped, "deploy": result.readiness.to_json()})
    else:
        if fit:
            print_table(list(fit[0]), ([f"{value:.5g}" for value in row.values()] for row in fit))
            click.echo()
        print_table(
            ["test mse", "r", "90% intervals cover", "noise"],
            [[f"{scores.mse:.2e}", f"{scores.r:.3f}", f"{coverage:.0%}", result.card.noise.name]],
        )
    say(f"Wrote {', '.join(workflow.OUTPUTS)} in {out}")
    if not as_json:
        click.echo(f"\n{result.readiness}")


def _fit(tuning: "Tuning") -> list[dict[str, float]]:
    names = ("measured_hz", "model_hz", "tuned_hz", "model_mac", "tuned_mac")
    columns = (
        tuning.measured,
        tuning.frequencies_before,
        tuning.frequencies_after,
        tuning.mac_before,
        tuning.mac_after,
    )
    return [
        {"mode": mode, **dict(zip(names, row, strict=True))} for mode, row in enumerate(zip(*columns, strict=True), 1)
    ]


@click.command()
@click.argument("model", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--out", type=FILE, required=True, metavar="MODEL.onnx")
@json_option
def export(model: Path, out: Path, as_json: bool) -> None:
    """Convert a model.keras file to ONNX, checked against Keras."""
    check_output(out, MODEL, model)
    require_training()
    from paraaf_keras.training.export import export_onnx

    export_onnx(model, out)
    if as_json:
        print_json({"out": str(out)})
    say(f"Wrote {out}")
