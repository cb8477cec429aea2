"""The network's estimates, with NumPy and onnxruntime alone: python predict.py model.onnx modes.csv

The file is a plain modes file with every mode, in the model's order. This script gives no verdict and cannot tell when
the network is out of its depth; `paraaf predict` does both.
"""

import csv
import json
import os
import sys
from itertools import groupby
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import numpy as np
import onnxruntime

onnxruntime.disable_telemetry_events()
if len(sys.argv) != 3:
    sys.exit(__doc__)
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
card = json.loads(session.get_modelmeta().custom_metadata_map["paraaf"])
sensors, count = card["sensors"], len(card["reference"]["frequencies"])
table = csv.DictReader(Path(sys.argv[2]).read_text("utf-8-sig").splitlines())
if absent := [name for name in ["frequency_hz", *sensors] if name not in (table.fieldnames or ())]:
    sys.exit(f"{sys.argv[2]} has no column for {', '.join(absent)}")

for case, rows in groupby(table, lambda row: row.get("case", "1")):
    modes = np.array([[row[name] or "nan" for name in ["frequency_hz", *sensors]] for row in rows], dtype=float)
    if len(modes) != count or not (modes[:, 0] > 0).all():
        sys.exit(f"case {case}: expected {count} modes with positive frequencies, got {modes[:, 0]}")
    inputs = {f"mode_{mode + 1}": modes[None, mode, 1:] for mode in range(count) if sensors}
    outputs = session.run(["stiffness_loss", "probability"], inputs | {"frequencies": modes[None, :, 0]})
    loss, probability = (output[0] for output in outputs)
    print(f"case {case}")
    for index in np.argsort(-loss)[:3]:
        name = card["elements"][index]
        print(f"  element {index + 1} ({name}): loss {loss[index]:.1%}, probability {probability[index]:.2f}")
