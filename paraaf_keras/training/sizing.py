"""How much network, data and training a structure gets by default."""

from dataclasses import replace

import numpy as np

from paraaf_keras.networks.presets import Preset
from paraaf_keras.simulation.twin import Twin

PAPER_SAMPLES = 12_400
SAMPLES_PER_ELEMENT = 6000
FEWEST_SAMPLES, MOST_SAMPLES = 30_000, 400_000
MOST_VALUES = 200_000_000  # in the samples, labels included, so that training fits in a few GB
NOISE_FREE_EFFORT = 2  # times the samples, and times the epochs: without noise there is no limit to stop at


def sample_count(twin: Twin, preset: Preset, effort: float) -> int:
    """How many scenarios to simulate."""
    if not preset.plus:
        return max(round(PAPER_SAMPLES * effort), 1000)
    elements = len(twin.structure.element_names)
    effort *= NOISE_FREE_EFFORT if twin.noise.name == "clean" else 1
    wanted = effort * np.clip(SAMPLES_PER_ELEMENT * elements, FEWEST_SAMPLES, MOST_SAMPLES)
    return int(
        np.clip(wanted, 2000, MOST_VALUES // (elements + twin.reference.frequencies.size + twin.reference.shapes.size))
    )


def sized(preset: Preset, twin: Twin, samples: int, fresh_noise: bool) -> Preset:
    """`para-af-plus` for this many elements and training samples. The paper's presets stay as they are."""
    if not preset.plus:
        return preset
    elements = len(twin.structure.element_names)
    width, layers = (
        (96, 3) if elements <= 10 else (160, 3) if elements <= 30 else (192, 4) if elements <= 150 else (384, 3)
    )
    epochs = preset.fine_tune_epochs * (NOISE_FREE_EFFORT if twin.noise.name == "clean" and fresh_noise else 1)
    preset = replace(preset, stack=layers * (width,), fine_tune_epochs=epochs)
    if fresh_noise or samples > 100_000:
        return preset
    return replace(preset, batch_size=64, fine_tune_epochs=max(epochs, min(300_000 // samples, 100)))
