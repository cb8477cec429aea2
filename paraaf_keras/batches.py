"""A batch of records on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
File = TypeVar("File", bound=str | os.PathLike[str])

MAX_WORKERS = 8
BYTES_AT_ONCE = 1e9  # of the files that are worked on together; each takes a few times its size in memory

_forked_work: Callable[[Any], Any]  # set in each forked worker


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on a thread for each core. `items` is read only a little ahead, and an error comes at its turn."""
    return _on_threads(work, items, _cores())


def files_in_order(work: Callable[[File], Result], paths: Iterable[File]) -> Iterator[Result]:
    """The same for work that starts by reading a file. It must change nothing in memory, and its results must pickle.

    Parsing text and fitting peaks hold the interpreter's lock, so this forks where that is safe. Unlike a new
    interpreter, a fork starts at once and does not run the user's script again.
    """
    paths = list(paths)
    largest = max((file.stat().st_size for file in map(Path, paths) if file.is_file()), default=0)
    workers = min(_cores(), len(paths), int(BYTES_AT_ONCE / (largest + 1)))
    if workers < 2 or not _may_fork():
        yield from _on_threads(work, paths, workers)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,))
    yield from _results(pool, (pool.submit(_do_work, path) for path in paths), workers)


def _on_threads(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or workers < 2:
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(workers)
    yield from _results(pool, (pool.submit(copy_context().run, work, item) for item in chain(first, items)), workers)


def _results(pool: Executor, futures: Iterator[Future[Result]], workers: int) -> Iterator[Result]:
    with threadpool_limits(1, "blas"):
        try:
            pending = deque(islice(futures, 2 * workers))
            while pending:
                yield pending.popleft().result()
                pending.extend(islice(futures, 1))
        finally:
            pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MAX_WORKERS)


def _may_fork() -> bool:
    """Not while another thread may hold a lock that the copy needs. That of the progress bars holds none such."""
    threads = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("tqdm")]
    return sys.platform == "linux" and len(threads) == 1 and not multiprocessing.current_process().daemon


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _forked_work
    _forked_work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent winds the batch up
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do_work(path: Any) -> Any:
    return _forked_work(path)
