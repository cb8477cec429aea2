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
WORKER_SECONDS = 8  # for a worker that was started together with its scheduler
RESTART_SECONDS = 60  # for lost workers to come back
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

    def require_workers(seconds: float) -> None:
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError as error:
            raise InputError(
                f"the Dask scheduler at {scheduler} has no workers: start one with `dask worker {scheduler}`"
            ) from error

    def result(future: Any) -> Result:
        while True:
            try:
                return future.result(timeout=WORKER_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                require_workers(RESTART_SECONDS)

    with client:
        require_workers(WORKER_SECONDS)
        # A task, unlike scattered data, is sent again if the workers that hold it are lost.
        shared = client.submit(lambda: work, pure=False)
        pending: deque[Any] = deque()
        for job in jobs:
            pending.append(client.submit(_on_one_thread, shared, job, pure=False))
            if len(pending) > JOBS_IN_FLIGHT:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())


def _on_one_thread(work: Callable[..., Result], job: tuple) -> Result:
    """Threaded BLAS may add in another order, which would change the last digits."""
    threadpool_limits(1)
    return work(*job)
