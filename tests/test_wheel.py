import email
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_light_and_works_outside_the_checkout(tmp_path):
    source, unpacked = tmp_path / "source", tmp_path / "unpacked"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "demo", "*.egg-info", "__pycache__")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(unpacked)

    def files(folder):
        return {path.relative_to(folder) for path in (folder / "paraaf_keras").rglob("*.*")}

    assert files(unpacked) == files(source)
    metadata, package = sorted(unpacked.iterdir(), key=lambda path: path.suffix != ".dist-info")
    needs = email.message_from_string((metadata / "METADATA").read_text()).get_all("Requires-Dist")
    base = " ".join(need for need in needs if "extra ==" not in need)
    assert "onnxruntime" in base
    assert "tensorflow" not in base
    assert "keras" not in base

    program = "import paraaf_keras as p; print(p.__file__, p.compute_modes(p.load_structure('frame7')).frequencies[0])"
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True)
    assert printed.startswith(f"{package / '__init__.py'} 2.5082")
