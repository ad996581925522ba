"""Day-ahead forecasting from the most similar recent days."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone

from ..core.checks import whole_number
from ..core.errors import InputError
from ..networks import WaveletNetRegressor
from ..optimize.optimizer import Seed, generator
from .clock import DAY, Clock
from .forecaster import Forecaster
from .inputs import daily_shape, network_like, trailing_mean
from .series import Series

_MOST_DAYS = 730  # on which the weights are learnt
_DAY_TYPES = np.array([0, 0, 0, 0, 0, 1, 1.5])  # a Saturday is more like a Sunday than like a workday


class _Drivers(NamedTuple):
    """At each step: whether it is a holiday, the other drivers, and each one's mean over the last six hours."""

    holidays: np.ndarray
    weather: np.ndarray
    recent: list[np.ndarray]


class SimilarDayForecaster(Forecaster):
    """For each day ahead, trains a wavelet network on the recent days that resemble it most.

    A past day's membership is `exp(-Σ w d²)`, over its distances `d` in date, in type of day, and in each driver's
    mean and maximum. `fit` learns the weights `w` by gradient descent, so that the days' profiles, averaged by
    membership, predict each past day. It needs a `Series` with dates and several steps a day.

    Args:
        days: How many similar days train the network.
        history: How many days back they are sought.
        holiday: The driver, if there is one of this name, that marks days to count as Sundays.
        network: A regressor of `sigkit.networks`; by default a small `WaveletNetRegressor`.
        random_state: One seed gives one forecast.

    Attributes:
        weights_: The weight of each distance, by name. Distances are scaled to a mean square of one.

    Example:
        >>> hours = np.arange(24 * 28)
        >>> table = {"time": np.datetime64("2024-01-01", "ms") + hours * 3_600_000, "load": 5 + (hours % 24 >= 12)}
        >>> load = Series.from_table(table)
        >>> SimilarDayForecaster().fit(load).forecast(load).values[[6, 18]].round()
        array([5., 6.])
    """

    horizon = None
    _trials = 30

    def __init__(
        self,
        days: int = 12,
        *,
        history: int = 60,
        holiday: str = "holiday",
        network: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.days = days
        self.history = history
        self.holiday = holiday
        self.network = network
        self.random_state = random_state

    def similar_days(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        """When the days that most resemble the next one began, best first, and their shares of the membership."""
        self._require_fit(series)
        starts, shares = self._chosen(series, self._drivers(series, len(series)), len(series))
        return series.clock.times(starts), shares

    def _horizon(self, series: Series) -> int:
        clock = series.clock
        if clock.unit != "microseconds" or DAY % clock.step or clock.step > DAY / 4:
            raise InputError("similar days need dates, and at least four even steps a day; use the lag forecaster")
        return whole_number("the number of steps in a day", clock.seasons[0], most=1440)

    def _history(self, series: Series, horizon: int) -> int:
        whole_number("history", self.history, least=whole_number("days", self.days), most=1000)
        return 10 * horizon

    def _learn(self, series: Series) -> None:
        day = self.horizon_
        starts = np.arange(len(series) - day, -1, -day)[:_MOST_DAYS]  # the latest first
        traits = self._traits(series.clock, self._drivers(series, starts[0]), starts)
        whole = np.isfinite(series.values[self._steps(starts)]).mean(axis=1) > 0.8
        profiles = series.held[self._steps(starts)]
        earlier = np.arange(len(starts))[:, None] + np.arange(1, self.history + 1)
        allowed, earlier = earlier < len(starts), earlier.clip(max=len(starts) - 1)
        allowed &= whole[earlier]
        usable = whole & (allowed.sum(axis=1) >= min(7, self.history))
        if not usable.any():
            raise InputError("the series has too many gaps; give at least eight days that are nearly whole")
        allowed, earlier = allowed[usable], earlier[usable]
        distances = (traits[usable, None] - traits[earlier]) ** 2
        typical = distances[allowed].mean(axis=0)
        self.gains_ = np.divide(1, typical, out=np.zeros_like(typical), where=typical > 0)
        profiles = (profiles - profiles.mean()) / (profiles.std() or 1)
        problem = (distances * self.gains_, allowed, profiles[earlier], profiles[usable])
        found = minimize(_profile_error, np.zeros(len(typical)), problem, jac=True, bounds=[(-7, 5)] * len(typical))
        names = ["date", "day type", *(f"{name} {kind}" for name in self._weather for kind in ("mean", "maximum"))]
        self.weights_ = dict(zip(names, np.exp(found.x).tolist(), strict=True))
        self.seed_ = int(generator(self.random_state).integers(2**31))

    def _predict(self, series: Series, origins: np.ndarray) -> np.ndarray:
        self._require_history(origins, self.horizon_)
        network = clone(network_like(self.network, WaveletNetRegressor(24, max_epochs=100)))
        network.set_params(random_state=self.seed_)
        drivers, forecasts = self._drivers(series, origins.max()), []
        for origin in origins:
            starts, shares = self._chosen(series, drivers, origin)
            x, y = self._inputs(series, drivers, np.append(origin, starts)), series.values[self._steps(starts)].ravel()
            # The less similar days stay in play: they show how the load answers to the weather.
            weights, known = (0.05 + np.sqrt(shares)).repeat(self.horizon_), ~np.isnan(y)
            today, past = x[: self.horizon_], x[self.horizon_ :]
            network.fit(past[known], y[known], weights[known] / weights.mean())
            forecasts.append(network.predict(today))
        return np.array(forecasts)

    @property
    def _weather(self) -> list[str]:
        return [name for name in self.drivers_ if name != self.holiday]

    def _drivers(self, series: Series, last: int) -> _Drivers:
        """Up to the end of the day that starts at step `last`."""
        stop = last + self.horizon_
        weather = series.ahead(self._weather, stop)
        holidays = series.ahead([self.holiday] if self.holiday in self.drivers_ else [], stop)
        recent = [trailing_mean(driver, self.horizon_ // 4) for driver in weather.T]
        return _Drivers(holidays.sum(axis=1) > 0.5, weather, recent)

    def _traits(self, clock: Clock, drivers: _Drivers, starts: np.ndarray) -> np.ndarray:
        """For the days from `starts`: the date, the type of day, and each driver's mean and maximum."""
        steps = self._steps(starts)
        kinds = np.where(drivers.holidays[steps], _DAY_TYPES[-1], _DAY_TYPES[clock.weekdays(steps)])
        weather = drivers.weather[steps]
        summaries = np.stack([weather.mean(axis=1), weather.max(axis=1)], axis=2).reshape(len(starts), -1)
        return np.column_stack([starts / self.horizon_, kinds.mean(axis=1), summaries])

    def _chosen(self, series: Series, drivers: _Drivers, origin: int) -> tuple[np.ndarray, np.ndarray]:
        starts = origin - self.horizon_ * np.arange(1, min(self.history, origin // self.horizon_) + 1)
        starts = starts[np.isfinite(series.values[self._steps(starts)]).mean(axis=1) > 0.5]
        if not len(starts):
            raise InputError(f"none of the last {self.history} days is half complete; give recent values")
        traits = self._traits(series.clock, drivers, np.append(origin, starts))
        distances = (traits[1:] - traits[0]) ** 2 @ (self.gains_ * list(self.weights_.values()))
        nearest = np.argsort(distances, kind="stable")[: self.days]
        return starts[nearest], softmax(-distances[nearest])

    def _inputs(self, series: Series, drivers: _Drivers, starts: np.ndarray) -> np.ndarray:
        steps = self._steps(starts).ravel()
        columns = [*daily_shape(series.clock.phases(steps, self.horizon_))]
        columns.append(series.held[np.maximum(starts - 1, 0)].repeat(self.horizon_))
        columns.append(self._traits(series.clock, drivers, starts)[:, 1].repeat(self.horizon_))
        for driver, recent in zip(drivers.weather.T, drivers.recent, strict=True):
            columns += [driver[steps], recent[steps]]
        return np.column_stack(columns)


def _profile_error(
    log_weights: np.ndarray, distances: np.ndarray, allowed: np.ndarray, candidates: np.ndarray, actual: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean squared error of the `candidates` `(days, history, steps)` averaged by membership, and its gradient."""
    weights = np.exp(log_weights)
    shares = softmax(np.where(allowed, -distances @ weights, -np.inf), axis=1)
    missed = np.einsum("dh,dhs->ds", shares, candidates) - actual
    pull = np.einsum("ds,dhs->dh", missed, candidates)
    pull -= (shares * pull).sum(axis=1, keepdims=True)
    return float(np.mean(missed**2)), -2 * weights * np.einsum("dh,dhk->k", shares * pull, distances) / missed.size
