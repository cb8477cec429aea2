"""From one case's thermometers and frequencies to what is expected of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from paraaf_keras.arrays import Floats
from paraaf_keras.inference.expectation import Expectation
from paraaf_keras.inference.healthy.storage import packed, unpacked
from paraaf_keras.inference.healthy.thermometers import Thermometers, plausible
from paraaf_keras.inference.healthy.weather import THAW, Frost, Trend

UNUSUAL = 3.1  # standard deviations: 1 healthy case in 1000
MARGIN = 3.0  # °C past the baseline's range that still count as seen
HARDER_FROST = 1.3  # times the hardest in the baseline that still counts as seen
FROSTS_TO_KNOW = 5
STIFFNESS_PER_DEGREE = 0.002  # concrete's; steel loses a fifth of it


@dataclass(frozen=True, eq=False)
class Climate:
    """The weather that a baseline saw, and what it did to the modes. Each part is None if there was none to see."""

    thermometers: Thermometers | None = None
    trend: Trend | None = None
    frost: Frost | None = None
    coldest: float = 0.0
    hottest: float = 0.0

    def occasional_factors(self) -> list[tuple[Floats, float]]:
        """Factors that only some cases have, each with their share: those without a thermometer, and the frosty."""
        found = [(self.trend.spread, 0.2)] if self.trend else []
        if frost := self.frost:
            found.append((np.vstack([0.1 * frost.typical * frost.direction, frost.factors]), frost.share))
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

    def __init__(self, known: Expectation, climate: Climate, modes: int) -> None:
        self._known, self._climate, self._modes = known, climate, modes
        self.usual = replace(known, drift=np.vstack([known.drift, climate.trend.spread])) if climate.trend else known
        self._allowance = float(known.drift[0, 0])  # of a uniform change, in log frequency
        self._mild_precision = lru_cache(maxsize=256)(self._new_mild_precision)

    def expect(self, change: Floats | None, temperatures: Mapping[str, float]) -> Expectation:
        ratios = None if change is None else change[: self._modes]
        thermometers = self._climate.thermometers
        if not (thermometers and temperatures):
            freezing = bool(temperatures) and min(plausible(temperatures).values(), default=THAW) < THAW
            return self._without_thermometer(ratios, freezing)
        temperature, differences, doubted = thermometers.read(temperatures)
        if np.isnan(temperature):
            expected = self._without_thermometer(ratios)
        else:
            expected = self._with_thermometer(ratios, temperature, differences)
        if doubted and not expected.note:
            readings = ", ".join(
                f"{name} reads {temperatures[name]:.3g} °C" for name in doubted if name in temperatures
            )
            return replace(expected, note=f"A thermometer was not believed{readings and f' ({readings})'}.")
        return expected

    def _without_thermometer(self, ratios: Floats | None, freezing: bool = False) -> Expectation:
        expected, frost = self.usual, self._climate.frost
        if ratios is None:
            return expected
        rise = _mean(ratios)
        if rise <= 0 or not (frost or freezing or rise > self._allowance):
            return expected
        if frost:
            amount, error = self._frost_amount(ratios, frost, self.usual)
            if amount > error:
                expected = self._frosted(expected, frost, min(amount, HARDER_FROST * frost.most), amount / 2)
            if frost.cases >= FROSTS_TO_KNOW and amount <= HARDER_FROST * frost.most:
                return expected
        if not (freezing or rise > self._allowance) or self._fits(ratios, expected, uniform=not freezing):
            return expected
        note = f"The frequencies are {np.expm1(rise):.1%} higher, as in a frost that the baseline has not seen."
        return self._stiffened(expected, ratios, note)

    def _with_thermometer(self, ratios: Floats | None, temperature: float, differences: list[float]) -> Expectation:
        climate, frost = self._climate, self._climate.frost
        mild = self._known
        if climate.trend:
            mild = replace(mild, mean=climate.trend.at(np.array([temperature, *differences])))
        expected, least = mild, 0.0
        if frost and temperature < THAW + 2 and frost.bounds.size:
            least, most = (float(np.interp(temperature, frost.bounds[0], bound)) for bound in frost.bounds[1:])
            amount, error = (
                ((least + most) / 2, 0.0)
                if ratios is None
                else self._frost_amount(ratios - mild.mean[: self._modes], frost, mild)
            )
            amount = min(max(amount, least / HARDER_FROST), HARDER_FROST * max(most, frost.most * (temperature < 1)))
            if amount > error:
                expected = self._frosted(mild, frost, amount, min(amount / 2, (most - least) / 2 + 0.1 * amount))
        beyond = max(climate.coldest - temperature, temperature - climate.hottest)
        new_frost = temperature < THAW and not (frost and frost.cases >= FROSTS_TO_KNOW)
        if beyond <= MARGIN and (ratios is None or self._fits(ratios, expected)):
            return expected

        seen = f"{climate.coldest:.0f} to {climate.hottest:.0f} °C"
        if beyond > MARGIN:
            side = "colder" if temperature < climate.coldest else "warmer"
            note = f"At {temperature:.0f} °C it is {side} than in the baseline ({seen})."
            expected = replace(expected, unseen=self._extrapolation(beyond), note=note)
            if ratios is None or self._fits(ratios, expected):
                return expected
        assert ratios is not None
        blind = self._without_thermometer(ratios)
        if not len(blind.unseen) and self._fits(ratios, blind):
            note = f"The modes are those of another temperature than {temperature:.0f} °C: check the thermometer."
            softer = _mean(ratios - expected.mean[: self._modes]) < 0
            if not softer or (least > 0 and not self._fits(ratios, expected, uniform=True)):
                return replace(blind, note=note)
            other = np.vstack([expected.unseen, blind.mean - expected.mean, self.usual.drift[len(mild.drift) :]])
            return replace(expected, unseen=other, note=f"{note} If it is right, the structure is softer.")
        above_mild = ratios - mild.mean[: self._modes]
        if _mean(above_mild) > 0 and (new_frost or temperature < climate.coldest - MARGIN):
            note = f"At {temperature:.0f} °C frost can stiffen the structure in ways that the baseline ({seen}) lacks."
            return self._stiffened(expected, above_mild, note)
        return expected

    def _frosted(self, mild: Expectation, frost: Frost, amount: float, spread: float) -> Expectation:
        size = amount / frost.typical
        factors = np.vstack([mild.drift, spread * frost.direction, max(size, size**0.5) * frost.factors])
        deviations = mild.deviations * np.sqrt(1 + size**2 / frost.cases)  # the error of frost's direction
        return replace(mild, mean=mild.mean + amount * frost.direction, deviations=deviations, drift=factors)

    def _stiffened(self, expected: Expectation, rises: Floats, note: str) -> Expectation:
        """Frees each frequency that rose, and none that fell. Shapes may change by as much as the frequencies."""
        rises = np.maximum(np.nan_to_num(rises), 0)
        deviations, entries = expected.deviations.copy(), len(expected.mean)
        sensors = max(entries // self._modes - 1, 1)
        deviations[self._modes :] = np.hypot(deviations[self._modes :], rises.max() / np.sqrt(sensors))
        unseen = np.vstack([expected.unseen, (rises[:, None] * np.eye(self._modes, entries))[rises > 0]])
        return replace(expected, deviations=deviations, unseen=unseen, note=note)

    def _extrapolation(self, degrees: float) -> Floats:
        """Factors for a trend that is followed this far past the baseline."""
        rows, trend = np.eye(self._modes, len(self._known.mean)), self._climate.trend
        uniform = rows.sum(axis=0) * STIFFNESS_PER_DEGREE / 4
        if not trend:
            return degrees * uniform[None]
        errors = np.hypot(trend.slope_errors, trend.slopes[0, : self._modes] / 4)
        return degrees * np.vstack([uniform, trend.slopes[0] / 2, errors[:, None] * rows])

    def _frost_amount(self, ratios: Floats, frost: Frost, mild: Expectation) -> tuple[float, float]:
        """The amount of frost that best explains these log frequency ratios, and its standard deviation."""
        direction = frost.direction[: self._modes]
        weights = self._precision(mild, np.isnan(ratios)) @ direction
        information = float(weights @ direction) + 1e-12
        amount = float(np.nansum(weights * ratios)) / information
        if amount <= 0:
            return 0.0, information**-0.5
        # Frost's own irregularity, once known, weighs the modes anew.
        weights = self._precision(self._frosted(mild, frost, amount, 0), np.isnan(ratios)) @ direction
        return float(np.nansum(weights * ratios) / (weights @ direction + 1e-12)), information**-0.5

    def _fits(self, ratios: Floats, expected: Expectation, uniform: bool = False) -> bool:
        """Whether the frequencies are as expected; if `uniform`, but for a common factor."""
        gaps = np.isnan(ratios)
        residuals = np.where(gaps, 0, ratios - expected.mean[: self._modes])
        precision, count = self._precision(expected, gaps), max(self._modes - np.count_nonzero(gaps), 1)
        weighted = precision @ residuals
        energy = float(weighted @ residuals)
        if uniform:
            energy -= weighted.sum() ** 2 / (precision.sum() + 1e-12)
        elif not len(expected.unseen) and abs(self._allowance * weighted.sum()) > 1.25:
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
