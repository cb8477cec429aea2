from dataclasses import replace

import numpy as np
import pytest

from paraaf_keras.signals.identification import identify
from paraaf_keras.signals.transients import find_transient
from paraaf_keras.simulation.ambient import Earthquake, simulate_record
from paraaf_keras.structures.loading import load_structure


def record(**options):
    return simulate_record(load_structure("frame7-mixed"), rate=70, duration=300, excitation=0.1, **options)


@pytest.mark.parametrize(("peak", "start"), [(0.02, 100), (0.5, 0), (0.1, 290)])
def test_an_earthquake_is_found_with_its_time_and_peak(peak, start):
    shaken = record(earthquake=Earthquake(peak, start))
    event = find_transient(shaken)
    assert event.start == pytest.approx(start + 1, abs=2) and 5 < event.duration < 40
    assert event.peak == pytest.approx(np.abs(shaken.samples).max(), rel=0.01)
    assert event.channel == shaken.channels[np.abs(shaken.samples).max(axis=0).argmax()]


@pytest.mark.parametrize(
    ("where", "value"),
    [((5000, 2), 99), (5000, 99), (0, -9.81), (slice(4000, 9000), np.nan), ((slice(None), 3), 0), (slice(None), 0)],
)
def test_glitches_gaps_and_dead_channels_are_none(where, value):
    quiet = record()
    quiet.samples[where] = value
    assert find_transient(quiet) is None


def test_bursts_that_come_again_are_the_ambient_load():
    quiet = record()
    bursts = 1 + 20 * (np.arange(len(quiet.samples)) % 4000 < 300)
    assert find_transient(replace(quiet, samples=quiet.samples * bursts[:, None])) is None


def test_identify_reports_the_event_and_the_temperatures():
    result = identify(replace(record(earthquake=Earthquake(0.1)), temperatures={"air": -3.5}))
    assert result.modes.temperatures == result.to_json()["temperatures"] == {"air": -3.5}
    assert result.to_json()["transient"]["peak"] == result.transient.peak and "transient" in result.reason


def test_the_modes_come_from_the_ambient_motion_around_an_earthquake():
    quiet, shaken = (identify(record(earthquake=quake)).modes.frequencies for quake in (None, Earthquake(0.5)))
    assert shaken == pytest.approx(quiet, rel=0.003)
