"""The reader of each format of records."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from paraaf_keras.errors import InputError
from paraaf_keras.formats import signatures
from paraaf_keras.formats.records.hdf5 import open_hdf5
from paraaf_keras.formats.records.lvm import open_lvm
from paraaf_keras.formats.records.matlab import open_matlab
from paraaf_keras.formats.records.miniseed import open_miniseed
from paraaf_keras.formats.records.numpy_files import open_numpy
from paraaf_keras.formats.records.source import Source
from paraaf_keras.formats.records.strong_motion import open_csmip, open_peer
from paraaf_keras.formats.records.table import open_record_table
from paraaf_keras.formats.records.tdms import open_tdms
from paraaf_keras.formats.records.uff import open_uff

READERS: dict[str, Callable[[Path], AbstractContextManager[list[Source]]]] = {
    signatures.TABLE: open_record_table,
    signatures.WORKBOOK: open_record_table,
    signatures.NUMPY: open_numpy,
    signatures.MATLAB: open_matlab,
    signatures.HDF5: open_hdf5,
    signatures.TDMS: open_tdms,
    signatures.LVM: open_lvm,
    signatures.UNIVERSAL: open_uff,
    signatures.MINISEED: open_miniseed,
    signatures.PEER: open_peer,
    signatures.CSMIP: open_csmip,
}


def open_sources(path: Path) -> AbstractContextManager[list[Source]]:
    """The file's sets of columns, which can be read while it is open."""
    kind = signatures.find_format(path)
    if kind not in READERS:
        raise InputError(f"{path} is {kind}, which is not read: unpack or export it, as CSV with one row a sample")
    return READERS[kind](path)
