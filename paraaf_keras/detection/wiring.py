"""Reversed, swapped and wrongly scaled sensors, told from how the measured shapes differ from the healthy ones."""

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.modal.types import Fault

LEAST_RESONANCES = 3  # with fewer, damage can imitate any of these faults
LEAST_GAIN_ERROR = np.log(1.15)
MISFIT = 0.25  # the share of a channel's change that its fault may leave unexplained


def wiring_faults(measured: Floats, healthy: Floats, channels: list[str]) -> list[Fault]:
    """Faults that hold in every shape (resonances, channels), if most channels are sound. Both have the same units."""
    if len(measured) < LEAST_RESONANCES or len(channels) < 3:
        return []
    sizes = np.linalg.norm(healthy, axis=1, keepdims=True)
    healthy = healthy / sizes
    measured = measured / _common_scale(measured, healthy)[:, None]
    change = np.linalg.norm(measured - healthy, axis=0)
    gains = np.sum(measured * healthy, axis=0) / np.sum(healthy**2, axis=0)
    misfit = np.linalg.norm(measured - gains * healthy, axis=0)
    apart = np.linalg.norm(measured[:, :, None] - healthy[:, None, :], axis=0)
    large = change > LEAST_GAIN_ERROR * np.linalg.norm(healthy, axis=0)
    swapped = (apart + apart.T < MISFIT * (change[:, None] + change)) & large & large[:, None]
    faults = []
    for index, channel in enumerate(channels):
        if swapped[index].any():
            faults.append(Fault(channel, "swapped"))
        elif large[index] and misfit[index] < MISFIT * change[index]:
            faults.append(Fault(channel, "reversed" if gains[index] < -0.5 else "scaled"))
    return faults if 0 < len(faults) <= len(channels) / 2 else _moved_cables(measured, healthy, channels)


def _moved_cables(measured: Floats, healthy: Floats, channels: list[str]) -> list[Fault]:
    """Three or more channels under each other's names, if putting them back restores every shape."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    measured = measured / (np.linalg.norm(measured, axis=1, keepdims=True) + 1e-300)
    order = np.arange(len(channels))
    before = np.sqrt(np.maximum(1 - np.vecdot(measured, healthy) ** 2, 0))
    sides = np.abs(measured), np.abs(healthy)  # each shape's sign is known only once its channels are in place
    for _ in range(2):
        order = linear_sum_assignment(((sides[1][:, :, None] - sides[0][:, None]) ** 2).sum(axis=0))[1]
        matches = np.vecdot(measured[:, order], healthy)
        sides = measured * np.sign(matches)[:, None], healthy
    after = np.sqrt(np.maximum(1 - matches**2, 0))
    if before.mean() < LEAST_GAIN_ERROR or after.mean() > MISFIT / 2 * before.mean():
        return []
    return [Fault(channel, "swapped") for index, channel in enumerate(channels) if order[index] != index]


def channel_gains(measured: Floats, healthy: Floats) -> Floats:
    """The factor on each channel, near 1 for most, that best turns the healthy shapes into the measured ones."""
    scales = _common_scale(measured, healthy)[:, None]
    for _ in range(20):  # alternating least squares
        gains = np.sum(measured * healthy * scales, axis=0) / (np.sum((healthy * scales) ** 2, axis=0) + 1e-30)
        scales = np.sum(measured * healthy * gains, axis=1)[:, None] / (
            np.sum((healthy * gains) ** 2, axis=1)[:, None] + 1e-30
        )
    return gains / (np.median(np.abs(gains)) + 1e-30)


def _common_scale(measured: Floats, healthy: Floats) -> Floats:
    """For each shape, the ratio to health on which most of the channels that move agree."""
    ratios = measured / np.where(healthy == 0, 1e-30, healthy)
    weights = np.minimum(np.abs(healthy), np.median(np.abs(healthy), axis=1, keepdims=True))
    order = np.argsort(ratios, axis=1)
    total = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    rows = np.arange(len(ratios))
    return ratios[rows, order[rows, np.sum(total < total[:, -1:] / 2, axis=1)]]
