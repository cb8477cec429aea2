"""Everything that could explain a change in the modes.

A cause has a prior probability, and most have a size with a prior of its own. Those here act on the
structure or on what the sensors read; those in `scatter` widen what is to be expected.
"""

from dataclasses import dataclass, field
from math import log
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Fault
from paraaf_keras.structures.geometry import Point

if TYPE_CHECKING:
    from paraaf_keras.inference.physics import Physics
    from paraaf_keras.structures.solvers.reanalysis import Part

Sizes = tuple[float, ...]

GONE = 0.9995  # what is left of an element keeps the matrices regular
NOTABLE_ENERGY = 0.05  # a support that holds this share of a mode's strain energy is sized by its own stiffness
BEARING_ENERGY = 0.001


def flexibility(loss: Any) -> Any:
    """The flexibility that a loss adds, as a multiple of the intact one. Small changes are nearly linear in it."""
    return loss / (1 - loss)


def loss_of(added_flexibility: Any) -> Any:
    return added_flexibility / (1 + added_flexibility)


@dataclass(frozen=True)
class Cause:
    """`odds` is its prior probability over that of its absence."""

    SIZES: ClassVar[Sizes] = (0.0, 0.0)  # from the least to the largest; equal if it has no size
    SHARES: ClassVar[Sizes] = (0.0, 1.0)  # the prior probability of a size below each of those

    odds: float = field(compare=False, kw_only=True)

    @property
    def has_size(self) -> bool:
        return self.SIZES[0] < self.SIZES[-1]

    def conflicts(self, other: "Cause") -> bool:
        """Whether the two cannot be in one explanation."""
        return self == other

    def log_prior(self, low: float, high: float) -> float:
        """Of this cause with a size in that range."""
        below, above = np.interp([low, high], self.SIZES, self.SHARES)
        return log(self.odds * max(above - below, 1e-300))

    def to_metadata(self) -> dict[str, Any]:
        return {"cause": type(self).__name__, **vars(self)}


@dataclass(frozen=True)
class Structural(Cause):
    """A change to the structure: `stiffness_loss` times a part goes, and `added_mass` times a mass comes."""

    KIND: ClassVar[Literal["loss", "support", "mass"]]

    def part(self, physics: "Physics") -> "Part | None":
        return None

    def stiffness_loss(self, size: Any) -> Any:
        return size

    def mass(self, physics: "Physics") -> Floats | None:
        """As a matrix in the basis of intact modes."""
        return None

    def added_mass(self, size: Any) -> Any:
        return 0 * size

    def stated_loss(self, size: float) -> float:
        return float(self.stiffness_loss(size))


@dataclass(frozen=True)
class Loss(Structural):
    """The same loss in each of some elements (from 0): one, a run of neighbours, a member or a zone."""

    KIND = "loss"
    SIZES: ClassVar[Sizes] = (0.0, 0.3, 0.6, 0.8, 0.92, 0.98, GONE)
    SHARES: ClassVar[Sizes] = (0.0, 0.4, 0.6, 0.74, 0.86, 0.93, 1.0)

    elements: tuple[int, ...]
    name: str = field(default="", compare=False)  # of a zone

    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Loss) and not set(self.elements).isdisjoint(other.elements)

    def part(self, physics: "Physics") -> "Part":
        return physics.elements(self.elements)


@dataclass(frozen=True)
class Removal(Loss):
    """Members that are gone, and their mass with them."""

    SIZES: ClassVar[Sizes] = (GONE, GONE)
    SHARES: ClassVar[Sizes] = (0.0, 1.0)

    def mass(self, physics: "Physics") -> Floats:
        return physics.mass_of(self.elements)

    def added_mass(self, size: Any) -> Any:
        return -size


@dataclass(frozen=True)
class Wear(Structural):
    """The same loss in every element. It is a uniform change but for the supports, and is judged as one."""

    SIZES: ClassVar[Sizes] = (0.0, 0.1, 0.3, 0.6)
    SHARES: ClassVar[Sizes] = (0.0, 0.6, 0.85, 1.0)

    count: int

    def part(self, physics: "Physics") -> "Part":
        return physics.elements(range(self.count))


@dataclass(frozen=True)
class Support(Structural):
    """Some directions of one support, which are rows of the structure's restraints.

    The size is measured by its effect on the modes, since a stiff support has to lose nearly all of its stiffness
    before they change. `ratio` converts it.
    """

    KIND = "support"
    SIZES: ClassVar[Sizes] = (0.0, 0.1, 0.3, 0.6, 0.85, 0.97, 0.999, 0.99998)
    SHARES: ClassVar[Sizes] = (0.0, 0.2, 0.4, 0.6, 0.75, 0.87, 0.94, 1.0)

    restraints: tuple[int, ...]
    stiffnesses: tuple[float, ...] = field(compare=False)
    ratio: float = field(compare=False)
    has_spring: bool = field(compare=False)  # in the structure file; else it is rigid or free there
    place: str = field(compare=False)
    at: Point | None = field(compare=False)

    @property
    def is_rigid(self) -> bool:
        """Too stiff to show in the healthy modes. If it yields, that is much like a loss in the element on it."""
        return self.ratio * BEARING_ENERGY >= NOTABLE_ENERGY

    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, Support) and not set(self.restraints).isdisjoint(other.restraints)

    def part(self, physics: "Physics") -> "Part":
        return physics.springs(self.restraints, self.stiffnesses)

    def stiffness_loss(self, size: Any) -> Any:
        return loss_of(self.ratio * flexibility(size))

    def stated_loss(self, size: float) -> float:
        """A rigid or free direction has no stiffness to take a share of, so its size is stated."""
        loss = float(self.stiffness_loss(size))
        return loss if self.has_spring else float(np.copysign(size, loss))


