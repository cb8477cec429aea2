"""Which format a file has: by its first bytes, or else by its suffix."""

import re
from pathlib import Path

TABLE, WORKBOOK, UNIVERSAL = "a text table", "a workbook", "a Universal File"
NUMPY, MATLAB, HDF5 = "a NumPy file", "a MATLAB file", "an HDF5 file"
TDMS, LVM, MINISEED = "a TDMS file", "a LabVIEW measurement file", "a miniSEED file"
PEER, CSMIP = "a PEER strong-motion file", "a CSMIP volume 2 file"

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNIVERSAL_FILES = (".uff", ".unv", ".uf", ".uff55", ".uff58", ".uff58b")

_SIGNATURES = {
    NUMPY: rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}\.npy",
    MATLAB: rb"MATLAB \d\.\d MAT-file",
    HDF5: rb"\x89HDF\r\n",
    WORKBOOK: rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/|mimetype)",
    TDMS: rb"TDS[mh]",
    LVM: rb"(\xef\xbb\xbf)?LabVIEW Measurement",
    MINISEED: rb"[\d \0]{6}[DRQM][ \0][\w ]{12}(\x07.|\x08.|.\x07|.\x08)|MS\x03",
    UNIVERSAL: rb"\s*?    -1 *\r?\n {1,4}(15|18|55|58|82|151|164|2411|2412|2414)b?\s",
    PEER: rb"([^\n]*\n){3}[^\n]*NPTS[^\n]*\bDT\b",
    CSMIP: rb"(?i:Corrected accelerogram)",
    # These are not read, but refused by name.
    "a CSMIP volume 1 or 3 file": rb"(?i:Uncorrected accelerogram|Response and Fourier amplitude spectra)",
    "a COSMOS strong-motion file": rb"[^\n]*\(Format v\d\d\.\d\d with",
    "a USGS SMC strong-motion file": rb"\d (UNCORRECTED ACCELEROGRAM|CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT)\s",
    "a K-NET strong-motion file": rb"Origin Time .*\nScale Factor ",
    "a Campbell binary table": rb'"TOB[123]"',
    "a WAV file": rb"RIFF....WAVE",
    "a Parquet file": rb"PAR1\x15",
    "an SQLite database": rb"SQLite format 3",
    "a compressed archive": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "a PDF document": rb"%PDF-",
}
# For files whose start is damaged or tells nothing.
_SUFFIXES = {
    NUMPY: (".npy", ".npz"),
    MATLAB: (".mat",),
    HDF5: (".h5", ".hdf5"),
    WORKBOOK: tuple(suffix for suffix in SPREADSHEETS if suffix != ".xls"),  # loggers also call their text .xls
    TDMS: (".tdms",),
    MINISEED: (".mseed", ".miniseed", ".mseed3", ".msd", ".ms"),
    UNIVERSAL: UNIVERSAL_FILES,
    "a compressed archive": (".zip",),
    "a SAC file": (".sac",),
}


def find_format(path: Path) -> str:
    """The format's name, with its article. Whatever has no other format is a `TABLE`."""
    if not path.is_file():  # a pipe can be read only once
        return TABLE
    with path.open("rb") as file:
        head = file.read(2048)
    by_content = (name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    by_suffix = (name for name, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes)
    return next(by_content, None) or next(by_suffix, TABLE)
