"""Labelled sets of modes, and their .npz files."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import graph_inputs
from paraaf_keras.modal.pairing import NOT_FOUND, pair_batch, sensor_columns
from paraaf_keras.modal.types import Modes
from paraaf_keras.outputs import atomic_path

FORMAT_VERSION = 1
MAX_VALUES = 1_000_000_000  # in all arrays of a data set: 8 GB
ARRAYS = ("frequencies", "mode_shapes", "stiffness_loss")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Measurements with the stiffness losses that caused them."""

    frequencies: Floats  # (samples, modes), Hz
    mode_shapes: Floats  # (samples, modes, sensors)
    stiffness_loss: Floats  # (samples, elements), 0 is intact
    sensors: tuple[str, ...] = ()  # if empty, the shapes are taken to be in the model's order
    noise: str = ""  # the name of the noise that the measurements hold, if known

    def __post_init__(self) -> None:
        frequencies, shapes, losses = self.frequencies, self.mode_shapes, self.stiffness_loss
        if (
            (frequencies.ndim, shapes.ndim, losses.ndim) != (2, 3, 2)
            or shapes.shape[:2] != frequencies.shape
            or not 0 < len(losses) == len(frequencies)
            or len(self.sensors) not in (0, shapes.shape[2])
        ):
            raise InputError(
                "expected frequencies (samples, modes), mode_shapes (samples, modes, sensors) and stiffness_loss "
                f"(samples, elements), got {frequencies.shape}, {shapes.shape} and {losses.shape} "
                f"with {len(self.sensors)} sensor names"
            )
        for problem, bad in (
            ("a frequency that is not positive and finite", (frequencies <= 0) | np.isinf(frequencies)),
            ("an infinite entry in a mode shape", np.isinf(shapes)),
            ("a stiffness loss that is NaN or not a fraction below 1", ~(np.abs(losses) < 1)),
        ):
            if bad.any():
                raise InputError(f"sample {np.argwhere(bad)[0, 0] + 1} has {problem}")

    def __len__(self) -> int:
        return len(self.frequencies)

    def __getitem__(self, samples: slice | Integers) -> "Dataset":
        return replace(self, **{name: getattr(self, name)[samples] for name in ARRAYS})

    @property
    def inputs(self) -> dict[str, Floats]:
        """The measurements as a Keras or ONNX model takes them."""
        return graph_inputs(self.frequencies, self.mode_shapes)

    def batches(self, size: int = 1024) -> Iterator["Dataset"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def cases(self, samples: Iterable[int] | None = None) -> Iterator[Modes]:
        """The samples, or some of them, as measurements to predict on. They are named by their number, from 1."""
        for index in range(len(self)) if samples is None else samples:
            found = ~np.isnan(self.frequencies[index])
            yield Modes(self.frequencies[index, found], self.mode_shapes[index, found], self.sensors, str(index + 1))

    def split(self, seed: int = 0) -> tuple["Dataset", "Dataset", "Dataset"]:
        """Training, validation and test sets, at random and in the paper's proportions of 70, 15 and 15."""
        order = np.random.default_rng(seed).permutation(len(self))
        training, validation, test = np.split(order, [round(0.7 * len(self)), round(0.85 * len(self))])
        return self[training], self[validation], self[test]

    def matched_to(self, reference: Modes, elements: int) -> "Dataset":
        """The same samples in the reference's order of modes and sensors, or an error that says what differs."""
        shapes = self.mode_shapes
        if self.sensors and self.sensors != reference.sensors:
            columns = sensor_columns(self.sensors, reference.sensors)
            if NOT_FOUND in columns:
                absent = reference.sensors[columns.index(NOT_FOUND)]
                raise InputError(f"the data set lacks sensor {absent}: it has {', '.join(self.sensors)}")
            shapes = shapes[..., columns]
        found, needed = (*shapes.shape[1:], self.stiffness_loss.shape[1]), (*reference.shapes.shape, elements)
        for things, has, needs in zip(("modes", "sensors", "elements"), found, needed, strict=True):
            if has != needs:
                raise InputError(f"the data set has {has} {things} and the model {needs}: simulate the same structure")
        frequencies, shapes = self.frequencies.copy(), shapes.copy()
        complete = np.flatnonzero(~np.isnan(frequencies).any(axis=1))
        for some in np.array_split(complete, len(complete) // 4096 + 1):
            frequencies[some], shapes[some] = pair_batch(frequencies[some], shapes[some], reference)
        return replace(self, frequencies=frequencies, mode_shapes=shapes, sensors=reference.sensors)

    def save(self, path: str | Path) -> None:
        """Write an .npz file."""
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            arrays = {name: getattr(self, name) for name in ARRAYS}
            sensors = np.array(self.sensors, dtype=str)
            np.savez(file, **arrays, sensors=sensors, noise=self.noise, format_version=FORMAT_VERSION)


def load_dataset(path: str | Path) -> Dataset:
    """Read an .npz file. Only its three arrays are required."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 8 * MAX_VALUES + 10**6:
                raise InputError(f"more than the limit of {MAX_VALUES:,} values: use fewer samples")
        with np.load(path, allow_pickle=False) as file:
            if int(file.get("format_version", 1)) > FORMAT_VERSION:
                raise InputError("its format is newer than this release reads: upgrade paraaf-keras")
            if absent := [name for name in ARRAYS if name not in file]:
                raise InputError(f"no array named {absent[0]}; a data set needs {', '.join(ARRAYS)}")
            frequencies, shapes, losses = (np.asarray(file[name], dtype=float) for name in ARRAYS)
            sensors = tuple(np.asarray(file.get("sensors", ()), dtype=str).tolist())
            return Dataset(frequencies, shapes, losses, sensors, str(file.get("noise", "")))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a whole .npz file of plain arrays ({error})") from error
