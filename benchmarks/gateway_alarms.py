"""What the gateway's alarms make of growing damage, of the seasons and of earthquakes.

python benchmarks/gateway_alarms.py FOLDER [growth] [seasons] [earthquakes]

`growth` and `seasons` feed modes from OpenSees and from a solid mesh to the rules. `earthquakes` runs simulated
records through the whole monitor. Models are kept in FOLDER and made if they are missing.
"""

import logging
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from independent.frames import FRAME7, NEXT_TO_JOINTS, Frame, Loss
from independent.girder import Girder
from measuring import print_markdown
from scipy.signal import lfilter

import paraaf_keras as paraaf
from paraaf_keras.gateway.aftermath import Aftermath
from paraaf_keras.gateway.clock import seconds_of, timestamp
from paraaf_keras.gateway.results import DAMAGE_ALARMS, Entry
from paraaf_keras.gateway.rules import update_alarms
from paraaf_keras.gateway.store import Store

Rows = Iterator[tuple[str, str]]

START = time.time() - 400 * 86400
PEAKS = (0.02, 0.05, 0.1, 0.2, 0.5)
BUILDING = "modes = 5\n" + "".join(
    f'[[storeys]]\nmass = 3e5\nstiffness = {6e8 - 4e7 * floor}\n[[sensors]]\nname = "F{floor}"\nfloor = {floor}\n'
    for floor in range(1, 6)
)


def trained(folder: Path, structure: Path, baseline: Sequence[paraaf.Modes]) -> paraaf.Predictor:
    if not (folder / "model.onnx").exists():
        paraaf.train(paraaf.load_structure(structure), folder, baseline=baseline, effort=0.2)
    return paraaf.Predictor(folder / "model.onnx", baseline)


def played(predictor: paraaf.Predictor, cases: Iterable[paraaf.Modes], events_every: int = 0) -> Store:
    """A store in memory that has had a case a day, and an event every so many days."""
    with TemporaryDirectory() as folder:
        store = Store(Path(folder) / "absent")
    aftermath = Aftermath(store)
    for day, case in enumerate(cases):
        if events_every and day % events_every == events_every - 1:
            night = timestamp(START + 86400 * (day - 0.5))
            store.add(Entry(record="", verdict="cannot_tell", reason="", id=night, time=night, event={"time": night}))
        result = predictor.predict(case).to_json()
        modes = [
            {"frequency_hz": frequency, "shape": dict(zip(case.sensors, shape, strict=True))}
            for frequency, shape in zip(case.frequencies.tolist(), case.shapes.tolist(), strict=True)
        ]
        told = {name: result[name] for name in ("verdict", "reason", "findings")}
        about = {"record": str(day), "id": str(day), "time": timestamp(START + 86400 * day), "modes": modes}
        entry = Entry(**told, **about, prediction=result, temperatures=dict(case.temperatures))
        entry = aftermath.compare(entry, predictor)
        update_alarms(store, entry, predictor)
        store.add(entry)
    return store


def growth(work: Path) -> Rows:
    """frame7-mixed in OpenSees, 6% stiffer with 5% scatter, against a baseline of 30. Each trial has its own."""
    losses, inside = np.linspace(0, 0.4, 200), []
    for seed, element in enumerate(np.random.default_rng(0).choice(NEXT_TO_JOINTS, 6, replace=False).tolist()):
        frame = Frame(FRAME7, seed=seed)
        predictor = trained(work / "opensees", FRAME7, frame.baseline(30))
        cases = (frame.cases(1, Loss(float(loss), (element,)))[0].modes for loss in losses)
        with closing(played(predictor, cases)) as store:
            tracks = [(track, store.sizes(track.number)) for track in store.tracks()]
            (alarm,) = store.alarms(kinds=["damage"])
        sizes = [size for track, sizes in tracks if element in track.finding["elements"] for size in sizes]
        truths = np.interp([(seconds_of(size["time"]) - START) / 86400 for size in sizes], range(200), losses)
        hits = [size["low"] <= truth <= size["high"] for size, truth in zip(sizes, truths, strict=True)]
        inside += hits
        width = np.mean([size["high"] - size["low"] for size in sizes])
        yield (
            f"Element {element}, from 0 to 40% over 200 records",
            f"alarm at {losses[day_of(alarm.time)]:.1%}; "
            f"{np.mean(hits):.0%} of {len(hits)} intervals hold it, {width:.1%} wide; "
            f"{len(tracks)} tracks, {len(alarm.updates)} updates",
        )
    yield "All", f"{np.mean(inside):.1%} of {len(inside)} intervals hold the true loss"


