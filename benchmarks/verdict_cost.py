"""What a verdict costs when it needs the structure's physics, and with very many sensors."""

from dataclasses import replace

import numpy as np
import scipy.linalg
from measuring import PARAAF, best_time, print_markdown, run_command
from reference_data import arguments, measure, trained
from threadpoolctl import threadpool_limits

import paraaf_keras as paraaf

SENSORS = 200
STATES = {
    "70% next to a joint": {4: 0.7},
    "95% in a beam's element": {31: 0.95},
    "a whole beam at 40%": dict.fromkeys(range(30, 34), 0.4),
    "two losses of 60%": {7: 0.6, 58: 0.6},
}


@threadpool_limits.wrap(limits=1)
def physics(models):
    frame = paraaf.load_structure("frame7-mixed")
    predictor = paraaf.Predictor(trained(models / "frame7-mixed-field", "frame7-mixed")[0])
    stiffness, mass = frame.stiffness().toarray(), frame.mass.toarray()
    solve = best_time(lambda: scipy.linalg.eigh(stiffness, mass, subset_by_index=(0, 6)), number=100)
    for name, loss in STATES.items():
        losses = np.zeros((9, 70))
        losses[:, np.array(list(loss)) - 1] = list(loss.values())
        cases = measure(frame, losses).cases()
        seconds = np.median([best_time(lambda case=case: predictor.predict(case), 2, 1) for case in cases])
        yield name, f"{1000 * seconds:.0f} ms", f"{seconds / solve:.0f} eigen-solves of {1000 * solve:.2f} ms"


def many_sensors(models):
    """A beam with a sensor at every node, two of them swapped, and a severe loss."""
    models.mkdir(parents=True, exist_ok=True)
    path, modes = models / "many-sensors.toml", models / "many-sensors.csv"
    sensors = ", ".join(f'{{ name = "A{at}", at = [{at / 4}, 0], direction = "y" }}' for at in range(1, SENSORS + 1))
    length = (SENSORS + 1) / 4
    path.write_text(
        f'modes = 8\nmembers = [{{ from = [0, 0], to = [{length}, 0], section = "deck", elements = {SENSORS + 1} }}]\n'
        f'supports = [{{ at = [0, 0], type = "pinned" }}, {{ at = [{length}, 0], type = "pinned" }}]\n'
        f"sensors = [{sensors}]\n[sections.deck]\nyoungs_modulus = 30e9\ndensity = 2500\nwidth = 1\ndepth = 0.5\n"
    )
    model, _ = trained(models / "many-sensors", path, "--effort", "0.02")
    case = paraaf.compute_modes(paraaf.load_structure(path), {60: 0.8})
    paraaf.write_modes(modes, [replace(case, sensors=("A90", *case.sensors[1:89], "A1", *case.sensors[90:]))])
    seconds, megabytes = run_command(PARAAF, "predict", model, modes)
    prediction = paraaf.Predictor(model).predict(paraaf.read_modes(modes)[0])
    yield f"`paraaf predict`, {SENSORS} sensors", f"{seconds:.1f} s, {megabytes:.0f} MB", prediction.reason


if __name__ == "__main__":
    options = arguments(__doc__, ["physics", "many_sensors"])
    parts = {"physics": physics, "many_sensors": many_sensors}
    print_markdown(["case", "cost", ""], (row for part in options.parts for row in parts[part](options.models)))
