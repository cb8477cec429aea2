from dataclasses import replace

import numpy as np
import pytest

from paraaf_keras.modal.types import Fault
from paraaf_keras.signals.checks import check_sensors, screen
from paraaf_keras.signals.files import read_record
from paraaf_keras.signals.record import Record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure


@pytest.fixture(scope="module")
def healthy():
    return simulate_record(load_structure("frame7-mixed"), duration=120)


def put(values, where, new):
    values[where] = new
    return values


def coarse(values, step):
    return np.round(values / step) * step


def hiss(values):
    return np.random.default_rng(0).normal(0, values.std() / 50, len(values))


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("dead", lambda x: 0 * x),
        ("dead", lambda x: np.nan * x),
        ("dead", hiss),
        ("dead", lambda x: 9.81 + coarse(hiss(x), x.std() / 25)),
        ("stuck", lambda x: 0 * x + 0.3),
        ("stuck", lambda x: put(x, slice(9000, None), x[9000])),
        ("stuck", lambda x: put(x, slice(9000, 9400), 0)),
        ("stuck", lambda x: put(x, slice(0, 4000), 0)),
        ("clipped", lambda x: x.clip(-x.std(), x.std())),
        ("clipped", lambda x: x.clip(-x.std() / 5, x.std() / 5)),
        ("clipped", lambda x: x.clip(max=2.5 * x.std())),
        ("clipped", lambda x: coarse(x.clip(-1.5 * x.std(), 1.5 * x.std()), x.std() / 10)),
        ("clipped", lambda x: x.clip(-2 * x.std(), 2 * x.std()) + hiss(x) / 20),
        ("spiking", lambda x: put(x, slice(50, None, 2000), 12 * x.std())),
        ("spiking", lambda x: put(x, slice(50, None, 100), 20 * x.std() + x[50::100])),
        ("gappy", lambda x: put(x, slice(100, 300), np.nan)),
        ("gappy", lambda x: put(x, slice(0, None, 50), np.nan)),
    ],
)
def test_a_fault_is_named_on_its_channel_alone(healthy, fault, spoil):
    samples = healthy.samples.copy()
    samples[:, 2] = spoil(samples[:, 2])
    assert check_sensors(replace(healthy, samples=samples)) == (Fault("L3", fault),)


@pytest.mark.parametrize("rows", [[0], [0, 1], [5000], [700, 701, 702, 9000, 23_999]])
@pytest.mark.parametrize("value", [-9.81, 3e38])
def test_a_few_bad_samples_cost_only_themselves(healthy, rows, value):
    clean, faults = screen(replace(healthy, samples=put(healthy.samples.copy(), (rows, 2), value)))
    assert not faults and np.argwhere(np.isnan(clean.samples)).tolist() == [[row, 2] for row in rows]


def test_both_of_two_copies_are_named(healthy):
    samples = healthy.samples.copy()
    samples[:, 1] = samples[:, 4]
    assert check_sensors(replace(healthy, samples=samples)) == (Fault("L2", "duplicated"), Fault("L5", "duplicated"))


def test_a_record_that_is_mostly_gap_is_gappy_throughout(healthy):
    faults = check_sensors(replace(healthy, samples=put(healthy.samples.copy(), slice(100, 15000), np.nan)))
    assert [fault.fault for fault in faults] == ["gappy"] * 14


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: coarse(x, x.std()),
        lambda x: x + 9.81,
        lambda x: x * np.logspace(-6, 3, 14),
        lambda x: put(x, (77, 3), np.nan),
        lambda x: put(x, slice(5000, 6000), np.nan),
        lambda x: x + np.sin(np.arange(len(x)) * np.pi / 2)[:, None],
        lambda x: x + 100 * np.sin(np.arange(len(x)) * 0.31)[:, None],
    ],
    ids=["as it is", "coarse converter", "gravity", "mixed units", "one lost sample", "logger's gap", "hum", "shaker"],
)
def test_healthy_sensors_pass(healthy, change):
    assert check_sensors(replace(healthy, samples=change(healthy.samples.copy()))) == ()


@pytest.mark.parametrize("noise", [0, 5e-4])
def test_sensors_that_move_alike_are_no_copies(noise):
    record = simulate_record(load_structure("frame7"), duration=60, noise=noise)
    assert check_sensors(record) == ()


@pytest.mark.parametrize("step", [1e-9, 1e-3, 2e-2])
@pytest.mark.parametrize("blows", [1, 5])
def test_blows_and_their_decay_into_silence_pass(step, blows):
    time = np.tile(np.arange(-200, 3000), blows)[:, None] / 200
    ringing = (time >= 0) * np.exp(-time * [0.9, 2]) * np.sin(2 * np.pi * time * [4.3, 11.7])
    samples = ringing @ [[1, 0.6], [0.5, -1]] + (time == 0) * [12, 0]
    assert check_sensors(Record(coarse(samples, step), 200, ("a", "b"))) == ()


def test_measured_records_pass(shared_data):
    records = [read_record(path, 1024) for path in sorted(shared_data.glob("grandstand/*/*.csv"))]
    records.append(read_record(shared_data / "weimar/measurement_1.npy", 256))
    records.append(read_record(shared_data / "phone/Example02_Smartphone_Data.csv"))
    assert len(records) == 60 and not any(map(check_sensors, records))
