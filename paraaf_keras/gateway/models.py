"""The site's model and detector, which can be replaced while the gateway runs."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.inbox import signature_of
from paraaf_keras.gateway.site import Site
from paraaf_keras.modal.files import read_modes
from paraaf_keras.outputs import PRIVATE, atomic_path
from paraaf_keras.runtime.detector import Detector
from paraaf_keras.runtime.predictor import Predictor

Loaded = TypeVar("Loaded")

log = logging.getLogger(__name__)


class Model(NamedTuple):
    predictor: Predictor
    baseline: str | None  # the digest of the site's baseline files


class Replaceable(Generic[Loaded]):
    """What `load` makes of some files. A copy of the last good ones is kept, so that they outlast a restart."""

    def __init__(self, load: Callable[..., Loaded], files: dict[str, Path], keep: Path):
        self.refusal: str | None = None  # why the files as they are now are not in use
        self._load, self._files = load, list(files.values())
        self._copies = [keep / f"{role}{path.suffix}" for role, path in files.items()]
        self._signatures = self._look()
        try:
            self._take()
        except InputError as error:
            if not all(copy.is_file() for copy in self._copies):
                raise
            self.current = load(*self._copies)
            self._refuse(error)

    def refresh(self) -> None:
        """Take the files if they have changed and are sound."""
        if (signatures := self._look()) != self._signatures:
            self._signatures = signatures
            try:
                self._take()
                log.info("Loaded the new %s.", " and ".join(path.name for path in self._files))
            except InputError as error:
                self._refuse(error)

    def _look(self) -> list[str | None]:
        return [signature_of(path) for path in self._files]

    def _take(self) -> None:
        try:
            self.current = self._load(*self._files)
        except InputError:
            raise
        except Exception as error:  # whatever is wrong with a file, it must not stop the gateway
            raise InputError(f"{self._files[0]} cannot be used ({error}); copy or export it again") from error
        self.refusal = None
        try:
            for path, copy in zip(self._files, self._copies, strict=True):
                self._keep(path, copy)
        except OSError as error:
            log.warning("Could not keep a copy of %s: %s", self._files[0].name, error)

    def _keep(self, path: Path, copy: Path) -> None:
        if not (copy.is_file() and _digest(copy) == _digest(path)):
            with atomic_path(copy, PRIVATE) as scratch:
                shutil.copyfile(path, scratch)
                if self._look() != self._signatures:
                    raise OSError("it is being written again")

    def _refuse(self, error: InputError) -> None:
        self.refusal = f"{error}. The last good file stays in use."
        log.warning(self.refusal)


class Models:
    """Whichever of model and detector the site has."""

    def __init__(self, site: Site):
        keep = Path(f"{site.store}.last-good")
        files = {"model": site.model} if site.model else {}
        files |= {f"baseline{place or ''}": path for place, path in enumerate(site.baseline_files)}
        self._model = Replaceable(_load_model, files, keep) if files else None
        self._detector = Replaceable(Detector, {"detector": site.detector}, keep) if site.detector else None

    @property
    def model(self) -> Model | None:
        return self._model.current if self._model else None

    @property
    def detector(self) -> Detector | None:
        return self._detector.current if self._detector else None

    def refresh(self) -> list[str]:
        """Take new files, and return why any are refused."""
        parts = [part for part in (self._model, self._detector) if part]
        for part in parts:
            part.refresh()
        return [part.refusal for part in parts if part.refusal]


def _digest(*paths: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _load_model(path: Path, *baseline: Path) -> Model:
    predictor = Predictor(path, [case for file in baseline for case in read_modes(file)] if baseline else None)
    if error := predictor.predict(predictor.card.reference).error:
        raise InputError(f"{path} fails on its own reference state ({error}); export it again")
    return Model(predictor, _digest(*baseline) if baseline else None)
