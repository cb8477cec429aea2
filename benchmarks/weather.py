"""The healthy state and the detector on modes: `python benchmarks/weather.py [girder] [tracked] [measured] [speed]`.

`vehicles`, which judges acceleration records, runs only if named. `measured` needs PARAAF_TEST_DATA.
"""

import os
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from independent.girder import Girder, Notch, SoftDeck
from measuring import print_markdown
from scipy.signal import lfilter
from scipy.stats import chi2

import paraaf_keras as paraaf

SEED = 900  # the method was chosen on other seeds
VERDICTS = ("no_damage_found", "cannot_tell", "damaged")
HEADER = ["case", "count", *(f"`{verdict}`" for verdict in VERDICTS)]


def learnt(healthy, folder):
    paraaf.learn(healthy, folder / "detector.onnx")
    return paraaf.Detector(folder / "detector.onnx")


def row(name, detector, cases):
    verdicts = np.array([detector.detect(case).verdict for case in cases])
    return [name, len(verdicts), *(f"{np.mean(verdicts == verdict):.1%}" for verdict in VERDICTS)]


def girder(folder):
    """Modes of the solid girder, with its thermometer and without."""
    solid = Girder(SEED)
    trials = {
        ("a year", "year", 0): {
            "healthy, a year": solid.cases(300, weather="year"),
            "notch of a sixth, in frost": solid.cases(60, Notch(1), weather="frost"),
            "8% softer, mild": solid.cases(60, SoftDeck()),
            "8% softer, in frost": solid.cases(60, SoftDeck(), weather="frost"),
        },
        ("a summer", "summer", 0): {"healthy, a winter": solid.cases(200, weather="winter")},
        ("three vehicles", "mild", 3): {
            "healthy": solid.cases(300, vehicles=3),
            "notch of a third": solid.cases(100, Notch(2), vehicles=3),
        },
    }
    rows = []
    for (title, weather, vehicles), groups in trials.items():
        baseline = solid.baseline(100, weather, vehicles)
        for how, change in (("", {}), (", no thermometer", {"temperatures": {}})):
            detector = learnt([replace(modes, **change) for modes in baseline], folder)
            for name, cases in groups.items():
                rows.append(row(f"{title}{how}: {name}", detector, [replace(case.modes, **change) for case in cases]))
    print_markdown(HEADER, rows)


def vehicles(folder):
    """Ten-minute records of the solid girder under three vehicles."""
    solid = Girder(SEED)

    def records(count, *damages, draw=0):
        return (record for record, _ in solid.records(count, *damages, vehicles=3, draw=draw, rate=150))

    detector = learnt(records(60, draw="baseline"), folder)
    print_markdown(
        HEADER, [row("healthy", detector, records(100)), row("notch of a third", detector, records(60, Notch(2)))]
    )


def two_years(count=8760):
    """Five hourly frequencies with seasons, frost, slow drift, Student's noise, and 13 to 77% of each missing."""
    rng, days = np.random.default_rng(SEED), np.arange(2 * count) * 365 / count

    def drift(length, columns):
        memory = np.exp(-365 / (length * count))
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(len(days), columns)), axis=0)

    celsius = 13 - 10 * np.cos(2 * np.pi * days / 365) + 3 * np.sin(2 * np.pi * days) + 3 * drift(4, 1)[:, 0]
    ratios = np.outer(celsius - 13, [-12e-4, -9e-4, -10e-4, -4e-4, -7e-4])
    ratios += np.outer(np.maximum(-celsius, 0), rng.uniform(0.004, 0.01, 5))
    ratios += drift(12, 2) @ rng.normal(0, 0.002, (2, 5)) + 0.001 * drift(60, 5)
    ratios += rng.standard_t(6, ratios.shape) * [0.003, 0.003, 0.003, 0.004, 0.004]
    ratios[rng.random(ratios.shape) < [0.13, 0.35, 0.55, 0.77, 0.4]] = np.nan
    years = np.split(np.array([2.3, 2.98, 3.54, 3.75, 4.2]) * np.exp(ratios), 2)
    return [year[np.isfinite(year).any(axis=1)] for year in years]


