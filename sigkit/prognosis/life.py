"""Remaining life, from the growth of a machine's level since it left its normal."""

from dataclasses import dataclass

import numpy as np

_FEWEST_POINTS = 5
# Run-to-failure tests are stopped at about four to twelve times the sound level.
_FAILURE_RATIOS = np.log([4.0, 7.0, 12.0])
_SIGMAS = 2.0


@dataclass(frozen=True)
class RemainingLife:
    """An `estimate` of the time left, between `low` and `high`, in `unit`: `"hours"` or `"records"`."""

    estimate: float
    low: float
    high: float
    unit: str


def remaining_life(times: np.ndarray, growth: np.ndarray, unit: str) -> RemainingLife | None:
    """Extrapolate `growth`, the logarithm of the level over its normal, at `times` since the onset, if it rises.

    The interval allows for the slope's error, for the unknown level at failure, and for damage that speeds up.
    """
    if len(times) < _FEWEST_POINTS or not np.ptp(times):
        return None
    across = times - times.mean()
    slope = across @ growth / (across @ across)
    residuals = growth - growth.mean() - slope * across
    # Neighbouring records err together, so there are fewer independent ones than it seems.
    alike = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-30), 0, 0.9)
    error = np.sqrt(residuals @ residuals / (len(times) - 2) / (across @ across) * (1 + alike) / (1 - alike))
    if slope <= (_SIGMAS + 0.5) * error:
        return None
    now, elapsed = float(np.median(growth[-3:])), float(np.ptp(times))
    left = np.maximum(_FAILURE_RATIOS - now, 0)
    soonest, estimate, latest = left / (slope + _SIGMAS * error * np.array([1, 0, -1]))
    # Knowing nothing else, one is in a process's last tenth one time in ten, and in its first half one time in two.
    return RemainingLife(float(estimate), float(min(soonest, elapsed / 9)), float(max(latest, elapsed)), unit)
