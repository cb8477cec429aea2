"""The causes that one structure can have."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference import priors
from paraaf_keras.inference.causes import (
    BEARING_ENERGY,
    NOTABLE_ENERGY,
    Loss,
    Mass,
    MassRemoval,
    Removal,
    Seizure,
    Structural,
    Support,
    Wear,
    flexibility,
)
from paraaf_keras.inference.physics import Physics
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.places import place_at

RUN_LENGTHS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64)
NEARLY_ALL = 0.75  # a loss in this share of the elements is a uniform change
MOST_RUNS = 600
MOST_MASSES = 200
STRAIGHT = 0.98  # the cosine of a bend that a run can follow
LEAST_ENERGY = 1e-13


def structural_causes(structure: Structure, physics: Physics) -> list[Structural]:
    """A loss in each element, in their order, and then the others. The structure's supports must be able to yield."""
    count = len(structure.element_names)
    chains, members = _chains(structure)
    zones = _faces(structure) | {tuple(sorted(elements)): name for name, elements in structure.zones.items()}
    named = dict.fromkeys(tuple(sorted(member)) for member in (*structure.members.values(), *members))
    whole = [member for member in named if 1 < len(member) < NEARLY_ALL * count and member not in zones]
    runs = [run for run in _runs(chains) if len(run) < NEARLY_ALL * count and run not in named and run not in zones]
    causes: list[Structural] = [Loss((element,), odds=priors.ELEMENT / count) for element in range(count)]
    causes += [Loss(zone, name, odds=priors.ZONE / len(zones)) for zone, name in zones.items() if len(zone) > 1]
    causes += [Loss(member, odds=priors.MEMBER / len(whole)) for member in whole]
    causes += [Loss(run, odds=priors.RUN / len(runs)) for run in runs]
    if structure.element_masses is not None and structure.drawn_motion is not None:
        # Taking out a member of several elements would leave its inner nodes with nothing at all.
        bars = {member for member in members if len(member) == 1}
        removable = [zone for zone in zones if len(zone) > 1 and all((element,) in bars for element in zone)]
        causes += [Removal(bar, odds=priors.REMOVAL / len(bars)) for bar in sorted(bars)]
        causes += [Removal(zone, zones[zone], odds=priors.REMOVAL / len(removable)) for zone in removable]
    supports = list(_supports(structure, physics))
    if any(support.has_spring for support in supports):
        causes.append(Wear(count, odds=priors.UNIFORM))
    return [*causes, *supports, *_masses(structure, physics)]


def _faces(structure: Structure) -> dict[tuple[int, ...], str]:
    """Parts of zones that tend to go together: those in one upright plane, or in parallel ones; and all zones."""
    if structure.drawing is None or len(structure.drawing.elements[0][0]) < 3:
        return {}
    faces = defaultdict(set)
    for name, elements in structure.zones.items():
        for element in elements:
            (x, y, _), (to_x, to_y, _) = structure.drawing.elements[element]
            angle = round(np.arctan2(to_y - y, to_x - x) + 1e-4, 3) % round(np.pi, 3)
            plane = round(angle, 2), round(y * np.cos(angle) - x * np.sin(angle), 2)
            keys = (f"one face of {name}", plane), (f"parallel faces of {name}", plane[0]), ("one face", plane)
            for key in (*keys, ("all zones", 0)):
                faces[key].add(element)
    return {tuple(sorted(elements)): name for (name, _), elements in faces.items() if len(elements) > 1}


def _chains(structure: Structure) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
    """Elements that carry on from each other in a line, and the stretches of those between joints or supports."""
    if structure.drawing is None:
        return list(structure.members.values()), []
    lines = np.array(structure.drawing.elements)
    directions = np.diff(lines, axis=1)[:, 0]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    meeting = defaultdict(list)
    for element, ends in enumerate(lines.round(6).tolist()):
        for end, sign in zip(ends, (1, -1), strict=True):
            meeting[tuple(end)].append((element, sign * directions[element]))
    supported = {tuple(point) for point in np.round(structure.drawing.supports, 6).tolist()}
    onward: dict[int, list[int]] = defaultdict(list)
    joints = set()
    for point, met in meeting.items():
        cosines = np.array([away for _, away in met]) @ np.array([away for _, away in met]).T
        for one, other in enumerate(cosines.argmin(axis=1).tolist()):
            if cosines[one, other] < -STRAIGHT and cosines[other].argmin() == one:
                onward[met[one][0]].append(met[other][0])
                if len(met) > 2 or point in supported or structure.drawing.outline:
                    joints.add((met[one][0], met[other][0]))

    chains, members, seen = [], [], set()
    for start in sorted(range(len(lines)), key=lambda element: len(onward[element])):  # from the ends first
        chain, ahead = [], [start] if start not in seen else []
        while ahead:
            chain.append(ahead[0])
            seen.add(ahead[0])
            ahead = [element for element in onward[ahead[0]] if element not in seen]
        cuts = [index for index, pair in enumerate(pairwise(chain), 1) if pair in joints]
        if chain:
            chains.append(tuple(chain))
            members += [tuple(chain[first:last]) for first, last in pairwise([0, *cuts, len(chain)])]
    return chains, members