def plain_gaussian(table):
    """Fitted by expectation-maximisation. Gives the chance of each row of another table."""
    known, mean, covariance = np.isfinite(table), np.nanmean(table, axis=0), np.diag(np.nanvar(table, axis=0))
    for _ in range(40):
        filled, unknown = table.copy(), np.zeros_like(covariance)
        for has in np.unique(known, axis=0):
            rows, gaps = (known == has).all(axis=1), np.ix_(~has, ~has)
            slopes = np.linalg.solve(covariance[np.ix_(has, has)], covariance[np.ix_(has, ~has)])
            filled[np.ix_(rows, ~has)] = mean[~has] + (table[np.ix_(rows, has)] - mean[has]) @ slopes
            unknown[gaps] += rows.sum() * (covariance[gaps] - covariance[np.ix_(~has, has)] @ slopes)
        mean, covariance = filled.mean(axis=0), np.cov(filled.T) + unknown / len(table)

    def chance(change):
        has = np.isfinite(change)
        return chi2.sf(change[has] @ np.linalg.solve(covariance[np.ix_(has, has)], change[has]), has.sum())

    return lambda other: np.array([chance(values - mean) for values in other])


def tracked(folder):
    """A plain Gaussian is set to flag as much of the healthy second year as the detector does."""

    def cases(table):
        return [
            paraaf.Modes(values[has], tracks=np.flatnonzero(has))
            for values, has in zip(table, np.isfinite(table), strict=True)
        ]

    def flagged(table):
        return np.array([detector.detect(case).verdict != "no_damage_found" for case in cases(table)])

    first, second = two_years()
    detector, chances = learnt(cases(first), folder), plain_gaussian(first)
    healthy = flagged(second)
    limit = np.quantile(chances(second), healthy.mean())
    rows = [["the second year", f"{healthy.mean():.1%}", f"{np.mean(chances(second) < limit):.1%}"]]
    for step in (0.03, 0.015):
        table = second[np.isfinite(second[:, 0])][::4] * [1 - step, 1, 1, 1, 1]
        rows.append(
            [
                f"first frequency {step:.1%} lower",
                f"{flagged(table).mean():.1%}",
                f"{np.mean(chances(table) < limit):.1%}",
            ]
        )
    print_markdown(["case", "flagged by the detector", "by a plain Gaussian"], rows)
    print(f"\nMost flagged among five successive healthy cases: {np.convolve(healthy, np.ones(5)).max():.0f}")


def measured(folder):
    data = Path(os.environ["PARAAF_TEST_DATA"])
    cases = paraaf.read_modes(data / "geyer" / "modes.csv")
    first = [case for case in cases if case.case < "2026-06-15"]
    rows = []
    for how, change in (("", {}), (", no thermometers", {"temperatures": {}})):
        detector = learnt([replace(case, **change) for case in first], folder)
        rows.append(row(f"Geyer, third week{how}", detector, [replace(case, **change) for case in cases[len(first) :]]))
    print_markdown(HEADER, rows)


def speed(folder):
    """Six modes at the girder's sensors, a fifth of them missing. Times are of the processor."""
    rng, year = np.random.default_rng(SEED), Girder(SEED).baseline(300, "year")
    rows = []
    for count in (5000, 50_000):
        cases = [
            replace(
                case,
                frequencies=case.frequencies * rng.normal(1, 0.002, 6),
                shapes=case.shapes + rng.normal(0, 0.004, case.shapes.shape),
            ).only(rng.random(6) < 0.8)
            for case in (year[number % len(year)] for number in range(count))
        ]
        started = time.process_time()
        detector = learnt(cases, folder)
        seconds, started = time.process_time() - started, time.process_time()
        row("", detector, cases[:500])
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        rows.append([count, f"{seconds:.1f}", f"{megabytes:.0f}", f"{2 * (time.process_time() - started):.1f}"])
    print_markdown(["cases", "seconds to learn", "peak MB", "ms a verdict"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (girder, tracked, measured, speed, vehicles)}
    usual = ["girder", "tracked", *["measured"] * ("PARAAF_TEST_DATA" in os.environ), "speed"]
    for name in sys.argv[1:] or usual:
        print(f"\n{name}\n", flush=True)
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
