"""The slips that people make in a structure file, each as the structure that was meant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from scipy import linalg, sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.matching import Match, common_factor
from paraaf_keras.structures.model import Placement, Structure, sparse_rows
from paraaf_keras.structures.places import place_at
from paraaf_keras.structures.solvers.exact import available_modes, eigenpairs, hertz, read_shapes

SUSPECTS = 6  # sensors, supports or masses that are tried one by one
FREED = 1e-9  # the share of a typical stiffness that a freed support keeps, so that no mechanism arises
PLACES = 60  # where a further mass or support is tried
MASS_SHARES = 0.1, 0.25, 0.6, 1.5  # of the modal mass of the mode that moves most at the place
SPRING_SHARES = 0.03, 0.15, 0.75  # of the stiffness on which the whole mass would vibrate at the highest frequency


@dataclass(frozen=True, eq=False)
class Alternative:
    structure: Structure
    words: str  # completes "it fits if"
    plain: bool = True  # a slip that is either there or not, unlike a matter of degree


def other_wirings(structure: Structure, pairs: Match) -> Iterator[Alternative]:
    """Sensors that point another way or are in another order: all of them, or those that fit `pairs` worst."""
    sensors, names = structure.placements, structure.sensors
    if len(sensors) < 2:
        return
    same = np.arange(len(sensors))

    def rewired(words: str, order: Integers = same, flipped: Integers = same[:0]) -> Alternative:
        placements = []
        for index, sensor in enumerate(sensors):
            sign, weights = -1 if index in flipped else 1, sensors[order[index]].weights
            placements.append(replace(sensor, weights={dof: sign * weight for dof, weight in weights.items()}))
        return Alternative(replace(structure, placements=tuple(placements)), words)

    def exchanged(these: Integers, those: Integers) -> Integers:
        order = same.copy()
        order[these], order[those] = those, these
        return order

    worst = np.sort(np.argsort(-np.nansum((pairs.measured_shapes - pairs.shapes) ** 2, axis=0))[:SUSPECTS])[:, None]
    for one in worst:
        yield rewired(f"sensor {names[one[0]]} points the other way", flipped=one)
    for one, other in combinations(worst, 2):
        both = f"sensors {names[one[0]]} and {names[other[0]]}"
        yield rewired(f"{both} change places", exchanged(one, other))
        yield rewired(f"{both} point the other way", flipped=np.append(one, other))
    yield rewired("the sensors are in the opposite order", same[::-1])
    for order in np.roll(same, 1), np.roll(same, -1):
        yield rewired(f"the sensors are out by one, with {names[1]} in the place of {names[order[1]]}", order)

    axes = [axis for axis in "xyz" if any(sensor.direction == axis for sensor in sensors)]
    along = {axis: np.flatnonzero([sensor.direction == axis for sensor in sensors]) for axis in axes}
    for axis in axes[1:]:
        yield rewired(f"all sensors along {axis} point the other way", flipped=along[axis])
    for one_axis, other_axis in combinations(axes, 2):
        if len(these := along[one_axis]) == len(those := along[other_axis]):
            words = f"the sensors along {one_axis} and those along {other_axis} change places"
            yield rewired(words, exchanged(these, those))
            yield rewired(f"{words}, and one set points the other way", exchanged(these, those), these)


def other_supports(structure: Structure, frequencies: Floats) -> Iterator[Alternative]:
    """Supports that are fixed, free or on springs, against the file: all alike, or one or two if there are few."""
    restraints = structure.restraints
    stiffness = np.array([one.stiffness for one in restraints])
    supports = list(dict.fromkeys(one.support for one in restraints))
    few = supports if len(supports) <= SUSPECTS else []
    places = {f"the {one} is": [one] for one in few} | {"every support is": supports}
    places |= {f"the {few[0]} and the {few[-1]} are": [few[0], few[-1]]} if few else {}
    ways = {"rotation": [one.direction for one in restraints if one.direction.startswith("r")]}
    ways |= {one.direction: [one.direction] for one in restraints if not one.direction.startswith("r")}
    freed = FREED * np.median(structure.stiffness().diagonal())
    whole = (2 * np.pi * frequencies[structure.modes - 1]) ** 2 * structure.mass.trace()
    states = [("fixed", np.inf), ("free", freed), *(("on a spring", share * whole) for share in SPRING_SHARES)]
    tried = {stiffness.tobytes()}
    for (place, these), (way, directions), (state, value) in product(places.items(), ways.items(), states):
        on_spring = state == "on a spring"
        here = np.array([one.support in these and one.direction in directions for one in restraints], dtype=bool)
        here &= stiffness == np.inf if on_spring else stiffness > 0 if state == "free" else True
        if (other := np.where(here, value, stiffness)).tobytes() in tried or (on_spring and way == "rotation"):
            continue
        tried.add(other.tobytes())
        changed = structure.with_restraint_stiffness(other)
        if on_spring:  # which tuning may then scale
            kinds = (
                replace(one, rigid=one.rigid and not own) for one, own in zip(changed.restraints, here, strict=True)
            )
            changed = replace(changed, restraints=tuple(kinds))
        yield Alternative(changed, f"{place} {state} in {way}", plain=not on_spring)


def other_points(structure: Structure, measured: Modes) -> Iterator[Alternative]:
    """The heaviest points without their extra mass; and the further mass, and the further support, that fit best."""
    points: dict[tuple[float, ...], list[Placement]] = {}
    for place in structure.candidates if structure.drawing else ():
        points.setdefault(place.point, []).append(place)
    if not points:
        return
    spots = list(points)

    def rows(point: int) -> sparse.csr_array:
        return sparse_rows([place.weights for place in points[spots[point]]], structure.dofs)

    def with_mass(point: int, mass: float) -> Structure:
        added = sparse.csr_array(structure.mass + mass * rows(point).T @ rows(point))
        return replace(structure, mass=added, held=None, restraints=())

    def at(point: int) -> str:
        return place_at(structure.geometry, spots[point])

    diagonal = structure.mass.diagonal()
    own = np.array([min(diagonal[next(iter(place.weights))] for place in places) for places in points.values()])
    extra = own - np.median(own)
    for point in np.argsort(-extra)[:SUSPECTS].tolist():
        if extra[point] > own[point] / 3 and rows(point).nnz == rows(point).shape[0]:
            words = f"a mass of about {_rounded(extra[point], 2)} {at(point)} is not there"
            yield Alternative(with_mass(point, -extra[point]), words, plain=False)

    # Both searches run in the coordinates of the lowest modes, and only their winners on the whole model.
    kept = eigenpairs(structure, None, min(3 * structure.modes + 6, available_modes(structure)))
    eigenvalues, vectors = (part[..., structure.rigid_modes :] for part in kept)
    readings, identity = read_shapes(structure, vectors), np.eye(len(eigenvalues))

    def distance(mass: Floats | float = 0.0, stiffness: Floats | float = 0.0) -> float:
        values, mixes = linalg.eigh(np.diag(eigenvalues) + stiffness, identity + mass)
        lowest = slice(structure.modes + 1)
        return common_factor(hertz(values[lowest]), mixes[:, lowest].T @ readings, measured, structure.modes)[1]

    masses, supports = [], []
    for point in np.unique(np.linspace(0, len(spots) - 1, PLACES).round().astype(int)).tolist():
        motion = rows(point) @ vectors
        modal_mass = 1 / max((motion[:, : structure.modes] ** 2).sum(axis=0).max(), 1 / diagonal.sum())
        for mass in np.multiply(MASS_SHARES, modal_mass).tolist():
            masses.append((distance(mass=mass * motion.T @ motion), point, mass))
        stiff = 1e3 * eigenvalues[-1] * modal_mass
        supports.append((distance(stiffness=stiff * motion.T @ motion), point, stiff))
    _, point, mass = min(masses)
    yield Alternative(
        with_mass(point, mass), f"there is a further mass of roughly {_rounded(mass, 1)} {at(point)}", False
    )
    _, point, stiff = min(supports)
    holding = np.sqrt(stiff) * rows(point)
    yield Alternative(structure.with_fixed_rows(holding, holding), f"there is a further support {at(point)}")


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"
