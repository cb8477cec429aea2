"""Modes after a change to a few parts of a structure, at a cost that does not grow with the structure.

A part's stiffness is W'W, with few rows in W. When it loses a share l, Woodbury's identity gives the new flexibility
exactly, however severe the loss: F + F W' inv(1 / l - W F W') W F. The inertia is kept in the lowest intact modes,
which is the only approximation, so the eigenproblem is as small as their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.structures.solvers.exact import factorise

KRYLOV_STEPS = 3
RANK_TOLERANCE = 1e-12


def basis_size(modes: int) -> int:
    """How many intact modes keep the lowest `modes` of a damaged state well within measurement noise."""
    return 2 * modes + 16


@dataclass(frozen=True, eq=False)
class Part:
    """A stiffness W'W, with how the intact structure yields to it."""

    dofs: Integers
    root: Floats  # (rank, dofs touched): W
    modal: Floats  # (rank, basis): W F M Φ
    displacements: Floats  # (all dofs, rank): F W'
    readings: Floats  # (sensors, rank): what the sensors read of the share of F W' that the basis lacks


class Yielding(NamedTuple):
    """What some losses (batch, parts) add to the displacements under the basis's inertia loads."""

    flexibility: Floats  # (batch, basis, basis): in the basis
    readings: Floats  # (batch, sensors, basis): at the sensors, outside the basis
    forces: Floats  # (batch, rank, basis): the forces, on the parts' rows, that stand in for the losses


@dataclass(frozen=True, eq=False)
class Reanalysis:
    """An intact structure and its lowest modes. `stiffness` is definite: a free structure's includes its shift."""

    stiffness: sparse.csc_array
    sensor_rows: sparse.csr_array
    eigenvalues: Floats  # (basis,), of `stiffness`
    vectors: Floats  # (dofs, basis), mass-normalised

    @cached_property
    def factors(self) -> SuperLU:
        return factorise(self.stiffness)

    @cached_property
    def readings(self) -> Floats:
        """(sensors, basis)."""
        return self.sensor_rows @ self.vectors

    def part(self, strains: sparse.csr_array, stresses: sparse.csr_array) -> Part:
        """The part whose stiffness is strains.T @ stresses."""
        dofs = np.union1d(strains.indices, stresses.indices)
        if len(dofs) > 4 * len(self.eigenvalues):
            root = self._projected_root(sparse.csr_array(strains.T @ stresses))[:, dofs]
        else:
            root = _root(strains[:, dofs].toarray().T @ stresses[:, dofs].toarray())
        return self.rooted(dofs, root)

    def rooted(self, dofs: Integers, root: Floats) -> Part:
        """The part whose stiffness is root.T @ root on `dofs`."""
        loads = np.zeros((len(self.vectors), len(root)))
        loads[dofs] = root.T
        modal, displacements = root @ self.vectors[dofs] / self.eigenvalues, self.factors.solve(loads)
        return Part(dofs, root, modal, displacements, self.sensor_rows @ displacements - self.readings @ modal.T)

    def _projected_root(self, stiffness: sparse.csr_array) -> Floats:
        """Few rows for a large part: its stiffness on the intact modes, and on what its loss would add to them."""
        blocks = [self.vectors]
        for _ in range(KRYLOV_STEPS):
            added = self.factors.solve(stiffness @ blocks[-1][:, : len(self.eigenvalues) // 2])
            blocks.append(added / (np.linalg.norm(added, axis=0) + 1e-300))
        trial = np.linalg.qr(np.hstack(blocks))[0]
        forces = stiffness @ trial
        energies, mixes = np.linalg.eigh(trial.T @ forces)
        kept = energies > RANK_TOLERANCE * energies[-1]
        return (forces @ (mixes[:, kept] / np.sqrt(energies[kept]))).T


class Combination:
    """Parts that change together."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._owners = np.repeat(np.arange(len(parts)), [len(part.root) for part in parts])
        self._coupling = np.block([[one.root @ other.displacements[one.dofs] for other in parts] for one in parts])
        self.modal = np.vstack([part.modal for part in parts])
        self._readings = np.hstack([part.readings for part in parts])

    def after(self, losses: Floats) -> Yielding:
        """`losses` is (batch, parts). A negative loss adds that multiple of the part's stiffness."""
        return yielding(losses[:, self._owners], self._coupling, self.modal, self._readings)


def yielding(losses: Floats, coupling: Floats, modal: Floats, readings: Floats) -> Yielding:
    """Woodbury's identity, for a loss (batch, rank) on each row of W. `coupling` is W F W'; all may have the batch."""
    losses = losses[..., None]
    forces = np.linalg.solve(np.eye(losses.shape[1]) - losses * coupling, losses * modal)
    return Yielding(modal.mT @ forces, readings @ forces, forces)


def lowest_modes(flexibility: Floats, count: int, mass: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues (batch, count), and coordinates in the basis (batch, basis, count) of the modes and of their loads.

    `flexibility` and `mass` are (batch, basis, basis); the intact mass is the identity.
    """
    root = None if mass is None else np.linalg.cholesky(mass)
    values, vectors = np.linalg.eigh(flexibility if root is None else root.mT @ flexibility @ root)
    eigenvalues, vectors = 1 / values[:, : -count - 1 : -1], vectors[..., : -count - 1 : -1]
    loads = (vectors if root is None else root @ vectors) * eigenvalues[:, None]
    return eigenvalues, vectors if root is None else flexibility @ loads, loads


def _root(stiffness: Floats) -> Floats:
    """W, with as many rows as the rank. Scaling first puts translations and rotations on one footing."""
    scale = np.sqrt(np.maximum(stiffness.diagonal(), 1e-300))
    energies, shapes = np.linalg.eigh(stiffness / scale / scale[:, None])
    kept = energies > RANK_TOLERANCE * energies[-1]
    return (shapes[:, kept] * np.sqrt(energies[kept])).T * scale
