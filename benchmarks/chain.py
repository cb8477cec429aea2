"""The whole chain, from acceleration records of a frame that differs from its model to the damaged element.

Usage: python benchmarks/chain.py [FOLDER]    (keeps the modes and the model there, and reuses a model that it finds)
"""

import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import print_markdown

from paraaf_keras.modal.files import read_modes
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction
from paraaf_keras.signals.identification import identify, write_identifications
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import TEMPLATES, build_structure, load_structure
from paraaf_keras.structures.model import Structure

COLUMN_ENDS = [first + 3 * storey + end for first in (1, 50) for storey in range(7) for end in (0, 2)]
BEAM_ENDS = [22 + 4 * floor + end for floor in range(7) for end in (0, 3)]
JOINTS = sorted(COLUMN_ENDS + BEAM_ENDS)


def frame_as_built(random: np.random.Generator) -> Structure:
    """frame7-mixed, but 6% stiffer, with its elements scattered by 5% and its masses by 3%."""
    path = TEMPLATES / "frame7-mixed.toml"
    table = tomllib.loads(path.read_text())
    for mass in table["masses"]:
        mass["mass"] *= random.normal(1, 0.03)
    return build_structure(table, path).rescaled(1.06 * random.normal(1, 0.05, 70))


def measure(frame: Structure, losses: Sequence[dict[int, float]], out: Path, random: np.random.Generator) -> Path:
    """A modes file from one 10-minute record a loss, between -10 and 35 °C, with the excitation varying tenfold."""
    records = (
        simulate_record(
            frame,
            loss=loss,
            temperature=random.uniform(-10, 35),
            excitation=10 ** random.uniform(-0.5, 0.5),
            seed=int(random.integers(2**31)),
        )
        for loss in losses
    )
    write_identifications(out, [identify(record) for record in records])
    return out


def row(name: str, predictions: Sequence[Prediction], elements: Sequence[int]) -> Sequence[object]:
    verdicts = [prediction.verdict for prediction in predictions]
    counts = [verdicts.count(verdict) for verdict in ("damaged", "cannot_tell", "no_damage_found")]
    if not elements:
        return name, len(predictions), *counts, "", "", ""
    right = [
        (prediction, element)
        for prediction, element in zip(predictions, elements, strict=True)
        if prediction.verdict == "damaged" and prediction.findings and element in prediction.findings[0].elements
    ]
    first = sum(prediction.probability.argmax() + 1 == element for prediction, element in right)
    losses = [prediction.findings[0].stiffness_loss for prediction, _ in right]
    return name, len(predictions), *counts, len(right), first, f"{np.mean(losses):.1%} ± {np.std(losses):.1%}"


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    frame = frame_as_built(random)
    baseline = measure(frame, [{}] * 30, folder / "baseline.csv", random)
    random = np.random.default_rng(1)
    healthy = measure(frame, [{}] * 42, folder / "healthy.csv", random)
    damaged = measure(frame, [{element: 0.25} for element in JOINTS], folder / "damaged.csv", random)
    if not (folder / "model.onnx").exists():
        from paraaf_keras.training.workflow import train

        train(load_structure("frame7-mixed"), folder, baseline=read_modes(baseline))
    predict = Predictor(folder / "model.onnx").predict
    print_markdown(
        ("state", "records", "damaged", "cannot tell", "no damage found", "in first finding", "ranked first", "loss"),
        [
            row("healthy", [predict(case) for case in read_modes(healthy)], []),
            row("25% loss next to a joint", [predict(case) for case in read_modes(damaged)], JOINTS),
        ],
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