@dataclass(frozen=True)
class Seizure(Support):
    """A bearing that stiffens, or holds what it should leave free."""

    def stiffness_loss(self, size: Any) -> Any:
        return -self.ratio * flexibility(size)


@dataclass(frozen=True)
class Mass(Structural):
    """A mass at one point, whose translations are these rows of the structure's motions."""

    KIND = "mass"
    SIZES: ClassVar[Sizes] = (0.0, 0.01, 0.04, 0.15, 0.5)
    SHARES: ClassVar[Sizes] = (0.0, 0.3, 0.6, 0.85, 1.0)

    motions: tuple[int, ...]
    unit: float = field(compare=False)  # the mass at a size of a half: that of the mode that moves most there
    place: str = field(compare=False)
    at: Point | None = field(compare=False)

    def mass(self, physics: "Physics") -> Floats:
        return physics.mass_at(self.motions)

    def added_mass(self, size: Any) -> Any:
        return self.unit * flexibility(size)

    def stated_loss(self, size: float) -> float:
        return 0.0


@dataclass(frozen=True)
class MassRemoval(Mass):
    """Mass that was there in the baseline and is gone, such as ballast or snow."""

    SIZES: ClassVar[Sizes] = (0.0, 0.04, 0.15)
    SHARES: ClassVar[Sizes] = (0.0, 0.7, 1.0)

    def mass(self, physics: "Physics") -> Floats:
        return physics.mass_at(self.motions, removed=-self.added_mass(self.SIZES[-1]))

    def added_mass(self, size: Any) -> Any:
        return -super().added_mass(size)


@dataclass(frozen=True)
class SensorFault(Cause):
    sensors: tuple[int, ...]

    def conflicts(self, other: Cause) -> bool:
        return isinstance(other, SensorFault) and not set(self.sensors).isdisjoint(other.sensors)

    def reconciled(self, measured: Floats, true: Floats, size: Any) -> tuple[Floats, Floats]:
        """Measured and true shapes (..., modes, sensors), made to agree if this fault is why they differ."""
        raise NotImplementedError

    def faults(self, names: tuple[str, ...], size: float) -> tuple[Fault, ...]:
        raise NotImplementedError


@dataclass(frozen=True)
class Gain(SensorFault):
    """A sensor that reads a multiple of the truth. The size is that gain up to 1, and 2 - 1 / gain above."""

    SIZES: ClassVar[Sizes] = (-1.9999, -1.2, -0.8, -0.05, 0.05, 0.65, 1.0, 1.3, 1.8, 1.9999)
    SHARES: ClassVar[Sizes] = (0.0, 0.02, 0.15, 0.17, 0.25, 0.33, 0.6, 0.87, 0.93, 1.0)

    def reconciled(self, measured: Floats, true: Floats, size: Any) -> tuple[Floats, Floats]:
        """Whichever reads more is scaled down, which keeps the noise from being scaled up."""
        own, size = np.arange(true.shape[-1]) == self.sensors[0], np.asarray(size)[..., None, None]
        on_measured, on_true = np.copysign(np.minimum(2 - abs(size), 1), size), np.minimum(abs(size), 1)
        return measured * np.where(own, on_measured, 1), true * np.where(own, on_true, 1)

    def faults(self, names: tuple[str, ...], size: float) -> tuple[Fault, ...]:
        fault = "reversed" if -1.3 < size < -0.7 else "dead" if abs(size) < 0.05 else "wrongly scaled"
        return (Fault(names[self.sensors[0]], fault),)


@dataclass(frozen=True)
class Swap(SensorFault):
    """Two sensors under each other's names."""

    def reconciled(self, measured: Floats, true: Floats, size: Any) -> tuple[Floats, Floats]:
        order = np.arange(true.shape[-1])
        order[list(self.sensors)] = self.sensors[::-1]
        return measured[..., order], true

    def faults(self, names: tuple[str, ...], size: float) -> tuple[Fault, ...]:
        return tuple(Fault(names[sensor], "swapped") for sensor in self.sensors)


def cause_from_metadata(metadata: dict[str, Any]) -> Cause:
    fields: Any = {name: tuple(value) if isinstance(value, list) else value for name, value in metadata.items()}
    return _STORED[fields.pop("cause")](**fields)


_STORED: dict[str, type[Cause]] = {
    kind.__name__: kind for kind in (Loss, Removal, Wear, Support, Seizure, Mass, MassRemoval, Gain)
}
