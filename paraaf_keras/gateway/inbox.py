"""Finding the logger's files, and telling when one is completely written. The files are only ever read."""

import fnmatch
import hashlib
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

# What copying programs call a file on its way in, and what desktops leave in folders.
NOT_RECORDS = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "~", "_index", ".ini", "thumbs.db")
MAX_LEARNED_SETTLE_SECONDS = 120

Signatures = Callable[[Sequence[str]], dict[str, str]]  # of those of the named files that have a verdict


def printable(text: str) -> str:
    """Text that can be stored even if it holds a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def signature(status: os.stat_result) -> str:
    """Differs whenever a file was written or replaced."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def signature_of(path: str | Path) -> str | None:
    """A file's present signature, or None if it is gone."""
    try:
        return signature(Path(path).stat())
    except OSError:
        return None


@dataclass(frozen=True, order=True, slots=True)
class RecordFile:
    """A file as it was at one moment. Sorts oldest first."""

    modified_ns: int
    name: str  # within the inbox
    path: str
    size: int
    signature: str

    def digest(self, size: int | None = None) -> str:
        """Of the first `size` bytes, by default all."""
        remaining, hashed = self.size if size is None else size, hashlib.sha256()
        with Path(self.path).open("rb") as file:
            while block := file.read(min(remaining, 2**20)):
                hashed.update(block)
                remaining -= len(block)
        return hashed.hexdigest()[:32]

    def is_at_rest(self) -> bool:
        """Whether the file is still as it was found, and no program has it open for writing."""
        return signature_of(self.path) == self.signature and not _open_for_writing(self.path)


def _open_for_writing(path: str) -> bool:
    """Linux refuses a read lease on such a file. Only the file's owner, or a holder of CAP_LEASE, may ask."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), Path(path).open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a writer that arrives now must not kill us by SIGIO
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return not _on_network_share(file.fileno())
    return False


def _on_network_share(descriptor: int) -> bool:
    """NFS and SMB mounts can refuse a lease on any file, so their refusal tells nothing."""
    device = os.fstat(descriptor).st_dev
    mounts = (line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    kinds = (
        fields[fields.index("-") + 1] for fields in mounts if fields[2] == f"{os.major(device)}:{os.minor(device)}"
    )
    return any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)


class Inbox:
    """Hands out the files that have no verdict yet, once they have stopped changing."""

    def __init__(self, folder: Path, pattern: str, settle_seconds: float, signatures: Signatures):
        self._folder, self._pattern, self._settle, self._signatures = folder, pattern, settle_seconds, signatures
        # A file's age is taken from the wall clock only here; from now on we watch it on the monotonic one.
        now, today = time.monotonic(), time.time()
        self._quiet_since = {file: now - max(0, today - file.modified_ns / 1e9) for file in self._new_files()}

    def scan(self) -> None:
        """Look for new and changed files."""
        files = list(self._new_files())
        now = time.monotonic()
        self._quiet_since = {file: self._quiet_since.get(file, now) for file in files}

    def waiting(self) -> list[RecordFile]:
        """The files found by the last scan, oldest first."""
        return sorted(self._quiet_since)

    def seconds_to_settle(self, file: RecordFile) -> float:
        """How much longer a waiting file must stay unchanged."""
        return max(0, self._quiet_since[file] + self._settle - time.monotonic())

    def be_more_patient(self) -> None:
        """Call when a file grew after it had seemed complete: this logger pauses for longer than we wait."""
        self._settle = max(self._settle, min(2 * self._settle, MAX_LEARNED_SETTLE_SECONDS))

    def _new_files(self) -> Iterator[RecordFile]:
        return new_files(self._folder, self._pattern, self._signatures)


def new_files(folder: Path, pattern: str, signatures: Signatures) -> Iterator[RecordFile]:
    """The records in a folder and below it that have no verdict, or have changed since."""
    found = _files(str(folder), "", re.compile(fnmatch.translate(pattern.lower())))
    while batch := list(islice(found, 1000)):
        known = signatures([name for name, _, _ in batch])
        for name, path, status in batch:
            if known.get(name) != (now := signature(status)):
                yield RecordFile(status.st_mtime_ns, name, path, status.st_size, now)


def _files(folder: str, prefix: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str, os.stat_result]]:
    with suppress(OSError), os.scandir(folder) as entries:  # a folder that is gone ends in a silence alarm
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".", "~$")) or name.endswith(NOT_RECORDS):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    yield from _files(entry.path, f"{prefix}{entry.name}/", pattern)
                elif entry.is_file() and pattern.match(name):
                    yield printable(prefix + entry.name), entry.path, entry.stat()
            except OSError:
                continue
