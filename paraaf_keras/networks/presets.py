"""The five networks, as data for one builder and one training routine."""

from dataclasses import dataclass, replace

from paraaf_keras.errors import InputError

DEFAULT_PRESET = "para-af-plus"


@dataclass(frozen=True)
class Preset:
    """A network's layers and how it is trained. Vary one with `dataclasses.replace`."""

    name: str
    stack: tuple[int, ...]  # widths of the regression stack
    # Widths of each branch's encoders, an entry a level. A serial network has one branch, with `shape_units`.
    frequency_units: tuple[int, ...] = (9,)
    shape_units: tuple[int, ...] = (13,)
    parallel: bool = True
    activation: str = "relu"
    rho: float = 0.05  # the mean activation that the sparsity penalty aims for
    beta: float = 1e-3  # its weight; 0 for none
    weight_decay: float = 1e-4  # the paper's lambda
    # Beyond the paper: whitened inputs with a shortcut to the stack, residual blocks, two outputs an element whose
    # product is the estimate, and fine-tuning of every layer.
    plus: bool = False
    batch_size: int = 64
    learning_rate: float = 1e-3
    encoder_epochs: int = 40  # for each level
    stack_epochs: int = 30  # for each layer
    fine_tune_epochs: int = 300
    decoupled_decay: float = 0.0  # of every weight, as in AdamW

    def __post_init__(self) -> None:
        if (
            not self.stack
            or not self.shape_units
            or (self.parallel and len(self.frequency_units) != len(self.shape_units))
        ):
            raise InputError("a preset needs a stack, and the same number of encoders, at least one, in every branch")


_PARA_AF = Preset("para-af", stack=(90, 85, 80, 75, 70))
_SAF = replace(_PARA_AF, name="saf", stack=(90, 80, 70), parallel=False, shape_units=(100,))
_PLUS = Preset(
    DEFAULT_PRESET,
    stack=(192, 192, 192, 192),
    frequency_units=(32,),
    shape_units=(32,),
    weight_decay=1e-6,
    plus=True,
    batch_size=512,
    learning_rate=1.5e-3,
    encoder_epochs=3,
    stack_epochs=1,
    fine_tune_epochs=16,
    decoupled_decay=0.02,
)
PRESETS = {
    preset.name: preset
    for preset in (
        _PLUS,
        _PARA_AF,
        replace(_PARA_AF, name="para-af-0", stack=(90, 80, 70)),
        _SAF,
        replace(_SAF, name="autodnet", activation="tanh", beta=0.0),
    )
}


def get_preset(preset: str | Preset) -> Preset:
    """The preset of that name; a Preset is returned as it is."""
    if isinstance(preset, Preset):
        return preset
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}: use one of {', '.join(PRESETS)}")
    return PRESETS[preset]
