"""Accuracy, speed and memory of `identify`.

Usage: python benchmarks/identification.py [measured] [simulated] [peer] [growth] [batch]    (default: all)
`measured` needs PARAAF_TEST_DATA. `peer` needs PYOMA2_PYTHON, a Python that has pyOMA_2.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import PARAAF, best_time, print_markdown, run_command

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.pairing import mac
from paraaf_keras.modal.types import Modes
from paraaf_keras.signals.files import read_record, write_record
from paraaf_keras.signals.identification import identify
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import build_structure, load_structure
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import available_modes, solve_exact

WEIMAR = np.array([1.228, 1.436, 2.100, 4.018, 4.770, 6.682, 7.616, 9.665, 12.166, 12.598, 13.855])
DAMPING = 0.01
# Decimation, block rows, highest order and its step. Without decimation its frequencies are far worse.
PEER_SETTINGS = {"30 block rows, orders to 60": (2, 30, 60, 1), "20 block rows, even orders to 50": (2, 20, 50, 2)}


def beam() -> Structure:
    """A steel girder over spans of 24 and 30 m."""
    table = {
        "modes": 5,
        "members": [{"from": 0, "to": 54, "section": "girder", "elements": 54}],
        "sections": {"girder": {"youngs_modulus": 210e9, "density": 30000, "area": 0.06, "inertia": 0.012}},
        "supports": [{"at": 0, "type": "pinned"}, {"at": 24, "type": "roller"}, {"at": 54, "type": "roller"}],
        "sensors": [{"name": f"y{x}", "at": x, "direction": "y"} for x in (5, 10, 15, 20, 29, 34, 39, 44, 49)]
        + [{"name": "x54", "at": 54, "direction": "x"}],  # the fourth mode is axial
    }
    return build_structure(table, Path("beam"))


def truss() -> Structure:
    """A Warren truss of ten 4 m bays, with the deck's mass and the sensors on its lower chord."""
    joints = [(2.0 * number, 3.5 * (number % 2)) for number in range(21)]
    bars = [*pairwise(joints), *zip(joints, joints[2:], strict=False)]
    table = {
        "modes": 5,
        "members": [{"from": start, "to": end, "section": "bar", "type": "truss"} for start, end in bars],
        "sections": {"bar": {"youngs_modulus": 210e9, "density": 7850, "area": 0.005}},
        "supports": [{"at": joints[0], "type": "pinned"}, {"at": joints[-1], "type": "roller"}],
        "masses": [{"at": joint, "mass": 2500} for joint in joints[2:-1:2]],
        "sensors": [{"name": f"y{joint[0]:.0f}", "at": joint, "direction": "y"} for joint in joints[2:-1:2]]
        + [{"name": "x40", "at": joints[-1], "direction": "x"}],
    }
    return build_structure(table, Path("truss"))


def tower() -> Structure:
    """Forty-five storeys that grow lighter and softer with height, with a sensor on every fifth floor."""
    table = {
        "modes": 6,
        "storeys": [{"mass": 1e6 - 6e3 * storey, "stiffness": 2.8e9 - 3e7 * storey} for storey in range(45)],
        "sensors": [{"name": f"floor{floor}", "floor": floor} for floor in range(5, 46, 5)],
    }
    return build_structure(table, Path("tower"))


def compare(found: Modes, structure: Structure) -> tuple[Floats, Floats]:
    """For each true mode, the row of `found` that is most like it, and its (modes, 3) errors; NaN if it was missed."""
    frequencies, shapes = solve_exact(structure)
    misfit = 1 - mac(found.shapes, shapes)
    shift = found.frequencies[:, None] / frequencies - 1
    rows = (misfit + 10 * np.abs(shift)).argmin(axis=0)
    pairs = rows, np.arange(len(rows))
    errors = np.column_stack([shift[pairs], found.damping[rows] / DAMPING - 1, misfit[pairs]])
    return rows, np.where((np.abs(errors[:, :1]) < 0.02) & (errors[:, 2:] < 0.1), errors, np.nan)


def summary(errors: Floats) -> tuple[str, ...]:
    """Of errors (records, modes, 3): complete records, the three RMS errors, and the worst MAC."""
    frequency, damping = np.sqrt(np.nanmean(errors[..., :2] ** 2, axis=(0, 1)))
    misfit = errors[..., 2]
    complete = f"{(misfit <= 0.001).all(axis=1).sum()} of {len(errors)}"
    shape = np.sqrt(np.nanmean(misfit))
    return complete, f"{frequency:.3%}", f"{damping:.1%}", f"{shape:.2%}", f"{1 - np.nanmax(misfit):.5f}"


SUMMARY = ("all modes at MAC ≥ 0.999", "frequency error", "damping error", "shape error", "worst MAC")


def measured() -> None:
    folder = Path(os.environ["PARAAF_TEST_DATA"])
    frame = identify(read_record(folder / "weimar/measurement_1.npy", 256, list("12345"))).modes.frequencies
    slab = identify(read_record(folder / "phone/Example02_Smartphone_Data.csv")).modes.frequencies
    rows = []
    for name, found, published in (("Weimar frame", frame[frame < 15], WEIMAR), ("slab", slab, np.array([17.85]))):
        errors = np.abs(found[:, None] / published - 1).min(axis=0)
        others = np.abs(found[:, None] / published - 1).min(axis=1) > 0.005
        rows.append(
            (name, f"{(errors < 0.005).sum()} of {len(published)}", f"{errors.max():.2%}", found[others].round(2))
        )
    print_markdown(("record", "published modes within 0.5%", "largest difference", "others (Hz)"), rows)


