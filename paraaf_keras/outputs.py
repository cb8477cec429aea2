"""Writing files whole or not at all, and never over anything but an earlier output of the same kind."""

import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from paraaf_keras.errors import InputError

_HEAD_BYTES = 4096
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass(frozen=True)
class Kind:
    """A kind of output, and a test of whether an existing file's content is one."""

    name: str
    recognises: Callable[[Path], bool]


def starting(pattern: bytes) -> Callable[[Path], bool]:
    """A test for files whose first few kilobytes match a regular expression."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return test


def holding(*members: str) -> Callable[[Path], bool]:
    """A test for zip archives, such as .npz files, that have all these members."""

    def test(path: Path) -> bool:
        import zipfile

        try:
            with zipfile.ZipFile(path) as archive:
                return set(members) <= {name.removesuffix(".npy") for name in archive.namelist()}
        except zipfile.BadZipFile:
            return False

    return test


def _onnx(kind: str) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        import orjson

        from paraaf_keras.formats.onnx_files import split_metadata

        try:
            return starting(rb"\x08")(path) and orjson.loads(split_metadata(path.read_bytes())[1])["kind"] == kind
        except (KeyError, TypeError, ValueError):
            return False

    return test


def _is_record(path: Path) -> bool:
    return starting(rb"(# start: [^\n]*\n)?time_s,")(path) or holding("samples", "rate", "format_version")(path)


def _is_plot(path: Path) -> bool:
    if starting(rb"%PDF")(path):
        return b"/Creator (Matplotlib" in path.read_bytes()
    return starting(rb"(\x89PNG|<\?xml).*Matplotlib")(path)


_PAGE = rb'<!doctype html>.*<link rel="icon" href="data:,">'
_REPORT_TITLE = rb".*: training report</title>"

MODES = Kind("modes file", starting(rb"case,mode,frequency_hz[,\r\n]"))
RECORD = Kind("record", _is_record)
DATA_SET = Kind("data set", holding("frequencies", "mode_shapes", "format_version"))
MODEL = Kind("model", _onnx("model"))
DETECTOR = Kind("detector", _onnx("detector"))
KERAS_MODEL = Kind("Keras model", holding("config.json", "model.weights.h5"))
REPORT = Kind("training report", starting(_PAGE + _REPORT_TITLE))
PAGE = Kind("page", starting(rb"(?!" + _REPORT_TITLE + rb")" + _PAGE))
PLOT = Kind("plot", _is_plot)
PRIVATE = Kind("file", lambda path: True)  # for names that the package chooses, in a folder of its own


def check_output(target: str | Path | None, kind: Kind, *inputs: str | Path) -> None:
    """Refuse a `target` that cannot be written, is one of the job's `inputs`, or holds anything but a `kind`.

    Call it before the work starts. It changes nothing on disk.
    """
    if target is None:
        return
    target = Path(target)
    if target.is_dir():
        raise InputError(f"{target} is a folder: give a file name")
    folder = _existing_parent(target)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{target} cannot be written, since {folder} is no folder that you may write in")
    if not target.exists():
        return
    if any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target} is one of the inputs: give the output another name")
    if not target.is_file() or (target.stat().st_size and not kind.recognises(target)):
        raise InputError(
            f"{target} exists, and is not a {kind.name} that paraaf wrote, so it is kept: "
            "give the output another name, or remove the file first"
        )


@contextmanager
def atomic_path(target: str | Path, kind: Kind) -> Iterator[Path]:
    """Yield a scratch path with `target`'s name, and move it into place if the block succeeds.

    Missing folders are made only then, so work that fails or is terminated leaves nothing behind.
    """
    from tempfile import TemporaryDirectory

    target = Path(target)
    check_output(target, kind)
    folder = TemporaryDirectory(dir=_existing_parent(target), prefix=".writing-")
    with _before_termination(folder.cleanup), folder:
        scratch = Path(folder.name) / target.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        check_output(target, kind)  # the work may have taken hours
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(target)


def _existing_parent(path: Path) -> Path:
    return next(folder for folder in path.absolute().parents if folder.exists())


@dataclass(frozen=True)
class _Termination:
    """A signal handler that cleans up, and then lets the signal end the process as it would have."""

    clean_up: Callable[[], None]
    outer: "_Termination | signal.Handlers"
    process: int

    def __call__(self, number: int, frame: object) -> None:
        try:
            if os.getpid() == self.process:  # forked workers inherit the handler
                self.clean_up()
        finally:
            signal.signal(number, self.outer)
            signal.raise_signal(number)


@contextmanager
def _before_termination(clean_up: Callable[[], None]) -> Iterator[None]:
    """Have `clean_up` run if a signal is about to end the process. A program's own handlers are left alone."""
    replaced = {}
    for number in _TERMINATIONS if threading.current_thread() is threading.main_thread() else ():
        outer = signal.getsignal(number)
        if outer is signal.SIG_DFL or isinstance(outer, _Termination):
            replaced[number] = signal.signal(number, _Termination(clean_up, outer, os.getpid()))
    try:
        yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
