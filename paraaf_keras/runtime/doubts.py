"""A second look at a measurement that stands out: could a sensor or a misidentified mode be the cause?"""

from dataclasses import replace

import numpy as np

from paraaf_keras.modal.pairing import shapes_at
from paraaf_keras.modal.types import Fault, Modes
from paraaf_keras.runtime import reasons
from paraaf_keras.runtime.examiner import Examiner, Look

# Log likelihood ratios.
RIVAL_ADVANTAGE = -1.0  # a fault competes with the damage found even if it fits this much worse
RIVAL_ADVANTAGE_WITHOUT_BASELINE = 2.0  # there a sensor's gain is part of the model, which is taken as right
CLEAR_MARGIN = 10.0  # a fault that fits this much better is the explanation
MOST_FAULTS = 2
BY_FREQUENCY = 0.01  # the weight of shapes in pairing while a sensor is in doubt
FEWEST_MODES_TO_DOUBT_ONE = 5


def second_look(examiner: Examiner, modes: Modes, look: Look) -> Look:
    """The same look, or one that names a sensor fault or a bad mode and judges the rest."""
    checks = look.checks
    if look.prediction.error or (checks and checks.quiet) or not examiner.reference.sensors:
        return look
    if checks and checks.explained:
        return _weigh_fault_against_damage(examiner, modes, look)
    return _without_faults(examiner, modes, ()) or _without_one_mode(examiner, modes, look) or look


def _weigh_fault_against_damage(examiner: Examiner, modes: Modes, look: Look) -> Look:
    assert look.checks
    faults, likelihood = look.judge.fault_finder.best(look.checks.whitened)
    advantage = likelihood - look.checks.damage_likelihood
    needed = RIVAL_ADVANTAGE if look.judge.has_baseline else RIVAL_ADVANTAGE_WITHOUT_BASELINE
    if advantage < needed or not faults or look.prediction.verdict != "damaged":
        return look
    rest = examiner.look(_blanked(modes, examiner.reference, faults))
    if advantage > CLEAR_MARGIN:
        return _with_faults(rest, faults)
    if rest.prediction.verdict == "damaged":
        return look
    reason = (
        f"Two causes fit: {reasons.damage(look.prediction.findings)}, or {reasons.sensor_faults(faults)}. "
        "Check the sensor, then inspect the structure."
    )
    return look._replace(prediction=replace(look.prediction, verdict="cannot_tell", reason=reason, faults=faults))


def _without_faults(examiner: Examiner, modes: Modes, known: tuple[Fault, ...], left: int = MOST_FAULTS) -> Look | None:
    """Leave out the likeliest faulty sensors, one fault at a time, until the rest can be judged."""
    look = examiner.look(_blanked(modes, examiner.reference, known), BY_FREQUENCY)
    if not look.checks or not left:
        return None
    suspects = dict(look.judge.fault_finder.best(part) for part in (look.checks.residual, look.checks.whitened))
    for faults, likelihood in suspects.items():
        # A fault has to account for much of what is unexplained, or every odd structure would have faulty sensors.
        unexplained = (float(look.checks.residual @ look.checks.residual) - look.judge.evidence.energy_limit) / 2
        if likelihood < max(CLEAR_MARGIN, unexplained / 4):
            continue
        rest = examiner.look(_blanked(modes, examiner.reference, known + faults))
        if _settles(rest):
            return _with_faults(rest, known + faults)
        if deeper := _without_faults(examiner, modes, known + faults, left - 1):
            return deeper
    return None


def _without_one_mode(examiner: Examiner, modes: Modes, look: Look) -> Look | None:
    """Damage moves many modes. If only one is off, its identification probably failed."""
    reference = examiner.reference
    if not look.checks or len(reference.frequencies) - len(look.judge.gaps.modes) < FEWEST_MODES_TO_DOUBT_ONE:
        return None
    mode = look.judge.worst_mode(look.checks.residual)
    rest = examiner.look(modes.only(modes.frequencies != look.frequencies[mode]))
    cause = f"Mode {mode + 1} fits neither the structure nor a damage, and may be misidentified"
    return _with_doubt(rest, cause, "other modes") if _settles(rest) else None


def _settles(look: Look) -> bool:
    """Without a baseline, the less is left of a measurement, the more easily a model error passes for damage."""
    verdict = look.prediction.verdict
    return verdict == "no_damage_found" or (verdict == "damaged" and look.judge.has_baseline)


def _with_faults(rest: Look, faults: tuple[Fault, ...]) -> Look:
    look = _with_doubt(rest, f"The shapes fit {reasons.sensor_faults(faults)}", "other sensors")
    return look._replace(prediction=replace(look.prediction, faults=faults, error=None))


def _with_doubt(rest: Look, cause: str, others: str) -> Look:
    """Damage in what is left stands. Finding none there does not clear the structure."""
    verdict, reason = rest.prediction.verdict, rest.prediction.reason
    if verdict == "no_damage_found":
        verdict, reason = "cannot_tell", f"The {others} show no damage."
    return rest._replace(prediction=replace(rest.prediction, verdict=verdict, reason=f"{cause}. {reason}"))


def _blanked(modes: Modes, reference: Modes, faults: tuple[Fault, ...]) -> Modes:
    faulty = np.isin(reference.sensors, [fault.channel for fault in faults])
    shapes = np.where(faulty, np.nan, shapes_at(modes, reference.sensors))
    return replace(modes, shapes=shapes, sensors=reference.sensors)
