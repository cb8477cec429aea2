"""How much data and training a network gets, where its preset leaves that open."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.presets import Preset

if TYPE_CHECKING:
    from paraaf_keras.networks.model import ParaAF

SAMPLES_PER_OUTPUT = 4000
FEWEST_SAMPLES, MOST_SAMPLES = 30_000, 250_000
MOST_VALUES = 200_000_000  # in the samples, labels included, so that training fits in a few GB
HELD_OUT, HELD_OUT_VALUES = 15_000, 4_000_000
LEAST_STEPS = 120  # in an epoch
FEWEST_EPOCHS, MOST_EPOCHS, DECAY = 12, 24, 0.03
MOST_WORK = 2_000_000_000  # measured values that fine-tuning reads, over all epochs
RATE, FIXED_NOISE_RATE = 6e-3, 1.5e-3
FIXED_NOISE_DECAY = 20_000  # over the number of samples: noise that never changes is otherwise memorised


class Schedule(NamedTuple):
    batch_size: int
    fine_tune_epochs: int
    decoupled_decay: float
    learning_rate: float


def sample_count(model: "ParaAF", effort: float = 1.0) -> int:
    """How many scenarios `train` simulates for this model."""
    preset, outputs, entries = model.preset, model.head.units, sum(model.input_widths.values())
    if preset.samples:
        return max(round(preset.samples * effort), 1000)
    wanted = effort * np.clip(SAMPLES_PER_OUTPUT * outputs, FEWEST_SAMPLES, MOST_SAMPLES)
    return int(np.clip(wanted, 2000, MOST_VALUES // (outputs + entries)))


def held_out_count(samples: int, elements: int) -> int:
    """How many test cases to simulate beside so many for training."""
    return min(HELD_OUT, samples // 4, HELD_OUT_VALUES // elements)


def schedule(preset: Preset, training: Dataset, fresh_noise: bool) -> Schedule:
    """The preset's own settings, and for those that it leaves open, ones that suit these samples."""
    samples = len(training)
    if fresh_noise or samples > 100_000:
        # Fewer samples need smaller batches, to get enough steps.
        epochs = np.clip(
            MOST_WORK // (training.frequencies.size + training.mode_shapes.size), FEWEST_EPOCHS, MOST_EPOCHS
        )
        usual = Schedule(int(np.clip(samples // LEAST_STEPS, 128, 2048)), int(epochs), DECAY, RATE)
    else:
        noisy = min(FIXED_NOISE_DECAY / samples, 3.0), FIXED_NOISE_RATE
        decay, rate = (DECAY, RATE) if training.noise == "clean" else noisy
        usual = Schedule(128, max(FEWEST_EPOCHS, min(200_000 // samples, 40)), decay, rate)
    return usual._replace(**{name: value for name in usual._fields if (value := getattr(preset, name)) is not None})
