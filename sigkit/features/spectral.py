"""The shape of the power spectrum."""

from dataclasses import dataclass

import numpy as np

from ..core import SegmentBlock, Spec, fft
from ..core.segments import Analysis

_NAMES = ("centroid", "spread", "peak", "rolloff", "skewness", "kurtosis", "flatness", "entropy")
_ROLLOFF = 0.85
_FLOOR = 1e-12  # of the mean power; keeps rounding noise in empty bins out of the flatness


@dataclass(frozen=True)
class SpectralShape(SegmentBlock):
    """Eight measures of each frame's spectrum, or a whole signal's: `(frames, 8)` or `(frames, channels, 8)`.

    The frame's mean is removed, and its Hann-windowed power spectrum is read as a distribution over
    frequency. Columns begin with `spectral_`. `centroid`, `spread` (standard deviation), `peak` and
    `rolloff` (85 % of the power lies below it) are in Hz, or cycles a sample if no rate is stated.
    `skewness` and `kurtosis` are that distribution's moments. `flatness` (geometric over arithmetic
    mean) and `entropy` lie between 0 and 1. Gain and offset change nothing; a constant frame gives zeros.

    Example:
        >>> x = np.sin(2 * np.pi * 1000 * np.arange(800) / 8000)
        >>> SpectralShape().describe(x).columns[0], float(SpectralShape().run(x, fs=8000)[0, 0].round(3))
        ('spectral_centroid', 1000.0)
    """

    def plan(self, signal: Spec, size: int) -> tuple[Spec, Analysis]:
        window, cycles = np.hanning(size + 1)[:-1], np.fft.rfftfreq(size)

        def analyse(segments: np.ndarray) -> np.ndarray:
            spectra = fft.rfft(standardised(segments) * window)
            power = spectra.real**2 + spectra.imag**2
            power[:, 1 : (size + 1) // 2] *= 2  # these bins have a mirror image
            table = _shape(shares(power), cycles)
            table[:, :4] *= signal.rate or 1.0
            return table

        return signal.with_axis(len(_NAMES), columns=tuple(f"spectral_{name}" for name in _NAMES), unit=None), analyse


def standardised(segments: np.ndarray) -> np.ndarray:
    """Each row less its mean and over its range, in float64; exactly zero if it is constant."""
    span = np.ptp(segments, axis=1, keepdims=True)
    rows = segments - segments.mean(axis=1, keepdims=True, dtype=np.float64)
    rows /= np.where(span > 0, span, np.inf)
    return rows


def shares(energies: np.ndarray) -> np.ndarray:
    """Each row over its sum; a row of zeros stays so."""
    total = energies.sum(axis=1, keepdims=True)
    return energies / np.where(total > 0, total, 1)


def entropy(parts: np.ndarray) -> np.ndarray:
    """Shannon entropy of each row of shares, from 0 (all in one) to 1 (all equal)."""
    return -np.vecdot(parts, np.log(np.maximum(parts, np.finfo(parts.dtype).tiny))) / np.log(max(2, parts.shape[1]))


def _shape(power: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    centroid = power @ cycles
    distance = cycles - centroid[:, None]
    square = distance * distance
    weighted = power * square
    variance = weighted.sum(axis=1)
    scale = np.where(variance > _FLOOR**2, variance, np.inf)
    columns = (
        centroid,
        np.sqrt(variance),
        cycles[power.argmax(axis=1)],
        cycles[(power.cumsum(axis=1) >= _ROLLOFF).argmax(axis=1)],
        np.vecdot(weighted, distance) / scale**1.5,
        np.vecdot(weighted, square) / scale**2,
        np.exp(np.log(np.maximum(power * len(cycles), _FLOOR)).mean(axis=1)) * power.any(axis=1),
        entropy(power),
    )
    return np.stack(columns, axis=1)
