"""Making a trained model's probabilities, intervals and verdicts keep their promises, on cases that it has not seen."""

from dataclasses import replace

import numpy as np

from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.runtime.card import MOST_SLACK, MOST_SLACK_OF_TABLES, ModelCard
from paraaf_keras.simulation.twin import Twin
from paraaf_keras.training.activations import changes, estimates
from paraaf_keras.training.cards import card_of_data, card_of_twin
from paraaf_keras.training.head import calibrate_head

CASES = 6000
CONFIRMED_SHARE = 0.95  # of trained damages leave little enough for the quick test to take the network's answer
LEAST_SLACK = 1e-3


def calibrate(
    model: ParaAF,
    source: Twin | Dataset,
    *,
    held_out: Dataset | None = None,
    trained_on_gaps: bool = False,
    seed: int = 0,
) -> ModelCard:
    """The last stage: calibrate the probabilities, and store in the model all else that a verdict needs.

    With a twin that is its physics and every cause. With a data set it is tables fitted to the samples, and verdicts
    stay within their range; `held_out` are then samples that training did not see, if the data set has any that it did.
    """
    if isinstance(source, Twin):
        card = card_of_twin(source, model.preset.name)
        held_out = held_out or source.sample(CASES, np.random.default_rng([seed, 1]))
    else:
        source = source.matched_to(model.reference, model.elements)
        card = card_of_data(source, model.reference, model.preset.name)
        held_out = held_out.matched_to(model.reference, model.elements) if held_out else source
    calibrate_head(model, held_out)
    card = replace(card, trained_on_gaps=trained_on_gaps, names_elements=card.names_elements and model.regions is None)
    if card.names_elements:
        card = replace(card, limits=replace(card.limits, slack=_slack(model, card, held_out[:CASES])))
    model.metadata = card.to_metadata()
    return card


def _slack(model: ParaAF, card: ModelCard, data: Dataset) -> float:
    """What the network's right answers leave unexplained besides the noise, as a share of what they explain."""
    estimate, change = estimates(model, data), changes(model, data).astype(float)
    needed = card.screen.misfit(
        np, change, card.screen.statistics(np, change), estimate["probability"], estimate["loss_if_damaged"]
    )[-1]
    most = MOST_SLACK if card.stored_matrices else MOST_SLACK_OF_TABLES
    return float(np.clip(np.nanquantile(np.append(needed, 0), CONFIRMED_SHARE), LEAST_SLACK, most))
