"""`paraaf identify`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paraaf_keras.cli.options import FILE, channels_option, json_option, rate_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import InputError
from paraaf_keras.outputs import MODES, PLOT, check_output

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
    from paraaf_keras.batches import files_in_order
    from paraaf_keras.signals import identification
    from paraaf_keras.signals.files import read_record

    check_output(out, MODES, *records)
    check_output(plot, PLOT, *records)
    if plot and len(records) > MAX_PLOTTED:
        raise InputError(f"--plot draws at most {MAX_PLOTTED} records, got {len(records)}: give fewer")
    if out and plot and out.resolve() == plot.resolve():
        raise InputError(f"--out and --plot both name {out}: give each its own file")

    def work(path: Path) -> "tuple[Identification, Any] | str":
        """The result and its spectrum for the plot, or why there is none."""
        try:
            result = identification.identify(record := read_record(path, rate, channels))
        except (InputError, OSError) as error:
            return str(error)
        return (result, identification.singular_values(record, result)) if plot else (replace(result, poles=()), None)

    results, diagrams = [], []
    for path, outcome in zip(records, files_in_order(work, records), strict=True):
        if isinstance(outcome, str):
            say(f"Error: {outcome}")
            if as_json:
                print_json({"record": path.name, "verdict": "cannot_tell", "modes": [], "faults": [], "error": outcome})
            continue
        result, spectrum = outcome
        results.append(result)
        if plot:
            diagrams.append((result, spectrum[0], spectrum[1]))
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
    for why in dict.fromkeys(result.left_out.values()):
        click.echo(f"left out: {', '.join(name for name, own in result.left_out.items() if own == why)} ({why})")
    if temperatures := result.modes.temperatures:
        click.echo("; ".join(f"{name}: {degrees:.1f} °C" for name, degrees in temperatures.items()))
    rows = [
        (
            number,
            f"{mode['frequency_hz']:.5g} ± {mode['frequency_sd_hz']:.2g}",
            f"{100 * mode['damping']:.3g} ± {100 * mode['damping_sd']:.2g}",
            max(mode["shape"], key=mode["shape"].get),
        )
        for number, mode in enumerate(result.to_json()["modes"], 1)
    ]
    if rows:
        print_table(("mode", "frequency (Hz)", "damping (%)", "largest at"), rows)
