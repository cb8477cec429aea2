"""Follow modes through healthy cases: which ones recur, their typical values, and each case's change from those."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paraaf_keras.arrays import Floats, Integers
from paraaf_keras.errors import InputError
from paraaf_keras.modal.change import align, modal_change, unit_shapes
from paraaf_keras.modal.pairing import (
    CLOSE,
    INDEPENDENT,
    NOT_FOUND,
    case_rows,
    close_groups,
    mac,
    mixture,
    shapes_at,
    turned_back,
)
from paraaf_keras.modal.types import Modes

TRACKING_CASES = 600  # spread over the baseline; enough to settle which modes there are
CLUSTERED_MODES = 2500
LEAST_SHARE = 0.1  # of the cases, for a mode to be followed
SAME_SHAPE = 0.8  # MAC
WEATHER_REACH = 0.2  # in log frequency: how far frost can carry a mode
STEADY_TURN = 0.05  # radians, in 9 cases of 10: the change of a shape is still linear
CASES_TO_SEE_STEADY = 10
REVERSED_MISMATCH = 0.4  # of a sensor's entries with the model's negated ones, as a share of their size


def evenly(count: int, most: int) -> Integers:
    """At most `most` indices, spread evenly over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def track(cases: Sequence[Modes], like: Modes | None) -> tuple[Modes, Integers]:
    """The typical modes of the cases, in the order and with the signs of `like`, and which of its modes they are."""
    some = [cases[index] for index in evenly(len(cases), TRACKING_CASES)]
    sensors = tuple(dict.fromkeys(name for case in cases for name in case.sensors))
    tracked = not sensors and all(case.tracks is not None for case in cases)  # else shapes tell modes apart better
    start = like or (tracked and _numbered(some)) or _recurring(some, sensors)
    found = np.isfinite(_paired(some, start)[0]).sum(axis=0)
    kept = np.flatnonzero(found >= _least_cases(len(some)))
    if not len(kept):
        raise InputError(
            f"no baseline case has a mode like the model's mode 1 ({start.frequencies[0]:.4g} Hz), or like any other: "
            "check the units (Hz) and the sensors' names and directions"
        )
    model = typical = start.only(kept)
    _require_every_sensor(_paired(some, model)[1], model)
    for _ in range(3):  # later passes pair with the real structure's own modes
        typical = _median_modes(*_paired(some, typical), typical)
    typical = replace(typical, turning=_turning(_paired(some, typical)[1], typical, model))
    if like:
        _refuse_reversed_sensors(typical, model)
    return typical, kept


def changes_from(reference: Modes, cases: Sequence[Modes]) -> Floats:
    """(cases, entries), NaN where not measured."""
    parts = (_paired(cases[start : start + 2000], reference) for start in range(0, len(cases), 2000))
    return np.vstack([modal_change(found, turned_back(shapes, reference), reference) for found, shapes in parts])


