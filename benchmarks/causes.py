"""Is the cause named rightly? On a measured tower, and on models that share no physics with ours.

`--fit MODULE:FUNCTION` judges anything else in the trained model's place: the function takes a structure and a
baseline (or None), and returns an object with `predict` and `pool`. The tower needs PARAAF_TEST_DATA.
"""

import argparse
import os
import pkgutil
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from independent import frames, girder, scoring
from independent.cases import TEMPLATES, Case, Cause, modes_of, with_loose_sensor, with_wrong_gain
from independent.frames import Loss
from independent.shear import ShearBuildings
from measuring import print_markdown
from parts import PARTS

import paraaf_keras as paraaf

VERDICTS = ("no_damage_found", "damaged", "cannot_tell")
SURE = 0.9
LUMO_STATES = {"one-diagonal-at-0.5m": 0.5, "three-diagonals-at-3.5m": 3.5}  # and the foot of each one's bay


@dataclass(frozen=True, eq=False)
class Site:
    """What one model is trained from."""

    structure_file: Path
    baseline: Callable[[], list | None] = lambda: None


@dataclass(frozen=True)
class Row:
    name: str
    cases: dict[Site, Callable[[], list[Case]]]
    test: Callable  # of a prediction and the true causes; the row's figure is the share that pass
    least: float = 0.0
    most: float = 1.0
    pooled: bool = False

    @property
    def goal(self):
        return f"at least {self.least:.0%}" if self.least else f"at most {self.most:.1%}" if self.most < 1 else ""


def frame7_rows(seed, count, many):
    frame = frames.Frame(frames.FRAME7, seed)
    site = Site(frame.structure_file, frame.baseline)

    def cases(*changes, count=count):
        return {site: partial(frame.cases, count, *changes)}

    def wrong_gain(low, high, *changes, count=count):
        return {site: lambda: with_wrong_gain(frame.cases(count, *changes), low, high, seed)}

    def loose_sensor(*changes):
        return {site: lambda: with_loose_sensor(frame.cases(count, *changes), seed)}

    joints, anywhere = frames.NEXT_TO_JOINTS, frames.ANYWHERE
    yield Row("frame7-healthy", cases(count=many), scoring.damaged, most=0.01)
    yield Row("frame7-25%-at-a-joint", cases(Loss(0.25, joints)), scoring.located)
    yield Row("frame7-70%-at-a-joint", cases(Loss(0.7, joints)), scoring.located, 0.95)
    yield Row("frame7-95%-anywhere", cases(Loss(0.95, anywhere)), scoring.located, 0.85)
    yield Row("frame7-80%-in-mid-storey", cases(Loss(0.8, frames.MID_STOREY)), scoring.located, 0.75)
    yield Row("frame7-two-at-60%", cases(Loss(0.6, joints, 2)), scoring.located)
    yield Row("frame7-beam-at-40%", cases(Loss(0.4, frames.BEAMS)), scoring.one_finding, 0.85)
    yield Row("frame7-beam-at-99%", cases(Loss(0.99, frames.BEAMS)), scoring.located)
    yield Row("frame7-soft-support", cases(frames.SoftSupport()), scoring.located)
    yield Row("frame7-gain-0.7-to-1.3", wrong_gain(0.7, 1.3, count=many), scoring.damaged, most=0.01)
    yield Row("frame7-gain-0.8-and-40%", wrong_gain(0.8, 0.8, Loss(0.4, joints)), scoring.located)
    yield Row("frame7-loose-sensor", loose_sensor(), scoring.alarming)
    yield Row("frame7-loose-sensor-and-60%", loose_sensor(Loss(0.6, joints)), scoring.located)
    yield Row("frame7-1-kg-added", cases(frames.AddedMass(), count=2 * count), scoring.damaged, most=0.03)
    yield Row("frame7-1-kg-named", cases(frames.AddedMass(), count=2 * count), scoring.named, 0.85)


