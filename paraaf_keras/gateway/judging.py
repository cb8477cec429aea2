"""One record through the sensor checks, the detector, modal identification and the model, to one verdict."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.clock import seconds_of, timestamp
from paraaf_keras.gateway.inbox import RecordFile, printable
from paraaf_keras.gateway.models import Models
from paraaf_keras.gateway.results import Entry, Json
from paraaf_keras.gateway.site import Site
from paraaf_keras.reports.history_words import minute
from paraaf_keras.runtime.detector import Detection
from paraaf_keras.runtime.results import WORST_FIRST, Prediction
from paraaf_keras.signals.checks import check_sensors
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.record import Record
from paraaf_keras.signals.transients import Transient, find_transient

LEAST_STORED_PROBABILITY = 0.01  # the other elements would fill most of the store and say nothing
FIRST_REAL_YEAR = 2001  # a logger whose clock was never set starts in 1970 or 2000

log = logging.getLogger(__name__)


def read_site_record(path: str | Path, name: str, site: Site) -> Record:
    """A record, read with the site's rate and channels."""
    return replace(read_record(path, channels=site.channels, default_rate=site.rate), name=name)


def judge_file(
    file: RecordFile, site: Site, models: Models, first_with: Callable[[str], Entry | None] = lambda content: None
) -> Entry:
    """The dated verdict on a file. Whatever is wrong with the file, that is `cannot_tell` and no exception.

    `first_with` gives the earlier entry, if there is one, whose samples have a given digest.
    """
    try:
        record = read_site_record(file.path, file.name, site)
        dates, content = _dates(record, file, site), _content(record)
        if original := first_with(content):
            reason = f"The record repeats the samples of {original.record}, so it tells nothing new: check the logger."
            entry = Entry(record=file.name, verdict="cannot_tell", reason=reason, repeats=original.record)
        elif transient := find_transient(record):
            entry = _event(record, transient, dates)
        else:
            entry = judge(record, models)
    except Exception as error:
        return unjudged(file, _describe(error, file.name).replace(printable(file.path), file.name), models)
    about: Json = {"content": content, "channels": list(record.channels), "temperatures": dict(record.temperatures)}
    return _signed(replace(entry, **dates | about), models)


def unjudged(file: RecordFile, error: str, models: Models) -> Entry:
    """The entry of a record that could not be used."""
    reason, time = f"The record could not be used: {error}", timestamp(_written(file))
    return _signed(Entry(record=file.name, verdict="cannot_tell", reason=reason, error=error, time=time), models)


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
    return Entry(
        record=record.name,
        verdict=results[0][1].verdict,
        reason=" ".join(f"{source}: {result.reason.rstrip('.')}." for source, result in results),
        findings=predicted["findings"] if predicted else [],
        faults=[vars(fault) for fault in all_faults],
        modes=modes,
        prediction=predicted,
        detection=detection.to_json() if detection else None,
        error=next((result.error for _, result in results if result.error), None),
    )


def _dates(record: Record, file: RecordFile, site: Site) -> Json:
    """By the record's stamps, unless it has none or they cannot be right."""
    if (start := record.start) and start.year >= FIRST_REAL_YEAR:
        seconds, now = (start if start.tzinfo else start.replace(tzinfo=site.timezone)).timestamp(), time.time()
        if seconds <= now:
            end = min(seconds + record.duration, now)
            return {"time": timestamp(seconds), "end": timestamp(end), "dated_by": "stamps"}
    return {"time": timestamp(_written(file)), "end": timestamp(_written(file)), "dated_by": "file"}


def _written(file: RecordFile) -> float:
    return min(max(file.modified_ns / 1e9, 0), time.time())


def _content(record: Record) -> str:
    """The same for the same samples under any name, stamps, format or order of channels."""
    columns = (np.ascontiguousarray(column, np.float32) for column in record.samples.T)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(column.data).digest() for column in columns))).hexdigest()[:32]


def _event(record: Record, transient: Transient, dates: Json) -> Entry:
    """A transient shakes the structure harder, and otherwise, than the records that taught what healthy is."""
    start = seconds_of(dates["time"]) - (record.duration if dates["dated_by"] == "file" else 0)
    event = {name: value for name, value in vars(transient).items() if name != "start"}
    event["time"] = timestamp(start + transient.start)
    reason = (
        f"An event, such as an earthquake or a blow, dominates the record: {minute(event['time'])}, with a peak of "
        f"{transient.peak:.3g} m/s² at {transient.channel}. The next records will show whether it did damage."
    )
    return Entry(record=record.name, verdict="cannot_tell", reason=reason, event=event)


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
