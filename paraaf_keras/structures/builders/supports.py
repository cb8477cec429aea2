"""Put a floating structure on its supports, whatever it was built from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from paraaf_keras.structures.model import HeldColumns, Placement, Structure


def supported(floating: Structure) -> Structure:
    """`floating` has every degree of freedom, and its `restraints` do not act yet.

    Those that they hold are numbered last and set aside. A rigid restraint on a motion of several degrees of freedom,
    such as a corner of a rigid floor, becomes a very stiff spring.
    """
    held = sorted({one.dof for one in floating.restraints if one.rigid and len(one.weights) == 1})
    order = np.concatenate([np.delete(np.arange(floating.dofs), held), np.array(held, dtype=int)])
    numbers, free = np.argsort(order).tolist(), floating.dofs - len(held)

    def renumbered(weights: Mapping[int, float]) -> dict[int, float]:
        return {numbers[dof]: weight for dof, weight in weights.items()}

    def moved(places: tuple[Placement, ...]) -> tuple[Placement, ...]:
        return tuple(replace(place, weights=renumbered(place.weights)) for place in places)

    whole = floating.with_spring_rows(lambda one: not one.rigid or len(one.weights) > 1)
    mass, strains, stresses = whole.mass[order][:, order], whole.strains[:, order], whole.stresses[:, order]
    motion = None if whole.drawn_motion is None else whole.drawn_motion[:, order]
    names = tuple(whole.dof_names[dof] for dof in order)
    columns = HeldColumns(
        names[free:],
        mass[:, free:],
        strains[:, free:],
        stresses[:, free:],
        None if motion is None else motion[:, free:],
    )
    return replace(
        whole,
        mass=mass[:free, :free],
        strains=strains[:, :free],
        stresses=stresses[:, :free],
        drawn_motion=None if motion is None else motion[:, :free],
        dof_names=names[:free],
        placements=moved(whole.placements),
        candidates=tuple(place for place in moved(whole.candidates) if min(place.weights, default=free) < free),
        restraints=tuple(replace(one, weights=renumbered(one.weights)) for one in whole.restraints),
        held=columns if held else None,
    )
