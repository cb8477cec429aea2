"""The gateway under kills, over a long run, with a large store, and through a simulated year.

python benchmarks/gateway.py FOLDER [kills] [memory] [page] [speed] [year]

Models and detectors are kept in FOLDER and made if they are missing. Needs Linux, and Mosquitto for `kills`.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import orjson
from chain import JOINTS, frame_as_built, measure
from measuring import PARAAF, best_time, print_markdown, run_command
from paho.mqtt import client as paho

from paraaf_keras.gateway.alarms import list_alarms
from paraaf_keras.gateway.clock import timestamp
from paraaf_keras.gateway.history import read_history
from paraaf_keras.gateway.inbox import RecordFile, signature
from paraaf_keras.gateway.monitor import monitor
from paraaf_keras.gateway.report import history_page
from paraaf_keras.gateway.results import Entry
from paraaf_keras.gateway.site import Site, load_site
from paraaf_keras.gateway.store import Store
from paraaf_keras.progress import progress
from paraaf_keras.signals.files import write_record
from paraaf_keras.signals.record import Record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.model import Structure
from paraaf_keras.training.learning import learn

Rows = Iterator[tuple[str, str]]

SMALL = "modes = 4\n" + "".join(
    f'[[storeys]]\nmass = 5.47\nstiffness = 1751.3\n[[sensors]]\nname = "F{floor}"\nfloor = {floor}\n'
    for floor in (1, 2, 3, 4)
)


def new_site(folder: Path, name: str, more: str = "") -> tuple[Path, Site]:
    """An empty site beside the folder's model and detector."""
    shutil.rmtree(folder / name, ignore_errors=True)
    (folder / name / "records").mkdir(parents=True)
    file = folder / name / "site.toml"
    paths = 'inbox = "records"\nstore = "history.sqlite"\nmodel = "../model.onnx"\ndetector = "../detector.onnx"\n'
    file.write_text(f"{paths}settle_seconds = 0\n{more}")
    return file, load_site(file)


def small_records(folder: Path, count: int, seed: int = 0) -> Iterator[Record]:
    """15 minutes of a four-storey building at 16 Hz."""
    structure = load_structure(folder / "structure.toml")
    return (simulate_record(structure, rate=16, duration=900, damping=0.003, seed=seed + n) for n in range(count))


def small_site(work: Path, name: str, records: int, more: str = "") -> tuple[Path, Site]:
    folder = work / "small"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "structure.toml").write_text(SMALL)
    if not (folder / "model.onnx").exists():
        subprocess.run([PARAAF, "train", folder / "structure.toml", "--out", folder], check=True, stdout=sys.stderr)
    if not (folder / "detector.onnx").exists():
        learn(small_records(folder, 40, seed=10**6), folder / "detector.onnx")
    file, site = new_site(folder, name, more)
    for number, record in enumerate(small_records(folder, records)):
        write_record(site.inbox / f"{number:05}.npz", record)
    return file, site


def kills(work: Path) -> Rows:
    """A fifth of the kills fall in start-up, the rest at work. The broker is down for the middle third of them."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    file, site = small_site(work, "kills", 400, f'[mqtt]\nport = {port}\ntopic = "shm"')
    config = file.with_name("mosquitto.conf")
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"
        f"persistence true\npersistence_location {file.parent}/\n" + "user root\n" * (os.geteuid() == 0)
    )

    def start_broker() -> subprocess.Popen[bytes]:
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        started = subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL)
        time.sleep(1)
        return started

    broker, received, random = start_broker(), [], np.random.default_rng(0)
    try:
        reader = paho.Client(paho.CallbackAPIVersion.VERSION2, "reader", clean_session=False)
        reader.on_message = lambda client, _, message: received.append(orjson.loads(message.payload)["id"])
        reader.reconnect_delay_set(1, 1)
        reader.connect("localhost", port)
        reader.subscribe("shm", qos=1)
        reader.loop_start()
        for kill in range(50):
            if kill == 17:
                broker.terminate()
                broker.wait()
            if kill == 34:
                broker = start_broker()
            with subprocess.Popen([PARAAF, "monitor", file], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
                if kill % 5 and run.stdout:
                    run.stdout.readline()
                time.sleep(random.uniform(0, 0.15 if kill % 5 else 1))
                run.kill()
        last = len(list(monitor(site, once=True)))
        time.sleep(3)
        reader.loop_stop()
    finally:
        broker.terminate()
    entries = list(read_history(site))
    once = [entry.record for entry in entries] == sorted(path.name for path in site.inbox.iterdir())
    ordered = list(dict.fromkeys(received)) == [entry.id for entry in entries]
    yield "50 kills and a broker outage", f"{last} records were still waiting after the last kill"
    yield "  stored", f"{len(entries)} of 400; each exactly once: {once}"
    yield "  delivered", f"{len(set(received))}; in order: {ordered}; {len(received) - len(set(received))} came twice"


def memory(work: Path) -> Rows:
    file, site = small_site(work, "memory", 2000)
    sizes = {}
    with subprocess.Popen([PARAAF, "monitor", file], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        for count, _ in zip(range(1, 2001), run.stdout or (), strict=False):
            if count in (100, 500, 1000, 2000):
                pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
                sizes[count] = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
        run.terminate()
    yield "Memory after 100, 500, 1,000 and 2,000 small records", ", ".join(f"{mb:.1f} MB" for mb in sizes.values())
    shutil.rmtree(site.inbox)


def page(work: Path) -> Rows:
    """The stores repeat the entries of 20 real records, an hour apart, each with a file in the inbox."""
    _, source = small_site(work, "source", 20)
    entries = list(monitor(source, once=True))
    for count in (500, 50_000):
        file, site = small_site(work, "page", 0)
        list(monitor(site, once=True))
        with closing(Store(site.store)) as store, store.transaction():
            for number in range(count):
                (path := site.inbox / f"{number}.npz").touch()
                stamp = timestamp(time.time() - 3600 * (count - number))
                store.add(replace(entries[number % len(entries)], id=path.name, time=stamp, end=stamp))
                store.remember(RecordFile(number, path.name, str(path), 0, signature(path.stat())), "", path.name)
        drawing = best_time(lambda site=site: history_page(site), repeat=3)
        command, _ = min(run_command(PARAAF, "history", file, "--html", file.with_name("page.html")) for _ in range(2))
        idle, _ = run_command(PARAAF, "monitor", file, "--once")
        yield f"Page of {count:,} records", f"{drawing:.2f} s in process, {command:.2f} s as a command"
        yield f"`monitor --once` with {count:,} judged files in the inbox", f"{idle:.2f} s"
        shutil.rmtree(site.inbox)
        yield "  the page once they are archived", f"{best_time(lambda site=site: history_page(site), repeat=3):.2f} s"
        shutil.rmtree(file.parent)


def frame_site(work: Path, name: str) -> tuple[Path, Site, Structure]:
    """frame7-mixed as built, with a baseline of 30 records and a detector learnt from 100."""
    folder, random = work / "frame", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    frame = frame_as_built(random)
    if not (folder / "model.onnx").exists():
        baseline = measure(frame, [{}] * 30, folder / "baseline.csv", random)
        command = [
            PARAAF,
            "train",
            "frame7-mixed",
            "--baseline",
            str(baseline),
            "--out",
            str(folder),
            "--effort",
            "0.2",
        ]
        subprocess.run(command, check=True, stdout=sys.stderr)
    if not (folder / "detector.onnx").exists():
        learn((on_day(frame, day, seed=1) for day in range(0, 400, 4)), folder / "detector.onnx")
    return *new_site(folder, name), frame


def on_day(frame: Structure, day: int, seed: int, loss: dict[int, float] | None = None) -> Record:
    """10 minutes at 200 Hz, with the seasons and the day's weather (-10 to 35 °C), and excitation varying tenfold."""
    random = np.random.default_rng([seed, day])
    temperature = 12.5 - 15 * np.cos(2 * np.pi * day / 365) + random.uniform(-7.5, 7.5)
    wind = 10 ** random.uniform(-0.5, 0.5)
    return simulate_record(frame, loss=loss, temperature=temperature, excitation=wind, seed=int(random.integers(2**31)))


