"""`paraaf learn` and `paraaf detect`."""

from pathlib import Path

import click

from paraaf_keras.cli.options import FILE, channels_option, json_option, rate_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import InputError


@click.command()
@click.argument("records", nargs=-1, required=True, type=FILE, metavar="RECORD...")
@rate_option
@channels_option
@click.option("--method", type=click.Choice(["modal", "orsr"], case_sensitive=False), default="modal")
@click.option("--window", default=64, help="Samples in an autoencoder's window (orsr).")
@click.option("--seed", type=click.IntRange(0, 2**30), default=0, help="Of the autoencoders' training (orsr).")
@click.option("--out", required=True, type=FILE, metavar="DETECTOR.onnx", help="The file to write.")
@json_option
def learn(
    records: tuple[Path, ...],
    rate: float | None,
    channels: list[str] | None,
    method: str,
    window: int,
    seed: int,
    out: Path,
    as_json: bool,
) -> None:
    """Learn a detector from healthy acceleration records.

    It needs at least 20 records and no model of the structure. About 100, from all seasons, are best.
    """
    from paraaf_keras.progress import progress
    from paraaf_keras.signals.files import read_record
    from paraaf_keras.training import learning

    learning.require_count(len(records))
    healthy = (read_record(path, rate, channels) for path in progress(records, "reading"))
    result = learning.learn(healthy, out, method, window=window, seed=seed)
    if as_json:
        print_json(result.to_json())
        return
    frequencies = " ".join(f"{frequency:.4g}" for frequency in result.frequencies) or "-"
    row = (out, method, result.records, len(result.channels), f"{result.threshold:.3g}", frequencies)
    print_table(("detector", "method", "records", "channels", "threshold", "resonances (Hz)"), [row])
    for name, faults in result.faults.items():
        say(f"{name}: left out {', '.join(f'{fault.channel} ({fault.fault})' for fault in faults)}")
    if result.threshold > learning.BLUNT:
        say("The records differ widely, so only large changes will show. Are all of them healthy and wired alike?")
    if result.odd_records:
        say(f"Unlike the others, yet learnt as healthy: {', '.join(result.odd_records)}. If in doubt, leave them out.")


@click.command()
@click.argument("detector_file", type=FILE, metavar="DETECTOR.onnx")
@click.argument("records", nargs=-1, required=True, type=FILE, metavar="RECORD...")
@rate_option
@channels_option
@click.option("--plot", type=FILE, metavar="FILE", help="Draw a control chart of the scores.")
@json_option
def detect(
    detector_file: Path,
    records: tuple[Path, ...],
    rate: float | None,
    channels: list[str] | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Say whether acceleration records differ from the healthy ones."""
    from paraaf_keras.progress import progress
    from paraaf_keras.runtime.detector import Detector

    detector, results = Detector(detector_file), []
    for path in progress(records, "judging"):
        results.append(detector.detect_file(path, rate, channels))
        if as_json:
            print_json(results[-1].to_json())
    if not as_json:
        scores = ("-" if each.score is None else f"{each.score:.2f}" for each in results)
        rows = (
            (each.record, each.verdict, score, f"{detector.threshold:.2f}", each.reason)
            for each, score in zip(results, scores, strict=True)
        )
        print_table(("record", "verdict", "score", "threshold", "reason"), rows)
    if plot:
        from paraaf_keras.reports.control_chart import control_chart
        from paraaf_keras.reports.figures import save_figure

        save_figure(control_chart(results), plot)
    if errors := [each.error for each in results if each.error]:
        raise InputError(errors[0] + (f" (and {len(errors) - 1} more bad records)" if len(errors) > 1 else ""))
