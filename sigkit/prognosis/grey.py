"""The grey model GM(1,1)."""

import numpy as np
from scipy.special import exprel

from ..core.checks import whole_number
from ..core.compiled import kernel
from ..core.errors import InputError
from .forecaster import Forecaster
from .series import Series


class GreyForecaster(Forecaster):
    """GM(1,1): an exponential through the running sum `X` of the latest values, for short and smooth positive series.

    At each origin it solves `x[k] + a (X[k] + X[k-1]) / 2 = b` by least squares, and continues the solution of
    `dX/dt + a X = b`. It uses no drivers.

    Args:
        horizon: Steps to forecast; by default one season of the series' clock, or one step.
        lags: How many of the latest values to use, at most.

    Example:
        >>> growth = 100 * 1.1 ** np.arange(8)
        >>> GreyForecaster(2).fit(growth).forecast(growth).values.round()
        array([214., 235.])
    """

    def __init__(self, horizon: int | None = None, *, lags: int = 12) -> None:
        self.horizon = horizon
        self.lags = lags

    def _history(self, series: Series, horizon: int) -> int:
        return 4

    def _predict(self, series: Series, origins: np.ndarray) -> np.ndarray:
        lags = whole_number("lags", self.lags, least=4)
        self._require_history(origins, 4)
        a, first, least = _solved(series.held, origins, lags)
        if least < 0:
            raise InputError(f"GM(1,1) takes no negative values, such as {least:g}; use the lag forecaster")
        steps = np.minimum(origins, lags)[:, None] + np.arange(self.horizon_)
        with np.errstate(over="ignore", invalid="ignore"):  # reported as divergence
            # The differences of X, in a form that holds at a = 0 too.
            return (first * exprel(a))[:, None] * np.exp(-a[:, None] * steps)


@kernel
def _solved(values: np.ndarray, origins: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray, float]:
    """`a` and `b - a x[0]` for the values `x` before each origin, and the least of all those values."""
    a, first, least = np.zeros(len(origins)), np.zeros(len(origins)), np.inf
    for i in range(len(origins)):
        x = values[max(0, origins[i] - lags) : origins[i]]
        peak = 0.0
        for k in range(len(x)):
            peak, least = max(peak, x[k]), min(least, x[k])
        # Welford's running regression of x on its background (X[k] + X[k-1]) / 2, which is counted from x[0].
        total = mean = centre = products = squares = 0.0
        for k in range(1, len(x) if peak else 0):
            value = x[k] / peak
            background, total = total + value / 2, total + value
            offset = background - centre
            mean, centre = mean + (value - mean) / k, centre + offset / k
            products, squares = products + offset * (value - mean), squares + offset * (background - centre)
        a[i] = -products / squares if squares else 0.0
        first[i] = peak * (mean + a[i] * centre)
    return a, first, least
