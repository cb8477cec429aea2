"""Frames as built, solved by OpenSees from the text of a structure file."""

import tomllib
from dataclasses import dataclass, field

import numpy as np
import openseespy.opensees as ops

from .cases import STIFFNESS_SCATTER, TEMPLATES, Case, Cause, generator, measured

FRAME7, ASCE = TEMPLATES / "frame7-mixed.toml", TEMPLATES / "asce.toml"

# Elements of frame7, from 1.
MID_STOREY = (*range(2, 21, 3), *range(51, 70, 3))
NEXT_TO_JOINTS = tuple(number for number in (*range(1, 22), *range(50, 71)) if number not in MID_STOREY)
ANYWHERE = tuple(range(1, 71))
BEAMS = tuple(tuple(range(first, first + 4)) for first in range(22, 50, 4))
# Elements of the ASCE frame.
STOREY_BRACES = tuple(tuple(range(first, first + 8)) for first in range(22, 116, 29))
BRACES = sum(STOREY_BRACES, ())
FACES = tuple(zip(BRACES[::2], BRACES[1::2], strict=True))  # the two braces on one side of a storey


@dataclass
class State:
    """Factors on each element's stiffness and mass, and changes at nodes, which are named by their coordinates."""

    stiffness: np.ndarray
    mass: np.ndarray
    added_masses: dict = field(default_factory=dict)
    rotational_springs: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Loss:
    """A loss in `count` of the `places`, each an element or a tuple of them. At 1 they are gone, with their mass."""

    size: float
    places: tuple
    count: int = 1

    def __call__(self, frame, state, rng):
        for place in rng.choice(len(self.places), self.count, replace=False):
            elements = np.atleast_1d(self.places[place])
            state.stiffness[elements - 1] *= 1 - self.size
            state.mass[elements - 1] *= self.size < 1
            centre = frame.ends[elements - 1].mean(axis=(0, 1))
            yield Cause("loss", self.size, tuple(elements.tolist()), tuple(centre.tolist()))


@dataclass(frozen=True)
class SoftSupport:
    """One support of a plane frame turns against a spring of this stiffness."""

    stiffness: float = 1e4

    def __call__(self, frame, state, rng):
        support = frame.file["supports"][rng.integers(len(frame.file["supports"]))]
        state.rotational_springs[key(support["at"])] = self.stiffness
        yield Cause("support", 1 - self.stiffness / support["springs"]["rz"], at=key(support["at"]))


@dataclass(frozen=True)
class AddedMass:
    """A mass put where one of the file's masses is."""

    mass: float = 1.0

    def __call__(self, frame, state, rng):
        at = key(frame.file["masses"][rng.integers(len(frame.file["masses"]))]["at"])
        state.added_masses[at] = self.mass
        yield Cause("mass", self.mass, at=at)


def key(point):
    return tuple(round(float(value), 6) for value in point)


