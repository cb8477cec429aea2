"""Time and memory of reading records and modes from CSV and TDMS, beside the table libraries that are installed.

Each figure is a whole process, imports included. `--day` adds a 24-hour record, which takes 3 GB of disk.
"""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import print_markdown, run_command

from paraaf_keras import Modes, write_modes

RATE = 200
RECORD = "from paraaf_keras.signals.files import read_record; read_record(path)"
MODES = "from paraaf_keras.modal.files import read_modes; read_modes(path)"
PEERS = {
    "numpy": "import numpy; numpy.loadtxt(path, delimiter=',', skiprows=1)",
    "pandas": "import pandas; pandas.read_csv(path).to_numpy()",
    "polars": "import polars; polars.read_csv(path).to_numpy()",
    "pyarrow": "import numpy, pyarrow.csv; numpy.column_stack(pyarrow.csv.read_csv(path).columns)",
}


def write_csv(path: Path, minutes: int, channels: int, digits: int, dated: bool = False) -> None:
    """One minute of noise, repeated."""
    noise = np.random.default_rng(0).normal(scale=0.01, size=(60 * RATE, channels))
    rows = [",".join(f"{value:.{digits}g}" for value in row) for row in noise.tolist()]
    with path.open("w") as file:
        file.write(",".join(["time", *(f"L{number}" for number in range(channels))]) + "\n")
        for minute in range(minutes):
            steps = minute * len(rows) + np.arange(len(rows))
            times = (np.datetime64("2027-01-02", "ms") + steps * 1000 // RATE).astype(str) if dated else steps / RATE
            file.writelines(f"{time},{row}\n" for time, row in zip(times.tolist(), rows, strict=True))


def write_tracked(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    frequencies = (np.arange(1, 6) + random.random((rows, 5)) / 10).round(4).astype(str)
    frequencies[random.random((rows, 5)) < 0.4] = ""
    dates = (np.datetime64("2027-01-02T00:00") + 30 * np.arange(rows)).astype(str)
    np.savetxt(path, np.column_stack([dates, frequencies]), "%s", ",", header="date,f1,f2,f3,f4,f5", comments="")


def write_tdms(path: Path) -> None:
    """Sixteen channels of doubles, in 200 segments of a minute."""
    from nptdms import ChannelObject, TdmsWriter

    noise = np.random.default_rng(0).normal(size=(16, 60 * RATE))
    with TdmsWriter(path) as writer:
        for _ in range(200):
            writer.write_segment(
                [ChannelObject("a", f"L{at}", values, {"wf_increment": 1 / RATE}) for at, values in enumerate(noise)]
            )


def measure(script: str, path: Path) -> str:
    repeats = 3 if path.stat().st_size < 1e8 else 1
    runs = (run_command(sys.executable, "-c", f"path = {str(path)!r}; {script}") for _ in range(repeats))
    return "{:.2f} s, {:.0f} MB".format(*min(runs))


def results(path: Path, peers: list[str]) -> Iterator[list[str]]:
    def row(label: str, script: str, compared: bool = False) -> list[str]:
        others = (measure(PEERS[peer], path) if compared else "" for peer in peers)
        return [label, f"{path.stat().st_size / 1e6:.0f} MB", measure(script, path), *others]

    for digits in (7, 17):
        write_csv(path, 10, 14, digits)
        yield row(f"10 min, 14 channels, {digits} digits", RECORD, compared=True)
    write_csv(path, 10, 14, 7, dated=True)
    yield row("10 min, 14 channels, ISO dates", RECORD)
    for minutes, channels in [(10, 64), (100, 14), *[(24 * 60, 14)] * ("--day" in sys.argv)]:
        write_csv(path, minutes, channels, 7)
        yield row(f"{minutes} min, {channels} channels, 7 digits", RECORD)

    random, sensors = np.random.default_rng(0), tuple(f"L{number}" for number in range(14))
    for count in (10_000, 100_000):
        path.unlink()
        write_modes(path, [Modes(1 + random.random(7), random.random((7, 14)), sensors, str(n)) for n in range(count)])
        yield row(f"{count:,} cases of 7 modes, 14 sensors", MODES)
    write_tracked(path, 50_000)
    yield row("50,000 rows of 5 tracked frequencies, 40% missing", MODES)
    if find_spec("nptdms"):
        write_tdms(path)
        yield row("2 of 16 channels of a TDMS file", RECORD.replace("(path)", "(path, channels=['L1', 'L2'])"))


if __name__ == "__main__":
    installed = [peer for peer in PEERS if find_spec(peer)]
    with TemporaryDirectory() as folder:
        print_markdown(["file", "size", "paraaf-keras", *installed], results(Path(folder) / "table.csv", installed))
