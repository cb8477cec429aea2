"""Write the structure file and measured modes of a 946-DOF footbridge: `python benchmarks/footbridge.py FOLDER`.

The matrices and measurements are those of ywang-structures/Structural-Model-Updating (GPL-3.0), read where they lie,
in $PARAAF_TEST_DATA/footbridge.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat

from paraaf_keras.modal.types import Modes


def data_folder() -> Path:
    return Path(os.environ["PARAAF_TEST_DATA"]).resolve() / "footbridge"


def write_footbridge(path: Path) -> Path:
    """Five modes, 17 stiffness groups that add up to the whole stiffness, and 58 sensors called 1, 2, ..."""
    model = data_folder() / "SteelPedestrianBridgeExp.mat"
    groups = [name for name, _, _ in whosmat(model) if name.startswith("K_") and name != "K_whole"]
    dofs = loadmat(model, variable_names=["measDOFs"])["measDOFs"].ravel()
    lines = [
        "modes = 5",
        f"mass = {json.dumps(f'{model}:M0')}",
        "groups = [",
        *(f'  {{ name = "{name[2:]}", stiffness = {json.dumps(f"{model}:{name}")} }},' for name in groups),
        "]",
        "sensors = [",
        *(f'  {{ name = "{number}", dof = {dof} }},' for number, dof in enumerate(dofs, 1)),
        "]\n",
    ]
    path.write_text("\n".join(lines))
    return path


def measured_modes() -> Modes:
    measured = loadmat(data_folder() / "ExpModeInfo_FEM.mat")
    shapes = np.where(measured["numVldCH"] > 0, measured["psiExp_m"], np.nan).T
    sensors = tuple(str(number + 1) for number in range(shapes.shape[1]))
    return Modes(np.sqrt(measured["lambdaExp"].ravel()) / (2 * np.pi), shapes, sensors, "measured")


if __name__ == "__main__":
    from paraaf_keras.modal.files import write_modes

    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_modes(folder / "footbridge-measured.csv", [measured_modes()])
    print(write_footbridge(folder / "footbridge.toml"))
