"""Read one matrix: from a Matrix Market or MATLAB file, or as typed."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.schema import suggestion

MAX_DOFS = 50_000
MAX_ENTRIES = 30_000_000  # stored in one matrix


def read_matrix(source: str, folder: Path) -> sparse.csr_array:
    """`source` is "FILE.mtx", "FILE.mat:VARIABLE", or "FILE.mat" if that holds one matrix; paths start at `folder`."""
    name, colon, variable = source.rpartition(":")
    if not (colon and name.lower().endswith(".mat")):
        name, variable = source, ""
    path = folder / name
    if not path.is_file():
        raise InputError(f"there is no matrix file {path}: paths start at the structure file's folder")
    try:
        stored = read_matlab(path, variable.strip()) if path.suffix.lower() == ".mat" else read_matrix_market(path)
        matrix = sparse.csr_array(stored)
        matrix.check_format()
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{name} is in MATLAB's 7.3 format: save it with save(..., '-v7')") from error
    except Exception as error:  # SciPy's readers raise many kinds
        raise InputError(f"{source} is no whole Matrix Market or MATLAB matrix ({error}): export it again") from error
    return real_matrix(matrix, source)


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


def read_matrix_market(path: Path) -> Any:
    rows, columns, entries, _, field, _ = io.mminfo(path)
    check_size(path, (rows, columns), entries)
    if field == "pattern":
        raise InputError(f"{path.name} holds a pattern without values: export it as `real`")
    return io.mmread(path)


def read_matlab(path: Path, variable: str) -> Any:
    held = {name: (shape, kind) for name, shape, kind in io.whosmat(path)}
    if not variable and len(held) == 1:
        [variable] = held
    if variable not in held:
        hint = suggestion(variable, list(held))
        raise InputError(f'{path.name} has no variable {variable!r} (write "{path.name}:VARIABLE"): {hint}')
    shape, kind = held[variable]
    check_size(path, shape, 0 if kind == "sparse" else np.prod(shape))
    return io.loadmat(path, variable_names=[variable])[variable]


def check_size(path: Path, shape: tuple[int, ...], entries: int) -> None:
    if not 0 < min(shape) <= max(shape) <= MAX_DOFS or entries > MAX_ENTRIES:
        raise InputError(
            f"{path.name} holds a matrix of {' x '.join(map(str, shape))}: the limits are 1 to {MAX_DOFS:,} rows and "
            f"{MAX_ENTRIES:,} stored entries. Save it as a sparse matrix, or condense the model"
        )