def _runs(chains: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Runs of each length, overlapping by three quarters. Where they would be too many, only the longer ones."""
    by_length = [
        [
            tuple(sorted(chain[start : start + length]))
            for chain in chains
            for start in range(0, len(chain) - length + 1, max(length // 4, 1))
        ]
        for length in RUN_LENGTHS
    ]
    while sum(map(len, by_length)) > MOST_RUNS:
        by_length.pop(0)
    return [run for runs in by_length for run in runs]


def _supports(structure: Structure, physics: Physics) -> Iterator[Support]:
    """Each direction that the modes load or move, alone; and all of a support's held directions together."""
    restraints = structure.restraints
    compliances = (physics.restrained() ** 2).max(axis=1)  # times a stiffness, the most of a mode's energy in it
    energies = compliances * [restraint.stiffness for restraint in restraints]
    held = defaultdict(list)
    for index in np.flatnonzero(energies > LEAST_ENERGY).tolist():
        held[restraints[index].support].append(index)
    yielding = dict.fromkeys(group for own in held.values() for group in (*zip(own), tuple(own)))
    for group in yielding:
        first, stiffnesses = restraints[group[0]], tuple(restraints[index].stiffness for index in group)
        ratio = max(1.0, float(NOTABLE_ENERGY / energies[list(group)].max()))
        place = first.support + (_towards(first.direction) if len(held[first.support]) > len(group) else "")
        odds = (priors.BEARING if energies[list(group)].max() > BEARING_ENERGY else priors.SUPPORT) / len(yielding)
        yield Support(group, stiffnesses, ratio, not first.rigid, place, first.at, odds=odds)

    turning = np.array([restraint.direction.startswith("r") for restraint in restraints], dtype=bool)
    moving = compliances > 1e-6 * np.where(turning, compliances[turning].max(initial=0), _largest_motion(physics))
    seizing = [
        index
        for index in np.flatnonzero(moving).tolist()
        if not restraints[index].stiffness or energies[index] > BEARING_ENERGY
    ]
    for index in seizing:
        one = restraints[index]
        stiffness, place = one.stiffness or float(NOTABLE_ENERGY / compliances[index]), one.support
        place, odds = place + _towards(one.direction), priors.SEIZURE / len(seizing)
        yield Seizure((index,), (stiffness,), 1.0, bool(one.stiffness), place, one.at, odds=odds)


def _towards(direction: str) -> str:
    return f" (in rotation about {direction[1]})" if direction.startswith("r") else f" (in {direction})"


def _largest_motion(physics: Physics) -> float:
    return float(((physics.moved() / (2 * np.pi * physics.reference.frequencies)) ** 2).max(initial=0))


def _masses(structure: Structure, physics: Physics) -> Iterator[Mass]:
    """A mass at each node that moves, or without a drawing at each sensor. Of very many, those most unlike."""
    geometry = structure.geometry if structure.drawn_motion is not None else None
    points = [end for line in (*geometry.elements, *geometry.outline) for end in line] if geometry else None
    if not len(moved := physics.moved()):
        return
    moved = moved.reshape(len(points or structure.sensors), -1, moved.shape[1])
    mobilities = (moved**2).sum(axis=1).max(axis=1)
    (moving,) = np.nonzero(mobilities > 1e-3 * mobilities.max())
    chosen = moving[_most_unlike(moved[moving].reshape(len(moving), -1))].tolist()
    rows = structure.drawn_motion if points else structure.sensor_rows
    assert rows is not None
    there = (rows @ structure.mass).multiply(rows).sum(axis=1).reshape(len(moved), -1).max(axis=1)
    heavy = sorted(chosen, key=lambda node: -there[node] * mobilities[node])[: MOST_MASSES // 4]
    # The largest size of a removal takes off what is at its node, and about as much from beside it.
    removable = 2 * there / flexibility(MassRemoval.SIZES[-1])
    for kind, nodes, units, odds in (
        (Mass, chosen, 1 / (mobilities + 1e-300), priors.MASS),
        (MassRemoval, [node for node in heavy if there[node]], removable, priors.MASS_REMOVAL),
    ):
        for node in nodes:
            at, axes = points[node] if points else None, moved.shape[1]
            place = place_at(geometry, at) if points else f"at sensor {structure.sensors[node]}"
            motions, unit = tuple(range(axes * node, axes * node + axes)), min(units[node], 1 / mobilities[node])
            yield kind(motions, float(unit), place, at, odds=odds / len(nodes))


def _most_unlike(motions: Floats) -> list[int]:
    """Rows that are each the furthest from those before."""
    chosen: list[int] = []
    distances = np.vecdot(motions, motions)
    least = 1e-9 * distances.max()
    while len(chosen) < MOST_MASSES and distances.max() > least:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, ((motions - motions[chosen[-1]]) ** 2).sum(axis=1))
    return chosen
