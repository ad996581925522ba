"""Removing the mean and the correlation of channels, and finding how many of them are independent."""

import warnings

import numpy as np

from ..core.compiled import kernel
from ..core.errors import InputError

_LEAST_POWER = 1e-11  # of a standardised channel; 110 dB down is rounding, not a source
_INTEGER_ROUNDING = 0.25  # the most variance that rounding to whole numbers can add
_COARSEST_ROUNDING = 1e-4  # of a channel's power; in coarser integers the steps are the signal
_TILE_VALUES = 2**12


@kernel
def centre(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`x` less its mean, in float64, and that mean. A constant channel becomes exactly zero."""
    count, channels = x.shape
    mean, centred = np.zeros(channels), np.empty((count, channels))
    for t in range(count):
        for c in range(channels):
            mean[c] += np.float64(x[t, c]) - x[0, c]
    for c in range(channels):
        mean[c] = x[0, c] + mean[c] / count
    for t in range(count):
        for c in range(channels):
            centred[t, c] = x[t, c] - mean[c]
    return centred, mean


@kernel
def project(x: np.ndarray, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`(x - mean) @ matrix`, a tile at a time. The mean goes first, since it may dwarf the signal."""
    channels = x.shape[1]
    rows = max(1, min(len(x), _TILE_VALUES // channels))
    out, means = np.empty((len(x), matrix.shape[1]), x.dtype), np.empty(rows * channels)
    for row in range(rows):
        for c in range(channels):
            means[row * channels + c] = mean[c]
    centred = np.empty(rows * channels, x.dtype)
    for start in range(0, len(x), rows):
        tile = x[start : start + rows].ravel()
        for i in range(len(tile)):
            centred[i] = tile[i] - means[i]
        np.dot(centred[: len(tile)].reshape(-1, channels), matrix, out[start : start + rows])
    return out


def whitening(centred: np.ndarray, mean: np.ndarray, stored: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """The `(rank, channels)` matrix that whitens, strongest direction first, and the one that undoes it.

    Channels are standardised first, so their units do not matter. Directions that hold only the
    rounding of the dtype that the samples were `stored` in are left out.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        covariance = centred.T @ centred / len(centred)
    if not np.isfinite(covariance).all():
        raise InputError("the signal is too large to square; scale it down")
    spread = np.sqrt(covariance.diagonal())
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    powers, directions = np.linalg.eigh(gain[:, None] * covariance * gain)
    if stored.kind == "f":
        rounding = float(np.finfo(stored).eps) ** 2 * (1 + (mean * gain) ** 2)
    else:
        rounding = np.minimum(_INTEGER_ROUNDING * gain**2, _COARSEST_ROUNDING)
    kept = np.flatnonzero(powers > _LEAST_POWER + rounding @ directions**2)[::-1]
    directions, amplitudes = directions[:, kept], np.sqrt(powers[kept])
    return (directions / amplitudes).T * gain, spread[:, None] * directions * amplitudes


def warn_of_fewer(method: str, found: int, wanted: int) -> None:
    warnings.warn(
        f"{method} finds {found} sources, not {wanted}: "
        "some channels are constant, duplicated or a combination of others",
        stacklevel=4,
    )


def arrangement(mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sources in order of their power at the sensors, and the signs that make their strongest paths positive."""
    order = np.argsort(-np.square(mixing).sum(axis=0), kind="stable")
    return order, np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(len(order))])
