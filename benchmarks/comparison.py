"""The paper's table 1 again on frame7, beside other methods. The part `tuning` shows how its presets were chosen."""

import json
from dataclasses import asdict, replace
from functools import cache
from itertools import product

import numpy as np
from measuring import print_markdown
from other_methods import l1_updating, limit_on_grouped, limit_on_random
from reference_data import arguments, trained

import paraaf_keras as paraaf
from paraaf_keras.runtime.evaluation import score
from paraaf_keras.training.sizing import sized

SAMPLES, SEEDS, TUNING_SEED = 12_400, (1, 2, 3), 0
CONDITIONS = list(product(("grouped", "random"), ("clean", "paper")))
PUBLISHED = {
    "saf": ("2.9e-05 / 0.993", "3.2e-04 / 0.792"),
    "para-af-0": ("1.8e-05 / 0.994", "3.0e-04 / 0.823"),
    "para-af": ("1.3e-05 / 0.996", "1.7e-04 / 0.901"),
}
START = {"rho": 0.3, "beta": 1e-3, "weight_decay": 1e-6, "learning_rate": 3e-3, "fine_tune_epochs": 300}
BEST = {"rho": 0.05, "weight_decay": 1e-4, "learning_rate": 1e-3}
TRIALS = {
    "para-af": [
        {},
        {"rho": 0.05},
        {"rho": 0.5},
        {"beta": 1e-4},
        {"beta": 1e-2},
        {"weight_decay": 0.0},
        {"weight_decay": 1e-4},
        {"learning_rate": 1e-3},
        BEST,
        BEST | {"weight_decay": 1e-3},
        BEST | {"fine_tune_epochs": 1000},
    ],
    "saf": [{}, {"shape_units": (50,)}, {"shape_units": (200,)}, {"beta": 1e-4}],
}
FRAME = paraaf.load_structure("frame7")


@cache
def twin(noise):
    return paraaf.Twin.of(FRAME, noise)


@cache
def sets(scenarios, noise, seed):
    return paraaf.simulate(FRAME, SAMPLES, noise, scenarios, seed=seed).split(seed)


def remembered(key, compute):
    """A result from the models folder if it is there, so that an interrupted run goes on."""
    path = OPTIONS.models / "comparison.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    known = dict(map(json.loads, path.read_text().splitlines()))
    key = json.dumps(key)
    if key not in known:
        known[key] = compute()
        with path.open("a") as file:
            print(json.dumps([key, known[key]]), file=file)
    return known[key]


def network(preset, scenarios, noise, seed, pretrain=True):
    """MSE and R on the validation set, then on the test set."""

    def compute():
        import keras

        training, validation, test = sets(scenarios, noise, seed)
        keras.utils.clear_session()
        keras.utils.set_random_seed(seed)
        model = paraaf.build_model(twin(noise).reference, 70, preset)
        paraaf.fit_scaling(model, training)
        if pretrain:
            paraaf.pretrain_encoders(model, training, validation)
            paraaf.pretrain_stack(model, training, validation)
        paraaf.fine_tune(model, training, validation)
        return [pair(score(data.stiffness_loss, np.asarray(model(data.inputs)))) for data in (validation, test)]

    return remembered([asdict(preset), scenarios, noise, seed, pretrain], compute)


def pair(scores):
    return scores.mse, scores.r


def tested(name, pretrain=True, **changes):
    def method(scenarios, noise, seed):
        preset = sized(paraaf.PRESETS[name], twin(noise), round(0.7 * SAMPLES), fresh_noise=False)
        return network(replace(preset, **changes), scenarios, noise, seed, pretrain)[1]

    return method


def l1(scenarios, noise, seed):
    return remembered(
        ["l1", scenarios, noise, seed], lambda: pair(l1_updating(twin(noise), *sets(scenarios, noise, seed)[1:]))
    )


def default(scenarios, noise, seed):
    model, _ = trained(OPTIONS.models / f"frame7-{noise}", "frame7", "--noise", noise)
    return pair(paraaf.evaluate(model, sets(scenarios, noise, seed)[2]))


def limit(scenarios, noise, seed):
    if noise == "clean":
        return None
    estimate = limit_on_grouped if scenarios == "grouped" else limit_on_random
    return remembered(["limit", scenarios, seed], lambda: pair(estimate(twin(noise), sets(scenarios, noise, seed)[2])))


def cell(results):
    if None in results:
        return ""
    mse, r = np.transpose(results)
    return f"{mse.mean():.1e} / {r.mean():.3f}" + (f" ± {r.std(ddof=1):.3f}" if len(r) > 1 else "")


METHODS = {
    "papers": {f"`{name}`": tested(name) for name in ("autodnet", "saf", "para-af-0", "para-af")},
    "ablations": {
        "`para-af` without the KL term": tested("para-af", beta=0.0),
        "`para-af` without greedy pretraining": tested("para-af", pretrain=False),
    },
    "others": {
        "L1 sensitivity updating": l1,
        "`para-af-plus`, the same samples": tested("para-af-plus"),
        "estimated limit": limit,
    },
    "default": {"`para-af-plus`, as `paraaf train` gives it": default},
}


def table():
    for name, figures in PUBLISHED.items():
        yield f"`{name}`, published", *figures, "", ""
    for part in OPTIONS.parts:
        for name, method in METHODS.get(part, {}).items():
            yield name, *(cell([method(*condition, seed) for seed in SEEDS]) for condition in CONDITIONS)


def tuning(conditions):
    for name, trials in TRIALS.items():
        for changes in trials:
            preset = replace(paraaf.PRESETS[name], **START | changes)
            yield (
                f"`{name}` {changes or ''}",
                *(cell([network(preset, *condition, TUNING_SEED)[0]]) for condition in conditions),
            )


if __name__ == "__main__":
    OPTIONS = arguments(__doc__, METHODS)
    if "tuning" in OPTIONS.parts:
        chosen = [CONDITIONS[1], CONDITIONS[2]]
        print_markdown(["validation MSE / R", *map(", ".join, chosen)], tuning(chosen))
    else:
        print_markdown(["test MSE / R", *map(", ".join, CONDITIONS)], table())
