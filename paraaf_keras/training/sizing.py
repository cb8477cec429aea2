"""How much network, data and training a structure gets by default."""

from dataclasses import replace

import numpy as np

from paraaf_keras.networks.presets import Preset
from paraaf_keras.simulation.twin import Twin

PAPER_SAMPLES = 12_400
SAMPLES_PER_ELEMENT = 6000
FEWEST_SAMPLES, MOST_SAMPLES = 30_000, 400_000
LEAST_STEPS = 380  # in an epoch
FIXED_NOISE_DECAY = 20_000  # over the number of samples: noise that never changes is otherwise memorised
MOST_VALUES = 200_000_000  # in the samples, labels included, so that training fits in a few GB


def sample_count(twin: Twin, preset: Preset, effort: float) -> int:
    """How many scenarios to simulate."""
    if not preset.plus:
        return max(round(PAPER_SAMPLES * effort), 1000)
    elements = len(twin.structure.element_names)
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
    preset = replace(preset, stack=layers * (width,))
    if fresh_noise or samples > 100_000:
        # Fewer samples need smaller batches, to get enough steps.
        return replace(preset, batch_size=int(np.clip(samples // LEAST_STEPS, 128, preset.batch_size)))
    epochs = max(preset.fine_tune_epochs, min(300_000 // samples, 100))
    decay = preset.decoupled_decay if twin.noise.name == "clean" else min(FIXED_NOISE_DECAY / samples, 3.0)
    return replace(preset, batch_size=64, fine_tune_epochs=epochs, decoupled_decay=decay)
