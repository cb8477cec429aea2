"""What a verdict needs besides the network, from a twin or from a labelled data set."""

from dataclasses import replace
from functools import partial

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.inference import priors, tabulation
from paraaf_keras.inference.catalogue import structural_causes
from paraaf_keras.inference.causes import Cause
from paraaf_keras.inference.healthy import HealthyState, learn_healthy_state
from paraaf_keras.inference.physics import Physics, physics_arrays
from paraaf_keras.inference.tables import Tables
from paraaf_keras.modal.change import apply_change, modal_change
from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime.baselines import with_margin
from paraaf_keras.runtime.card import MOST_SLACK, ModelCard, encoded
from paraaf_keras.simulation.layout import single_changes
from paraaf_keras.simulation.twin import Twin

FITTED_SAMPLES = 50_000
NOISE_SAMPLES = 400  # the least damaged ones, in which the tables leave little but noise


def card_of_twin(twin: Twin, preset: str) -> ModelCard:
    """With every cause that the structure can have, and its matrices."""
    structure, released = twin.structure, twin.structure.released()
    arrays = physics_arrays(released)
    physics = Physics(arrays, twin.reference)
    causes, tables = tabulation.from_physics(
        structural_causes(released, physics), physics, twin.reference, structure.max_loss, partial(single_changes, twin)
    )
    card = replace(
        _card(structure.name, preset, structure.element_names, twin.healthy, causes, tables),
        geometry=structure.geometry,
        max_loss=structure.max_loss,
        stored_matrices=encoded(arrays, compress=True),
        names_elements=len(np.unique(twin.regions)) == len(twin.regions) and bool(tables.curvature.size),
    )
    return with_margin(card, twin.baseline)


def card_of_data(data: Dataset, reference: Modes, preset: str) -> ModelCard:
    """With tables fitted to the samples, which are in the reference's order, and the noise that they leave."""
    data = data[:FITTED_SAMPLES].dense()
    changes = modal_change(data.frequencies, data.mode_shapes, reference)
    complete = ~np.isnan(changes).any(axis=1)
    losses = data.stiffness_loss[complete].astype(float)
    if len(losses) <= 2 * losses.shape[1]:
        raise InputError(
            f"the data set has {len(losses)} samples without gaps, and verdicts on {losses.shape[1]} elements "
            f"need over {2 * losses.shape[1]}"
        )
    linear, quadratic, left = tabulation.fitted_terms(changes[complete], losses)
    slightest = np.argsort(np.abs(losses).sum(axis=1), kind="stable")[:NOISE_SAMPLES]
    cases = [Modes(*apply_change(change, reference), reference.sensors) for change in left[slightest]]
    learnt = learn_healthy_state(cases, reference, patterns=linear)
    # The samples come from a model, so they are no baseline of a real structure.
    healthy = replace(learnt, cases=0, lasting=0.0, reference=replace(reference, turning=learnt.reference.turning))
    causes, tables = tabulation.from_terms(linear, quadratic, float(losses.max()), healthy.reference)
    names = tuple(f"element {number}" for number in range(1, len(linear) + 1))
    return _card("data set", preset, names, healthy, causes, tables)


def _card(
    name: str, preset: str, elements: tuple[str, ...], healthy: HealthyState, causes: list[Cause], tables: Tables
) -> ModelCard:
    limits = tabulation.calibrated_screen(healthy, tables).limits
    limits = replace(limits, slack=MOST_SLACK, not_as_drawn=priors.not_as_drawn(len(elements)))
    stored = [cause.to_metadata() for cause in causes]
    return ModelCard(name, preset, elements, None, tables.max_loss, healthy, tables, limits, stored, None)
