"""Overall vibration levels, and their zone under ISO 10816-3."""

from bisect import bisect_right

import numpy as np

from ..core import fft
from ..machines import convert, quantity
from .results import Severity
from .setup import ZONE_LIMITS

TOP_OF_BAND = 1000.0
_SI = {"displacement": ("m", 1), "velocity": ("m/s", 0), "acceleration": ("m/s2", -1)}


def to_velocity(unit: str, hertz: np.ndarray) -> np.ndarray | None:
    """What turns an amplitude in `unit` at each frequency into mm/s; None if the unit is not one of motion."""
    if (kind := quantity(unit)) not in _SI:
        return None
    si, power = _SI[kind or ""]
    return 1000 * convert(1.0, unit, si) * (2 * np.pi * hertz) ** power


def severity(
    x: np.ndarray, fs: float, channel: str, unit: str, rpm: float | None, machine_class: str | None
) -> Severity:
    """The levels of one channel `(n,)`."""
    x = x - x.mean(dtype=float)
    peak = float(np.abs(x).max())
    rms = peak * float(np.sqrt(np.mean((x / peak) ** 2))) if peak else 0.0
    acceleration = float(convert(rms, unit, "m/s2")) if quantity(unit) == "acceleration" else None
    # Integrating in the spectrum, and only inside the band, cannot blow up low frequencies.
    hertz = np.fft.rfftfreq(len(x), 1 / fs)
    lowest = 2.0 if rpm and rpm < 600 else 10.0
    # A line on the edge, as at 600 rpm, spreads two bins beyond it.
    band = (hertz >= max(lowest - 2 * fs / len(x), lowest / 2)) & (hertz <= TOP_OF_BAND)
    gain, velocity, zone = to_velocity(unit, hertz[band]), None, None
    if gain is not None and len(x) / fs * lowest >= 2:
        window = fft.hann(len(x))
        power = np.abs(fft.rfft(x * window)[band] * gain) ** 2
        velocity = float(np.sqrt(2 * power.sum() / (len(x) * np.sum(window**2))))
        zone = "ABCD"[bisect_right(ZONE_LIMITS[machine_class], velocity)] if machine_class else None
    return Severity(channel, unit, rms, peak / rms if rms else 0.0, acceleration, velocity, zone)
