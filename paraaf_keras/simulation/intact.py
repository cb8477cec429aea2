"""Which modes of an undamaged model are used, and how each element's loss would begin to change them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import align, unit_shapes
from paraaf_keras.modal.pairing import close_groups, mixture, turned_back
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.sensitivity import Expansion
from paraaf_keras.structures.solvers.exact import hertz, read_shapes, seen_modes

SLOPE_ERROR = 1e-3
INSEPARABLE = 0.002  # in frequency: the usual scatter of stiffness mixes modes that are nearer than this at random


@dataclass(frozen=True, eq=False)
class Intact:
    """An undamaged model as its sensors see it."""

    expansion: Expansion
    modes: Modes  # those that are used, with unit shapes
    used: Integers  # their places among the structure's ascending modes
    skipped: Mapping[int, str]  # the other modes' numbers, from 1, each with the reason

    @classmethod
    def of(cls, structure: Structure) -> "Intact":
        """With the modes in which a sensor moves."""
        expansion = Expansion.of(structure, SLOPE_ERROR)
        readings, frequencies = expansion.readings, hertz(expansion.eigenvalues[expansion.elastic])
        if not (seen := seen_modes(readings)).any():
            raise InputError(
                f"no sensor of {structure.name} moves in any of its {structure.modes} modes: check the sensors' places "
                "and directions, or consider more `modes`"
            )
        modes = Modes(frequencies, unit_shapes(readings), structure.sensors, "intact")
        return cls(expansion, modes, np.arange(structure.modes), {}).only(np.flatnonzero(seen), "no sensor moves in it")

    @property
    def structure(self) -> Structure:
        return self.expansion.structure

    def only(self, kept: Integers, reason: str) -> "Intact":
        """With these of the used modes. The others are skipped for this `reason`."""
        if len(kept) == len(self.used):
            return self
        skipped = {**self.skipped, **{int(mode) + 1: reason for mode in np.delete(self.used, kept)}}
        return Intact(self.expansion, self.modes.only(kept), self.used[kept], dict(sorted(skipped.items())))

    def without_split_pair(self) -> "Intact":
        """Without a mode that repeats the first one past `modes`, since its measured shape could be any mix of both."""
        expansion, count = self.expansion, self.structure.modes
        one_more = slice(expansion.elastic.start, expansion.elastic.stop + 1)
        frequencies = hertz(expansion.eigenvalues[one_more])
        if len(frequencies) == count or len(self.modes.sensors) < 2:
            return self
        if not seen_modes(read_shapes(self.structure, expansion.vectors[:, one_more]))[-1]:
            return self
        reason = f"it repeats mode {count + 1}, which is not considered: raise `modes` to use both"
        if not len(kept := np.flatnonzero(self.modes.frequencies < (1 - INSEPARABLE) * frequencies[-1])):
            raise InputError(f"mode {count} of {self.structure.name} cannot be used, as {reason}")
        return self.only(kept, reason)

    def as_measured(self) -> "Intact":
        """With close modes left as they come, not turned back."""
        return replace(self, modes=replace(self.modes, turning=self.used))

    def turned_onto(self, reference: Modes) -> "Intact":
        """With the signs of the same modes as measured, and close ones mixed and ordered as those are."""
        frequencies = self.modes.frequencies.copy()
        shapes = align(self.modes.shapes, reference.shapes)
        for group in close_groups(reference):
            frequencies[group] = np.sort(frequencies[group])
        turned = Modes(frequencies, turned_back(shapes, reference), reference.sensors, turning=reference.turning)
        return replace(self, modes=turned)

    @cached_property
    def patterns(self) -> Floats:
        """(elements, entries): the slope of the modal change to each loss. Close modes are turned back, as measured."""
        readings, shapes, groups = self.expansion.readings[self.used], self.modes.shapes, close_groups(self.modes)
        mixes = np.diag(np.copysign(1, np.vecdot(readings, shapes)))
        for group in groups:
            weights = mixture(shapes[group], readings[group])
            mixes[np.ix_(group, group)] = weights / np.linalg.norm(weights, axis=1, keepdims=True)
        frequency_slopes, shape_slopes = self.expansion.slopes(
            mixes @ np.eye(self.structure.modes)[self.used], [self.used[group].tolist() for group in groups]
        )
        for group in groups:
            shape_slopes[:, group] -= mixture(shape_slopes[:, group], shapes[group]) @ shapes[group]
        return np.hstack([frequency_slopes, shape_slopes.reshape(len(shape_slopes), -1)])