class Frame:
    """A plane or space frame, built `stiffer` than drawn, with its elements' stiffness and all its masses scattered."""

    def __init__(self, structure_file, seed=0, stiffer=0.06, scatter=0.05, mass_scatter=0.02):
        self.structure_file, self.seed = structure_file, seed
        self.file = file = tomllib.loads(structure_file.read_text("utf-8"))
        self.sensors = tuple(sensor["name"] for sensor in file["sensors"])
        chains = [np.linspace(one["from"], one["to"], one.get("elements", 1) + 1) for one in file["members"]]
        self.ends = np.concatenate([np.stack([chain[:-1], chain[1:]], axis=1) for chain in chains])
        self._members = [one for one in file["members"] for _ in range(one.get("elements", 1))]
        self._axes = self.ends.shape[-1]
        self._nodes = {}
        self._tags = [[self._nodes.setdefault(key(end), len(self._nodes) + 1) for end in ends] for ends in self.ends]
        rng = generator(seed, "frame")
        self._stiffness = (1 + stiffer) * rng.normal(1, scatter, len(self.ends))
        self._mass = rng.normal(1, mass_scatter, len(self.ends))
        self._lumps = rng.normal(1, mass_scatter, len(file.get("masses", file.get("floors", []))))

    def cases(self, count, *changes, draw=0) -> list[Case]:
        """Measurements, each with the `changes` in new places. Another `draw` gives other cases of the same frame."""
        cases = []
        for number in range(count):
            rng = generator(self.seed, changes, draw, number)
            state = self.intact()
            state.stiffness *= rng.normal(1, STIFFNESS_SCATTER, len(self.ends))
            causes = tuple(cause for change in changes for cause in change(self, state, rng))
            cases.append(Case(measured(*self.modes(state), self.sensors, rng, str(number + 1)), causes))
        return cases

    def baseline(self, count=30):
        return [case.modes for case in self.cases(count, draw="baseline")]

    def intact(self):
        return State(self._stiffness.copy(), self._mass.copy())

    def modes(self, state):
        """The lowest frequencies, and their shapes at the sensors."""
        ops.wipe()
        ops.model("basic", "-ndm", self._axes)
        for point, tag in self._nodes.items():
            ops.node(tag, *point)
        self._add_elements(state)
        self._add_supports(state)
        self._add_masses(state)
        ops.constraints("Transformation")
        values = np.array(ops.eigen(self.file["modes"]))
        places = [(self._nodes[key(one["at"])], "xyz".index(one["direction"]) + 1) for one in self.file["sensors"]]
        shapes = [[ops.nodeEigenvector(node, mode + 1, dof) for node, dof in places] for mode in range(len(values))]
        return np.sqrt(values) / (2 * np.pi), np.array(shapes)

    def _add_elements(self, state):
        for tag, depth in ((1, (0, 0, 1)), (2, (1, 0, 0))):
            ops.geomTransf("Linear", tag, *(depth if self._axes == 3 else ()))
        for index in np.flatnonzero(state.stiffness).tolist():
            member, tag, (start, end) = self._members[index], index + 1, self.ends[index]
            section = self.file["sections"][member["section"]]
            modulus = section["youngs_modulus"] * state.stiffness[index]
            area = section.get("area") or section["width"] * section["depth"]
            mass = section["density"] * area * state.mass[index]
            if member.get("type") == "truss":
                ops.uniaxialMaterial("Elastic", tag, modulus)
                ops.element("Truss", tag, *self._tags[index], area, tag, "-rho", mass)
            elif self._axes == 2:
                properties = area, modulus, area * section["depth"] ** 2 / 12
                ops.element("elasticBeamColumn", tag, *self._tags[index], *properties, 1, "-mass", mass, "-cMass")
            else:
                inertias = section["torsion"], section["inertia"], section["lateral_inertia"]
                properties = area, modulus, modulus / 2.6, *inertias, 2 if key(start[:2]) == key(end[:2]) else 1
                ops.element("elasticBeamColumn", tag, *self._tags[index], *properties, "-mass", mass)

    def _add_supports(self, state):
        for number, support in enumerate(self.file["supports"]):
            at, ground = key(support["at"]), 10_000 + 10 * number
            if "springs" not in support:
                ops.fix(self._nodes[at], *[1] * 3 * (self._axes - 1))
                continue
            springs = support["springs"]
            rotation = state.rotational_springs.get(at, springs["rz"])
            ops.node(ground, *at)
            ops.fix(ground, 1, 1, 1)
            for tag, stiffness in enumerate((springs["x"], springs["y"], rotation), ground):
                ops.uniaxialMaterial("Elastic", tag, stiffness)
            materials = range(ground, ground + 3)
            ops.element("zeroLength", ground, ground, self._nodes[at], "-mat", *materials, "-dir", 1, 2, 3)

    def _add_masses(self, state):
        for lump, factor in zip(self.file.get("masses", []), self._lumps, strict=False):
            mass = lump["mass"] * factor + state.added_masses.get(key(lump["at"]), 0)
            ops.mass(self._nodes[key(lump["at"])], mass, mass, 0.0)
        for tag, (floor, factor) in enumerate(zip(self.file.get("floors", []), self._lumps, strict=False), 20_000):
            ops.node(tag, *key(floor["at"]))
            ops.fix(tag, 0, 0, 1, 1, 1, 0)
            ops.mass(tag, *factor * np.array([floor["mass"], floor["mass"], 0, 0, 0, floor["inertia"]]))
            ops.rigidDiaphragm(3, tag, *(node for point, node in self._nodes.items() if point[2] == floor["at"][2]))
