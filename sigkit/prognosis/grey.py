"""The grey model GM(1,1)."""

import numpy as np
from scipy.special import exprel

from ..core.checks import whole_number
from ..core.errors import InputError
from .forecaster import Forecaster
from .series import Series


class GreyForecaster(Forecaster):
    """GM(1,1): an exponential through the running sum `X` of the latest values, for short and smooth positive series.

    At each origin it solves `x[k] + a (X[k] + X[k-1]) / 2 = b` by least squares, and continues the solution of
    `dX/dt + a X = b`. It uses no drivers.

    Args:
        horizon: Steps to forecast; by default one season of the series' clock, or one step.
        window: How many of the latest values to use, at most.

    Example:
        >>> growth = 100 * 1.1 ** np.arange(8)
        >>> GreyForecaster(2).fit(growth).forecast(growth).values.round()
        array([214., 235.])
    """

    def __init__(self, horizon: int | None = None, *, window: int = 12) -> None:
        self.horizon = horizon
        self.window = window

    def _history(self, series: Series, horizon: int) -> int:
        return 4

    def _predict(self, series: Series, origins: np.ndarray) -> np.ndarray:
        window = whole_number("window", self.window, least=4)
        self._require_history(origins, 4)
        return np.array([_continued(series.held[max(0, at - window) : at], self.horizon_) for at in origins])


def _continued(values: np.ndarray, horizon: int) -> np.ndarray:
    if values.min() < 0:
        raise InputError(f"GM(1,1) takes no negative values, such as {values.min():g}; use the lag forecaster")
    scale = values.max() or 1.0
    x = values / scale
    background = (np.cumsum(x) - x / 2)[1:]
    a, b = np.linalg.lstsq(np.column_stack([-background, np.ones(len(background))]), x[1:])[0]
    with np.errstate(over="ignore", invalid="ignore"):  # reported as divergence
        # The differences of X, in a form that holds at a = 0 too.
        return scale * (b - a * x[0]) * exprel(a) * np.exp(-a * (len(x) + np.arange(horizon)))
