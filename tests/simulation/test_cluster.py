import socket
import threading
import time

import numpy as np
import pytest
from distributed import LocalCluster

from paraaf_keras import InputError, simulate
from paraaf_keras.simulation import workers

SAMPLES = 30_000
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as started:
        yield started


def test_a_cluster_that_loses_a_worker_gives_the_same_data(cluster, frame):
    lost = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not lost and time.monotonic() < deadline:
            tasks = list(cluster.scheduler.tasks.values())
            if (
                len(tasks) > 5
                and any(task.state == "processing" for task in tasks)
                and sum(task.state == "memory" for task in tasks) > 1
            ):
                lost.append(next(iter(cluster.workers.values())).process.process)
                lost[0]._process.kill()
            time.sleep(0.005)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    spread = simulate(frame, SAMPLES, seed=3, scheduler=cluster.scheduler_address)
    killer.join()
    local = simulate(frame, SAMPLES, seed=3)
    assert lost
    for name in ("frequencies", "mode_shapes", "stiffness_loss"):
        np.testing.assert_array_equal(getattr(spread, name), getattr(local, name))


def test_an_address_where_no_scheduler_answers_is_named(shear4, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            simulate(shear4, 10, scheduler=f"127.0.0.1:{closed.getsockname()[1]}")


def test_a_scheduler_without_workers_is_named(shear4, monkeypatch):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 0.3)
    empty = LocalCluster(n_workers=0, **LOCAL)
    with empty, pytest.raises(InputError, match="has no workers"):
        simulate(shear4, 10, scheduler=empty.scheduler_address)


def test_losing_the_last_worker_is_named(monkeypatch):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 0.3)
    monkeypatch.setattr(workers, "RESTART_SECONDS", 0.3)
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOCAL) as lone:
        results = workers.run_chunks(time.sleep, [(0.1,)] * 100, lone.scheduler_address)
        next(results)
        lone.scale(0)
        with pytest.raises(InputError, match="has no workers"):
            list(results)
