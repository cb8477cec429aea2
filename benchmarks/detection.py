"""Both detection methods side by side: `python benchmarks/detection.py [frame] [bridge] [grandstand] [speed]`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import PARAAF, best_time, print_markdown, run_command

from paraaf_keras.detection.results import Detection
from paraaf_keras.runtime.detector import Detector
from paraaf_keras.signals.checks import check_sensors
from paraaf_keras.signals.files import read_record, write_record
from paraaf_keras.signals.record import Record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.training.learning import METHODS, learn

FIRST_SEED = 700_000  # the method was chosen on other seeds
COLUMN_ENDS = [first + step for first in (*range(1, 22, 3), *range(50, 71, 3)) for step in (0, 2)]
BEAM_ENDS = [first + step for first in range(22, 50, 4) for step in (0, 3)]
DECK_SENSORS = (6, 12, 18, 32, 38, 46, 60, 66, 72)  # metres
BRIDGE = """
modes = 6
members = [
  { name = "west", from = 0.0, to = 24.0, section = "deck", elements = 12 },
  { name = "main", from = 24.0, to = 54.0, section = "deck", elements = 15 },
  { name = "east", from = 54.0, to = 78.0, section = "deck", elements = 12 },
]
supports = [
  { at = 0.0, type = "pinned" }, { at = 24.0, type = "roller" },
  { at = 54.0, type = "roller" }, { at = 78.0, type = "roller" },
]
sensors = [SENSORS]
sections.deck = { youngs_modulus = 36e9, density = 2500.0, width = 4.0, depth = 1.2 }
""".replace("SENSORS", ", ".join(f'{{ name = "V{at}", at = {at}.0, direction = "y" }}' for at in DECK_SENSORS))
PIERS_AND_MIDSPANS = [6, 12, 13, 20, 27, 28, 34]


def bridge_law(temperature: float) -> np.ndarray:
    """All stiffens by 0.15% a degree colder. Below freezing the main span gains 0.8% more a degree, the others 1.2%."""
    return 1 - 0.0015 * (temperature - 20) + max(-temperature, 0) * np.repeat([0.012, 0.008, 0.012], [12, 15, 12])


def in_any_weather(simulate: Callable[..., Record], seeds: Iterator[int], **options: object) -> Record:
    seed = next(seeds)
    temperature, level = np.random.default_rng([seed, 1]).uniform([-10, -0.5], [35, 0.5])
    return simulate(temperature=temperature, excitation=10**level, seed=seed, **options)


def another_day(record: Callable[..., Record], random: np.random.Generator) -> Record:
    """Damping up by 30%, sensor noise by half, stiffness by 0.5%; elements and gains scatter by 0.2% and 1%."""
    drifted = record(damping=0.013, noise=7.5e-4, loss=random.normal(-0.005, 0.002, 70))
    drifted.samples[:] *= random.normal(1, 0.01, len(drifted.channels))
    return drifted


def learn_both(healthy: list[Record] | list[Path], folder: Path) -> list[Detector]:
    for method in METHODS:
        records = (each if isinstance(each, Record) else read_record(each) for each in healthy)
        learn(records, folder / f"{method}.onnx", method)
    return [Detector(folder / f"{method}.onnx") for method in METHODS]


def saved(records: Iterable[Record], folder: Path) -> list[Path]:
    paths = []
    for record in records:
        paths.append(folder / f"{record.name}.npz")
        write_record(paths[-1], record)
    return paths


def judge(detectors: list[Detector], records: Iterable[Record]) -> list[tuple[Detection, ...]]:
    """The results of each detector."""
    checked = ((record, check_sensors(record)) for record in records)
    return list(zip(*([each.detect(record, faults) for each in detectors] for record, faults in checked), strict=True))


def roc_area(healthy: Iterable[Detection], damaged: Iterable[Detection]) -> float:
    """The chance that a damaged record scores above a healthy one. One without a score counts as the lowest."""
    low, high = (np.array([each.score or 0 for each in results]) for results in (healthy, damaged))
    return float(np.mean(np.sign(high[:, None] - low) + 1) / 2)


def compare(detectors: list[Detector], cases: dict[str, Iterable[Record]]) -> None:
    """A row for each case. The first case is the healthy one that the ROC curves refer to."""
    results = {name: judge(detectors, records) for name, records in cases.items()}
    rows = []
    for name, by_method in results.items():
        rows.append([name, len(by_method[0])])
        for healthy, own in zip(next(iter(results.values())), by_method, strict=True):
            verdicts = np.array([each.verdict for each in own])
            rows[-1] += [f"{np.mean(verdicts == verdict):.1%}" for verdict in ("damaged", "cannot_tell")]
            rows[-1].append("" if name.startswith("healthy") else f"{roc_area(healthy, own):.2f}")
    columns = [f"{method}: {what}" for method in METHODS for what in ("damaged", "cannot tell", "ROC area")]
    print_markdown(["case", "records", *columns], rows)


def with_loss(record: Callable[..., Record], elements: list[int], loss: float, number: int) -> Iterator[Record]:
    return (record(loss={element: loss}) for element in islice(cycle(elements), number))


def frame(folder: Path) -> None:
    record = partial(in_any_weather, partial(simulate_record, load_structure("frame7")), count(FIRST_SEED))
    detectors = learn_both(saved((record() for _ in range(100)), folder), folder)
    random = np.random.default_rng(FIRST_SEED)
    cases = {
        "healthy": (record() for _ in range(300)),
        "healthy, another day": (another_day(record, random) for _ in range(100)),
    }
    for loss, rounds in ((0.3, 3), (0.1, 3), (0.05, 1)):
        for part, elements in (("column", COLUMN_ENDS), ("beam", BEAM_ENDS)):
            cases[f"{loss:.0%} loss at a {part}'s end"] = with_loss(record, elements, loss, rounds * len(elements))
    compare(detectors, cases)


def bridge(folder: Path) -> None:
    (folder / "bridge.toml").write_text(BRIDGE)
    simulate = partial(simulate_record, load_structure(folder / "bridge.toml"), rate=100, stiffness_law=bridge_law)
    record = partial(in_any_weather, partial(simulate, damping=0.015), count(2 * FIRST_SEED))
    detectors = learn_both(saved((record() for _ in range(100)), folder), folder)
    cases = {"healthy": (record() for _ in range(300))}
    cases |= {f"{loss:.0%} loss": with_loss(record, PIERS_AND_MIDSPANS, loss, 42) for loss in (0.2, 0.1, 0.05, 0.03)}
    compare(detectors, cases)


def grandstand(folder: Path) -> None:
    """Four folds of consecutive windows. Each fold's healthy and damaged windows are judged by the others' detector."""
    data = Path(os.environ["PARAAF_TEST_DATA"]) / "grandstand"
    healthy, damaged = ([read_record(data / state / f"{n}.csv", 1024) for n in range(29)] for state in ("a01", "a11"))
    areas = []
    for fold in np.array_split(np.arange(29), 4):
        detectors = learn_both([record for index, record in enumerate(healthy) if index not in fold], folder)
        before, after = (judge(detectors, [records[index] for index in fold]) for records in (healthy, damaged))
        areas.append(list(map(roc_area, before, after)))
    rows = zip(METHODS, np.transpose(areas), strict=True)
    print_markdown(
        ["method", "mean ROC area", "each fold"],
        ([method, f"{area.mean():.2f}", ", ".join(f"{one:.2f}" for one in area)] for method, area in rows),
    )


def speed(folder: Path) -> None:
    """Ten-minute records of 14 channels at 200 Hz."""
    structure = load_structure("frame7")
    paths = saved((simulate_record(structure, seed=seed) for seed in range(20)), folder)
    record, rows = read_record(paths[0]), []
    write_record(folder / "record.csv", record)
    for method in METHODS:
        out = folder / f"{method}.onnx"
        seconds, megabytes = run_command(PARAAF, "learn", *paths, "--method", method, "--out", out)
        rows.append([method, "`learn`, 20 files", f"{seconds:.1f}", "", f"{megabytes:.0f}"])
        seconds = best_time(partial(Detector(out).detect, record))
        rows.append([method, "`Detector.detect`", f"{seconds:.3f}", f"{record.duration / seconds:.0f}", ""])
        for name, files in (("1 NumPy file", paths[:1]), ("1 CSV file", [folder / "record.csv"]), ("20 files", paths)):
            seconds, megabytes = min(run_command(PARAAF, "detect", out, *files) for _ in range(3))
            pace = len(files) * record.duration / seconds
            rows.append([method, f"`detect`, {name}", f"{seconds:.2f}", f"{pace:.0f}", f"{megabytes:.0f}"])
    print_markdown(["method", "job", "seconds", "times real time", "peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (frame, bridge, grandstand, speed)}
    for name in sys.argv[1:] or [name for name in parts if name != "grandstand" or "PARAAF_TEST_DATA" in os.environ]:
        print(f"\n{name}\n")
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
