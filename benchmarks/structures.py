"""Default training on each kind of structure. The footbridge and the Los Alamos frame need $PARAAF_TEST_DATA."""

import os
from pathlib import Path

import numpy as np
from footbridge import write_footbridge
from measuring import print_markdown
from reference_data import arguments, measure, trained, unseen
from tall_frame import write_tall_frame
from verdicts import shares

import paraaf_keras as paraaf
from paraaf_keras.runtime.assessment import assess

TEMPLATES = ["shear", "beam", "truss", "frame", "matrices"]
WRITERS = {"footbridge": write_footbridge, "tall": write_tall_frame}
FILES = Path(__file__).parents[1] / "tests" / "files"


def row(name, models):
    path = models / f"{name}.toml"
    if not path.exists():
        WRITERS[name](path) if name in WRITERS else paraaf.write_template(name, path)
    model, cost = trained(models / name, path)
    structure, predictor = paraaf.load_structure(path), paraaf.Predictor(model)
    elements, detectable = len(structure.element_names), predictor.card.detectable_loss
    data = unseen(structure, samples=2000, dense=False)
    assessment = assess(model, data)
    visible = data[np.flatnonzero((data.stiffness_loss >= detectable).any(axis=1))]
    predictions = list(predictor.predict_many(visible.cases()))
    right = [
        case.findings and true[np.array(case.findings[0].elements, int) - 1].any()
        for case, true in zip(predictions, visible.stiffness_loss, strict=True)
    ]
    alarms = shares(predictor.predict_many(measure(structure, np.zeros((2000, elements))).cases()))[2]
    seen = (detectable <= structure.max_loss).sum()
    return (
        name,
        f"{elements} ({seen})",
        cost,
        f"{assessment.scores.r:.3f}",
        f"{assessment.coverage:.0%}",
        f"{np.mean(list(map(bool, right))):.1%}",
        alarms,
    )


def los_alamos(models):
    data = Path(os.environ["PARAAF_TEST_DATA"]) / "lanl3"
    model, _ = trained(models / "lanl3", FILES / "lanl3.toml", "--baseline", data / "healthy.csv")
    truths = [f"{loss} in storey {storey}" for storey in (1, 2, 3) for loss in ("21.9%", "43.8%")]
    for truth, case in zip(
        truths, paraaf.Predictor(model).predict_many(paraaf.read_modes(data / "damaged.csv")), strict=True
    ):
        found = [
            f"{one.stiffness_loss:.0%} ({one.low:.0%} to {one.high:.0%}) in {' or '.join(map(str, one.elements))}"
            for one in case.findings
        ]
        yield case.case, truth, f"`{case.verdict}`", "; ".join(found)


if __name__ == "__main__":
    options = arguments(__doc__, [*TEMPLATES, *WRITERS, "lanl3"])
    options.models.mkdir(parents=True, exist_ok=True)
    header = ["structure", "elements (visible)", "training", "R", "intervals cover", "found", "false alarms"]
    print_markdown(header, (row(name, options.models) for name in options.parts if name != "lanl3"))
    if "lanl3" in options.parts:
        print()
        print_markdown(["case", "truth", "verdict", "findings"], los_alamos(options.models))
