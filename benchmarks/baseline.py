"""frame7-mixed built 6% stiffer than its model, with elements scattered by 5% and masses by 3%."""

import re
from dataclasses import replace

import numpy as np
from measuring import print_markdown
from reference_data import TEST_SEED, arguments, measure, trained, unseen
from verdicts import VERDICTS, shares

import paraaf_keras as paraaf
from paraaf_keras.runtime.evaluation import score


def as_built(folder):
    rng, path = np.random.default_rng(TEST_SEED), folder / "as-built.toml"
    if not path.exists():
        paraaf.write_template("frame7-mixed", path)
        path.write_text(re.sub(r"mass = 4\.0", lambda _: f"mass = {4 * rng.normal(1, 0.03)}", path.read_text()))
    return paraaf.load_structure(path).rescaled(1.06 * np.random.default_rng(TEST_SEED + 1).normal(1, 0.05, 70))


def changed(data, uniform=0.0, mode=None, sensor=None):
    frequencies, shapes = data.frequencies * np.sqrt(1 + uniform), data.mode_shapes.copy()
    if mode:
        frequencies[:, mode - 1] = np.nan
    if sensor:
        shapes[..., data.sensors.index(sensor)] = np.nan
    return replace(data, frequencies=frequencies, mode_shapes=shapes)


def row(name, predictor, damaged, healthy, **change):
    predictions = list(predictor.predict_many(changed(damaged, **change).cases()))
    true = damaged.stiffness_loss
    loss, low, high = (
        np.array([getattr(case, field) for case in predictions]) for field in ("stiffness_loss", "low", "high")
    )
    covered = ((low <= true) & (true <= high + 1e-6))[true > 0].mean()
    on_healthy = shares(predictor.predict_many(changed(healthy, **change).cases()))
    return (
        name,
        f"{score(true, loss).r:.3f}",
        f"{covered:.0%}",
        f"{(high - low)[true > 0].mean():.3f}",
        shares(predictions)[3],
        *on_healthy[2:],
    )


def rows(models):
    real = as_built(models)
    baseline = list(measure(real, np.zeros((30, 70)), seed=TEST_SEED + 2).cases())
    paraaf.write_modes(models / "baseline.csv", baseline)
    plain, _ = trained(models / "frame7-mixed-field", "frame7-mixed")
    tuned, _ = trained(models / "frame7-mixed-baseline", "frame7-mixed", "--baseline", models / "baseline.csv")
    data = unseen(real, samples=300), measure(real, np.zeros((1000, 70)))
    yield row("no baseline", paraaf.Predictor(plain), *(part[:100] for part in data))
    yield row("`predict --baseline`", paraaf.Predictor(plain, baseline), *data)
    predictor = paraaf.Predictor(tuned)
    yield row("`train --baseline`", predictor, *data)
    for uniform in (-0.03, 0.03):
        yield row(f"the same, all stiffness {uniform:+.0%}", predictor, *data, uniform=uniform)
    for mode in range(1, 8):
        yield row(f"the same, mode {mode} missing", predictor, *data, mode=mode)
    for sensor in ("L4", "V4"):
        yield row(f"the same, sensor {sensor} missing", predictor, *data, sensor=sensor)


if __name__ == "__main__":
    header = [
        "",
        "R",
        "intervals cover",
        "their width",
        "damaged: `cannot_tell`",
        *(f"healthy: `{verdict}`" for verdict in VERDICTS[1:]),
    ]
    print_markdown(header, rows(arguments(__doc__).models))
