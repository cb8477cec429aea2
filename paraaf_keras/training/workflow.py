"""From a structure or a data set to model.keras, model.onnx and report.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.dataset import Dataset, joined
from paraaf_keras.modal.noise import NOISE_NAMES
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.networks.backend import require_tensorflow, require_training
from paraaf_keras.networks.presets import DEFAULT_PRESET, Preset, get_preset
from paraaf_keras.outputs import KERAS_MODEL, MODEL, REPORT, atomic_path, check_output
from paraaf_keras.reports.readiness import Readiness, judge_readiness
from paraaf_keras.reports.training_report import training_report
from paraaf_keras.runtime.assessment import DAMAGED_CASES, HEALTHY_CASES, Assessment, assess
from paraaf_keras.runtime.card import ModelCard
from paraaf_keras.simulation.twin import Twin
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.updating import Tuning
from paraaf_keras.training.sizing import held_out_count, sample_count

if TYPE_CHECKING:
    from paraaf_keras.networks.model import ParaAF
    from paraaf_keras.training.descent import Callbacks, Histories

FEWEST_SAMPLES = 20
OUTPUTS = {"model.keras": KERAS_MODEL, "model.onnx": MODEL, "report.html": REPORT}


@dataclass(frozen=True, eq=False)
class Training:
    """A trained model, and how it did on test cases that no stage of training saw."""

    model: "ParaAF"
    card: ModelCard
    assessment: Assessment
    histories: "Histories"
    tuning: Tuning | None
    readiness: Readiness
    skipped_modes: dict[int, str]  # why, by the mode's number from 1


def train(
    structure: Structure | None,
    out: str | Path,
    *,
    preset: str | Preset = DEFAULT_PRESET,
    noise: str | None = None,
    data: Dataset | None = None,
    baseline: Sequence[Modes | BadCase] | None = None,
    seed: int = 0,
    effort: float = 1.0,
    scheduler: str | None = None,
    callbacks: "Callbacks" = (),
) -> Training:
    """Simulate, train, calibrate, and write model.keras, model.onnx and report.html into the folder `out`.

    `noise` is `field` unless `data` names another. With `data`, training uses those samples and adds no noise; then
    `structure` may be None, and the mean of the healthy samples is the reference. `effort` scales the number of
    simulated scenarios, and the time with it.
    """
    preset = get_preset(preset)
    _check(structure, Path(out), data, effort, needs_structure={"noise": noise, "baseline": baseline})
    twin, noise = None, noise or (data.noise if data and data.noise in NOISE_NAMES else "field")
    if structure is not None:
        twin = Twin.of(structure, noise, baseline, scheduler)
        reference, elements = twin.reference, len(structure.element_names)
        data = data and twin.rebased(data.matched_to(reference, elements), compute_modes(structure))
    elif data is not None:
        reference, elements = data.healthy_modes(), data.stiffness_loss.shape[1]
        data = data.matched_to(reference, elements)

    require_tensorflow()  # only now: it takes seconds, which bad input should not wait for
    from paraaf_keras.networks.builder import build_model
    from paraaf_keras.networks.corruption import Corruption
    from paraaf_keras.training.calibration import calibrate
    from paraaf_keras.training.export import export_onnx
    from paraaf_keras.training.stages import run_stages

    model = build_model(reference, elements, preset, regions=twin.regions if twin else None, seed=seed)
    corruption = None
    if twin and not data:
        count = sample_count(model, effort)
        training, validation, test = _simulated(twin, count, not preset.samples, np.random.default_rng([seed, 2]))
        corruption = None if preset.samples else Corruption.of(twin.healthy, baseline, seed)
    elif data:
        training, validation, test = data.split(seed)
    histories = run_stages(model, training, validation, corruption=corruption, callbacks=callbacks)
    if twin:
        card = calibrate(model, twin, trained_on_gaps=bool(corruption and corruption.has_gaps), seed=seed)
    else:
        card = calibrate(model, joined(training, validation), held_out=validation, seed=seed)

    tuning, skipped = (twin.tuning, dict(twin.skipped_modes)) if twin else (None, {})
    keras_file, onnx_file, report = (atomic_path(Path(out) / name, kind) for name, kind in OUTPUTS.items())
    with keras_file as keras_path, onnx_file as onnx_path, report as report_path:
        model.save(keras_path)
        export_onnx(model, onnx_path)
        assessment = assess(onnx_path, test, baseline, _spare(twin, card, seed) if twin and not data else None)
        readiness = judge_readiness(card, assessment, tuning, skipped)
        page = training_report(card, assessment, histories, tuning, len(training), readiness)
        report_path.write_text(page, encoding="utf-8")
    return Training(model, card, assessment, histories, tuning, readiness, skipped)


def _check(
    structure: Structure | None, out: Path, data: Dataset | None, effort: float, needs_structure: dict[str, object]
) -> None:
    require_training()
    for name, kind in OUTPUTS.items():
        check_output(out / name, kind)
    if not 0 < effort <= 100:
        raise InputError(f"effort must be above 0 and at most 100, got {effort}")
    if structure is None and data is None:
        raise InputError("give a structure to simulate, or a data set to train on")
    if structure is None and (given := [name for name, value in needs_structure.items() if value is not None]):
        raise InputError(f"`{given[0]}` needs a structure: without one, the data set's healthy samples take its place")
    if data is not None and len(data) < FEWEST_SAMPLES:
        raise InputError(f"the data set has {len(data)} samples: training needs at least {FEWEST_SAMPLES}")
    if data is not None and data.stiffness_loss.max() <= 0:
        raise InputError("the data set has no damaged sample: stiffness_loss is 0 for intact, and 0.3 for 30% lost")


def _simulated(twin: Twin, count: int, fresh_noise: bool, rng: np.random.Generator) -> tuple[Dataset, Dataset, Dataset]:
    """Training, validation and test sets. Training samples that will get fresh noise hold none yet."""
    if not fresh_noise:
        return twin.sample(count, rng).split(int(rng.integers(2**31)))
    held_out = held_out_count(count, len(twin.structure.element_names))
    return twin.sample(count, rng, measured=False), twin.sample(held_out // 3, rng), twin.sample(held_out, rng)


def _spare(twin: Twin, card: ModelCard, seed: int) -> Dataset:
    """Healthy cases, and single losses that the sensors can see. A large structure's test set has few of either."""
    rng, detectable = np.random.default_rng([seed, 3]), card.detectable_loss
    losses = np.zeros((HEALTHY_CASES + DAMAGED_CASES, len(detectable)), np.float32)
    if len(visible := np.flatnonzero(detectable < card.max_loss)):
        elements = rng.choice(visible, DAMAGED_CASES)
        losses[np.arange(DAMAGED_CASES), elements] = rng.uniform(detectable[elements], card.max_loss)
    return twin.measure(losses, rng)
