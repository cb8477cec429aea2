"""The modes of any state of the structure, from the sparse matrices that travel in the model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.inference.causes import Loss, Structural
from paraaf_keras.modal.pairing import assign, close_groups, pairing_costs
from paraaf_keras.modal.types import Modes
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.solvers.exact import available_modes, eigenpairs, hertz, rigid_shift
from paraaf_keras.structures.solvers.reanalysis import Combination, Part, Reanalysis, basis_size, lowest_modes

REMEMBERED_VALUES = 5_000_000  # in the parts that were used last
ERROR_FIELDS = 48  # random patterns of element stiffness that stand for all the ways in which the model is wrong
BLUR = 0.02  # eigenvalues nearer than this count as one, whose shapes turn freely
MOST_MASS_LOST = 0.95  # of any mode's: lumping an element's mass at its ends can overstate it
SPARSE = ("strains", "stresses", "shift", "sensor_rows", "restraint_rows", "motions")


def physics_arrays(structure: Structure) -> dict[str, np.ndarray]:
    """All that `Physics` needs of a structure whose supports can yield."""
    count = min(basis_size(structure.modes), available_modes(structure))
    eigenvalues, vectors = eigenpairs(structure, None, count)
    shift, axes = rigid_shift(structure), len(structure.drawing.elements[0][0]) if structure.drawing else 1
    matrices = {
        "strains": structure.strains,
        "stresses": structure.stresses if (structure.strains != structure.stresses).nnz else None,
        "shift": shift * structure.mass if shift else None,
        "sensor_rows": structure.sensor_rows,
        "restraint_rows": structure.restraint_rows,
        "motions": structure.sensor_rows if structure.drawn_motion is None else structure.drawn_motion,
    }
    arrays = {
        "eigenvalues": eigenvalues + shift,
        "vectors": vectors if vectors.size < 1e6 else vectors.astype(np.float32),
        "owners": structure.owners,
        "element_masses": np.empty(0) if structure.element_masses is None else structure.element_masses,
        "counts": np.array([structure.rigid_modes, structure.modes, axes]),
        "eigenvalue_shift": np.array(shift),
    }
    for name, matrix in matrices.items():
        if matrix is not None:
            matrix = sparse.csr_array(matrix)
            arrays |= {f"{name}.{key}": np.asarray(getattr(matrix, key)) for key in ("data", "indices", "indptr")}
    return arrays


@dataclass(frozen=True, eq=False)
class _State:
    """Every mode of the basis, for a batch of sizes. Shapes are (batch, modes, sensors)."""

    eigenvalues: Floats
    shapes: Floats
    coordinates: Floats
    loads: Floats
    parts: Combination | None
    forces: Floats | None


class Physics:
    """A structure's response, with its intact modes moved onto the `reference`, which is the real structure's.

    No tuning makes a model's modes equal the measured ones. Putting the measured ones in their place carries the
    difference into every damaged state, also where modes mix or new ones come in.
    """

    form_error = 0.02  # of a change, as no real damage is an even loss over whole elements
    roughness = 0.33

    def __init__(self, arrays: Mapping[str, np.ndarray], reference: Modes) -> None:
        vectors, eigenvalues = arrays["vectors"].astype(float), arrays["eigenvalues"]
        matrices = {name: _matrix(arrays, name, len(vectors)) for name in SPARSE if f"{name}.data" in arrays}
        self._strains, self._stresses = matrices["strains"], matrices.get("stresses", matrices["strains"])
        self._restraints, self._motions = matrices["restraint_rows"], matrices["motions"]
        self._owners, self._element_masses = arrays["owners"], arrays["element_masses"]
        self._rigid, considered, self._axes = arrays["counts"].tolist()
        self._shift = float(arrays["eigenvalue_shift"])
        stiffness = sparse.csc_array(self._strains.T @ self._stresses + matrices.get("shift", 0))
        self._intact = Reanalysis(stiffness, matrices["sensor_rows"], eigenvalues, vectors)

        self.reference = reference
        self.anchors, turn = self._anchor(considered)
        self._readings = self._intact.readings @ turn
        lengths = np.vecdot(self._readings.T[self.anchors], reference.shapes)
        self._readings[:, self.anchors] = reference.shapes.T * lengths
        self._eigenvalues = eigenvalues @ turn**2
        anchored = self._eigenvalues.copy()
        anchored[self.anchors] = (2 * np.pi * reference.frequencies) ** 2 + self._shift
        self._transform = turn * np.sqrt(self._eigenvalues / anchored)
        self._flexibility, self._vectors = np.diag(1 / anchored), vectors @ turn
        remembered = lru_cache(max(REMEMBERED_VALUES // (6 * len(vectors)), 16))
        self._part, self._mass = remembered(self._new_part), remembered(lambda cause: cause.mass(self))

    def largest(self, cause: Structural) -> float:
        return cause.SIZES[-1]

    def interaction_error(self, sizes: Floats) -> float:
        return 0.0

    def modes(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> tuple[Floats, Floats]:
        """Frequencies (batch, modes) and shapes for nearly equal `sizes` (batch, causes), paired with `like`."""
        state = self._solve(causes, sizes)
        rows = self._paired(state, like)
        return hertz(state.eigenvalues[:, rows] - self._shift), state.shapes[:, rows]

    def model_error(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> Floats:
        """Factors (fields, entries) of how the change would differ if every element's stiffness were off by 100%.

        What such an error does to the healthy modes is in the baseline already, so only the difference counts.
        """
        return self._slopes(causes, sizes, like) - self._intact_slopes

    def elements(self, elements: Sequence[int]) -> Part:
        rows = np.concatenate([self._rows_of[element] for element in elements])
        return self._intact.part(self._strains[rows], self._stresses[rows])

    def springs(self, restraints: Sequence[int], stiffnesses: Sequence[float]) -> Part:
        rows = self._restraints[list(restraints)]
        dofs = np.unique(rows.indices)
        return self._intact.rooted(dofs, np.sqrt(stiffnesses)[:, None] * rows[:, dofs].toarray())

    def mass_at(self, motions: Sequence[int], removed: float = 0.0) -> Floats:
        """A unit mass, of which as much as `removed` can be taken off."""
        moved = self._motions[list(motions)] @ self._vectors
        return _removable(removed * moved.T @ moved) / removed if removed else moved.T @ moved

    def mass_of(self, elements: Sequence[int]) -> Floats:
        rows = 2 * self._axes * np.array(elements)[:, None] + np.arange(2 * self._axes)
        moved = self._motions[rows.ravel()] @ self._vectors
        halves = self._element_masses[list(elements)].repeat(2 * self._axes) / 2
        return _removable(moved.T * halves @ moved)

    def restrained(self) -> Floats:
        """(restraints, modes): how far each restraint moves in each reference mode, over its circular frequency."""
        return self._restraints @ self._vectors[:, self.anchors] / np.sqrt(self._eigenvalues[self.anchors])

    def moved(self) -> Floats:
        """(motions, modes): each translation in each mass-normalised reference mode."""
        return self._motions @ self._vectors[:, self.anchors]

    def _anchor(self, considered: int) -> tuple[Integers, Floats]:
        """Which intact mode is each reference mode, and the rotation that turns repeated ones onto them."""
        reference, intact = self.reference, self._intact
        first = slice(self._rigid, self._rigid + considered + 2)
        shapes = intact.readings.T[first]
        model = Modes(hertz(intact.eigenvalues[first] - self._shift), shapes, reference.sensors)
        drift = np.median(np.log(model.frequencies[_nearest(model, reference)] / reference.frequencies))
        anchors = _nearest(replace(model, frequencies=model.frequencies / np.exp(drift)), reference)
        turn = np.eye(len(intact.eigenvalues))
        for group in map(np.array, close_groups(model)):
            (slots,) = np.nonzero(np.isin(anchors, group))
            mixes = 1e-6 * np.eye(len(group))
            mixes[:, np.searchsorted(group, anchors[slots])] = np.linalg.lstsq(
                shapes[group].T, reference.shapes[slots].T
            )[0] * np.linalg.norm(shapes[group])
            left, _, right = np.linalg.svd(mixes)
            turn[np.ix_(group + self._rigid, group + self._rigid)] = left @ right
        return anchors + self._rigid, turn

    def _new_part(self, cause: Structural) -> Part | None:
        part = cause.part(self)
        return part and replace(part, modal=part.modal @ self._transform)

    def _solve(self, causes: Sequence[Structural], sizes: Floats) -> _State:
        flexibility, mass, combination, added = self._flexibility[None], None, None, None
        parts, losses = [], []
        for cause, size in zip(causes, sizes.T, strict=True):
            if part := self._part(cause):
                parts.append(part)
                losses.append(cause.stiffness_loss(size))
            if (matrix := self._mass(cause)) is not None:
                mass = (np.eye(len(matrix)) if mass is None else mass) + cause.added_mass(size)[:, None, None] * matrix
        if parts:
            combination = Combination(parts)
            added = combination.after(np.transpose(losses))
            flexibility = flexibility + added.flexibility
        eigenvalues, coordinates, loads = lowest_modes(flexibility, len(self._flexibility), mass)
        shapes = self._readings @ coordinates + (added.readings @ loads if added else 0)
        return _State(eigenvalues, shapes.mT, coordinates, loads, combination, added and added.forces)

    def _paired(self, state: _State, like: Modes) -> Integers:
        frequencies = hertz(np.maximum(state.eigenvalues[0, self._rigid :] - self._shift, 1e-30))
        rows = self._rigid + assign(pairing_costs(frequencies, state.shapes[0, self._rigid :], like), np.inf)
        for group in close_groups(self.reference):  # as for measured modes, their order says which is which
            rows[group] = np.sort(rows[group])
        return rows

    @cached_property
    def _rows_of(self) -> Sequence[Integers]:
        order = np.argsort(self._owners, kind="stable")
        return np.split(order, np.searchsorted(self._owners[order], np.arange(self._owners.max() + 1)))[1:]

    @cached_property
    def _fields(self) -> tuple[Integers, Floats]:
        """The rows in each field (fields, rows), and their signs. Elements are dealt out at random, rows of 0 pad."""
        rng, count = np.random.default_rng(0), len(self._rows_of)
        signs = np.append(rng.choice([-1.0, 1.0], count), 0)[self._owners]
        hands = np.array_split(rng.permutation(count), min(count, ERROR_FIELDS))
        fields = [np.concatenate([self._rows_of[element] for element in hand]) for hand in hands]
        padding = [(0, max(map(len, fields)) - len(rows)) for rows in fields]
        return (
            np.array([np.pad(rows, pad) for rows, pad in zip(fields, padding, strict=True)]),
            np.array([np.pad(signs[rows], pad) for rows, pad in zip(fields, padding, strict=True)]),
        )

    @cached_property
    def _intact_slopes(self) -> Floats:
        return self._slopes((), np.empty(0), self.reference)

    def _slopes(self, causes: Sequence[Structural], sizes: Floats, like: Modes) -> Floats:
        """(fields, entries): the slopes of a state's modal change, by first-order perturbation within the basis."""
        state = self._solve(causes, sizes[None])
        own, values, shapes = self._paired(state, like), state.eigenvalues[0], state.shapes[0]
        displacements, kept = self._vectors @ state.coordinates[0], np.ones(len(self._rows_of) + 1)
        if state.parts and state.forces is not None:
            local = np.hstack([part.displacements for part in state.parts.parts]) - self._vectors @ state.parts.modal.T
            displacements += local @ (state.forces[0] @ state.loads[0])
        for cause, size in zip(causes, sizes, strict=True):
            if isinstance(cause, Loss):
                kept[list(cause.elements)] = 1 - size
        rows, signs = self._fields
        weighted = (self._stresses @ displacements[:, own])[rows] * (signs * kept[self._owners[rows]])[..., None]
        coupling = weighted.mT @ (self._strains @ displacements)[rows]
        gaps = values[own, None] - values
        turns = (coupling * (gaps / (gaps**2 + (BLUR * values[own, None]) ** 2))) @ shapes
        lengths = np.copysign(np.linalg.norm(shapes[own], axis=1), np.vecdot(shapes[own], np.nan_to_num(like.shapes)))
        units = shapes[own] / (lengths[:, None] + 1e-300)
        turns = (turns - np.vecdot(turns, units)[..., None] * units) / (lengths[:, None] + 1e-300)
        ratios = coupling[:, np.arange(len(own)), own] / (2 * values[own])
        return np.hstack([ratios, turns.reshape(len(rows), -1)])


def _removable(mass: Floats) -> Floats:
    shares, directions = np.linalg.eigh(mass)
    return directions * np.minimum(shares, MOST_MASS_LOST) @ directions.T


def _nearest(model: Modes, reference: Modes) -> Integers:
    return assign(pairing_costs(model.frequencies, model.shapes, reference), np.inf)


def _matrix(arrays: Mapping[str, np.ndarray], name: str, columns: int) -> sparse.csr_array:
    data, indices, pointers = (arrays[f"{name}.{key}"] for key in ("data", "indices", "indptr"))
    return sparse.csr_array((data, indices, pointers), shape=(len(pointers) - 1, columns))