def simulated() -> None:
    def row(structure: Structure) -> Sequence[object]:
        errors, spreads, false = [], [], 0
        every = solve_exact(structure, count=available_modes(structure))[0]
        for seed in range(100, 200):
            result = identify(simulate_record(structure, seed=seed, damping=DAMPING))
            rows, error = compare(result.modes, structure)
            errors.append(error)
            shape_sd = result.shape_sd * np.sqrt(len(structure.sensors))
            spread = result.frequency_sd / result.modes.frequencies, result.damping_sd / DAMPING, shape_sd
            spreads.append(np.transpose(spread)[rows])
            false += np.sum(np.abs(result.modes.frequencies[:, None] / every - 1).min(axis=1) > 0.02)
        table = np.array(errors)
        scatter = np.column_stack([np.nanstd(table[..., :2], axis=0), np.sqrt(np.nanmean(table[..., 2], axis=0))])
        ratios = np.median(spreads, axis=0) / scatter
        return structure.name, structure.modes, *summary(table), false, f"{ratios.min():.2f} to {ratios.max():.2f}"

    structures = (load_structure("frame7-mixed"), beam(), truss(), tower())
    print_markdown(("structure", "modes", *SUMMARY, "false modes", "spread / scatter"), map(row, structures))


def peer(count: int = 10) -> None:
    structure = load_structure("frame7-mixed")
    records = [simulate_record(structure, seed=seed, damping=DAMPING) for seed in range(count)]

    def rows(paths: list[Path]) -> Iterator[Sequence[object]]:
        def row(name: str, found: list[Modes], seconds: float, command: list[object]) -> Sequence[object]:
            whole, megabytes = min(run_command(*command, paths[0]) for _ in range(2))
            errors = np.array([compare(modes, structure)[1] for modes in found])
            return name, f"{seconds:.3f} s", f"{whole:.2f} s", f"{megabytes:.0f} MB", *summary(errors)

        ours = [identify(record).modes for record in records]
        yield row("paraaf", ours, best_time(lambda: identify(records[0])), [PARAAF, "identify", "--rate", 200])
        for name, settings in PEER_SETTINGS.items():
            command = [os.environ["PYOMA2_PYTHON"], Path(__file__).with_name("pyoma2_peer.py"), 200, *settings]
            lines = subprocess.run([*map(str, command), *paths], capture_output=True, check=True).stdout.splitlines()
            results = [json.loads(line) for line in lines]
            theirs = [
                Modes(
                    r["frequencies"],
                    r["real"] + 1j * np.array(r["imag"]),
                    structure.sensors,
                    "",
                    np.array(r["damping"]),
                )
                for r in results
            ]
            yield row(f"pyOMA2, {name}", theirs, min(result["seconds"] for result in results), command)

    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{record.name}.npy") for record in records]
        for path, record in zip(paths, records, strict=True):
            np.save(path, record.samples.astype(float))
        print_markdown(("", "in process", "whole command", "peak memory", *SUMMARY), rows(paths))


def growth() -> None:
    frame = load_structure("frame7-mixed")
    dense = frame.with_candidate_sensors()
    dense = replace(dense, placements=dense.placements[:64])

    def row(structure: Structure, minutes: int) -> Sequence[object]:
        record = simulate_record(structure, duration=60 * minutes)
        seconds = best_time(lambda: identify(record), repeat=5 if minutes < 1000 else 1)
        with TemporaryDirectory() as folder:
            np.save(path := Path(folder, "record.npy"), record.samples)
            whole, megabytes = run_command(PARAAF, "identify", path, "--rate", record.rate)
        return len(record.channels), minutes, f"{seconds:.2f} s", f"{whole:.2f} s", f"{megabytes:.0f} MB"

    sizes = ((frame, 10), (frame, 100), (frame, 1440), (dense, 10))
    print_markdown(
        ("channels", "minutes", "in process", "whole command", "peak memory"), (row(*size) for size in sizes)
    )


def batch(count: int = 200) -> None:
    """Whole commands on one core and on two. It needs Linux's `taskset`, and a quiet machine."""
    frame = load_structure("frame7-mixed")

    def rows(folder: Path) -> Iterator[Sequence[object]]:
        for suffix, number in ((".npz", count), (".csv", count // 4)):
            paths = [folder / f"{seed}{suffix}" for seed in range(number)]
            for seed, path in enumerate(paths):
                write_record(path, simulate_record(frame, duration=200, seed=seed))
            detector = folder / "detector.onnx"
            for words in (("identify",), ("learn", "--out", detector), ("detect", detector)):
                one, two = (run_command("taskset", "-c", cores, PARAAF, *words, *paths)[0] for cores in ("0", "0,1"))
                yield words[0], f"{number} {suffix}", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}"

    with TemporaryDirectory() as folder:
        print_markdown(("command", "records", "one core", "two", "speed-up"), rows(Path(folder)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (measured, simulated, peer, growth, batch)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
