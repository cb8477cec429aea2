"""Getting a model: a new one, or one from a .keras file of any version."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import orjson

from paraaf_keras.arrays import Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.types import Modes
from paraaf_keras.networks.backend import require_tensorflow
from paraaf_keras.networks.model import ParaAF
from paraaf_keras.networks.preprocessing import ModalChange
from paraaf_keras.networks.presets import DEFAULT_PRESET, Preset
from paraaf_keras.networks.regression import DamageHead


def build_model(
    reference: Modes,
    elements: int,
    preset: str | Preset = DEFAULT_PRESET,
    *,
    regions: Sequence[int] | Integers | None = None,
    seed: int | None = None,
) -> ParaAF:
    """An untrained `ParaAF` for a structure of so many elements, whose healthy modes are `reference`."""
    return ParaAF(reference, elements, preset, regions, seed)


def load_model(path: str | Path) -> ParaAF:
    """Open a model.keras file."""
    require_tensorflow()
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: truncated, or not a .keras file; give the model.keras that training wrote")
    try:
        return as_para_af(keras.saving.load_model(path, compile=False))
    except (KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: corrupt, from a newer release, or not a Para-AF model; give the model.keras that training wrote"
        ) from error


def as_para_af(model: keras.Model) -> ParaAF:
    """The model itself; or, for the plain functional model that Keras makes of a version 1 file, its equal."""
    if isinstance(model, ParaAF):
        return model
    kinds = {type(layer): layer for layer in model.layers}
    if not {ModalChangeV1, DamageHead} <= kinds.keys():
        raise InputError("this is not a Para-AF model: make one with `build_model`")
    change, settings = kinds[ModalChangeV1], orjson.loads(kinds[ModalChangeV1].preset)
    plus, metadata = settings.pop("plus"), orjson.loads(change.card or "{}")
    settings |= dict.fromkeys(("shortcut", "residual", "gated", "tune_encoders"), plus)
    preset = Preset(**settings | ({"samples": None} if plus else {}))
    reference = change.reference
    reference = Modes(reference.frequencies, reference.shapes, metadata.get("sensors", reference.sensors))
    upgraded = ParaAF(reference, kinds[DamageHead].elements, preset, seed=0, metadata=metadata)
    stored = {layer.name: layer for layer in model.layers}
    for layer in upgraded.layers:
        layer.set_weights(stored[layer.name].get_weights())
    return upgraded


@keras.saving.register_keras_serializable("paraaf_keras", "ModalChange")
class ModalChangeV1(ModalChange):
    """In version 1 files, the first layer holds the model's preset and metadata as JSON."""

    def __init__(self, preset: str, card: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.preset, self.card = preset, card

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"preset": self.preset, "card": self.card}