def speed(work: Path) -> Rows:
    file, site, frame = frame_site(work, "speed")
    runs: dict[int, tuple[float, float]] = {}
    for go, count in enumerate((1, 1, 1, 11)):
        for number in range(count):
            write_record(source := site.inbox / f"{go}-{number}.csv", on_day(frame, go + number, seed=20 + go))
        os.sync()
        measured = run_command(PARAAF, "monitor", file, "--once")
        runs[count] = min(runs.get(count, measured), measured)
    each = (runs[11][0] - runs[1][0]) / 10
    what = f"A 10-minute, 14-channel, 200 Hz CSV record of {source.stat().st_size / 1e6:.0f} MB"
    yield what, f"{each:.2f} s, 1/{600 / each:.0f} of its duration; {runs[11][1]:.0f} MB at peak"
    yield "  as a whole `monitor --once`", f"{runs[1][0]:.2f} s"
    shutil.rmtree(file.parent)


def log_and_judge(site: Site, day: int, record: Record) -> Entry:
    start = datetime.now(UTC) - timedelta(days=400 - day)
    write_record(path := site.inbox / f"day{day:03}.npz", replace(record, start=start))
    (entry,) = monitor(site, once=True)
    path.unlink()
    return entry


def year(work: Path) -> Rows:
    """A healthy year. Every 18 days a trial branches off from its store, with a 10% loss next to a joint."""
    _, site, frame = frame_site(work, "year")
    elements = np.random.default_rng(3).choice(JOINTS, 20, replace=False).tolist()
    trials = dict(zip(range(18, 365, 18), elements, strict=True))
    verdicts: Counter[str] = Counter()
    located, missed = [], []
    for day in progress(range(365), "days"):
        if element := trials.get(day):
            _, branch, _ = frame_site(work, f"trial-{element}")
            shutil.copy(site.store, branch.store)
            for count in range(1, 13):
                log_and_judge(branch, day + count, on_day(frame, day + count, 100 + element, {element: 0.1}))
                alarms = [alarm for alarm in list_alarms(branch) if alarm.kind == "damage"]
                if any(alarm.findings for alarm in alarms):
                    break
            if any(element in finding["elements"] for alarm in alarms for finding in alarm.findings):
                located.append(count)
            else:
                missed.append(f"{element} ({'alarm without it' if alarms else 'no alarm'})")
        verdicts[log_and_judge(site, day, on_day(frame, day, seed=5)).verdict] += 1
    yield "A healthy year, a record a day", f"{len(list_alarms(site))} alarms; {dict(verdicts)}"
    yield "  its store", f"{site.store.stat().st_size / 365e3:.1f} kB a record"
    yield "10% loss: an alarm that names the element", f"{len(located)} of 20, after {sorted(located)} records"
    yield "  missed elements", ", ".join(missed) or "none"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (kills, memory, page, speed, year)}
    folder = Path(sys.argv[1]).resolve()
    print_markdown(("what", "measured"), (row for name in sys.argv[2:] or parts for row in parts[name](folder)))
