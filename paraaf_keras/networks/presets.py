"""The five networks, as data for one model class and one training routine."""

from dataclasses import dataclass, replace

from paraaf_keras.errors import InputError

DEFAULT_PRESET = "para-af-plus"


@dataclass(frozen=True)
class Preset:
    """A network's layers and how it is trained. Vary one with `dataclasses.replace`.

    A setting that is None follows the size of the structure and of the data.
    """

    name: str
    stack: tuple[int, ...] | None  # widths of the regression stack; of a residual block, its inner width
    # Widths of each branch's encoders, an entry a level. A serial network has one branch, with `shape_units`.
    frequency_units: tuple[int, ...] = (9,)
    shape_units: tuple[int, ...] = (13,)
    parallel: bool = True
    activation: str = "relu"
    rho: float = 0.05  # the mean activation that the sparsity penalty aims for
    beta: float = 1e-3  # its weight; 0 for none
    weight_decay: float = 1e-4  # the paper's lambda

    # Beyond the paper.
    shortcut: bool = False  # inputs are whitened, and reach the stack directly too, with a note of what is missing
    residual: bool = False  # the stack is one linear layer, then residual blocks
    gated: bool = False  # the estimate is a probability times a size, not a linear output
    tune_encoders: bool = False  # fine-tuning trains every layer, not the stack alone

    samples: int | None = 12_400  # that `train` simulates; with None, they also get new noise in every batch
    batch_size: int | None = 128
    learning_rate: float | None = 2e-3
    encoder_epochs: int = 10  # for each level
    stack_epochs: int = 8  # for each layer; 0 for none, which suits residual blocks: they start near the identity
    fine_tune_epochs: int | None = 50
    decoupled_decay: float | None = 0.0  # of every weight, as in AdamW

    def __post_init__(self) -> None:
        for name in ("stack", "frequency_units", "shape_units"):
            if (widths := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(int, widths)))
        if (
            self.stack == ()
            or not self.shape_units
            or (self.parallel and len(self.frequency_units) != len(self.shape_units))
        ):
            raise InputError("a preset needs a stack, and the same number of encoders, at least one, in every branch")

    def stack_for(self, outputs: int) -> tuple[int, ...]:
        """The widths of the stack that tells so many elements or regions apart."""
        sizes = {10: (64, 96, 96), 30: (96, 96, 96, 96), 100: (128, 112, 112, 112)}
        return self.stack or next((widths for most, widths in sizes.items() if outputs <= most), (320, 160, 160))


_PARA_AF = Preset("para-af", stack=(90, 85, 80, 75, 70))
_SAF = replace(_PARA_AF, name="saf", stack=(90, 80, 70), parallel=False, shape_units=(100,))
_PLUS = Preset(
    DEFAULT_PRESET,
    stack=None,
    frequency_units=(16,),
    shape_units=(16,),
    weight_decay=1e-6,
    shortcut=True,
    residual=True,
    gated=True,
    tune_encoders=True,
    samples=None,
    batch_size=None,
    learning_rate=None,
    encoder_epochs=1,
    stack_epochs=0,
    fine_tune_epochs=None,
    decoupled_decay=None,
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
