"""Running chunks of work on this machine's cores or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from paraaf_keras.errors import InputError, require_extra

Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_SECONDS = 5  # for a worker that was started together with its scheduler
JOBS_IN_FLIGHT = 256


def run_chunks(work: Callable[..., Result], jobs: Iterable[tuple], scheduler: str | None = None) -> Iterator[Result]:
    """The result of `work` on each job's arguments, in the jobs' order."""
    if scheduler:
        yield from _run_on_cluster(work, jobs, scheduler)
        return
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(lambda job: work(*job), jobs)


def _run_on_cluster(work: Callable[..., Result], jobs: Iterable[tuple], scheduler: str) -> Iterator[Result]:
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: check the address, and that it runs") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {scheduler} has no workers: start one") from error
        # A task, unlike scattered data, is sent again if the workers that hold it are lost.
        shared = client.submit(lambda: work, pure=False)
        pending: deque[Any] = deque()
        for job in jobs:
            pending.append(client.submit(_on_one_thread, shared, job, pure=False))
            if len(pending) > JOBS_IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _on_one_thread(work: Callable[..., Result], job: tuple) -> Result:
    """Threaded BLAS may add in another order, which would change the last digits."""
    threadpool_limits(1)
    return work(*job)
