"""`paraaf identify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paraaf_keras.cli.options import FILE, channels_option, json_option, rate_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import InputError
from paraaf_keras.outputs import protect_inputs

if TYPE_CHECKING:
    from paraaf_keras.signals.identification import Identification

MAX_PLOTTED = 12


@click.command()
@click.argument("records", metavar="RECORD...", nargs=-1, required=True, type=FILE)
@rate_option
@channels_option
@click.option("--out", type=FILE, help="Write a modes file (.csv), one case a record.")
@click.option("--plot", type=FILE, help="Draw the stabilisation diagram (.png, .svg or .pdf).")
@json_option
def identify(
    records: tuple[Path, ...],
    rate: float | None,
    channels: list[str] | None,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Check the sensors and find the modes in acceleration records."""
    from paraaf_keras.signals import identification
    from paraaf_keras.signals.files import read_record

    protect_inputs(out, *records)
    if plot and len(records) > MAX_PLOTTED:
        raise InputError(f"--plot draws at most {MAX_PLOTTED} records, got {len(records)}: give fewer")
    results, diagrams = [], []
    for path in records:
        try:
            record = read_record(path, rate, channels)
            result = identification.identify(record)
        except (InputError, OSError) as error:
            say(f"Error: {error}")
            if as_json:
                print_json(
                    {"record": path.name, "verdict": "cannot_tell", "modes": [], "faults": [], "error": str(error)}
                )
            continue
        results.append(result)
        if plot:
            diagrams.append((result, *identification.singular_values(record, result)))
        if as_json:
            print_json(result.to_json())
        else:
            _print_modes(result)
    if out and results:
        identification.write_identifications(out, results)
    if plot and diagrams:
        from paraaf_keras.reports.figures import save_figure
        from paraaf_keras.reports.stabilisation import stabilisation_figure

        save_figure(stabilisation_figure(diagrams), plot)
    if len(results) < len(records):
        raise SystemExit(2)


def _print_modes(result: "Identification") -> None:
    click.echo(f"{result.record}: {result.reason}")
    rows = [
        (
            number,
            f"{mode['frequency_hz']:.5g} ± {mode['frequency_sd_hz']:.2g}",
            f"{100 * mode['damping']:.2f} ± {100 * mode['damping_sd']:.2f}",
            max(mode["shape"], key=mode["shape"].get),
        )
        for number, mode in enumerate(result.to_json()["modes"], 1)
    ]
    if rows:
        print_table(("mode", "frequency (Hz)", "damping (%)", "largest at"), rows)
