"""The default network's accuracy on unseen `random` scenarios from a dense eigen-solver."""

import re
import subprocess

import numpy as np
from measuring import PARAAF, print_markdown
from reference_data import arguments, measure, trained, unseen

import paraaf_keras as paraaf
from paraaf_keras.runtime.assessment import assess

CASES = ["frame7-mixed:field", "frame7-mixed:paper", "frame7:relative", "frame7:clean", "suggested:field"]


def suggested_frame(folder):
    """frame7-mixed with the 14 sensors that `paraaf sensors --suggest` picks."""
    path = folder / "suggested.toml"
    if not path.exists():
        paraaf.write_template("frame7-mixed", path)
        sensors = subprocess.check_output([PARAAF, "sensors", path, "--suggest", "14"], text=True)
        path.write_text(re.sub(r"(?ms)^sensors = \[.*?^\]\n", sensors, path.read_text()))
    return path


def row(case, models):
    name, noise = case.split(":")
    source = suggested_frame(models) if name == "suggested" else name
    model, cost = trained(models / f"{name}-{noise}", source, "--noise", noise)
    assessment = assess(model, unseen(paraaf.load_structure(source), noise, 10_000))
    return name, noise, f"{assessment.scores.mse:.2e}", f"{assessment.scores.r:.4f}", f"{assessment.coverage:.1%}", cost


def mirror_elements(models):
    """How a 25% loss in element 1 reads with horizontal sensors only."""
    model, _ = trained(models / "frame7-field", "frame7")
    data = measure(paraaf.load_structure("frame7"), 0.25 * np.eye(70)[[0] * 300])
    first = [case.findings[0] for case in paraaf.Predictor(model).predict_many(data.cases()) if case.findings]
    both = sum({1, 70} <= set(finding.elements) for finding in first)
    size = np.mean([finding.stiffness_loss for finding in first])
    print(f"\nframe7, 25% in element 1: {both} of 300 first findings hold 1 and 70, with a mean loss of {size:.1%}.")


if __name__ == "__main__":
    options = arguments(__doc__, [*CASES, "mirror"])
    rows = (row(case, options.models) for case in options.parts if ":" in case)
    print_markdown(["structure", "noise", "MSE", "R", "90% intervals cover", "training"], rows)
    if "mirror" in options.parts:
        mirror_elements(options.models)
