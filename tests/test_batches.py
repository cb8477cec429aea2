import os
import subprocess
import sys
import time
from itertools import count, islice

import pytest

from paraaf_keras import batches
from paraaf_keras.batches import files_in_order, in_order

both = pytest.mark.parametrize("run", [in_order, files_in_order])


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(batches, "_cores", lambda: 2)


@both
@pytest.mark.parametrize("size", [0, 1, 2, 30])
def test_results_keep_their_order(run, size):
    def work(name):
        time.sleep(0.003 * (int(name) % 3 == 0))
        return int(name)

    assert list(run(work, map(str, range(size)))) == list(range(size))


@both
def test_an_error_comes_at_its_turn(run):
    results = run(int, ["1", "2", "x", "4"])
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="'x'"):
        next(results)


def test_items_are_read_only_a_little_ahead():
    items = count()
    assert list(islice(in_order(abs, items), 3)) == [0, 1, 2] and next(items) < 10


def test_large_files_take_turns(monkeypatch):
    monkeypatch.setattr(batches, "BYTES_AT_ONCE", 100)
    assert set(files_in_order(lambda _: os.getpid(), [__file__] * 3)) == {os.getpid()}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_script_needs_no_guard_and_its_workers_end_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os\n"
        "from paraaf_keras import batches\n"
        "batches._cores = lambda: 2\n"
        "print('once')\n"
        "results = batches.files_in_order(lambda _: os.getpid(), 'abcdefgh')\n"
        "print(next(results) != os.getpid(), flush=True)\n"
        "os.kill(os.getpid(), 9)\n"
    )
    # The output closes only when every process that holds it has ended.
    assert subprocess.run([sys.executable, script], capture_output=True, timeout=60).stdout.split() == [
        b"once",
        b"True",
    ]