def asce_rows(seed, count, many):
    frame = frames.Frame(frames.ASCE, seed)
    site = Site(frame.structure_file, frame.baseline)
    yield Row("asce-healthy", {site: partial(frame.cases, 2 * count)}, scoring.damaged, most=0.01)
    yield Row("asce-brace-gone", {site: partial(frame.cases, count, Loss(1, frames.BRACES))}, scoring.located, 0.9)
    for name, storeys in (("asce-storey-unbraced", 1), ("asce-two-storeys-unbraced", 2)):
        cases = partial(frame.cases, count // 2, Loss(1, frames.STOREY_BRACES, storeys))
        yield Row(name, {site: cases}, scoring.named_in_full, 1.0)
    for name, loss, test in (
        ("asce-face-unbraced", Loss(1, frames.FACES), scoring.located),
        ("asce-half-the-braces-gone", Loss(1, frames.BRACES, 16), scoring.alarming),
    ):
        yield Row(name, {site: partial(frame.cases, count // 2, loss)}, test)


def girder_rows(seed, count, many):
    solid = girder.Girder(seed)
    mild, year, summer = (
        Site(solid.structure_file, partial(solid.baseline, size, weather))
        for size, weather in ((30, "mild"), (100, "year"), (60, "summer"))
    )

    def cases(site, *damages, count=count, weather="mild"):
        return {site: partial(solid.cases, count, *damages, weather=weather)}

    yield Row("girder-healthy", cases(mild, count=many), scoring.damaged, most=0.01)
    for sixths in (1, 2, 3, 4):
        yield Row(f"girder-notch-{sixths}/6", cases(mild, girder.Notch(sixths)), scoring.located, 0.9)
    yield Row("girder-3-m-zone", cases(mild, girder.WeakZone()), scoring.one_finding, 0.8)
    for loss in (0.2, 0.6):
        yield Row(f"girder-bearing-{loss:.0%}", cases(mild, girder.SoftBearing(loss)), scoring.located, 0.9)
    yield Row("girder-bearing-failed", cases(mild, girder.SoftBearing(0.9999)), scoring.located)
    yield Row("girder-notch-5/6", cases(mild, girder.Notch(5)), scoring.located)
    yield Row("year-healthy", cases(year, count=many, weather="year"), scoring.clear, 0.97)
    yield Row("year-notch-1/6-in-frost", cases(year, girder.Notch(1), weather="frost"), scoring.located, 0.9)
    yield Row("year-deck-8%-softer", cases(year, girder.SoftDeck(), weather="year"), scoring.clear, most=0)
    yield Row("summer-through-a-winter", cases(summer, count=many, weather="winter"), scoring.damaged, most=0.01)
    yield Row("summer-notch-3/6-in-frost", cases(summer, girder.Notch(3), weather="frost"), scoring.located)


def shear_rows(seed, count, many):
    for storeys in (3, 5, 8):
        buildings = ShearBuildings(storeys, seed)
        site = Site(buildings.structure_file)
        yield Row(f"shear{storeys}-5%-off", {site: partial(buildings.cases, many)}, scoring.damaged, most=0.05)
        yield Row(f"shear{storeys}-40%-loss", {site: partial(buildings.cases, count, 0.4)}, scoring.located)


def lumo_rows(folds):
    """Damaged states against all healthy records, and each healthy record against a baseline that leaves it out."""
    folder, structure_file = Path(os.environ["PARAAF_TEST_DATA"]) / "lumo", TEMPLATES / "lumo.toml"
    healthy = list(paraaf.read_modes(folder / "healthy.csv"))
    site = Site(structure_file, lambda: healthy)

    def cases(records, *causes):
        return lambda: [Case(modes, causes) for modes in records]

    for state, foot in LUMO_STATES.items():
        bay = Cause("bay", 1.0, at=(0, 0, foot + scoring.BAY / 2))
        records = {site: cases(list(paraaf.read_modes(folder / f"{state}.csv")), bay)}
        yield Row(f"lumo-{state}", records, scoring.located, 0.75)
        yield Row(f"lumo-{state}-pooled", records, scoring.located, 1.0, pooled=True)
    held_out = {
        Site(structure_file, [modes for modes in healthy if modes not in part].copy): cases(part)
        for part in (healthy[fold::folds] for fold in range(folds))
    }
    yield Row("lumo-held-out", held_out, scoring.damaged, most=1 / 16)
    yield Row("lumo-held-out-pooled", held_out, scoring.damaged, pooled=True)


def all_rows(seed=0, count=30, folds=4):
    for rows in (frame7_rows, asce_rows, girder_rows, shear_rows):
        yield from rows(seed, count, 5 * count)
    if "PARAAF_TEST_DATA" in os.environ:
        yield from lumo_rows(folds)


def trained(structure, baseline, models=Path("build/models"), effort=1.0, part="both"):
    """The predictor that `train` gives. Its files are kept in `models`: empty that when the package changes."""
    fingerprint = zlib.crc32(b"".join(modes.frequencies.round(4).tobytes() for modes in baseline or ()))
    folder = models / f"causes-{structure.name}-{fingerprint:08x}-effort-{effort:g}"
    if not (folder / "model.onnx").exists():
        paraaf.train(structure, folder, baseline=baseline, effort=effort)
    return PARTS[part](folder / "model.onnx")


def answers(row, predictor_of):
    """Each prediction, with the true causes and the processor time that it took."""
    for site, make_cases in row.cases.items():
        predictor, cases = predictor_of(site), make_cases()
        for case in [replace(cases[0], modes=modes_of(cases))] if row.pooled else cases:
            start = time.process_time()
            prediction = (predictor.pool if row.pooled else predictor.predict)(case.modes)
            yield prediction, case.causes, time.process_time() - start


def table(rows, fit, show=0):
    """A line for each row, and a last one on all findings stated as sure. `show` prints that many misses a row."""
    predictor_of = cache(lambda site: fit(paraaf.load_structure(site.structure_file), site.baseline()))
    all_sure = []
    for row in rows:
        results = list(answers(row, predictor_of))
        predictions, causes, seconds = zip(*results, strict=True)
        passed = list(map(row.test, predictions, causes))
        sure = [
            [scoring.is_right(finding, true) for finding in prediction.findings if finding.probability >= SURE]
            for prediction, true, _ in results
        ]
        row_sure, share = [right for case in sure for right in case], np.mean(passed)
        all_sure += row_sure
        verdicts = Counter(prediction.verdict for prediction in predictions)
        sizes = [len(one.elements) for case in predictions for one in case.findings[:1] if one.extent == "one_of"]
        yield [
            row.name,
            len(results),
            f"{row.test.__name__.replace('_', ' ')} {share:.1%}",
            row.goal + " MISSED" * (not row.least <= share <= row.most),
            " / ".join(str(verdicts[verdict]) for verdict in VERDICTS),
            f"{sum(row_sure)} of {len(row_sure)}",
            f"{np.mean(sizes):.1f}" if any(sizes) else "",
            f"{1000 * np.mean(seconds):.1f}",
        ]
        misses = [index for index in range(len(results)) if passed[index] == (row.most < 1) or not all(sure[index])]
        for index in misses[:show]:
            describe(predictions[index], causes[index])
    share = np.mean(all_sure or [1.0])
    goal = f"at least {SURE:.0%}" + " MISSED" * (not share >= SURE)
    yield ["honesty", "", f"right {share:.1%}", goal, "", f"{sum(all_sure)} of {len(all_sure)}", "", ""]


def describe(prediction, causes):
    lines = [f"case {prediction.case}: {causes or 'healthy'}", f"{prediction.verdict}: {prediction.reason}"]
    lines += [
        f"{one.kind} {one.extent} {one.elements}, {one.stiffness_loss:.2f}, p {one.probability:.2f}, {one.place}"
        for one in prediction.findings
    ]
    print("    " + "\n        ".join(lines), file=sys.stderr, flush=True)


def report(fit, names=(), seed=0, count=30, folds=4, show=0):
    """Print the rows whose name holds one of `names`, or all."""
    rows = [row for row in all_rows(seed, count, folds) if not names or any(name in row.name for name in names)]
    verdicts = " / ".join(VERDICTS)
    header = ["row", "cases", "measured", "goal", verdicts, f"right of those at {SURE}+", "candidates", "CPU ms a case"]
    print_markdown(header, table(rows, fit, show))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of rows' names, such as frame7, notch or lumo-one")
    parser.add_argument("--seed", type=int, default=0, help="of the structures as built, and of their cases")
    parser.add_argument("--count", type=int, default=30, help="cases a row; healthy rows have up to 5 times as many")
    parser.add_argument("--folds", type=int, default=4, help="of the tower's healthy records, a model each")
    parser.add_argument("--show", type=int, default=0, help="describe this many misses of each row")
    parser.add_argument("--part", choices=PARTS, default="both", help="of the trained model")
    parser.add_argument("--fit", type=pkgutil.resolve_name, metavar="MODULE:FUNCTION")
    parser.add_argument("--models", type=Path, default=Path("build/models"), help="trained models are kept here")
    parser.add_argument("--effort", type=float, default=1.0)
    given = parser.parse_args()
    fit = given.fit or partial(trained, models=given.models, effort=given.effort, part=given.part)
    report(fit, given.names, given.seed, given.count, given.folds, given.show)
