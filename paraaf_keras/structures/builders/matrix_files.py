"""Read one matrix: from a Matrix Market, Abaqus or MATLAB file, or as typed."""

import io
import re
from dataclasses import dataclass, replace
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, mminfo, mmread, whosmat

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import check_file
from paraaf_keras.formats.text import read_text
from paraaf_keras.structures.builders.schema import suggestion

MAX_DOFS = 300_000
MAX_ENTRIES = 100_000_000  # stored in one file
MAX_TEXT_BYTES = 2_000_000_000
DOFS_A_NODE = 100  # more than Abaqus has, so that one number can hold a node's label and a direction
FORTRAN = str.maketrans("dD", "eE")
NOT_A_NUMBER = re.compile(r"[^-+.eE\d\s]|[\d.][-+]")  # SciPy would read the digits before it, and say nothing


@dataclass(frozen=True, eq=False)
class Entries:
    """The non-zero entries of a matrix, counted from 0. Abaqus states no `shape`.

    If `labelled`, a row or column is a node's label x DOFS_A_NODE, plus a direction that counts from 1.
    """

    rows: Integers
    columns: Integers
    values: Floats
    shape: tuple[int, ...] | None = None
    labelled: bool = False

    @classmethod
    def of(cls, matrix: Any, source: str) -> "Entries":
        listed = sparse.coo_array(matrix)
        if np.iscomplexobj(listed) or not np.isfinite(listed.data).all():
            raise InputError(f"{source} must hold finite real numbers")
        return cls(listed.row, listed.col, listed.data.astype(float), listed.shape).where(listed.data != 0)

    def where(self, chosen: Any) -> "Entries":
        return replace(self, rows=self.rows[chosen], columns=self.columns[chosen], values=self.values[chosen])

    def matrix(self, shape: tuple[int, ...]) -> sparse.csr_array:
        return sparse.csr_array((self.values, (self.rows, self.columns)), shape=shape)


class MatrixFiles:
    """The matrix files that one structure file names. Each MATLAB file is read once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.variables_of = cache(read_matlab)

    def locate(self, source: str) -> tuple[Path, str]:
        """`source` is "FILE", or "FILE.mat:VARIABLE" for a MATLAB file that holds several."""
        name, colon, variable = source.rpartition(":")
        if not (colon and name.lower().endswith(".mat")):
            name, variable = source, ""
        path = self.folder / name.replace("\\", "/")
        if not path.is_file():
            raise InputError(f"there is no matrix file {path}: paths start at the structure file's folder")
        return path, variable.strip()

    def read(self, source: str) -> Entries:
        path, variable = self.locate(source)
        try:
            if path.suffix.lower() == ".mat":
                return Entries.of(self.variable(path, variable), source)
            check_file(path, MAX_TEXT_BYTES)
            text = read_text(path).lstrip()
            return read_market(text, path) if text.lower().startswith("%%matrixmarket") else read_abaqus(text, path)
        except InputError:
            raise
        except NotImplementedError as error:
            raise InputError(f"{path.name} is in MATLAB's 7.3 format: save it with save(..., '-v7')") from error
        except Exception as error:  # SciPy's readers raise many kinds
            raise InputError(
                f"{source} is no whole Matrix Market, Abaqus or MATLAB matrix ({error}): export it again"
            ) from error

    def variable(self, path: Path, name: str) -> Any:
        held = self.variables_of(path)
        if not name and len(held) == 1:
            [name] = held
        if name not in held:
            hint = suggestion(name, list(held))
            raise InputError(f'{path.name} has no variable {name!r} (write "{path.name}:VARIABLE"): {hint}')
        check_size(path, held[name].shape, 0)
        if sparse.issparse(held[name]):
            held[name].check_format()
        return held[name]


def typed_matrix(rows: Any) -> Entries:
    """A small matrix written out in the structure file."""
    try:
        values = np.array(rows, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or not values.size:
        raise InputError('expected a file such as "K.mtx" or "model.mat:K", or rows of numbers of equal length')
    return Entries.of(values, "the matrix")


def plain_numbers(text: str, path: Path) -> str:
    """Text that holds only numbers, with Fortran's D in exponents as E."""
    text = text.translate(FORTRAN)
    if stray := NOT_A_NUMBER.search(text):
        line = text[text.rfind("\n", 0, stray.start()) + 1 :][:80].partition("\n")[0]
        raise InputError(f"{path.name} must hold finite real numbers with decimal points, but has the line {line!r}")
    return text


