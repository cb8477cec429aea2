"""From a structure to model.keras, model.onnx and report.html."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.noise import NOISE_NAMES
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.networks.builder import build_model
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.presets import DEFAULT_PRESET, Preset, get_preset
from paraaf_keras.outputs import atomic_path
from paraaf_keras.reports.training_report import training_report
from paraaf_keras.runtime.assessment import Assessment, assess
from paraaf_keras.runtime.card import Card
from paraaf_keras.simulation.twin import Twin
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.updating import Tuning
from paraaf_keras.training.calibration import calibrate
from paraaf_keras.training.export import export_onnx
from paraaf_keras.training.scaling import fit_scaling
from paraaf_keras.training.sizing import sample_count, sized
from paraaf_keras.training.stages import Callbacks, Histories, fine_tune, pretrain_encoders, pretrain_stack

HELD_OUT = 6000  # validation cases, and as many test cases, where simulation can give any number
FEWEST_SAMPLES = 20
OUTPUTS = ("model.keras", "model.onnx", "report.html")


@dataclass(frozen=True, eq=False)
class Training:
    """A trained model, and how it did on test cases that no stage of training saw."""

    model: keras.Model
    card: Card
    assessment: Assessment
    histories: Histories
    tuning: Tuning | None


def train(
    structure: Structure,
    out: str | Path,
    *,
    preset: str | Preset = DEFAULT_PRESET,
    noise: str | None = None,
    data: Dataset | None = None,
    baseline: Sequence[Modes | BadCase] | None = None,
    seed: int = 0,
    effort: float = 1.0,
    scheduler: str | None = None,
    callbacks: Callbacks = (),
) -> Training:
    """Simulate, train, calibrate, and write model.keras, model.onnx and report.html into the folder `out`.

    `noise` is `field` unless `data` names another. With `data`, training uses those samples and adds no noise. `effort`
    scales the number of simulated scenarios, and the time with it. A preset given by name is sized to the structure.
    """
    if not 0 < effort <= 100:
        raise InputError(f"effort must be above 0 and at most 100, got {effort}")
    if data is not None and len(data) < FEWEST_SAMPLES:
        raise InputError(f"the data set has {len(data)} samples: training needs at least {FEWEST_SAMPLES}")
    settings = get_preset(preset)
    twin = Twin.of(
        structure, noise or (data.noise if data and data.noise in NOISE_NAMES else "field"), baseline, scheduler
    )
    if data is not None:
        data = data.matched_to(twin.reference, len(structure.element_names))
        data = twin.rebased(data, compute_modes(structure))

    with ExitStack() as outputs:  # entered first, so that a folder that cannot be written fails before the work
        keras_path, onnx_path, report_path = (outputs.enter_context(atomic_path(Path(out) / name)) for name in OUTPUTS)
        training, validation, test, corruption = _samples(twin, settings, data, effort, seed)
        if isinstance(preset, str):
            settings = sized(settings, twin, len(training), fresh_noise=corruption is not None)
        keras.utils.set_random_seed(seed)
        model = build_model(twin.reference, len(structure.element_names), settings)
        histories = run_stages(model, training, validation, corruption=corruption, callbacks=callbacks)
        card = calibrate(model, twin, trained_on_gaps=bool(corruption and corruption.patterns is not None), seed=seed)
        model.save(keras_path)
        export_onnx(model, onnx_path)
        assessment = assess(onnx_path, test)
        report_path.write_text(
            training_report(card, assessment, histories, twin.tuning, len(training)), encoding="utf-8"
        )
    return Training(model, card, assessment, histories, twin.tuning)


def run_stages(
    model: keras.Model,
    training: Dataset,
    validation: Dataset,
    *,
    corruption: Corruption | None = None,
    callbacks: Callbacks = (),
) -> Histories:
    """Every stage of training in turn, from scaling to fine-tuning."""
    fit_scaling(model, training, corruption)
    histories: Histories = {}
    for stage in (pretrain_encoders, pretrain_stack, fine_tune):
        histories |= stage(model, training, validation, corruption=corruption, callbacks=callbacks)
    return histories


def _samples(
    twin: Twin, preset: Preset, data: Dataset | None, effort: float, seed: int
) -> tuple[Dataset, Dataset, Dataset, Corruption | None]:
    """Training, validation and test sets, and the noise to add to each training batch, if any."""
    rng = np.random.default_rng([seed, 2])
    if data is not None or not preset.plus:
        return *(data or twin.sample(sample_count(twin, preset, effort), rng)).split(seed), None
    training = twin.sample(sample_count(twin, preset, effort), rng, measured=False)
    realistic = twin.noise.name != "clean"
    corruption = Corruption(twin.reference, twin.noise, twin.uniform_limit * realistic, gaps=realistic, seed=seed)
    held_out = min(HELD_OUT, len(training) // 4)
    return training, twin.sample(held_out, rng), twin.sample(held_out, rng), corruption
