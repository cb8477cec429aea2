"""What a model is trained for: a structure, and what its sensors measure when it is healthy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.inference.causes import flexibility
from paraaf_keras.inference.healthy import HealthyState, learn_healthy_state
from paraaf_keras.inference.healthy.tracking import evenly
from paraaf_keras.inference.likelihood import MODEL_ERROR
from paraaf_keras.modal.change import align, apply_change, modal_change
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.noise import Noise
from paraaf_keras.modal.pairing import pair_batch
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.simulation import datasets
from paraaf_keras.simulation.intact import Intact
from paraaf_keras.simulation.noises import named_noise
from paraaf_keras.simulation.regions import MOST_REGIONS, find_regions, whitened, worth_damaging
from paraaf_keras.simulation.scenarios import draw_losses
from paraaf_keras.simulation.simulator import Losses, Simulator
from paraaf_keras.structures.diagnosis import checked_tuning
from paraaf_keras.structures.model import Structure
from paraaf_keras.structures.updating import Tuning, at_sensors

MAX_ENTRIES = 4000  # of a modal change, as the work on one grows with their square
HEALTHY_SHARE = 0.06
TUNING_CASES = 200  # spread over the baseline; their mean is far more certain than any model


@dataclass(frozen=True, eq=False)
class Twin:
    """Simulates what the sensors of one real structure would measure."""

    intact: Intact  # the model, tuned to the baseline if there is one
    healthy: HealthyState  # learnt from the baseline, else assumed
    model_error: float = 0.0
    tuning: Tuning | None = None
    scheduler: str | None = None
    baseline: tuple[Modes, ...] = ()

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
            intact = Intact.of(structure).without_split_pair()
            healthy = HealthyState.assumed(intact.modes, named_noise(intact, noise), intact.patterns)
            return cls(intact, healthy, scheduler=scheduler)

        tuning = checked_tuning(structure, _typical_modes(baseline, structure))
        lacking = "the baseline has no mode like it"
        intact = Intact.of(tuning.structure)
        intact = intact.only(np.flatnonzero(np.isfinite(tuning.measured[intact.used])), lacking)
        healthy = learn_healthy_state(baseline, intact.modes, named_noise(intact, noise), intact.patterns)
        intact = intact.only(healthy.kept, lacking).turned_onto(healthy.reference)
        if noise != "field":
            levels = named_noise(intact, noise).scaled(np.sqrt(1 + 1 / healthy.cases))
            stated = HealthyState.assumed(healthy.reference, levels, intact.patterns)
            healthy = replace(healthy, noise=levels, deviations=stated.deviations, scatter=stated.scatter, tail=np.inf)
        cases = tuple(case for case in baseline if isinstance(case, Modes))
        return cls(intact, healthy, MODEL_ERROR, tuning, scheduler, cases)

    @property
    def structure(self) -> Structure:
        return self.intact.structure

    @property
    def reference(self) -> Modes:
        """The healthy modes that are used: the baseline's, else the model's."""
        return self.healthy.reference

    @property
    def used_modes(self) -> Integers:
        """Which of the structure's ascending modes, from 0, the reference holds."""
        return self.intact.used

    @property
    def skipped_modes(self) -> Mapping[int, str]:
        """The other modes by number, from 1, each with the reason."""
        return self.intact.skipped

    @property
    def patterns(self) -> Floats:
        """(elements, entries): the slope of the modal change to each element's loss."""
        return self.intact.patterns

    @property
    def noise(self) -> Noise:
        return self.healthy.noise

    @property
    def baseline_cases(self) -> int:
        return self.healthy.cases

    @property
    def regions(self) -> Integers:
        """(elements,): each element's region, from 0. In a small structure each has its own."""
        return self._regions[0]

    @cached_property
    def _regions(self) -> tuple[Integers, Integers]:
        """With the elements that samples damage."""
        every, largest = np.arange(len(self.structure.element_names)), self.structure.max_loss
        if len(every) <= MOST_REGIONS:
            return every, every
        signals = whitened(self.patterns, self.healthy.expect())
        signals *= flexibility(largest)  # as in a member that nothing relieves
        return find_regions(signals), worth_damaging(signals)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator.of(self.intact, self.noise)

    def sample(self, count: int, rng: np.random.Generator, *, measured: bool = True) -> Dataset:
        """Random scenarios, some healthy. Unless `measured`, they have no noise, and their losses are sparse."""
        losses = draw_losses(self.structure, "random", count, HEALTHY_SHARE, rng, among=self._regions[1])
        data, losses = self.measure(losses, rng, measured=measured), losses.astype(np.float32)
        return replace(data, stiffness_loss=datasets.labels(losses) if measured else losses)

    def measure(self, losses: Losses, rng: np.random.Generator, *, measured: bool = True) -> Dataset:
        """One measurement for each row of `losses` (cases, elements), with the noise of the healthy state."""
        if measured and self.noise.stiffness and not self.baseline_cases:
            # Scatter acts more strongly on a damaged structure. With a baseline, the model's error covers that.
            return datasets.measure(self.simulator, self.noise, losses, rng, self.scheduler)
        # Without a baseline nothing says how the weather moves the structure, so it is left out.
        healthy = self.healthy if self.baseline_cases else replace(self.healthy, uniform_limit=0.0)
        work = partial(_measure, self.simulator, healthy, self.model_error, measured and self.noise.name != "clean")
        modes = datasets.in_chunks(work, losses, rng, self.scheduler)
        return Dataset(*modes, cast(Floats, losses), self.reference.sensors, self.noise.name)

    def rebased(self, data: Dataset, intact: Modes) -> Dataset:
        """Samples simulated on a model whose healthy modes are `intact`, as the same changes from the baseline."""
        if not self.baseline_cases:
            return data
        frequencies, shapes = pair_batch(intact.frequencies[None], intact.shapes[None], self.reference)
        intact = replace(self.reference, frequencies=frequencies[0], shapes=align(shapes[0], self.reference.shapes))
        frequencies, shapes = apply_change(modal_change(data.frequencies, data.mode_shapes, intact), self.reference)
        return replace(data, frequencies=frequencies, mode_shapes=shapes)


def _typical_modes(baseline: Sequence[Modes | BadCase], structure: Structure) -> Modes:
    """The baseline's own modes, found without the model, which may be far off. NaN where no case has an entry."""
    cases = [baseline[case] for case in evenly(len(baseline), TUNING_CASES)]
    typical = learn_healthy_state(
        [at_sensors(one, structure) if isinstance(one, Modes) else one for one in cases]
    ).reference
    return replace(typical, shapes=np.where(typical.shapes == 0, np.nan, typical.shapes))


def _measure(
    simulator: Simulator,
    healthy: HealthyState,
    model_error: float,
    noisy: bool,
    losses: Losses,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    changes = simulator.changes(losses, 0.0, model_error, rng)
    if noisy:
        changes += healthy.sample(len(changes), rng)
    frequencies, shapes = apply_change(changes, healthy.reference)
    # Noise-free samples are the many that training holds. The noise that it adds dwarfs the rounding of float32.
    return frequencies, shapes if noisy or healthy.noise.name == "clean" else shapes.astype(np.float32)