def read_market(text: str, path: Path) -> Entries:
    banner, _, rest = text.partition("\n")
    body = plain_numbers(re.sub(r"(?m)^\s*%.*\n", "", rest), path)
    _, kind, layout, field, symmetry = banner.lower().split()[:5]
    if field == "pattern":
        raise InputError(f"{path.name} holds a pattern without values: export it as `real`")
    # Files that call themselves symmetric often list both triangles, which would count twice.
    mirrors = (layout, symmetry) == ("coordinate", "symmetric")
    field, symmetry = field.replace("integer", "real"), "general" if mirrors else symmetry
    data = f"%%MatrixMarket {kind} {layout} {field} {symmetry}\n{body.strip()}\n".encode()
    rows, columns, entries, *_ = mminfo(io.BytesIO(data))
    check_size(path, (rows, columns), entries)
    matrix = mmread(io.BytesIO(data))
    return Entries.of(mirrored(sparse.csr_array(matrix)) if mirrors else matrix, path.name)


def mirrored(matrix: sparse.csr_array) -> sparse.csr_array:
    """With each entry copied across the diagonal, where there is none."""
    return sparse.csr_array(matrix + (matrix.T - matrix.T.multiply(matrix != 0)))


def read_abaqus(text: str, path: Path) -> Entries:
    """What *MATRIX OUTPUT writes: lines of row, column and value, or of node, direction, node, direction and value."""
    if re.search(r"(?im)^\*USER ELEMENT", text):
        raise InputError(f"{path.name} is Abaqus's element matrix output: use *MATRIX GENERATE and *MATRIX OUTPUT")
    body = plain_numbers(re.sub(r"(?m)^[*%#].*\n", "", text).replace(",", " "), path)
    table = np.loadtxt(io.StringIO(body), ndmin=2) if body.strip() else np.empty((0, 0))
    places, values = table[:, :-1], table[:, -1:].ravel()
    labelled = places.shape[1] == 4
    counted = places[:, 1::2] if labelled else places  # the labels of Abaqus's own nodes are negative
    is_whole = (places == places.round()).all() and (np.abs(places) < 2**31).all() and np.isfinite(values).all()
    if (
        places.shape[1] not in (2, 4)
        or not is_whole
        or counted.min() < 1
        or (labelled and counted.max() >= DOFS_A_NODE)
    ):
        raise InputError(
            f"{path.name} has no Matrix Market header, nor Abaqus's lines of `row column value` (counted from 1) or "
            "`node, dof, node, dof, value`: export it again, assembled and with decimal points"
        )
    rows, columns = (places[:, ::2] * DOFS_A_NODE + counted if labelled else places - 1).astype(np.int64).T
    check_size(path, (len(np.unique(rows)) if labelled else int(places.max()),), len(values))
    order = np.lexsort((rows, columns))
    if ((np.diff(rows[order]) == 0) & (np.diff(columns[order]) == 0)).any():
        raise InputError(f"{path.name} gives an entry twice: export one assembled matrix to each file")
    return Entries(rows, columns, values, labelled=labelled)


def read_matlab(path: Path) -> dict[str, Any]:
    held = whosmat(path)
    check_size(path, (1,), sum(prod(shape) for _, shape, kind in held if kind != "sparse"))
    return {name: value for name, value in loadmat(path).items() if not name.startswith("__")}


def check_size(path: Path, shape: tuple[int, ...], entries: int) -> None:
    if not 0 < min(shape) <= max(shape) <= MAX_DOFS or entries > MAX_ENTRIES:
        raise InputError(
            f"{path.name} is empty or too large: the limits are {MAX_DOFS:,} rows a matrix and {MAX_ENTRIES:,} stored "
            "entries a file. Save the matrices as sparse ones, or condense the model"
        )
