"""Labelled sets of modes, and their .npz files."""

import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.arrays import Flags, Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import align, graph_inputs, unit_shapes
from paraaf_keras.modal.pairing import NOT_FOUND, numbered_sensors, pair, pair_batch, sensor_columns
from paraaf_keras.modal.types import Modes, nearest_real
from paraaf_keras.outputs import DATA_SET, atomic_path

FORMAT_VERSION = 1
MAX_VALUES = 1_000_000_000  # in all arrays of a data set: 8 GB
ARRAYS = ("frequencies", "mode_shapes", "stiffness_loss")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Measurements with the stiffness losses that caused them."""

    frequencies: Floats  # (samples, modes), Hz
    mode_shapes: Floats  # (samples, modes, sensors)
    stiffness_loss: Floats  # (samples, elements), 0 is intact; for a large structure, a SciPy `csr_array`
    sensors: tuple[str, ...] = ()  # if empty, the shapes are taken to be in the model's order
    noise: str = ""  # the name of the noise that the measurements hold, if known

    def __post_init__(self) -> None:
        for name in ARRAYS:
            object.__setattr__(self, name, _numbers(getattr(self, name), name))
        object.__setattr__(self, "sensors", tuple(map(str, self.sensors)))
        frequencies, shapes, losses = self.frequencies, self.mode_shapes, self.stiffness_loss
        if (
            (frequencies.ndim, shapes.ndim, losses.ndim) != (2, 3, 2)
            or shapes.shape[:2] != frequencies.shape
            or not 0 < losses.shape[0] == len(frequencies)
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
            ("a stiffness loss that is NaN or not a fraction below 1", ~(_largest(abs(losses)) < 1)),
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

    @property
    def sensor_names(self) -> tuple[str, ...]:
        """`sensors`, or column_1, column_2 and so on where the columns have no names."""
        return self.sensors or numbered_sensors(self.mode_shapes.shape[2])

    @property
    def healthy(self) -> Flags:
        """(samples,): which have no loss."""
        return _largest(abs(self.stiffness_loss)) == 0

    def healthy_modes(self) -> Modes:
        """The mean of the samples without a loss: the reference for a model of these data."""
        whole = ~np.isnan(self.frequencies).any(axis=1) & ~np.isnan(self.mode_shapes).any(axis=(1, 2))
        if not len(chosen := np.flatnonzero(self.healthy & whole)):
            raise InputError(
                "the data set has no healthy sample with every mode and sensor: add some hundreds whose stiffness_loss "
                "is 0 throughout, with the noise of real measurements"
            )
        healthy, mean = self[chosen], next(self.cases(chosen))
        for _ in range(2):  # pair with one sample, then with the mean
            mean = replace(mean, shapes=unit_shapes(mean.shapes))
            frequencies, shapes = pair_batch(healthy.frequencies, healthy.mode_shapes, mean)
            shapes = unit_shapes(align(shapes, mean.shapes).mean(axis=0))
            mean = Modes(frequencies.mean(axis=0, dtype=float), shapes, self.sensor_names, "reference")
        return mean.only(np.argsort(mean.frequencies))

    def dense(self) -> "Dataset":
        """The same samples, with the losses as a NumPy array."""
        losses: Any = self.stiffness_loss
        return replace(self, stiffness_loss=losses.toarray()) if _is_sparse(losses) else self

    def batches(self, size: int = 1024) -> Iterator["Dataset"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def cases(self, samples: Iterable[int] | None = None) -> Iterator[Modes]:
        """The samples, or some of them, as measurements to predict on. They are named by their number, from 1."""
        sensors = self.sensor_names
        for index in range(len(self)) if samples is None else samples:
            found = ~np.isnan(self.frequencies[index])
            yield Modes(self.frequencies[index, found], self.mode_shapes[index, found], sensors, str(index + 1))

    def split(self, seed: int = 0) -> tuple["Dataset", "Dataset", "Dataset"]:
        """Training, validation and test sets, at random and in the paper's proportions of 70, 15 and 15."""
        order = np.random.default_rng(seed).permutation(len(self))
        training, validation, test = np.split(order, [round(0.7 * len(self)), round(0.85 * len(self))])
        return self[training], self[validation], self[test]

    def matched_to(self, reference: Modes, elements: int) -> "Dataset":
        """The same samples in the reference's order of modes and sensors, without spare modes; or what differs."""
        shapes = self.mode_shapes
        if self.sensors and self.sensors != reference.sensors:
            columns = sensor_columns(self.sensors, reference.sensors)
            if NOT_FOUND in columns:
                absent = reference.sensors[columns.index(NOT_FOUND)]
                raise InputError(f"the data set lacks sensor {absent}: it has {', '.join(self.sensors)}")
            shapes = shapes[..., columns]
        found, needed = (*shapes.shape[1:], self.stiffness_loss.shape[1]), (*reference.shapes.shape, elements)
        for things, has, needs in zip(("modes", "sensors", "elements"), found, needed, strict=True):
            if has < needs or (has > needs and things != "modes"):
                raise InputError(f"the data set has {has} {things} and the model {needs}: simulate the same structure")
        frequencies, paired = np.empty((len(self), needed[0])), np.empty((len(self), *needed[:2]))
        whole = ~np.isnan(self.frequencies).any(axis=1)
        for some in np.array_split(np.flatnonzero(whole), len(self) // 4096 + 1):
            frequencies[some], paired[some] = pair_batch(self.frequencies[some], shapes[some], reference)
        if found[0] == needed[0]:
            frequencies[~whole], paired[~whole] = self.frequencies[~whole], shapes[~whole]
        else:
            for index in np.flatnonzero(~whole):
                seen = ~np.isnan(self.frequencies[index])
                case = Modes(self.frequencies[index, seen], shapes[index, seen], reference.sensors)
                frequencies[index], paired[index] = pair(case, reference)
        return replace(self, frequencies=frequencies, mode_shapes=paired, sensors=reference.sensors)

    def save(self, path: str | Path) -> None:
        """Write an .npz file."""
        if sum(math.prod(getattr(self, name).shape) for name in ARRAYS) > MAX_VALUES:
            raise InputError(f"{path}: more than the limit of {MAX_VALUES:,} values: use fewer samples")
        dense = self.dense()
        with atomic_path(path, DATA_SET) as scratch, scratch.open("wb") as file:
            arrays = {name: getattr(dense, name) for name in ARRAYS}
            sensors = np.array(self.sensors, dtype=str)
            np.savez(file, **arrays, sensors=sensors, noise=self.noise, format_version=FORMAT_VERSION)


def joined(*sets: Dataset) -> Dataset:
    """The samples of sets with the same modes, sensors and elements, as one."""
    sets = tuple(one.dense() for one in sets)
    frequencies, shapes, losses = (np.concatenate([getattr(one, name) for one in sets]) for name in ARRAYS)
    return replace(sets[0], frequencies=frequencies, mode_shapes=shapes, stiffness_loss=losses)


def _is_sparse(array: Any) -> bool:
    return hasattr(array, "toarray")  # without SciPy's import, which `evaluate` has no other need of


def _numbers(array: Any, name: str) -> Any:
    """Lists and integers as floats, and complex shapes as their nearest real ones."""
    if _is_sparse(array):
        return array.tocsr()
    try:
        array = np.asarray(array)
        if np.iscomplexobj(array) and name == "mode_shapes":
            return nearest_real(array)
        return array if array.dtype.kind == "f" else array.astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers") from error


def _largest(losses: Any) -> Floats:
    """(samples,) from (samples, elements)."""
    return losses.max(axis=1).toarray().ravel() if _is_sparse(losses) else losses.max(axis=1, initial=0)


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
            frequencies, shapes, losses = (file[name] for name in ARRAYS)
            sensors = tuple(np.asarray(file.get("sensors", ()), dtype=str).tolist())
            return Dataset(frequencies, shapes, losses, sensors, str(file.get("noise", "")))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a whole .npz file of plain arrays ({error})") from error
