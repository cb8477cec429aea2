"""From one case's thermometers and frequencies to what is expected of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy.frost import HIDDEN_FROST, LEAST_FROST, THAW, Frost
from paraaf_keras.inference.healthy.storage import packed, unpacked
from paraaf_keras.inference.healthy.thermometers import Thermometers, plausible
from paraaf_keras.inference.healthy.trend import Trend

UNUSUAL = 3.1  # standard deviations: 1 healthy case in 1000
MARGIN = 3.0  # °C past the baseline's range that still count as seen
HARDER_FROST = 1.3  # times the hardest in the baseline that still counts as seen
FROSTS_TO_KNOW = 5
BEYOND = 1.25  # times a limit: plainly past it
UNEVEN_PER_RISE, MOST_UNEVEN = 3.0, 0.2  # an unseen frost's scatter of stiffness, for a rise in frequency and at most
SHAPE_BEYOND_PATTERNS = 0.1  # of that: the change of a shape that the model's elements cannot give
TOO_SOFT = 2.0  # errors of the thermometer's amount of frost, which are on the safe side: about 1 healthy case in 100
MOST_RISE = 0.3  # in log frequency; no frost does more
STIFFNESS_PER_DEGREE = 0.002  # concrete's; steel loses a fifth of it


@dataclass(frozen=True, eq=False)
class Climate:
    """The weather that a baseline saw, and what it did to the modes. Each part is None if there was none to see."""

    thermometers: Thermometers | None = None
    trend: Trend | None = None
    frost: Frost | None = None
    coldest: float = 0.0
    hottest: float = 0.0
    mild_rise: float = 0.0  # the standard deviation of the mean log frequency in mild weather

    def occasional_factors(self) -> list[tuple[Floats, float]]:
        """Factors that only some cases have, each with their share: those without a thermometer, and the frosty."""
        found = [(self.trend.spread, 0.2)] if self.trend else []
        if frost := self.frost:
            found.append((frost.factors, frost.share))
        return found

    def to_metadata(self) -> dict[str, Any]:
        return packed(self) | {name: (part := getattr(self, name)) and packed(part) for name in _PARTS}

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "Climate":
        return cls(
            **metadata | {name: metadata[name] and kind(**unpacked(metadata[name])) for name, kind in _PARTS.items()}
        )


_PARTS: dict[str, Any] = {"thermometers": Thermometers, "trend": Trend, "frost": Frost}


class Conditions:
    """Chooses a case's expectation. Hidden weather is read from the frequencies alone, which is quick."""

    def __init__(
        self, known: Expectation, climate: Climate, modes: int, limit: float, frostlike: float, stiffness: float
    ) -> None:
        self._known, self._climate, self._modes = known, climate, modes
        self.usual = replace(known, drift=np.vstack([known.drift, climate.trend.spread])) if climate.trend else known
        self._frostlike = frostlike  # a mean rise in log frequency that mild weather does not give
        self._stiffness = stiffness  # the scatter of the model's elements; 0 without a model
        self._limit = limit  # of a uniform change, in log frequency
        self._mild_precision = lru_cache(maxsize=256)(self._new_mild_precision)

    def expect(self, change: Floats | None, temperatures: Mapping[str, float]) -> Expectation:
        thermometers = self._climate.thermometers
        if not (thermometers and temperatures):
            freezing = bool(temperatures) and min(plausible(temperatures).values(), default=THAW) < THAW
            return self._without_thermometer(change, freezing)
        temperature, differences, doubted = thermometers.read(temperatures)
        if np.isnan(temperature):
            expected = self._without_thermometer(change)
        else:
            expected = self._with_thermometer(change, temperature, differences)
        if doubted and not expected.note:
            readings = ", ".join(f"{name}: {temperatures[name]:.3g} °C" for name in doubted if name in temperatures)
            return replace(expected, note=f"A thermometer was not believed{readings and f' ({readings})'}.")
        return expected

    def _without_thermometer(self, change: Floats | None, freezing: bool = False) -> Expectation:
        expected, frost = self.usual, self._climate.frost
        if change is None or (rise := _mean(ratios := change[: self._modes])) <= self._climate.mild_rise:
            return expected
        if frost:
            amount = max(frost.amount(ratios), 0)
            known = min(amount, HARDER_FROST * frost.most)
            expected = frost.added(expected, change, known, min(known / 2, HIDDEN_FROST), known)
            if amount == known and frost.cases >= FROSTS_TO_KNOW:
                return expected
        if not (freezing or rise > self._frostlike) or rise > MOST_RISE:
            return expected
        if (frost or rise < BEYOND * self._frostlike) and not freezing and self._fits(ratios, expected):
            return expected
        note = f"The frequencies are {np.expm1(rise):.1%} higher, as in a frost that the baseline has not seen."
        if not freezing and self._fits(ratios, self.usual, uniform=True):
            note = (
                f"All frequencies are {np.expm1(rise):.1%} higher alike: either it is colder than in the baseline, "
                "or the logger's sampling rate is off by that much."
            )
        return self._stiffened(expected, ratios, note)

    def _with_thermometer(self, change: Floats | None, temperature: float, differences: list[float]) -> Expectation:
        climate, frost = self._climate, self._climate.frost
        mild = self._known
        if climate.trend:
            mild = replace(mild, mean=climate.trend.at(np.array([temperature, *differences])))
        expected, too_soft = self._in_frost(mild, frost, temperature, change) if frost else (mild, False)
        beyond = max(climate.coldest - temperature, temperature - climate.hottest)
        if beyond > MARGIN:
            side = "colder" if temperature < climate.coldest else "warmer"
            note = f"At {temperature:.0f} °C it is {side} than in the baseline ({self._range})."
            expected = replace(expected, unseen=self._extrapolation(beyond), note=note)
        if change is None:
            return expected

        ratios = change[: self._modes]
        above = ratios - mild.mean[: self._modes]
        few_frosts = not frost or frost.cases < FROSTS_TO_KNOW
        new_frost = temperature < THAW and (few_frosts or beyond > 0) and _mean(above) > 0
        never_so_cold = beyond > MARGIN or (beyond > 0 and not frost)
        if not (new_frost and never_so_cold) and not too_soft and self._fits(ratios, expected):
            return expected
        if new_frost:
            note = f"At {temperature:.0f} °C frost can stiffen it in ways that the baseline ({self._range}) lacks."
            return self._stiffened(expected, above, note)
        return self._doubting(change, expected, temperature)

    def _in_frost(
        self, mild: Expectation, frost: Frost, temperature: float, change: Floats | None
    ) -> tuple[Expectation, bool]:
        """The thermometer sets the least frost that there must be; there may be more, since a thaw takes time.

        Also says whether the frequencies are plainly too low for it.
        """
        if temperature > THAW + 2 or not frost.by_temperature.size:
            return mild, False
        if temperature < THAW:
            mild = replace(mild, frost_contrast=frost.contrast)
        points, *values = frost.by_temperature
        usual, error = (float(np.interp(temperature, points, value)) for value in values)
        shown = usual if change is None else frost.amount((change - mild.mean)[: self._modes])
        most = HARDER_FROST * frost.most if temperature < 1 else usual + 3 * error
        amount = min(max(shown, usual - error, 0), most)
        if max(amount, usual) < 1e-3:
            return mild, False
        spread = min(amount / 2, max(error, amount - usual), HIDDEN_FROST)
        return frost.added(mild, change, amount, spread, max(amount, usual)), usual - shown > max(
            TOO_SOFT * error, self._limit
        )

    def _doubting(self, change: Floats, expected: Expectation, temperature: float) -> Expectation:
        """For frequencies that do not fit the thermometer. A softer structure is never put down to it alone."""
        blind, ratios = self._without_thermometer(change), change[: self._modes]
        if len(blind.unseen) or not self._fits(ratios, blind):
            return expected
        note = f"The modes are those of another temperature than {temperature:.0f} °C: check the thermometer."
        softer = _mean(ratios - expected.mean[: self._modes]) < 0
        thawed = expected.drift is not self._known.drift and blind is self.usual
        if not softer or (thawed and not self._fits(ratios, expected, uniform=True)):
            return replace(blind, note=note)
        other = np.vstack([expected.unseen, blind.mean - expected.mean, blind.drift[len(self._known.drift) :]])
        return replace(expected, unseen=other, note=f"{note} If it is right, the structure is softer.")

    @property
    def _range(self) -> str:
        return f"{self._climate.coldest:.0f} to {self._climate.hottest:.0f} °C"

    def _stiffened(self, expected: Expectation, rises: Floats, note: str) -> Expectation:
        """Frees each frequency that rose, and none that fell. Shapes may change as an uneven stiffening makes them."""
        rises, entries = np.maximum(np.nan_to_num(rises), 0), len(expected.mean)
        uneven = min(UNEVEN_PER_RISE * (float(rises.max()) + LEAST_FROST), MOST_UNEVEN)
        scatter = expected.scatter * np.hypot(1, uneven / self._stiffness) if self._stiffness else expected.scatter
        length = uneven * (SHAPE_BEYOND_PATTERNS if self._stiffness else 1)
        deviations, shapes = expected.deviations.copy(), np.s_[self._modes :]
        deviations[shapes] = np.hypot(deviations[shapes], length / np.sqrt(max(entries // self._modes - 1, 1)))
        unseen = np.vstack([expected.unseen, (rises[:, None] * np.eye(self._modes, entries))[rises > 0]])
        return replace(expected, deviations=deviations, scatter=scatter, unseen=unseen, note=note)

    def _extrapolation(self, degrees: float) -> Floats:
        """Factors for a trend that is followed this far past the baseline."""
        rows, trend = np.eye(self._modes, len(self._known.mean)), self._climate.trend
        uniform = rows.sum(axis=0) * STIFFNESS_PER_DEGREE / 4
        if not trend:
            return degrees * uniform[None]
        errors = np.hypot(trend.slope_errors, trend.slopes[0, : self._modes] / 4)
        return degrees * np.vstack([uniform, trend.slopes[0] / 2, errors[:, None] * rows])

    def _fits(self, ratios: Floats, expected: Expectation, uniform: bool = False) -> bool:
        """Whether the frequencies are as expected; if `uniform`, but for a common factor."""
        gaps = np.isnan(ratios)
        residuals = np.where(gaps, 0, ratios - expected.mean[: self._modes])
        precision, count = self._precision(expected, gaps), max(self._modes - int(np.count_nonzero(gaps)), 1)
        weighted = precision @ residuals
        energy = float(weighted @ residuals)
        if uniform:
            energy -= weighted.sum() ** 2 / (precision.sum() + 1e-12)
        elif not len(expected.unseen) and abs(expected.drift[0, 0] ** 2 * weighted.sum()) > BEYOND * self._limit:
            return False  # the uniform allowance is a limit, and no standard deviation
        return energy < count * (1 - 2 / (9 * count) + UNUSUAL * (2 / (9 * count)) ** 0.5) ** 3  # Wilson-Hilferty

    def _precision(self, expected: Expectation, gaps: np.ndarray) -> Floats:
        """The inverse covariance of the measured frequencies, with zeros for the rest."""
        if not len(expected.unseen) and (expected.drift is self._known.drift or expected.drift is self.usual.drift):
            return self._mild_precision(expected.drift is self._known.drift, gaps.tobytes())
        return _frequency_precision(expected, gaps)

    def _new_mild_precision(self, known: bool, gaps: bytes) -> Floats:
        return _frequency_precision(self._known if known else self.usual, np.frombuffer(gaps, dtype=bool))


def _frequency_precision(expected: Expectation, gaps: np.ndarray) -> Floats:
    count = len(gaps)
    factors = np.vstack([rows[:, :count] for rows in (expected.scatter, expected.drift, expected.unseen)]) * ~gaps
    return np.linalg.inv(factors.T @ factors + np.diag(expected.deviations[:count] ** 2)) * ~gaps


def _mean(ratios: Floats) -> float:
    known = [ratio for ratio in ratios.tolist() if ratio == ratio]  # far quicker than np.nanmean
    return sum(known) / len(known) if known else 0.0
