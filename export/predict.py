"""A verdict for each case of a modes file, with NumPy and onnxruntime alone: python predict.py model.onnx modes.csv

It is the graph's quick test. Where that cannot tell, `paraaf predict` goes on with the structure's physics.
"""

import csv
import json
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import numpy as np
import onnxruntime

onnxruntime.disable_telemetry_events()
if len(sys.argv) != 3:
    sys.exit(__doc__)
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
about = json.loads(session.get_modelmeta().custom_metadata_map["paraaf"])
hertz, shapes = (np.array(about["reference"][name]) for name in ("frequencies", "shapes"))
columns = ["frequency_hz", *about["sensors"]]
cases: dict[str, list[list[str]]] = {}
for row in csv.DictReader(Path(sys.argv[2]).read_text("utf-8-sig").splitlines()):
    cases.setdefault(row.get("case", "1"), []).append([row.get(name) or "nan" for name in columns])

for case, rows in cases.items():
    found, modes = np.array(rows, float), np.full((len(hertz), len(columns)), np.nan)
    found = found[found[:, 0] > 0]
    known, measured = ~np.isnan(found[:, 1:]), np.nan_to_num(found[:, 1:])
    mac = ((measured @ shapes.T) ** 2 + 1e-300) / ((measured**2).sum(1)[:, None] * (known @ shapes.T**2) + 1e-300)
    costs = 4 * np.log(found[:, :1] / hertz) ** 2 + 1 - mac
    while costs.min(initial=1) < 0.75:  # pair the modes with the model's, the most alike first
        one, mode = np.unravel_index(costs.argmin(), costs.shape)
        modes[mode], costs[one], costs[:, mode] = found[one], 1, 1
    for group in about.get("close_modes", []) if (whole := not np.isnan(modes).any()) else []:
        close = modes[group][modes[group, 0].argsort()]  # their shapes turn into each other: turn them back
        modes[group] = np.c_[close[:, 0], np.linalg.pinv(close[:, 1:] @ np.linalg.pinv(shapes[group])) @ close[:, 1:]]

    inputs = {f"mode_{mode}": shape[None] for mode, shape in enumerate(modes[:, 1:], 1) if shape.size}
    outputs = session.run(["verdict", "probability", "loss_if_damaged"], inputs | {"frequencies": modes[None, :, 0]})
    verdict, probability, loss = (output[0] for output in outputs)
    note = "" if whole else " (a mode or sensor is missing, or unlike the model's)"
    print(f"case {case}: {('no_damage_found', 'damaged', 'cannot_tell')[verdict]}{note}")
    for rank, i in enumerate(np.argsort(-probability) if verdict == 1 else []):
        if not rank or probability[i] > 0.2:
            print(f"  element {i + 1} ({about['elements'][i]}): loss {loss[i]:.1%}, probability {probability[i]:.2f}")
