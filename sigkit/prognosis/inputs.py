"""What the network forecasters make their inputs with."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..core.errors import InputError
from ..networks.estimators import NetworkRegressor


def trailing_mean(values: np.ndarray, size: int) -> np.ndarray:
    """The mean of the `size` values that end at each one."""
    return uniform_filter1d(values, size, origin=(size - 1) // 2, mode="nearest")


def trailing_max(values: np.ndarray, size: int) -> np.ndarray:
    """The largest of the `size` values that end at each one."""
    return maximum_filter1d(values, size, origin=(size - 1) // 2, mode="nearest")


def daily_shape(phases: np.ndarray) -> list[np.ndarray]:
    """Three harmonics of a cycle: enough for a network to place a morning and an evening peak."""
    return [wave(harmonic * phases) for harmonic in (1, 2, 3) for wave in (np.sin, np.cos)]


def network_like(given: Any, default: NetworkRegressor) -> NetworkRegressor:
    """The user's network if there is one, or the default."""
    if not isinstance(given, NetworkRegressor | None):
        raise InputError(f"network must be one such as BPRegressor() or WaveletNetRegressor(), not {given!r}")
    return default if given is None else given
