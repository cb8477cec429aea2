"""Modes of a damaged structure, as its sensors would measure them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.change import modal_change
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import pair_batch
from paraaf_keras.modal.types import Modes
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.structures.solvers import Solver, make_low_rank_solver, make_solver
from paraaf_keras.structures.solvers.exact import hertz
from paraaf_keras.structures.solvers.low_rank import FIELDS, LowRankSolver

SPARE_MODES = 2  # solved beyond the last, if damage could bring them below it
SOLVER_SHARE = 0.05  # the solver's worst error over the noise
LOW_RANK_MARGIN = 4  # its errors are a small share of each case's own change, so the typical one is far below the worst
CLEAN_TOLERANCE = 1e-7
CASES_PER_BUILD = 25  # share one draw of model error

Losses: TypeAlias = Floats | sparse.csr_array  # (cases, elements)


@dataclass(frozen=True)
class Simulator:
    """A structure's solver, with modes that keep the identity they have in `reference`, the intact state."""

    reference: Modes
    solver: Solver | LowRankSolver
    faint: float = 0.0  # a shape that is read less strongly is not one of the reference's, however like it

    @classmethod
    def of(cls, intact: Intact, noise: Noise) -> "Simulator":
        """A simulator whose solver's error is well under `noise`."""
        reference, count = intact.modes, _modes_to_solve(intact)
        # The tolerance is on the length of a shape's error, and ten times that of a frequency's.
        typical = np.median(noise.deviations(reference)) * np.sqrt(max(len(reference.sensors), 1))
        tolerance = float(np.clip(min(SOLVER_SHARE * typical, noise.frequency.min()), CLEAN_TOLERANCE, 1e-3))
        faint = np.linalg.norm(intact.expansion.readings[intact.used], axis=1).min() / 3
        solver = make_low_rank_solver(intact.structure, count, LOW_RANK_MARGIN * tolerance)
        return cls(reference, solver or make_solver(intact.structure, count, tolerance), float(faint))

    def changes(self, losses: Losses, scatter: float, model_error: float, rng: np.random.Generator) -> Floats:
        """(cases, entries): the modal change after `losses`, with element stiffnesses scattered anew for each case.

        With a `model_error`, each case happens to a structure whose elements differ that much from the model's, and is
        seen as a change from that structure's own healthy state, as it is through a baseline.
        """
        count, width = losses.shape[0], FIELDS if isinstance(self.solver, LowRankSolver) else losses.shape[1]
        logs = scatter * rng.standard_normal((count, width)) if scatter else None
        if not model_error:
            return self._change(*self._solve(losses, logs, 0.0, rng))
        builds = model_error * rng.standard_normal((count // CASES_PER_BUILD + 1, width))
        build_of = np.arange(count) // CASES_PER_BUILD
        healthy = self._change(*self._solve(sparse.csr_array((len(builds), losses.shape[1])), builds, 0.0, rng))
        logs = builds[build_of] + (0 if logs is None else logs)
        return self._change(*self._solve(losses, logs, model_error, rng)) - healthy[build_of]

    def _solve(
        self, losses: Losses, logs: Floats | None, error: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """`logs` vary the stiffness: each element's own, or for a low-rank solver, along each of its sampled fields."""
        rows = sparse.csr_array(losses)
        if isinstance(self.solver, LowRankSolver):
            return self.solver(rows, logs, error, rng)
        return self.solver((1 - rows.toarray()) * (1 if logs is None else np.exp(logs)))

    def _change(self, frequencies: Floats, shapes: Floats) -> Floats:
        unseen = np.vecdot(shapes, shapes) < self.faint**2
        unseen &= (~unseen).sum(axis=1, keepdims=True) >= len(self.reference.frequencies)
        frequencies[unseen] *= 1e3  # out of every mode's reach
        return modal_change(*pair_batch(frequencies, shapes, self.reference), self.reference)


def _modes_to_solve(intact: Intact) -> int:
    """Up to the last mode that is used, and the next ones if they could cross it and the sensors could tell."""
    structure, last = intact.structure, int(intact.used.max())
    if len(structure.sensors) < 2:
        return last + 1
    frequencies = hertz(intact.expansion.eigenvalues[structure.rigid_modes :][: last + 1 + SPARE_MODES])
    return int((frequencies * np.sqrt(1 - structure.max_loss) < frequencies[last]).sum())
