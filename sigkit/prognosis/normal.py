"""What is normal for one indicator of one machine, at any speed."""

from dataclasses import dataclass

import numpy as np

# Vibration grows between the first and second power of speed; a depth of modulation does not grow.
_LEVEL_EXPONENT, _EXPONENT_DOUBT = 1.25, 0.75
_LEAST_SCATTER = 0.03
_RESONANCE = 3.0  # near a resonance a level can change this many times faster than the speed
_KNOCK = 5.0  # robust deviations above the median


@dataclass(frozen=True)
class Expectation:
    """An indicator's normal at one speed, in natural logarithms.

    Attributes:
        centre: Its expected value.
        scatter: How far a sound record may lie from that, as a standard deviation.
        highest: How far above the centre the sound records have reached.
    """

    centre: float
    scatter: float
    highest: float


def expect(speeds: np.ndarray, values: np.ndarray, speed: float, *, grows_with_speed: bool) -> Expectation:
    """From the logarithms of earlier `speeds` and `values`, what to expect at the logarithmic `speed`.

    The exponent of speed starts from physics and is corrected as far as the records allow.
    """
    exponent = _LEVEL_EXPONENT * grows_with_speed
    residuals = values - exponent * speeds
    middle = np.median(residuals)
    spread = max(1.48 * np.median(np.abs(residuals - middle)), _LEAST_SCATTER)
    # A knock or a stop is left out, but a second kind of operation, being common, is not.
    odd = np.abs(residuals - middle) > _KNOCK * spread
    if odd.mean() <= 0.2:
        speeds, residuals = speeds[~odd], residuals[~odd]
    count, across, rest = len(speeds), speeds - speeds.mean(), residuals - residuals.mean()
    precision = across @ across / spread**2 + 1 / _EXPONENT_DOUBT**2
    correction = across @ rest / spread**2 / precision
    rest = rest - correction * across
    # Few records make the scatter itself uncertain; this widens it about as Student's t does far out.
    variance = max(rest @ rest / max(count - 2, 1), _LEAST_SCATTER**2) * (1 + 6 / count)
    variance += (speed - speeds.mean()) ** 2 / precision + (_RESONANCE * np.abs(speeds - speed).min()) ** 2
    centre = exponent * speed + residuals.mean() + correction * (speed - speeds.mean())
    return Expectation(float(centre), float(np.sqrt(variance)), float(rest.max()))
