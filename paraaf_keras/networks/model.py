"""Para-AF and its relatives, as a Keras functional model with named parts."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import keras
import numpy as np
import orjson

from paraaf_keras.arrays import Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import unit_shapes
from paraaf_keras.modal.types import Modes
from paraaf_keras.networks.backend import require_tensorflow
from paraaf_keras.networks.penalties import KLSparsity, WeightDecay
from paraaf_keras.networks.preprocessing import Gaps, ModalChange, Scaling
from paraaf_keras.networks.presets import DEFAULT_PRESET, Preset, get_preset
from paraaf_keras.networks.regression import DamageHead, ResidualBlock

FORMAT_VERSION = 2
SEEDS = 2**30


@keras.saving.register_keras_serializable("paraaf_keras")
class ParaAF(keras.Model):
    """A model from `frequencies` and `mode_1` ... `mode_N` to the stiffness loss (batch, elements).

    `reference` is the healthy state. `regions` numbers each element's region, where the network is to tell only those
    apart. `seed` fixes the first weights and the order of training; without it, `keras.utils.set_random_seed` does.
    `metadata` is plain JSON, filled by `calibrate`, that is saved with the model and goes into its ONNX file.

    Its parts, in the order that a measurement meets them:

    - `change`: the modes' change from the reference
    - `scaling`: each input to [0, 1], or whitened
    - `encoders`: by level, then by branch. The frequencies and each shape have a branch; a serial preset has one.
    - `shortcut` and `gaps`, or None: further inputs of the stack
    - `stack`: the regression layers
    - `head`: the estimate, with probabilities and intervals
    """

    def __init__(
        self,
        reference: Modes,
        elements: int,
        preset: str | Preset = DEFAULT_PRESET,
        regions: Sequence[int] | Integers | None = None,
        seed: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        require_tensorflow()
        if np.isnan(reference.shapes).any() or not len(reference.frequencies):
            raise InputError("the reference needs at least one mode, with a value at every sensor")
        if regions is not None and len(regions) != elements:
            raise InputError(f"expected a region for each of {elements} elements, got {len(regions)}")
        self.reference = reference = _with_unit_shapes(reference)
        self.elements, self.preset = int(elements), get_preset(preset)
        self.seed = random.randrange(SEEDS) if seed is None else int(seed)
        self.metadata = dict(metadata or {})

        modes, sensors = reference.shapes.shape
        widths, seeds = self.input_widths, iter(np.random.default_rng(self.seed).integers(SEEDS, size=10_000).tolist())
        self.change = ModalChange(reference.frequencies.tolist(), reference.shapes.tolist(), name="change")
        self.scaling = Scaling(self._precision, tuple(widths.values()), name="scaling")
        self.encoders = [
            [self._encoder(branch, level, next(seeds)) for branch in (widths if self.preset.parallel else ["serial"])]
            for level in range(len(self.preset.shape_units))
        ]
        self.shortcut = Scaling(dtype="float32", name="shortcut") if self.preset.shortcut else None
        self.gaps = Gaps(modes, sensors, name="gaps") if self.preset.shortcut else None
        self.head = DamageHead(self.elements, not self.preset.gated, regions, name="stiffness_loss")
        self.stack = [
            self._stack_layer(units, level, next(seeds))
            for level, units in enumerate(self.preset.stack_for(self.head.units))
        ]
        if self.head.linear:
            self.head.linear.kernel_regularizer = weight_decay(self.preset)

        inputs = {name: keras.Input((width,), dtype="float64", name=name) for name, width in widths.items()}
        output = self.head(self.features(self.change(list(inputs.values()))))
        super().__init__(inputs=inputs, outputs=output, **{"name": self.preset.name.replace("-", "_")} | kwargs)

    @property
    def input_widths(self) -> dict[str, int]:
        """The name and width of each input, in the order of a modal change: equations 1 and 2."""
        modes, sensors = self.reference.shapes.shape
        return {"frequencies": modes} | {f"mode_{mode + 1}": sensors for mode in range(modes) if sensors}

    @property
    def regions(self) -> Integers | None:
        return self.head.regions

    def branches(self, scaled: Any, levels: int | None = None) -> list[Any]:
        """Each branch's values after so many levels of encoders, by default all."""
        edges = np.cumsum(list(self.input_widths.values()))[:-1].tolist()
        values = keras.ops.split(scaled, edges, axis=1) if edges and self.preset.parallel else [scaled]
        for level in self.encoders[:levels]:
            values = [encoder(value) for encoder, value in zip(level, values, strict=True)]
        return values

    def code(self, change: Any) -> Any:
        """What the stack gets, for modal changes (batch, entries)."""
        scaled = self.scaling(change)
        further = [self.shortcut(scaled), self.gaps(change)] if self.shortcut and self.gaps else []
        return keras.ops.concatenate(self.branches(scaled) + further, axis=1)

    def features(self, change: Any) -> Any:
        """What the head gets, for modal changes (batch, entries)."""
        values = self.code(change)
        for layer in self.stack:
            values = layer(values)
        return values

    def get_config(self) -> dict[str, Any]:
        reference = self.reference
        config = {
            "reference": {
                "frequencies": reference.frequencies.tolist(),
                "shapes": reference.shapes.tolist(),
                "sensors": reference.sensors,
                "turning": None if reference.turning is None else reference.turning.tolist(),
            },
            "elements": self.elements,
            "preset": asdict(self.preset),
            "regions": self.head.get_config()["regions"],
            "seed": self.seed,
            "metadata": self.metadata,
            "name": self.name,
            "trainable": self.trainable,
            "format_version": FORMAT_VERSION,
        }
        return orjson.loads(orjson.dumps(config, option=orjson.OPT_SERIALIZE_NUMPY))

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "ParaAF":
        config = dict(config)
        if config.pop("format_version") > FORMAT_VERSION:
            raise InputError("its format is newer than this release reads: upgrade paraaf-keras")
        if config["trainable"]:
            del config["trainable"]  # Keras would hand it down to the layers that are frozen
        reference = Modes(**config["reference"], case="reference")
        if reference.turning is not None:
            reference = replace(reference, turning=np.array(reference.turning))
        config.update(reference=reference, preset=Preset(**config["preset"]))
        return cls(**config)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "metadata":  # Keras would wrap every list in it, to look for layers
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def _precision(self) -> str:
        """Up to the stack's first layer. Unless its inputs are whitened, it must see differences that float32 loses."""
        return "float32" if self.preset.shortcut else "float64"

    def _encoder(self, branch: str, level: int, seed: int) -> keras.layers.Dense:
        preset = self.preset
        return keras.layers.Dense(
            (preset.frequency_units if branch == "frequencies" else preset.shape_units)[level],
            preset.activation,
            kernel_initializer=keras.initializers.GlorotUniform(seed),
            kernel_regularizer=weight_decay(preset),
            activity_regularizer=KLSparsity(preset.rho, preset.beta) if preset.beta else None,
            dtype=self._precision,
            name=f"{branch}_encoder_{level + 1}",
        )

    def _stack_layer(self, units: int, level: int, seed: int) -> keras.layers.Layer:
        preset, name = self.preset, f"stack_{level + 1}"
        if preset.residual and level:
            return ResidualBlock(units, seed, name=name)
        return keras.layers.Dense(
            units,
            None if preset.residual else preset.activation,
            kernel_initializer=keras.initializers.GlorotUniform(seed),
            kernel_regularizer=None if preset.residual else weight_decay(preset),
            dtype="float32" if level else self._precision,
            name=name,
        )


def weight_decay(preset: Preset) -> keras.regularizers.Regularizer:
    return WeightDecay(preset.weight_decay / 2)


def _with_unit_shapes(modes: Modes) -> Modes:
    """Shapes at any scale become unit ones with the same signs. Those that are so already keep every digit."""
    units = unit_shapes(modes.shapes)
    units = units * np.copysign(1, np.vecdot(units, modes.shapes))[:, None]
    return modes if np.allclose(units, modes.shapes, rtol=0, atol=1e-12) else replace(modes, shapes=units)
