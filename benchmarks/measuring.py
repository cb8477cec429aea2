"""Timing and printing shared by the benchmarks."""

import subprocess
import sys
import timeit
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

PARAAF = str(Path(sys.executable).with_name("paraaf"))

# A child's peak memory starts at its parent's size, so a small process does the launching.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def best_time(job: Callable[[], object], repeat: int = 5, number: int = 1) -> float:
    """Seconds for one call: the best of `repeat` rounds of `number` calls."""
    return min(timeit.repeat(job, repeat=repeat, number=number)) / number


def run_command(*words: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole command."""
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = done.stdout.split()
    return float(seconds), float(megabytes)


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, printed a row at a time as the rows come."""
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
