"""False alarms, detection, calibration and measurements unlike any trained on, for the default frame7-mixed model."""

from collections import Counter
from dataclasses import replace

import numpy as np
from measuring import print_markdown
from reference_data import TEST_SEED, arguments, measure, trained, unseen
from scipy import sparse

from paraaf_keras.runtime.assessment import assess
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.structures.loading import load_structure

MID_STOREY = np.r_[2:21:3, 51:70:3] - 1
NEXT_TO_JOINTS = np.r_[1:22:3, 3:22:3, 50:71:3, 52:71:3] - 1
VERDICTS = ("no_damage_found", "damaged", "cannot_tell")


def shares(predictions):
    counts = Counter(prediction.verdict for prediction in predictions)
    return [counts.total(), *(f"{counts[verdict] / counts.total():.1%}" for verdict in VERDICTS)]


def single_losses(rng, count, elements, low, high):
    losses = np.zeros((count, 70))
    losses[np.arange(count), rng.choice(elements, count)] = rng.uniform(low, high, count)
    return losses


def on_one_dof(structure, name, value):
    """A matrix with `value` on the diagonal at the degree of freedom that the sensor `name` reads."""
    row = structure.sensor_rows[[structure.sensors.index(name)]]
    return sparse.csr_array(value * row.T @ row)


def situations(structure, rng):
    """Each situation's name and measurements."""
    intact = np.zeros((100, 70))
    healthy = measure(structure, np.zeros((10_000, 70)))
    yield "healthy", healthy
    for change in (-0.03, 0.03, -0.05):
        data = healthy[:1000]
        yield f"healthy, all stiffness {change:+.0%}", replace(data, frequencies=data.frequencies * np.sqrt(1 + change))
    visible = np.setdiff1d(np.arange(70), MID_STOREY)
    yield "one loss of 20-30%, not mid-storey", measure(structure, single_losses(rng, 1000, visible, 0.2, 0.3))
    yield "70% next to a joint", measure(structure, single_losses(rng, 100, NEXT_TO_JOINTS, 0.7, 0.7))
    yield "ten elements at 25%", measure(structure, 0.25 * (rng.random((100, 70)).argsort(axis=1) < 10))
    yield (
        "1 kg added at floor 4",
        measure(replace(structure, mass=structure.mass + on_one_dof(structure, "L4", 1.0)), intact),
    )
    springs = np.where(structure.owners < 0, np.sqrt(1e4 / 3e9), 1)[:, None]
    soft = replace(
        structure,
        strains=sparse.csr_array(structure.strains * springs),
        stresses=sparse.csr_array(structure.stresses * springs),
    )
    yield "supports softened to 1e4", measure(soft, intact)
    yield "built 6% stiffer, elements scattered by 5%", measure(structure, 1 - 1.06 * rng.normal(1, 0.05, (100, 70)))
    yield "elements scattered by 5%", measure(structure, rng.normal(0, 0.05, (100, 70)))
    few = healthy[:100]
    yield "frequencies in rad/s", replace(few, frequencies=2 * np.pi * few.frequencies)
    for first, second in (("L2", "L5"), ("V3", "V4")):
        names = tuple({first: second, second: first}.get(name, name) for name in few.sensors)
        yield f"{first} and {second} swapped", replace(few, sensors=names)
    for name, gain in (("L3", -1), ("V3", -1), ("L3", 1.05), ("V3", 2), ("L6", 9.81)):
        gains = np.where(np.array(few.sensors) == name, gain, 1)
        yield f"{name} scaled by {gain}", replace(few, mode_shapes=few.mode_shapes * gains)


def calibration(model, predictor, structure):
    data = unseen(structure, dense=False)
    assessment = assess(model, data)
    stated, observed, _ = assessment.reliability()
    data = data[:1000]
    predictions = list(predictor.predict_many(data.cases()))
    findings = [
        (one, true) for case, true in zip(predictions, data.stiffness_loss, strict=True) for one in case.findings
    ]
    sizes = np.array([true[np.array(one.elements, int) - 1].max(initial=0) for one, true in findings])
    inside = [one.low <= size <= one.high + 1e-9 for (one, _), size in zip(findings, sizes, strict=True) if size]
    yield "true losses inside their element's 90% interval", f"{assessment.coverage:.1%}"
    yield "largest gap between stated probability and frequency, ten bands", f"{np.abs(stated - observed).max():.3f}"
    yield (
        "findings: mean stated probability; share that hold a damage",
        f"{np.mean([one.probability for one, _ in findings]):.3f}; {np.mean(sizes > 0):.3f}",
    )
    yield "true losses inside their finding's interval", f"{np.mean(inside):.1%}"
    yield "findings with one element", f"{np.mean([len(one.elements) == 1 for one, _ in findings]):.1%}"
    yield "cannot_tell on these damaged cases", shares(predictions)[3]


if __name__ == "__main__":
    model, _ = trained(arguments(__doc__).models / "frame7-mixed-field", "frame7-mixed")
    frame, predictor = load_structure("frame7-mixed"), Predictor(model)
    rows = (
        [name, *shares(predictor.predict_many(data.cases()))]
        for name, data in situations(frame, np.random.default_rng(TEST_SEED))
    )
    print_markdown(["situation", "cases", *VERDICTS], rows)
    print()
    print_markdown(
        ["on 6,000 `random` scenarios, of which 1,000 get a verdict", "measured"], calibration(model, predictor, frame)
    )
