"""The paper's table 1 again, beside other methods: python benchmarks/comparison.py [--seeds 1 2 3] [PART...]"""

import argparse
import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
from measuring import print_markdown
from other_methods import l1_updating, limit_on_grouped, limit_on_random

import paraaf_keras as paraaf
from paraaf_keras.runtime.evaluation import score

SAMPLES = 12_400  # settings were chosen on the validation sets of seed 0
CONDITIONS = [
    ("frame7", "grouped", "clean"),
    ("frame7", "grouped", "paper"),
    ("frame7-mixed", "grouped", "paper"),
    ("frame7", "random", "clean"),
    ("frame7", "random", "paper"),
]
PUBLISHED = {
    "saf": ("2.9e-05 / 0.993", "3.2e-04 / 0.792"),
    "para-af-0": ("1.8e-05 / 0.994", "3.0e-04 / 0.823"),
    "para-af": ("1.3e-05 / 0.996", "1.7e-04 / 0.901"),
}


@cache
def twin(structure, noise):
    return paraaf.Twin.of(paraaf.load_structure(structure), noise)


@cache
def sets(structure, scenarios, noise, seed):
    return paraaf.simulate(paraaf.load_structure(structure), SAMPLES, noise, scenarios, seed=seed).split(seed)


def remembered(key, compute):
    """The scores from the results file if they are there, so that an interrupted run goes on."""
    path = OPTIONS.results
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    known, key = dict(map(json.loads, path.read_text().splitlines())), json.dumps(key)
    if key not in known:
        scores = compute()
        known[key] = scores.mse, scores.r
        with path.open("a") as file:
            print(json.dumps([key, known[key]]), file=file)
    return known[key]


def network(name, pretrain=True, **changes):
    preset = replace(paraaf.PRESETS[name], **changes)

    def compute(structure, scenarios, noise, seed):
        training, validation, test = sets(structure, scenarios, noise, seed)
        model = paraaf.build_model(twin(structure, noise).reference, 70, preset, seed=seed)
        paraaf.fit_scaling(model, training)
        if pretrain:
            paraaf.pretrain_encoders(model, training, validation)
            paraaf.pretrain_stack(model, training, validation)
        paraaf.fine_tune(model, training, validation)
        return score(test.stiffness_loss, np.asarray(model(test.inputs)))

    return lambda *case: remembered([asdict(preset), pretrain, *case], lambda: compute(*case))


def l1(structure, scenarios, noise, seed):
    case = structure, scenarios, noise, seed
    return remembered(["l1", *case], lambda: l1_updating(twin(structure, noise), *sets(*case)[1:]))


def limit(structure, scenarios, noise, seed):
    if noise == "clean":
        return None
    case, estimate = (structure, scenarios, noise, seed), {"grouped": limit_on_grouped, "random": limit_on_random}
    return remembered(["limit", *case], lambda: estimate[scenarios](twin(structure, noise), sets(*case)[2]))


def cell(results):
    if None in results:
        return ""
    mse, r = np.transpose(results)
    return f"{mse.mean():.1e} / {r.mean():.3f}" + (f" ± {r.std(ddof=1):.3f}" if len(r) > 1 else "")


METHODS = {
    **{name: (f"`{name}`", network(name)) for name in ("autodnet", "saf", "para-af-0", "para-af")},
    "no-kl": ("`para-af` without the KL term", network("para-af", beta=0.0)),
    "no-pretraining": ("`para-af` without greedy pretraining", network("para-af", pretrain=False)),
    "l1": ("L1 sensitivity updating", l1),
    "para-af-plus": ("`para-af-plus`, the same samples", network("para-af-plus")),
    "limit": ("estimated limit", limit),
}


def table(conditions):
    for name, (clean, noisy) in PUBLISHED.items():
        cells = ("" if kind == "random" else clean if noise == "clean" else noisy for _, kind, noise in conditions)
        yield f"`{name}`, published", *cells
    for label, method in map(METHODS.get, OPTIONS.parts):
        yield label, *(cell([method(*condition, seed) for seed in OPTIONS.seeds]) for condition in conditions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(METHODS), help=f"some of: {' '.join(METHODS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--columns", type=int, nargs="+", default=range(1, len(CONDITIONS) + 1), help="from 1")
    parser.add_argument("--results", type=Path, default=Path("build/comparison.jsonl"))
    OPTIONS = parser.parse_args()
    chosen = [CONDITIONS[column - 1] for column in OPTIONS.columns]
    print_markdown(["test MSE / R", *map(", ".join, chosen)], table(chosen))
