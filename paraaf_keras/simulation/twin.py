"""What a model is trained for: a structure, its healthy state and its noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.modal.baseline import UNIFORM_LIMIT, difference_noise, learn_noise, make_baseline
from paraaf_keras.modal.change import apply_change, modal_change, signed_like
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.evidence import HEALTHY_DRAWS, Evidence, flexibility
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import pair_batch
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.simulation.datasets import Campaign
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Simulator, change_per_loss, named_noise
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.modes import compute_modes
from paraaf_keras.structures.updating import Tuning, tune

MAX_ENTRIES = 4000  # of a modal change: tables of this size squared go into the model file
HEALTHY_WORK = 6_000_000  # cases times degrees of freedom, to set the thresholds
HEALTHY_SHARE = 0.06
MODEL_ERROR = 0.06  # scatter of element stiffness that stands for all that tuning leaves wrong, masses included


@dataclass(frozen=True, eq=False)
class Twin:
    """Simulates what the sensors of one real structure would measure."""

    structure: Structure  # tuned to the baseline, if there is one
    simulator: Simulator
    reference: Modes  # the baseline's mean, else the intact model
    noise: Noise  # of one measurement's change from the reference
    uniform_limit: float = UNIFORM_LIMIT
    baseline_cases: int = 0
    model_error: float = 0.0
    tuning: Tuning | None = None
    scheduler: str | None = None

    @classmethod
    def of(
        cls,
        structure: Structure,
        noise: str = "field",
        baseline: Sequence[Modes | BadCase] | None = None,
        scheduler: str | None = None,
    ) -> "Twin":
        """The structure is tuned to a `baseline`, whose scatter replaces `field` noise if it has enough cases."""
        if structure.modes * (len(structure.sensors) + 1) > MAX_ENTRIES:
            raise InputError(
                f"{structure.name} has {structure.modes} modes at {len(structure.sensors)} sensors, over the limit of "
                f"{MAX_ENTRIES:,} measured values: use fewer of either"
            )
        if baseline is None:
            levels = named_noise(structure, noise)
            simulator = Simulator.of(structure, levels)
            return cls(structure, simulator, simulator.reference, levels, scheduler=scheduler)

        tuning = tune(structure, make_baseline(baseline, compute_modes(structure)).modes)
        healthy = make_baseline(baseline, compute_modes(tuning.structure))  # tuning can change the order of the modes
        structure, levels = tuning.structure, named_noise(tuning.structure, noise)
        if noise == "field":
            levels = learn_noise(healthy, change_per_loss(structure, healthy.modes), levels)
        levels = levels.scaled(difference_noise(1, len(baseline)))
        simulator = Simulator.of(structure, levels)
        simulator = replace(simulator, reference=signed_like(simulator.reference, healthy.modes))
        return cls(
            structure,
            simulator,
            healthy.modes,
            levels,
            healthy.uniform_limit,
            len(baseline),
            MODEL_ERROR,
            tuning,
            scheduler,
        )

    @property
    def _scatter_alone(self) -> Noise:
        return replace(self.noise.scaled(0), stiffness=self.noise.stiffness)

    def sample(self, count: int, rng: np.random.Generator, *, measured: bool = True) -> Dataset:
        """Random scenarios, some healthy. Unless `measured`, they hold the scatter of stiffness and no other noise."""
        noise = self.noise if measured else self._scatter_alone
        losses = draw_losses(self.structure, "random", count, HEALTHY_SHARE, rng)
        data = Campaign(self.simulator, noise, self.model_error, self.scheduler).measure(losses, rng)
        return self.rebased(replace(data, stiffness_loss=losses.astype(np.float32)), self.simulator.reference)

    def rebased(self, data: Dataset, intact: Modes) -> Dataset:
        """Samples simulated on a model whose healthy modes are `intact`, as the same changes from the baseline."""
        if not self.baseline_cases:
            return data
        frequencies, shapes = pair_batch(intact.frequencies[None], intact.shapes[None], self.reference)
        intact = signed_like(replace(intact, frequencies=frequencies[0], shapes=shapes[0]), self.reference)
        change = modal_change(data.frequencies, data.mode_shapes, intact)
        frequencies, shapes = apply_change(change, self.reference)
        return replace(data, frequencies=frequencies, mode_shapes=shapes)

    def evidence(self) -> Evidence:
        """The tests on this twin's measurements, from each element's damage at half and all of the largest loss."""
        max_loss, elements = self.structure.max_loss, len(self.structure.element_names)
        half, full = (
            modal_change(*self.simulator.solve(1 - loss * np.eye(elements)), self.simulator.reference)
            / flexibility(loss)
            for loss in (max_loss / 2, max_loss)
        )
        quadratic = (full - half) / (flexibility(max_loss) - flexibility(max_loss / 2))
        linear = half - flexibility(max_loss / 2) * quadratic
        count = int(np.clip(HEALTHY_WORK // self.structure.dofs, 2000, HEALTHY_DRAWS))
        intact = np.broadcast_to(0.0, (count, elements))
        data = Campaign(self.simulator, self._scatter_alone).measure(intact, np.random.default_rng(0))
        healthy = modal_change(data.frequencies, data.mode_shapes, self.simulator.reference)
        return Evidence.of(self.reference, self.noise, healthy, linear, quadratic, max_loss, self.uniform_limit)
