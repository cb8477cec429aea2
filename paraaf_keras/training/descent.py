"""One fit of one part of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras

from paraaf_keras.modal.dataset import Dataset
from paraaf_keras.networks.corruption import Corruption
from paraaf_keras.networks.fitting import fit
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.networks.optimizer import Soap
from paraaf_keras.networks.regression import Objective, squared_distance
from paraaf_keras.progress import progress
from paraaf_keras.training.sizing import schedule

Callbacks = Sequence[keras.callbacks.Callback]
Histories = dict[str, dict[str, list[float]]]  # fit -> "loss", "error", "val_loss", "val_error" -> a value an epoch

STEPS_PER_TURN = 64  # of the optimiser's axes
FEW_STEPS = 700  # too few to repay XLA's compilation


@dataclass(frozen=True)
class Descent:
    """How a stage's fits run. Each ends on the weights of its best epoch on the validation set."""

    epochs: int
    batch_size: int
    learning_rate: float
    decay: float
    seed: int
    callbacks: Callbacks = ()
    turning: bool = False  # see `Soap`: it takes longer to compile, and far fewer steps

    @classmethod
    def of(
        cls,
        model: ParaAF,
        training: Dataset,
        corruption: Corruption | None,
        epochs: int,
        callbacks: Callbacks,
        turning: bool = False,
    ) -> "Descent":
        batch_size, _, decay, rate = schedule(model.preset, training, corruption is not None)
        return cls(epochs, batch_size, rate, decay, model.seed, callbacks, turning)

    def run(
        self,
        label: str,
        network: keras.Model,
        training: tuple[Any, Any],
        validation: tuple[Any, Any],
        objective: Objective | None = None,
    ) -> Histories:
        """Fit `network` to the objective, or by the squared distance."""
        steps = self.epochs * max(len(training[1]) // self.batch_size, 1)
        optimizer = Soap(self.learning_rate, steps, self.decay, self.turning)
        loss, error, weight = objective[2:] if objective else (squared_distance, squared_distance, 1.0)
        network.compile(optimizer, loss, weight, metrics=[keras.metrics.MeanMetricWrapper(error, name="error")])
        # Penalties enter the loss, so the best epoch is judged on the error itself.
        best = keras.callbacks.EarlyStopping("val_error", mode="min", patience=self.epochs, restore_best_weights=True)
        with progress(None, label, self.epochs) as bar:
            ticks = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: bar.update())
            history = fit(
                network,
                *training,
                epochs=self.epochs,
                batch_size=self.batch_size,
                validation_data=validation,
                callbacks=[best, ticks, *self.callbacks],
                seed=self.seed,
                every=(STEPS_PER_TURN, optimizer.turn_axes) if self.turning else None,
                jit_compile=steps > FEW_STEPS,
            )
        return {label: history.history}
