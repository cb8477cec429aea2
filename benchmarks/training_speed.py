"""`paraaf train frame7-mixed` beside another checkout's: python benchmarks/training_speed.py [CHECKOUT]"""

import os
import sys
import tempfile
from pathlib import Path

from measuring import print_markdown, run_command
from reference_data import unseen

import paraaf_keras as paraaf

COMMAND = "from paraaf_keras.cli.main import main; main()"


def row(checkout, test):
    os.environ["PYTHONPATH"] = str(checkout)
    with tempfile.TemporaryDirectory() as out:
        seconds, megabytes = run_command(sys.executable, "-P", "-c", COMMAND, "train", "frame7-mixed", "--out", out)
        r = paraaf.evaluate(Path(out) / "model.onnx", test).r
    return checkout.name, f"{seconds:.0f} s", f"{megabytes / 1024:.2f} GB", f"{r:.3f}"


if __name__ == "__main__":
    cases = unseen(paraaf.load_structure("frame7-mixed"))
    checkouts = [Path(__file__).resolve().parents[1], *(Path(path).resolve() for path in sys.argv[1:])]
    print_markdown(["checkout", "time", "memory", "R"], (row(checkout, cases) for checkout in checkouts))
