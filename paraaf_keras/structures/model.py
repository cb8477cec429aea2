"""A structure as matrices, whatever kind of file it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import orjson
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.geometry import Geometry, Point


@dataclass(frozen=True)
class NoiseLevels:
    """Standard deviations, as fractions, from the file's [noise] table. None where it gives none."""

    frequency: float | None = None
    shape: float | None = None
    stiffness: float | None = None


@dataclass(frozen=True)
class Placement:
    """A sensor, or a place for one. It reads the sum of weight x displacement over its degrees of freedom."""

    name: str
    weights: Mapping[int, float]
    toml: str  # the keys that put a sensor here, in a structure file
    point: Point = (0.0, 0.0)
    direction: str = "x"


@dataclass(frozen=True)
class Restraint:
    """One direction of one support."""

    support: str  # its place in words, the same for all directions of one support
    direction: str  # x, y, z, rx, ry or rz
    dof: int
    stiffness: float  # of its spring, which is part of K_fixed; 0 if the support leaves this direction free
    rigid: bool = False  # the structure file holds it, and a very stiff spring stands in
    at: Point | None = None


@dataclass(frozen=True, eq=False)
class Structure:
    """Mass, stiffness and sensors, in consistent units.

    The stiffness is K_fixed + sum of scale_i K_i, where `scale` is 1 - loss, an entry an element. It is held in
    factors, so that memory grows only with the non-zero entries: K = strains.T @ diag(scale[owners]) @ stresses.
    Both factors are (rows, dofs). `owners` gives each row's element, or -1 for a row of K_fixed. Where each row is
    one independent deformation, as in frames, `stresses` equals `strains`.
    """

    name: str
    modes: int
    element_names: tuple[str, ...]
    mass: sparse.csr_array
    strains: sparse.csr_array
    stresses: sparse.csr_array
    owners: Integers
    dof_names: tuple[str, ...]
    placements: tuple[Placement, ...] = ()
    candidates: tuple[Placement, ...] = ()
    rigid_modes: int = 0
    max_loss: float = 0.5
    max_elements: int = 1
    noise: NoiseLevels = NoiseLevels()
    drawing: Geometry | None = None  # without the sensors, which `geometry` adds
    drawn_motion: sparse.csr_array | None = None  # (lines x 2 ends x axes, dofs): the elements, then the outline
    element_masses: Floats | None = None  # (elements,), where known
    members: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # elements (from 0) in order along each
    zones: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # elements (from 0) that can fail together
    restraints: tuple[Restraint, ...] = ()  # rigid ones have a degree of freedom only in `released()`

    def __repr__(self) -> str:
        counts = f"{len(self.element_names)} elements, {self.dofs} degrees of freedom, {len(self.sensors)} sensors"
        return f"<Structure {self.name}: {counts}, {self.modes} modes>"

    @property
    def dofs(self) -> int:
        return self.mass.shape[0]

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        return tuple(sensor.name for sensor in self.placements)

    @cached_property
    def sensor_rows(self) -> sparse.csr_array:
        """(sensors, dofs): what the sensors read of a displacement."""
        return sparse_rows([sensor.weights for sensor in self.placements], self.dofs)

    @cached_property
    def geometry(self) -> Geometry | None:
        return self.drawing and replace(
            self.drawing,
            sensors=tuple(sensor.point for sensor in self.placements),
            sensor_directions=tuple(sensor.direction for sensor in self.placements),
        )

    @cached_property
    def element_sums(self) -> sparse.csr_array:
        """(elements, rows): adds up the rows of each element."""
        rows = np.flatnonzero(self.owners >= 0)
        shape = len(self.element_names), len(self.owners)
        return sparse.csr_array((np.ones(len(rows)), (self.owners[rows], rows)), shape=shape)

    def row_scale(self, scale: Floats | None) -> Floats:
        """(rows,): each row's factor, 1 for the fixed ones."""
        if scale is None:
            return np.ones(len(self.owners))
        return np.append(self.checked_scales(np.asarray(scale)[None])[0], 1.0)[self.owners]

    def checked_scales(self, scales: Floats) -> Floats:
        """`scales` as float64 (batch, elements), if that is what they are and all are positive."""
        scales = np.asarray(scales, dtype=float)
        if scales.shape[1:] != (len(self.element_names),):
            raise InputError(f"{self.name} has {len(self.element_names)} elements, got scales of {scales.shape[1:]}")
        if not ((scales > 0) & (scales < np.inf)).all():
            raise InputError("each element must keep some stiffness: scales must be positive, and losses below 1")
        return scales

    def stiffness(self, scale: Floats | None = None) -> sparse.csc_array:
        """(dofs, dofs), with each element's stiffness multiplied by its `scale`."""
        return sparse.csc_array(self.strains.T @ (sparse.diags_array(self.row_scale(scale)) @ self.stresses))

    def rescaled(self, scale: Floats) -> "Structure":
        """The structure whose intact state is this one's at `scale`."""
        root = sparse.diags_array(np.sqrt(self.row_scale(scale)), format="csr")
        return replace(self, strains=root @ self.strains, stresses=root @ self.stresses)

    def with_candidate_sensors(self) -> "Structure":
        """The structure with a sensor on every translation that could take one. Present sensors keep their names."""
        present = {sensor.toml: sensor for sensor in self.placements}
        return replace(self, placements=tuple(present.get(place.toml, place) for place in self.candidates))

    def sensor_toml(self, indices: Iterable[int]) -> str:
        """The `sensors` list of a structure file that holds these of this structure's sensors."""
        chosen = [self.placements[index] for index in indices]
        lines = [f"  {{ name = {orjson.dumps(sensor.name).decode()}, {sensor.toml} }}," for sensor in chosen]
        return "\n".join(["sensors = [", *lines, "]"])


def sparse_rows(rows: list[Mapping[int, float]], dofs: int) -> sparse.csr_array:
    """A matrix from each row's {column: value}. Column -1, a degree of freedom that is held, is left out."""
    entries = [(row, dof, value) for row, values in enumerate(rows) for dof, value in values.items() if dof >= 0]
    row, dof, value = np.reshape(entries, (-1, 3)).T
    return sparse.csr_array((value, (row.astype(np.int32), dof.astype(np.int32))), shape=(len(rows), dofs))