def day_of(stamp: str) -> int:
    return round((seconds_of(stamp) - START) / 86400)


def seasons(work: Path) -> Rows:
    """The healthy girder as a solid, whose modes frost raises by 12%."""
    girder, random = Girder(seed=0), np.random.default_rng(0)
    weather = lfilter([1], [1, -0.7], random.normal(0, 3, 365))  # spells of some days
    celsius = (10 - 12 * np.cos(2 * np.pi * np.arange(365) / 365) + weather).tolist()
    year = [case.modes for case in girder.cases(365, weather=celsius, draw=1)]
    for learnt, has_thermometer, events_every in product(("year", "summer"), (True, False), (0, 15)):
        baseline, cases = (
            [case if has_thermometer else replace(case, temperatures={}) for case in group]
            for group in (girder.baseline(100, learnt), year)
        )
        predictor = trained(work / "girder", girder.structure_file, baseline)
        with closing(played(predictor, cases, events_every)) as store:
            verdicts = Counter(each.verdict for each in store.entries() if not each.event)
            alarms = Counter(alarm.kind for alarm in store.alarms())
        events = f", an event every {events_every} days" * bool(events_every)
        what = f"A year on a {learnt}'s baseline, {'a' if has_thermometer else 'no'} thermometer{events}"
        yield what, f"alarms: {dict(alarms) or 'none'}; {dict(verdicts)}"


def earthquakes(work: Path) -> Rows:
    """Five storeys, each 5% off its drawings, with model and detector from 60 records. A record every 10 minutes."""
    folder, random = work / "building", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "building.toml").write_text(BUILDING)
    building = paraaf.load_structure(folder / "building.toml").rescaled(random.normal(1, 0.05, 5))

    def record(**options: object) -> paraaf.Record:
        wind, seed = 10 ** random.uniform(-1, 0), int(random.integers(2**31))  # 0.001 to 0.01 m/s² RMS
        return paraaf.simulate_record(building, rate=50, excitation=wind, noise=1e-4, seed=seed, **options)

    healthy = [record(temperature=random.uniform(-5, 30)) for _ in range(60)]
    trained(folder, folder / "building.toml", [paraaf.identify(each).modes for each in healthy])
    if not (folder / "detector.onnx").exists():
        paraaf.learn(healthy, folder / "detector.onnx")

    def run(records: Iterable[paraaf.Record]) -> list[Entry]:
        shutil.rmtree(folder / "site", ignore_errors=True)
        (folder / "site/records").mkdir(parents=True)
        paths = 'inbox = "records"\nstore = "history.sqlite"\nmodel = "../model.onnx"\ndetector = "../detector.onnx"\n'
        (folder / "site/site.toml").write_text(f"{paths}settle_seconds = 0")
        times = (datetime.now(UTC) - timedelta(minutes=2000 - 10 * number) for number in count())
        for number, (each, start) in enumerate(zip(records, times, strict=False)):
            paraaf.write_record(folder / f"site/records/{number:03}.npz", replace(each, start=start))
        return list(paraaf.monitor(paraaf.load_site(folder / "site/site.toml"), once=True))

    def shaken(peak: float, **options: object) -> paraaf.Record:
        return record(earthquake=paraaf.Earthquake(peak=peak, start=random.uniform(30, 500)), **options)

    for peak in PEAKS:
        entries = run(shaken(peak) if number % 5 == 4 else record() for number in range(54))
        events = sum(bool(entry.event) for entry in entries[4::5])
        alarms = [alarm["kind"] for entry in entries for alarm in entry.alarms if alarm["kind"] in DAMAGE_ALARMS]
        needed = []
        for storey in range(1, 6):
            loss = {storey: 0.2}
            entries = run([*(record() for _ in range(6)), shaken(peak), *(record(loss=loss) for _ in range(4))])
            placed = (
                number
                for number, entry in enumerate(entries[7:], 1)
                if any(storey in found["elements"] for alarm in entry.alarms for found in alarm["findings"][:1])
            )
            needed.append(next(placed, None))
        yield (
            f"Earthquakes of {peak} m/s²",
            f"10 harmless: {events} stored as events, {len(alarms)} damage alarms. "
            f"20% lost in storey 1 to 5: a located alarm after {needed} records",
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    logging.disable()
    parts = {part.__name__: part for part in (growth, seasons, earthquakes)}
    folder = Path(sys.argv[1]).resolve()
    print_markdown(("what", "measured"), (row for name in sys.argv[2:] or parts for row in parts[name](folder)))
