"""A structure as matrices, whatever kind of file it came from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.structures.geometry import Geometry, Point

STIFF = 1e6  # a spring this many times as stiff as what it holds changes the modes by about its inverse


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
    direction: str | Point = "x"


@dataclass(frozen=True)
class Restraint:
    """One direction of one support. It resists the sum of weight x displacement over its degrees of freedom."""

    support: str  # its place in words, the same for all directions of one support
    direction: str  # x, y, z, rx, ry or rz
    weights: Mapping[int, float]  # one degree of freedom, unless the node follows others, as on a rigid floor
    stiffness: float  # of its spring, which is part of K_fixed; 0 if free; infinite if rigid, until `released()`
    rigid: bool = False  # the structure file holds it
    at: Point | None = None
    row: int | None = None  # its spring's row in the stiffness factors

    @property
    def dof(self) -> int:
        return next(iter(self.weights))


@dataclass(frozen=True, eq=False)
class HeldColumns:
    """The columns of a structure's matrices for the degrees of freedom that rigid supports hold.

    These are numbered on from the free ones. `mass` has a row for every degree of freedom, free or held.
    """

    dof_names: tuple[str, ...]
    mass: sparse.csr_array
    strains: sparse.csr_array
    stresses: sparse.csr_array
    drawn_motion: sparse.csr_array | None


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
    held: HeldColumns | None = None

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
    def restraint_rows(self) -> sparse.csr_array:
        """(restraints, dofs): what the restraints resist of a displacement."""
        return sparse_rows([restraint.weights for restraint in self.restraints], self.dofs)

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
        return self.with_rows_mixed(sparse.diags_array(np.sqrt(self.row_scale(scale)), format="csr"), self.owners)

    def with_restraint_stiffness(self, stiffness: Floats) -> "Structure":
        """The structure with these springs (restraints,) at its supports: 0 frees a direction, and infinity holds it.

        It is `released()` if a rigid support is given a finite stiffness.
        """
        values = np.asarray(stiffness, dtype=float).tolist()
        yields = any(
            one.dof >= self.dofs and value < np.inf for one, value in zip(self.restraints, values, strict=True)
        )
        bare = (self.released() if yields else self).without_spring_rows()
        restraints = tuple(replace(one, stiffness=value) for one, value in zip(bare.restraints, values, strict=True))
        return replace(bare, restraints=restraints).with_spring_rows(lambda one: one.dof < bare.dofs)

    def with_mass(self, factor: float) -> "Structure":
        """The structure with all its mass multiplied by `factor`."""
        return replace(
            self,
            mass=factor * self.mass,
            element_masses=None if self.element_masses is None else factor * self.element_masses,
            held=self.held and replace(self.held, mass=factor * self.held.mass),
        )

    def with_rows_mixed(self, mix: sparse.csr_array, owners: Integers) -> "Structure":
        """The structure whose stiffness factors are `mix` (new rows, rows) times this one's."""
        held = self.held and replace(self.held, strains=mix @ self.held.strains, stresses=mix @ self.held.stresses)
        return replace(self, strains=mix @ self.strains, stresses=mix @ self.stresses, owners=owners, held=held)

    def without_spring_rows(self) -> "Structure":
        """The structure with no spring of its restraints in its stiffness."""
        kept = np.delete(np.arange(len(self.owners)), [one.row for one in self.restraints if one.row is not None])
        bare = self.with_rows_mixed(sparse.eye_array(len(self.owners), format="csr")[kept], self.owners[kept])
        return replace(bare, restraints=tuple(replace(one, row=None) for one in self.restraints))

    def with_fixed_rows(self, strains: sparse.csr_array, stresses: sparse.csr_array) -> "Structure":
        """The structure with strains.T @ stresses added to K_fixed."""

        def below(top: sparse.csr_array, rows: sparse.csr_array | None = None) -> sparse.csr_array:
            added = sparse.csr_array((strains.shape[0], top.shape[1]) if rows is None else rows)
            return sparse.vstack([top, added], format="csr")

        return replace(
            self,
            strains=below(self.strains, strains),
            stresses=below(self.stresses, stresses),
            owners=np.append(self.owners, np.full(strains.shape[0], -1)),
            held=self.held and replace(self.held, strains=below(self.held.strains), stresses=below(self.held.stresses)),
        )

    def with_spring_rows(self, wanted: Callable[[Restraint], bool]) -> "Structure":
        """The structure in which each `wanted` restraint acts as a spring, a very stiff one if it is rigid."""
        chosen = [index for index, one in enumerate(self.restraints) if one.stiffness and wanted(one)]
        diagonal = self.strains.multiply(self.stresses).sum(axis=0)
        diagonal[diagonal <= 0] = diagonal.max()  # as across a bar, where a support holds nothing but mass
        restraints = list(self.restraints)
        for row, index in enumerate(chosen, len(self.owners)):
            one = restraints[index]
            stiffness = STIFF * float(diagonal[one.dof]) if one.stiffness == np.inf else one.stiffness
            restraints[index] = replace(one, stiffness=stiffness, row=row)
        roots = np.sqrt([restraints[index].stiffness for index in chosen])
        springs = sparse.csr_array(self.restraint_rows[chosen].multiply(roots[:, None]))
        return replace(self.with_fixed_rows(springs, springs), restraints=tuple(restraints))

    def released(self) -> "Structure":
        """The same structure on very stiff springs instead of rigid supports, so that these can yield.

        Its modes are the same to 1e-5. The degrees of freedom that were held come after the others.
        """
        if (held := self.held) is None:
            return self

        def beside(free: sparse.csr_array, columns: sparse.csr_array | None) -> sparse.csr_array:
            return sparse.hstack([free, columns], format="csr")

        return replace(
            self,
            mass=beside(sparse.vstack([self.mass, held.mass[: self.dofs].T]), held.mass),
            strains=beside(self.strains, held.strains),
            stresses=beside(self.stresses, held.stresses),
            drawn_motion=None if self.drawn_motion is None else beside(self.drawn_motion, held.drawn_motion),
            dof_names=self.dof_names + held.dof_names,
            held=None,
        ).with_spring_rows(lambda restraint: restraint.row is None)

    def with_candidate_sensors(self) -> "Structure":
        """The structure with a sensor on every translation that could take one. Present sensors keep their names."""
        present = {sensor.toml: sensor for sensor in self.placements}
        return replace(self, placements=tuple(present.get(place.toml, place) for place in self.candidates))

    def sensor_toml(self, indices: Iterable[int]) -> str:
        """The `sensors` list of a structure file that holds these of this structure's sensors."""
        chosen = [self.placements[index] for index in indices]
        lines = [f"  {{ name = {quoted(sensor.name)}, {sensor.toml} }}," for sensor in chosen]
        return "\n".join(["sensors = [", *lines, "]"])

    def save(self, path: str | Path) -> None:
        """Write a structure file, such as bridge.toml, with the matrices and geometry in bridge.matrices.npz."""
        from paraaf_keras.structures.saving import save_structure

        save_structure(self, Path(path))


def quoted(text: str) -> str:
    """A string as TOML has it."""
    return orjson.dumps(text).decode().replace("\x7f", "\\u007f")


def sparse_rows(rows: list[Mapping[int, float]], dofs: int) -> sparse.csr_array:
    """A matrix from each row's {column: value}. Columns outside it, which supports hold, are left out."""
    entries = [(row, dof, value) for row, own in enumerate(rows) for dof, value in own.items() if 0 <= dof < dofs]
    row, dof, value = np.reshape(entries, (-1, 3)).T
    return sparse.csr_array((value, (row.astype(np.int32), dof.astype(np.int32))), shape=(len(rows), dofs))


def block_diagonal(blocks: Floats) -> sparse.csr_array:
    """The matrix with `blocks` (count, rows, columns) down its diagonal."""
    count, rows, columns = blocks.shape
    matrix = sparse.bsr_array((blocks, np.arange(count), np.arange(count + 1)), (count * rows, count * columns)).tocsr()
    matrix.eliminate_zeros()
    return matrix
