"""Loading a large structure file, and taking over large OpenSees models. Needs OpenSeesPy."""

import resource
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import print_markdown

from paraaf_keras import compute_modes, from_opensees, load_structure

HEIGHT, SPAN, MODES, LOSS = 3.5, 6.0, 8, 0.6


def grid_members(storeys, bays):
    """The ends of the columns and beams of a building of (bays + 1) x bays bays, as grid numbers."""
    for level, i, j in product(range(1, storeys + 1), range(bays + 2), range(bays + 1)):
        for start in (i, j, level - 1), (i - 1, j, level), (i, j - 1, level):
            if min(start) >= 0:
                yield start, (i, j, level)


def point(place):
    return [SPAN * place[0], SPAN * place[1], HEIGHT * place[2]]


def write_building(path, floors):
    """Columns are cut in two."""
    members = list(grid_members(60, 7))
    lists = {
        "members": [
            f'from = {point(a)}, to = {point(b)}, section = "s", elements = {1 + b[2] - a[2]}' for a, b in members
        ]
        + [f'from = {point((0, 0, z))}, to = {point((1, 0, z + 1))}, section = "s"' for z in range(60)],
        "supports": [f'at = {point(a)}, type = "fixed"' for a, _ in members if a[2] == 0],
        "floors": [f"at = {point((4, 3, z))}, mass = 9e5, inertia = 3e8" for z in range(1, 61) if floors],
    }
    text = "".join(f"{key} = [\n" + "".join(f"{{ {row} }},\n" for row in rows) + "]\n" for key, rows in lists.items())
    path.write_text(f"modes = {MODES}\n{text}sections.s = {{ E = 3e10, density = 2500, width = 0.6, depth = 0.8 }}")


def frame(ops, kept):
    """3,060 beams and columns, with rigid floors."""
    members, nodes = list(grid_members(60, 3)), {}
    for place in dict.fromkeys(place for member in members for place in member):
        ops.node(nodes.setdefault(place, len(nodes)), *point(place))
    ops.fixZ(0.0, *[1] * 6)
    for level in range(1, 61):
        ops.node(9000 + level, 11.0, 8.0, HEIGHT * level, "-mass", 2e5, 2e5, 0.0, 0.0, 0.0, 1.5e7)
        ops.fix(9000 + level, 0, 0, 1, 1, 1, 0)
        ops.rigidDiaphragm(3, 9000 + level, *(tag for place, tag in nodes.items() if place[2] == level))
    ops.geomTransf("Linear", 1, 1.0, 1.0, 1.0)
    for tag, (start, end) in enumerate(members, 1):
        moduli = np.array([3e10, 1.2e10]) * (kept if tag == 1 else 1)
        ops.element("elasticBeamColumn", tag, nodes[start], nodes[end], 0.5, *moduli, 0.03, 0.02, 0.02, 1, "-mass", 1e3)


def slab(ops, kept):
    """3,000 shells, clamped at both ends."""
    for i, j in product(range(151), range(21)):
        ops.node(21 * i + j, 0.2 * i, 0.25 * j, 0.0)
    for x in 0.0, 30.0:
        ops.fixX(x, *[1] * 6)
    for section, young in (1, 3e10 * kept), (2, 3e10):
        ops.section("ElasticMembranePlateSection", section, young, 0.2, 0.6, 2500.0)
    for tag, (i, j) in enumerate(product(range(150), range(20)), 1):
        ops.element("ShellMITC4", tag, *(21 * i + j + step for step in (0, 21, 22, 1)), min(tag, 2))


def usage():
    """Processor seconds so far, and peak megabytes: this process's and its fork's, added up."""
    own, fork = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(own[:2]) + sum(fork[:2]), (own.ru_maxrss + fork.ru_maxrss) / 1024


def measure(job, folder):
    import openseespy.opensees as ops

    def build(kept):
        ops.wipe()
        ops.model("basic", "-ndm", 3, "-ndf", 6)
        {"frame": frame, "slab": slab}[job](ops, kept)

    is_file = job.startswith("file")
    write_building(folder / "building.toml", job == "file with floors") if is_file else build(1.0)
    start = usage()[0]
    structure = load_structure(folder / "building.toml") if is_file else from_opensees(ops, modes=MODES)
    stop, megabytes = usage()
    structure.save(folder / "saved.toml")
    saved, error = usage()[0], ""
    structure = load_structure(folder / "saved.toml")
    loaded = usage()[0]
    if not is_file:
        build(1 - LOSS)
        expected = np.sqrt(ops.eigen(MODES)) / (2 * np.pi)
        error = f"{np.abs(compute_modes(structure, {1: LOSS}).frequencies / expected - 1).max():.0e}"
    size = (folder / "saved.matrices.npz").stat().st_size / 1e6
    times = f"{stop - start:.1f} s|{megabytes:.0f} MB|{saved - stop:.1f} s, {size:.1f} MB|{loaded - saved:.1f} s"
    print(f"{job}|{len(structure.element_names):,}|{structure.dofs:,}|{times}|{error}")


def rows():
    for job in "file", "file with floors", "frame", "slab":
        done = subprocess.run([sys.executable, __file__, job], stdout=subprocess.PIPE, text=True, check=True)
        yield done.stdout.strip().split("|")


if __name__ == "__main__":
    if sys.argv[1:]:
        with TemporaryDirectory() as scratch:
            measure(sys.argv[1], Path(scratch))
    else:
        header = (
            "model, elements, degrees of freedom, processor time, memory, save, load again, damaged against OpenSees"
        )
        print_markdown(header.split(", "), rows())
