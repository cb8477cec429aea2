"""miniSEED, through libmseed's own Python package."""

from pathlib import Path

from paraaf_keras.errors import InputError, require_extra
from paraaf_keras.formats.guards import CUT_SHORT, check_size, parsing
from paraaf_keras.formats.records.recording import Column, Recording, Trace, gather


def read_miniseed(path: Path) -> list[Recording]:
    """Channels in counts, named by their codes, such as `HNZ`; with station and location if these are needed."""
    require_extra("formats", "pymseed")
    from pymseed import MS3Record, MS3TraceList, sourceid2nslc

    with parsing(path, "a miniSEED file"):
        sizes = [(record.reclen, record.samplecnt) for record in MS3Record.from_file(str(path))]
        if sum(length for length, _ in sizes) < path.stat().st_size:
            raise InputError(f"{path} is cut short within a record: {CUT_SHORT}")
        check_size(path, sum(count for _, count in sizes), 1)
        with MS3TraceList.from_file(str(path), unpack_data=True) as sources:
            codes = [sourceid2nslc(source.sourceid) for source in sources]
            names = [code[3] for code in codes]
            if len(set(names)) < len(names):
                names = [".".join(filter(None, code[1:])) for code in codes]
            traces = [
                Trace(Column(name), segment.np_datasamples, segment.samprate, segment.starttime / 1e9)
                for name, source in zip(names, sources, strict=True)
                for segment in source
                if segment.samprate > 0  # a station's log has none
            ]
            return gather(traces, path)  # copies the samples, which belong to `sources`
