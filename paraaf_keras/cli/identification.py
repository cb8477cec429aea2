"""`paraaf identify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paraaf_keras.cli.printing import json_option, print_json, print_table, say
from paraaf_keras.errors import InputError

if TYPE_CHECKING:
    from paraaf_keras.signals.identification import Identification

MAX_PLOTTED = 12


@click.command()
@click.argument("records", metavar="RECORD...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--rate", type=float, metavar="HZ", help="Sampling rate, for files that do not carry it.")
@click.option("--channels", metavar="A,B,...", help="The channels to use; or their names, if the file has none.")
@click.option("--out", type=click.Path(path_type=Path), help="Write a modes file (.csv), one case a record.")
@click.option("--plot", type=click.Path(path_type=Path), help="Draw the stabilisation diagram (.png, .svg or .pdf).")
@json_option
def identify(
    records: tuple[Path, ...],
    rate: float | None,
    channels: str | None,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Check the sensors and find the modes in acceleration records."""
    from paraaf_keras.signals import identification
    from paraaf_keras.signals.files import read_record

    if out and out.exists() and any(path.exists() and out.samefile(path) for path in records):
        raise InputError(f"{out} is one of the records: give --out another name")
    if plot and len(records) > MAX_PLOTTED:
        raise InputError(f"--plot draws at most {MAX_PLOTTED} records, got {len(records)}: give fewer")
    names = [name.strip() for name in channels.split(",")] if channels else None
    results, diagrams = [], []
    for path in records:
        try:
            record = read_record(path, rate, names)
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
