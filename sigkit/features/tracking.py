"""Following a changing shaft speed without a tachometer.

When the speed changes, every line tied to the shaft moves by the same distance on a logarithmic frequency
axis. So the shift that lays one frame's lines on another's is the ratio of their speeds, whichever lines they are.
"""

import numpy as np

from ..core import fft
from ..transforms.demodulation import local_floor
from ..transforms.orders import interpolate
from ..transforms.ridges import best_path
from .lines import Lines, weight

# Turns in a frame, the largest shift tried, and whether a frame is laid on its neighbour or on all the others.
# Neighbours find a run-up; each pass sharpens the lines for the next, and the last ones take out the drift.
_RUN_UP = ((6, 0.15, True), (8, 0.06, True), (12, 0.03, True), (8, 0.06, False))
_WANDER = ((12, 0.02, False), (24, 0.006, False))
_SHIFTS = 30  # tried on each side of zero
_LOWEST_ORDER = 0.45
_FEWEST_FRAMES = 5
_STIFFNESS = 0.005


def even_angles(signals: np.ndarray, per_turn: float) -> np.ndarray | None:
    """Sample positions at even steps of shaft angle, as many as there are samples; None if the speed is steady.

    Args:
        signals: `(rows, n)`: waveforms and envelopes, at one rate.
        per_turn: Samples in one turn, roughly.
    """
    best, sharpest = None, _sharpness(signals, per_turn)
    for passes in (_WANDER, _RUN_UP + _WANDER):
        positions, even = np.arange(signals.shape[1], dtype=float), signals
        for turn, (turns, reach, neighbours) in enumerate(passes):
            speed = _relative_speed(even, per_turn, int(turns * per_turn), reach, neighbours)
            if neighbours and not turn and np.ptp(np.log(speed)) < _WANDER[0][1]:
                break
            angle = np.cumsum(speed)
            positions = np.interp(np.linspace(angle[0], angle[-1], len(angle)), angle, positions)
            even = interpolate(signals, positions)
        else:
            # Any freedom sharpens noise a little, so the gain has to be clear.
            sharpness = _sharpness(even, per_turn)
            if sharpness > 1.04 * sharpest + 2:
                best, sharpest = positions, sharpness
    return best


def _sharpness(signals: np.ndarray, per_turn: float) -> float:
    """The weight of the highest line within each order, summed."""
    heights = Lines.of(signals, per_turn, 0.4 * per_turn, 1.5).pooled()
    starts = np.arange(0.5, heights.highest, 1.0)
    return float(weight(np.maximum.reduceat(heights.heights[0], heights.points(starts))).sum())


def _relative_speed(signals: np.ndarray, per_turn: float, size: int, reach: float, neighbours: bool) -> np.ndarray:
    """The speed at each sample, up to a factor."""
    count, hop = signals.shape[1], max(1, size // 2)
    if count < size + (_FEWEST_FRAMES - 1) * hop or size < 32:
        return np.ones(count)
    frames = np.lib.stride_tricks.sliding_window_view(signals, size, axis=1)[:, ::hop]
    padded = fft.fast_length(2 * size)
    spectra = fft.rfft(frames * np.hanning(size).astype(signals.dtype), padded)[..., : int(0.4 * padded)]
    power = spectra.real**2 + spectra.imag**2
    lines = weight(power / local_floor(power, 96)).sum(axis=0)
    lines -= lines.mean(axis=1, keepdims=True)
    # On a logarithmic axis a line is wider the lower it lies; the taper gives every line an equal say.
    step = min(reach / _SHIFTS, 1 / lines.shape[1])
    bins = np.exp(np.arange(np.log(_LOWEST_ORDER * padded / per_turn), np.log(lines.shape[1] - 1), step))
    below, share = bins.astype(np.intp), (bins % 1).astype(lines.dtype)
    ruled = (lines[:, below] * (1 - share) + lines[:, below + 1] * share) * (bins**0.35).astype(lines.dtype)
    most = int(reach / step)
    length = fft.fast_length(len(bins) + most)
    transformed = fft.rfft(ruled, length)
    if neighbours:
        products = transformed[1:] * transformed[:-1].conj()
    else:
        products = transformed * (transformed.sum(axis=0) - transformed).conj()
    shifts = np.arange(-most, most + 1)[:: max(1, most // _SHIFTS)]
    match = fft.irfft(products, length)[:, shifts].astype(float, order="C")
    match /= np.mean(np.ptp(match, axis=1)) + 1e-30
    path = best_path(match, _STIFFNESS * (2 * _SHIFTS / len(shifts)) ** 2)
    path = np.convolve(np.pad(path, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    log_speed = step * np.interp(path, np.arange(len(shifts)), shifts)
    if neighbours:
        log_speed = np.append(0, np.cumsum(log_speed))
    # The speed goes on changing through the half frame at each end.
    centres = size / 2 + hop * np.arange(-2, len(log_speed) + 2)
    return np.exp(np.interp(np.arange(count), centres, np.pad(log_speed, 2, "reflect", reflect_type="odd")))
