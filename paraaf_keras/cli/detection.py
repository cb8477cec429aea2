"""`paraaf learn` and `paraaf detect`."""

from pathlib import Path

import click

from paraaf_keras.cli.options import FILE, channels_option, json_option, rate_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import InputError

LISTED = 10


@click.command()
@click.argument("records", nargs=-1, required=True, type=FILE, metavar="RECORD_OR_MODES...")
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
    """Learn a detector from healthy acceleration records, or from modes files.

    It needs at least 20 records or cases, and no model of the structure. About 100, from all seasons, are best.
    """
    from paraaf_keras.detection.records import RecordFiles
    from paraaf_keras.formats.guards import check_file
    from paraaf_keras.modal.files import holds_modes, read_modes
    from paraaf_keras.signals.files import MAX_RECORD_BYTES, read_record
    from paraaf_keras.training import learning

    for path in records:
        check_file(path, MAX_RECORD_BYTES)
    of_modes = [holds_modes(path) for path in records]
    if all(of_modes):
        result = learning.learn([case for path in records for case in read_modes(path)], out, method)
    elif any(of_modes):
        modes, record = (records[of_modes.index(kind)] for kind in (True, False))
        raise InputError(f"{modes} holds modes, but {record} does not: learn from records or from modes files")
    else:
        healthy = RecordFiles(records, lambda path: read_record(path, rate, channels))
        result = learning.learn(healthy, out, method, window=window, seed=seed)
    if as_json:
        print_json(result.to_json())
        return
    frequencies = " ".join(f"{frequency:.4g}" for frequency in result.frequencies) or "-"
    row = (out, method, result.records, len(result.channels), f"{result.threshold:.3g}", frequencies)
    print_table(("detector", "method", "records", "channels", "threshold", "resonances (Hz)"), [row])
    for name, faults in result.faults.items():
        say(f"{name}: left out {', '.join(f'{fault.channel} ({fault.fault})' for fault in faults)}")
    for name, why in result.left_out.items():
        say(f"{name}: not learnt from, since {why}")
    if result.temperatures:
        say("It has seen {:.0f} to {:.0f} °C, and gives `cannot_tell` well outside that.".format(*result.temperatures))
    if result.frosty_records:
        say(f"Frost, or something that stiffens as it does, shows in {result.frosty_records} of the records.")
    if result.threshold > learning.BLUNT:
        say("The records differ widely, so only large changes will show. Are all of them healthy and wired alike?")
    if odd := result.odd_records:
        names = ", ".join(odd[:LISTED]) + (f" and {len(odd) - LISTED} more" if len(odd) > LISTED else "")
        say(f"Unlike the others, yet learnt as healthy: {names}. If in doubt, leave them out.")


@click.command()
@click.argument("detector_file", type=FILE, metavar="DETECTOR.onnx")
@click.argument("records", nargs=-1, required=True, type=FILE, metavar="RECORD_OR_MODES...")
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
    """Say whether acceleration records, or the cases of modes files, differ from the healthy ones."""
    from paraaf_keras.outputs import PLOT, check_output
    from paraaf_keras.progress import progress
    from paraaf_keras.runtime.detector import Detector

    check_output(plot, PLOT, detector_file, *records)
    detector, results = Detector(detector_file), []
    for result in progress(detector.detect_files(records, rate, channels), "judging"):
        results.append(result)
        if as_json:
            print_json(result.to_json())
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
