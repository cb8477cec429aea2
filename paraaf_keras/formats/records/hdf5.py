"""HDF5 files, MATLAB 7.3 among them, through h5py. Large arrays stay on disk until they are asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from paraaf_keras.errors import require_extra
from paraaf_keras.formats.guards import check_expansion, parsing
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.variables import from_variables

SMALL = 10_000  # entries: names, rates and the like
MAX_DEPTH = 8  # links and references may run in circles
_NUMBER_CLASSES = (b"double", b"single", b"int", b"uint")


@contextmanager
def open_hdf5(path: Path) -> Iterator[list[Source]]:
    """Data sets and attributes count as variables, and groups as structs."""
    require_extra("formats", "h5py")
    import h5py

    with parsing(path, "an HDF5 or MATLAB 7.3 file"), h5py.File(path) as file:
        variables = {name.lstrip("."): value for name, value in _variables("", file, (), h5py)}
        check_expansion(path, max((value.nbytes for value in variables.values()), default=0))
        yield from_variables(variables, path)


def _variables(name: str, item: Any, parents: tuple[Any, ...], h5py: Any) -> Iterator[tuple[str, Any]]:
    """MATLAB stores text as character codes, cell and struct arrays as references, and empty arrays as their sizes."""
    if item is None or item in parents or len(parents) > MAX_DEPTH:
        return
    kind, parents = bytes(np.bytes_(item.attrs.get("MATLAB_class", ""))), (*parents, item)
    if not item.attrs.keys().isdisjoint(("MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse")):
        return
    is_group = isinstance(item, h5py.Group)
    for key in () if kind else item.attrs:
        yield f"{name if is_group else name.rpartition('.')[0]}.{key}", _decoded(np.asarray(item.attrs[key]))
    if is_group:
        for key in (key for key in item if not key.startswith("#")):
            if isinstance(item.get(key, getlink=True), h5py.HardLink):  # other files are not followed
                yield from _variables(f"{name}.{key}", item[key], parents, h5py)
    elif not isinstance(item, h5py.Dataset) or not item.size or item.external or item.is_virtual:
        return
    elif h5py.check_ref_dtype(item.dtype):
        yield from _referenced(name, item, kind == b"cell", parents, h5py)
    elif kind == b"char":
        if item.size <= SMALL and item.ndim == 2:
            yield name, np.array(["".join(map(chr, codes)) for codes in item[()].T])
    elif not kind or kind.startswith(_NUMBER_CLASSES):
        yield name, item if item.size > SMALL else _decoded(np.asarray(item[()]))


def _referenced(name: str, item: Any, is_cell: bool, parents: tuple[Any, ...], h5py: Any) -> Iterator[tuple[str, Any]]:
    struct, _, field = name.rpartition(".")
    references = np.ravel(item[()]) if item.size <= SMALL else ()
    entries = [
        entry
        for number, reference in enumerate(references, 1)
        if reference
        for entry in _variables(
            f"{name}.{number}" if is_cell else f"{struct}.{number}.{field}", item.file[reference], parents, h5py
        )
    ]
    if is_cell and entries and all(value.dtype.kind == "U" and value.size == 1 for _, value in entries):
        yield name, np.concatenate([value.ravel() for _, value in entries])
    else:
        yield from entries


def _decoded(value: np.ndarray) -> np.ndarray:
    if value.dtype.kind in "OS" and all(isinstance(text, bytes | str) for text in value.flat):
        return np.array([text.decode(errors="replace") if isinstance(text, bytes) else text for text in value.flat])
    return value
