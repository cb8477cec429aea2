"""The `init` and `modes` commands."""

from pathlib import Path

import click

from paraaf_keras.cli.options import FILE, json_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import InputError
from paraaf_keras.outputs import MODES, PLOT, check_output
from paraaf_keras.structures.starters import list_templates, write_template

MAX_PRINTED_SENSORS = 14


@click.command(epilog=f"Templates: {', '.join(list_templates())}.")
@click.argument("template", required=False)
@click.argument("file", required=False, type=FILE)
@json_option
def init(template: str | None, file: Path | None, as_json: bool) -> None:
    """Write a commented structure or site file to start from.

    Without arguments, list the templates.
    """
    if template is None:
        about = {name: path.read_text("utf-8").splitlines()[0].lstrip("# ") for name, path in list_templates().items()}
        if not as_json:
            return print_table(["template", "about"], about.items())
        for name, line in about.items():
            print_json({"template": name, "about": line})
        return None
    written = write_template(template, file or f"{template}.toml")
    return print_json({"template": template, "file": str(written)}) if as_json else say(f"Wrote {written}")


@click.command()
@click.argument("structure")
@click.option("--loss", "losses", multiple=True, metavar="ID=FRACTION", help="Damage an element, as in 22=0.25.")
@click.option("--out", type=FILE, help="Write the modes to this CSV file.")
@click.option("--plot", type=FILE, help="Draw the structure, its sensors and its modes.")
@click.option("--elements", is_flag=True, help="List the elements' numbers and names instead of the modes.")
@json_option
def modes(
    structure: str, losses: tuple[str, ...], out: Path | None, plot: Path | None, elements: bool, as_json: bool
) -> None:
    """Compute the natural frequencies and mode shapes of a structure.

    STRUCTURE is a TOML file, or a built-in one: frame7, frame7-mixed, asce or lumo.
    """
    from paraaf_keras.structures.loading import load_structure
    from paraaf_keras.structures.modes import compute_modes

    check_output(out, MODES, structure)
    check_output(plot, PLOT, structure)
    loss = parse_losses(losses)
    model = load_structure(structure)
    found = compute_modes(model, loss)
    if plot:
        from paraaf_keras.reports.figures import save_figure
        from paraaf_keras.reports.mode_plot import mode_figure

        save_figure(mode_figure(model, loss), plot)
    if out:
        from paraaf_keras.modal.files import write_modes

        write_modes(out, [found])

    for mode, shape in enumerate(found.shapes, 1):
        if shape.size and not shape.any():
            say(f"No sensor moves in mode {mode}, so training leaves it out: to use it, add a sensor or move one")
    rows = list(enumerate(zip(found.frequencies.tolist(), found.shapes.tolist(), strict=True), 1))
    if as_json:
        listed = [
            {"mode": mode, "frequency_hz": frequency, "shape": dict(zip(found.sensors, shape, strict=True))}
            for mode, (frequency, shape) in rows
        ]
        names = [{"id": number, "name": name} for number, name in enumerate(model.element_names, 1)]
        print_json(
            {"structure": model.name, "case": found.case, "modes": listed} | ({"elements": names} if elements else {})
        )
    elif elements:
        print_table(["id", "element"], enumerate(model.element_names, 1))
    else:
        shown = found.sensors if len(found.sensors) <= MAX_PRINTED_SENSORS else ()
        print_table(
            ["mode", "frequency_hz", *shown],
            ([mode, f"{hertz:.6g}", *(f"{x:z6.3f}" for x in shape[: len(shown)])] for mode, (hertz, shape) in rows),
        )


def parse_losses(texts: tuple[str, ...]) -> dict[int, float]:
    loss: dict[int, float] = {}
    for text in texts:
        left, _, right = text.strip().partition("=")
        try:
            number, fraction = int(left), float(right.removesuffix("%").replace(",", "."))
        except ValueError:
            raise InputError(f"--loss {text}: give an element's number and a fraction, as in 22=0.25") from None
        if number in loss:
            raise InputError(f"--loss names element {number} twice: give it once")
        loss[number] = fraction / 100 if right.endswith("%") else fraction
    return loss
