"""What a layout of sensors can see, and a better one, before any training."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.inference import tabulation
from paraaf_keras.inference.causes import flexibility
from paraaf_keras.inference.screen import LOOK_ALIKE_DISTANCE, Screen
from paraaf_keras.modal.change import modal_change
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.placement import best_places
from paraaf_keras.simulation.regions import whitened
from paraaf_keras.simulation.twin import Twin
from paraaf_keras.structures.model import Structure

MOST_LOOK_ALIKES = 100
MOST_PLACES = 600  # of more, a random choice stands for all, as neighbours differ little
AT_ONCE = 500  # elements


@dataclass(frozen=True)
class Visibility:
    """One element, as the sensors see it."""

    id: int
    name: str
    detectable_loss: float  # found by one measurement in 9 cases of 10; extrapolated past the largest trained loss
    look_alikes: tuple[int, ...]  # the nearest 100 whose damage can pass for this one's, even at the largest loss


def visibility(structure: Structure, noise: str = "field") -> list[Visibility]:
    """Each element's smallest detectable loss and its look-alikes."""
    return twin_visibility(Twin.of(structure, noise))


def suggest_sensors(structure: Structure, count: int) -> Structure:
    """The structure with `count` translational sensors, placed to leave the least total variance in the losses."""
    places = structure.with_candidate_sensors().placements
    if not 1 <= count <= len(places):
        raise InputError(
            f"{structure.name} has {len(places)} places for a sensor: ask for 1 to {len(places)}, not {count}"
        )
    tried = np.sort(np.random.default_rng(0).permutation(len(places))[: max(MOST_PLACES, 2 * count)])
    chosen = best_places(Intact.of(replace(structure, placements=tuple(places[place] for place in tried))), count)
    return replace(structure, placements=tuple(places[place] for place in tried[chosen]))


def twin_visibility(twin: Twin) -> list[Visibility]:
    largest, names = twin.structure.max_loss, twin.structure.element_names
    changes = single_changes(twin, largest)
    detectable = screen_of(twin, changes).detectable_loss
    alike = _look_alikes(whitened(changes, twin.healthy.expect()), flexibility(detectable) / flexibility(largest))
    return [
        Visibility(number, name, float(loss), tuple((others + 1).tolist()))
        for number, (name, loss, others) in enumerate(zip(names, detectable, alike, strict=True), 1)
    ]


def single_changes(twin: Twin, loss: float) -> Floats:
    """(elements, entries): the modal change when each element alone has this `loss`."""
    losses = loss * sparse.eye_array(len(twin.structure.element_names), format="csr")
    data = twin.measure(losses, np.random.default_rng(0), measured=False)
    return modal_change(data.frequencies, data.mode_shapes, twin.reference)


def screen_of(twin: Twin, changes: Floats) -> Screen:
    """The quick test that a trained model would make, from each element's change at the largest loss."""
    largest = twin.structure.max_loss
    # An element that changes nothing at all still needs a direction.
    linear = changes / flexibility(largest) + 1e-12 * twin.healthy.expect().deviations
    _, tables = tabulation.from_terms(linear, np.zeros((len(linear), 1)), largest, twin.reference)
    return tabulation.calibrated_screen(twin.healthy, tables)


def _look_alikes(signals: Floats, detectable: Floats) -> Iterator[Integers]:
    """For each element, from the whitened changes at the largest loss, and their detectable multiples."""
    lengths = np.linalg.norm(signals, axis=1) + 1e-12
    directions = (signals / lengths[:, None]).astype(np.float32)
    for start in range(0, len(signals), AT_ONCE):
        some = slice(start, start + AT_ONCE)
        multiple = np.maximum(detectable[some, None], 1)
        own = multiple * lengths[some, None]
        along = own * (directions[some] @ directions.T)
        imitation = along.clip(0, multiple * lengths)  # the other's loss is no larger than this one's
        for element, left in enumerate(own**2 - imitation * (2 * along - imitation), start):
            near = np.setdiff1d(np.flatnonzero(left < LOOK_ALIKE_DISTANCE**2), [element], assume_unique=True)
            yield np.sort(near[np.argsort(left[near])[:MOST_LOOK_ALIKES]])
