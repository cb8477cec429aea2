"""Read one matrix: from a Matrix Market or MATLAB file, or as typed."""

from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.schema import suggestion

MAX_DOFS = 50_000
MAX_ENTRIES = 100_000_000  # stored in one file


class MatrixFiles:
    """The matrix files that one structure file names. Each MATLAB file is read once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.variables_of = cache(read_matlab)

    def read(self, source: str) -> sparse.csr_array:
        """`source` is "FILE.mtx", "FILE.mat:VARIABLE", or "FILE.mat" if that holds one variable."""
        name, colon, variable = source.rpartition(":")
        if not (colon and name.lower().endswith(".mat")):
            name, variable = source, ""
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"there is no matrix file {path}: paths start at the structure file's folder")
        try:
            stored = self.variable(path, variable.strip()) if path.suffix.lower() == ".mat" else read_market(path)
            matrix = sparse.csr_array(stored)
            matrix.check_format()
        except InputError:
            raise
        except NotImplementedError as error:
            raise InputError(f"{name} is in MATLAB's 7.3 format: save it with save(..., '-v7')") from error
        except Exception as error:  # SciPy's readers raise many kinds
            raise InputError(
                f"{source} is no whole Matrix Market or MATLAB matrix ({error}): export it again"
            ) from error
        return real_matrix(matrix, source)

    def variable(self, path: Path, name: str) -> Any:
        held = self.variables_of(path)
        if not name and len(held) == 1:
            [name] = held
        if name not in held:
            hint = suggestion(name, list(held))
            raise InputError(f'{path.name} has no variable {name!r} (write "{path.name}:VARIABLE"): {hint}')
        check_size(path, held[name].shape, 0)
        return held[name]


def typed_matrix(rows: Any) -> sparse.csr_array:
    """A small matrix written out in the structure file."""
    try:
        values = np.array(rows, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or not values.size:
        raise InputError('expected a file such as "K.mtx" or "model.mat:K", or rows of numbers of equal length')
    return real_matrix(sparse.csr_array(values), "the matrix")


def real_matrix(matrix: sparse.csr_array, source: str) -> sparse.csr_array:
    if np.iscomplexobj(matrix) or not np.isfinite(matrix.data).all():
        raise InputError(f"{source} must hold finite real numbers")
    matrix = matrix.astype(float)
    matrix.eliminate_zeros()
    return matrix


def read_market(path: Path) -> Any:
    rows, columns, entries, _, field, _ = io.mminfo(path)
    check_size(path, (rows, columns), entries)
    if field == "pattern":
        raise InputError(f"{path.name} holds a pattern without values: export it as `real`")
    return io.mmread(path)


def read_matlab(path: Path) -> dict[str, Any]:
    held = io.whosmat(path)
    check_size(path, (1,), sum(prod(shape) for _, shape, kind in held if kind != "sparse"))
    return {name: value for name, value in io.loadmat(path).items() if not name.startswith("__")}


def check_size(path: Path, shape: tuple[int, ...], entries: int) -> None:
    if not 0 < min(shape) <= max(shape) <= MAX_DOFS or entries > MAX_ENTRIES:
        raise InputError(
            f"{path.name} is empty or too large: the limits are {MAX_DOFS:,} rows a matrix and {MAX_ENTRIES:,} stored "
            "entries a file. Save the matrices as sparse ones, or condense the model"
        )