def _least_cases(count: int) -> float:
    return max(LEAST_SHARE * count, min(count // 3, 3), 1)


def _paired(cases: Sequence[Modes], reference: Modes) -> tuple[Floats, Floats]:
    """The cases' frequencies and shapes in the reference's order, close modes not yet turned."""
    frequencies = np.full((len(cases), len(reference.frequencies)), np.nan)
    shapes = np.full((len(cases), *reference.shapes.shape), np.nan)
    for index, case in enumerate(cases):
        measured = shapes_at(case, reference.sensors)
        rows = case_rows(case, measured, reference)
        found = rows != NOT_FOUND
        frequencies[index, found], shapes[index, found] = case.frequencies[rows[found]], measured[rows[found]]
    return frequencies, shapes


def median(values: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """The median over the first axis of what was measured, or `otherwise` where nothing was."""
    never = np.isnan(values).all(axis=0)
    return np.where(never, otherwise, np.nanmedian(np.where(never, 0, values), axis=0))


def _median_modes(frequencies: Floats, shapes: Floats, like: Modes) -> Modes:
    typical = median(align(turned_back(shapes, like), like.shapes), like.shapes)
    for group in close_groups(like):  # a model's repeated pair points anywhere: take the directions that were measured
        weights = mixture(align(shapes[:, group], like.shapes[group]), typical[group])
        axes = np.linalg.eigh(np.einsum("cmi,cmj->mij", weights, weights))[1][..., -1]
        if np.linalg.svd(axes, compute_uv=False)[-1] > 2 * INDEPENDENT:
            typical[group] = axes * np.copysign(1, axes.diagonal())[:, None] @ typical[group]
    typical /= np.linalg.norm(typical, axis=1, keepdims=True) + 1e-300
    return Modes(
        median(frequencies, like.frequencies),
        typical,
        like.sensors,
        "baseline",
        turning=like.turning,
        tracks=like.tracks,
    )


def _turning(shapes: Floats, typical: Modes, model: Modes) -> Integers:
    """Labels for `Modes.turning`. Close modes stay apart if their shapes are steady and the model parts them too."""
    labels = np.arange(len(typical.frequencies))
    for group in close_groups(typical) + close_groups(model):
        weights = np.abs(mixture(align(shapes[:, group], typical.shapes[group]), typical.shapes[group]))
        turns = (weights * (1 - np.eye(len(group)))).max(axis=2)[weights.any(axis=2)]
        measured, modelled = (np.diff(np.sort(np.log(modes.frequencies[group]))).min() for modes in (typical, model))
        steady = len(turns) >= CASES_TO_SEE_STEADY * len(group) and np.quantile(turns, 0.9) < STEADY_TURN
        if not (steady and modelled > measured / 2):
            labels[np.isin(labels, labels[group])] = labels[group[0]]
    return labels


def _numbered(cases: Sequence[Modes]) -> Modes | None:
    """The modes of cases that were tracked already, unless a number turns out to stand for several."""
    numbers = np.concatenate([np.asarray(case.tracks) for case in cases])
    frequencies, tracks = np.concatenate([case.frequencies for case in cases]), np.unique(numbers)
    typical = np.array([np.median(frequencies[numbers == track]) for track in tracks])
    strays = np.abs(np.log(frequencies / typical[tracks.searchsorted(numbers)])) > WEATHER_REACH
    return Modes(typical, tracks=tracks) if strays.mean() < LEAST_SHARE / 2 else None


def _recurring(cases: Sequence[Modes], sensors: tuple[str, ...]) -> Modes:
    """The modes that many cases share, found by taking out the densest cluster again and again."""
    total = sum(len(case.frequencies) for case in cases)
    cases = [cases[index] for index in evenly(len(cases), max(len(cases) * CLUSTERED_MODES // total, 1))]
    logs = np.log(np.concatenate([case.frequencies for case in cases]))
    shapes = np.vstack([shapes_at(case, sensors) for case in cases])
    owners = np.repeat(np.arange(len(cases)), [len(case.frequencies) for case in cases])
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    distances = np.hypot((logs[:, None] - logs) / CLOSE, (1 - mac(shapes, shapes)) / (1 - SAME_SHAPE))
    nearness = np.maximum(1 - distances, 0).astype(np.float32)

    centres: list[int] = []
    members: list[Integers] = []
    while True:
        by_case = np.maximum.reduceat(nearness, starts, axis=1)
        centre = int(by_case.sum(axis=1).argmax())
        holders = np.flatnonzero(by_case[centre])
        if len(holders) < _least_cases(len(cases)):
            break
        taken = [np.where(owners == case, nearness[centre], 0).argmax() for case in holders]
        nearness[taken], nearness[:, taken] = 0, 0
        apart = np.abs(logs[centres] - logs[centre])
        alike = mac(shapes[[centre]], shapes[centres])[0] > SAME_SHAPE
        shifted = any(
            _never_together(holders, members[other], len(cases))
            for other in np.flatnonzero(alike & (apart < WEATHER_REACH))
        )
        if not shifted and not _is_mixture(shapes[centre], shapes[centres][apart < CLOSE]):
            centres.append(centre)
            members.append(holders)
    if not centres:
        raise InputError(f"no mode recurs in {LEAST_SHARE:.0%} of the baseline's cases: are they of one structure?")
    centres.sort(key=logs.__getitem__)
    return Modes(np.exp(logs[centres]), unit_shapes(np.nan_to_num(shapes[centres])), sensors)


def _never_together(first: Integers, second: Integers, count: int) -> bool:
    """Whether two clusters share far fewer cases than chance gives, as one mode does with itself in other weather."""
    return len(np.intersect1d(first, second)) < 0.25 * len(first) * len(second) / count


def _is_mixture(shape: Floats, neighbours: Floats) -> bool:
    """Whether a shape is only its close neighbours' again, or a turn of them."""
    if not 0 < len(neighbours) < len(shape) - 1:
        return False
    basis = np.nan_to_num(neighbours)
    return bool(mac(shape[None], mixture(shape[None], basis) @ basis)[0, 0] > SAME_SHAPE)


def _require_every_sensor(shapes: Floats, model: Modes) -> None:
    if (never := np.isnan(shapes).all(axis=(0, 1))).any():
        sensor = model.sensors[never.argmax()]
        raise InputError(f"the baseline lacks sensor {sensor}: measure it, or take it out of the structure file")


def _refuse_reversed_sensors(typical: Modes, model: Modes) -> None:
    """A sensor that points against the model's would show every change with the wrong sign, and misplace damage."""
    modelled = model.shapes.copy()
    for group in close_groups(typical):
        modelled[group] = mixture(typical.shapes[group], modelled[group]) @ modelled[group]
    mismatch, size = (np.linalg.norm(shapes, axis=0) for shapes in (typical.shapes + modelled, modelled))
    if len(model.frequencies) >= 3 and (is_reversed := mismatch < REVERSED_MISMATCH * size).any():
        raise InputError(
            f"in the baseline, sensor {model.sensors[is_reversed.argmax()]} moves against the model in every mode: "
            "correct its direction in the structure file, or the sign of its values"
        )
