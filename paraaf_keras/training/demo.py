"""The whole job on the seven-storey frame."""

from pathlib import Path

from paraaf_keras.modal.files import write_modes
from paraaf_keras.reports.prediction_plot import plot_predictions
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.runtime.results import Prediction
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.training.workflow import train

STRUCTURE = "frame7-mixed"
LOSS = {22: 0.25}


def run_demo(out: str | Path, effort: float = 1.0) -> Prediction:
    """Train into the folder `out`, damage the frame, and find the damage. Also writes damaged.csv and damage.png."""
    out, structure = Path(out), load_structure(STRUCTURE)
    train(structure, out, effort=effort)
    damaged = compute_modes(structure, LOSS)
    write_modes(out / "damaged.csv", [damaged])
    predictor = Predictor(out / "model.onnx")
    prediction = predictor.predict(damaged)
    plot_predictions([prediction], predictor.card, out / "damage.png")
    return prediction
