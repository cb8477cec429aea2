"""One record through the sensor checks, the detector, modal identification and the model, to one verdict."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import Entry, Json
from paraaf_keras.gateway.inbox import printable
from paraaf_keras.gateway.models import Models
from paraaf_keras.gateway.site import Site
from paraaf_keras.modal.types import Modes
from paraaf_keras.runtime.detection import Detection
from paraaf_keras.runtime.results import WORST_FIRST, Prediction
from paraaf_keras.signals.checks import check_sensors
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record

LEAST_STORED_PROBABILITY = 0.01  # the other elements would fill most of the store and say nothing

log = logging.getLogger(__name__)


def read_site_record(path: str | Path, name: str, site: Site) -> Record:
    """A record, read with the site's rate and channels."""
    return replace(read_record(path, channels=site.channels, default_rate=site.rate), name=name)


def judge_file(path: str | Path, name: str, site: Site, models: Models) -> Entry:
    """The verdict on a file. Whatever is wrong with the file, that is `cannot_tell` and no exception."""
    try:
        return judge(read_site_record(path, name, site), models)
    except Exception as error:
        return unjudged(name, _describe(error, name).replace(printable(str(path)), name), models)


def unjudged(name: str, error: str, models: Models) -> Entry:
    """The entry of a record that could not be used."""
    reason = f"The record could not be used: {error}"
    return _signed(Entry(record=name, verdict="cannot_tell", reason=reason, error=error), models)


def judge(record: Record, models: Models) -> Entry:
    """`damaged` if the detector or the model says so, else `cannot_tell` if either does."""
    prediction = None
    try:
        identified = identify(record)
        faults, modes = identified.faults, identified.to_json()["modes"]
        if models.model:
            prediction = models.model.predictor.predict(identified.modes)
    except Exception as error:  # the detector may still have an answer
        faults, modes = check_sensors(record), []
        if models.model:
            problem = _describe(error, record.name)
            prediction = Prediction(record.name, "cannot_tell", f"No modes to judge: {problem}", error=problem)
    detection = None
    if models.detector:
        try:
            detection = models.detector.detect(record, faults)
        except Exception as error:  # and so may the model
            problem = _describe(error, record.name)
            detection = Detection(record.name, "cannot_tell", problem, error=problem)

    given: dict[str, Prediction | Detection | None] = {"Model": prediction, "Detector": detection}
    results = [(source, result) for source, result in given.items() if result]
    results.sort(key=lambda item: WORST_FIRST.index(item[1].verdict))
    predicted = _shortened(prediction) if prediction else None
    all_faults = dict.fromkeys([*faults, *(fault for _, result in results for fault in result.faults)])
    entry = Entry(
        record=record.name,
        verdict=results[0][1].verdict,
        reason=" ".join(f"{source}: {result.reason.rstrip('.')}." for source, result in results),
        findings=predicted["findings"] if predicted else [],
        channels=list(record.channels),
        faults=[vars(fault) for fault in all_faults],
        modes=modes,
        prediction=predicted,
        detection=detection.to_json() if detection else None,
        error=next((result.error for _, result in results if result.error), None),
    )
    return _signed(entry, models)


def modes_from_json(case: str, modes: list[Json]) -> Modes:
    """The inverse of the `modes` list that `identify --json` prints."""
    sensors = tuple(dict.fromkeys(name for mode in modes for name in mode["shape"]))
    shapes = np.array([[mode["shape"].get(name) for name in sensors] for mode in modes], dtype=float)
    frequencies, shape_sd = (
        np.array([mode.get(name) for mode in modes], dtype=float) for name in ("frequency_hz", "shape_sd")
    )
    return Modes(frequencies, shapes, sensors, case, shape_sd=shape_sd)


def _signed(entry: Entry, models: Models) -> Entry:
    if model := models.model:
        entry = replace(entry, model=model.predictor.digest, baseline=model.baseline)
    return replace(entry, detector=models.detector.digest) if models.detector else entry


def _shortened(prediction: Prediction) -> Json:
    full = prediction.to_json()
    return full | {"elements": [each for each in full["elements"] if each["probability"] >= LEAST_STORED_PROBABILITY]}


def _describe(error: Exception, name: str) -> str:
    if isinstance(error, InputError | OSError):
        return printable(str(error))
    log.error("Unexpected failure on %s", name, exc_info=error)
    return printable(f"{type(error).__name__}: {error}")
