"""Removing offset and drift, and integrating without being swamped by them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..core import Block, SegmentBlock, Spec, Stage
from ..core.checks import number, whole_number
from ..core.segments import Analysis
from .bands import HighPass, cycles
from .coefficients import FIR, IIR

_PERIODS = 2  # of the cutoff, over which the offset is measured: a Hann window that long rejects all above it
_REACH = 16  # samples on each side that an integration step looks at


@dataclass(frozen=True)
class Detrend(SegmentBlock):
    """Remove offset and drift, keeping the shape.

    Args:
        cutoff: Without it, the least-squares line is taken from the whole signal, or from each frame. With it, the
            block streams by itself: a second-order high-pass at this many Hz, which first waits for two of its
            periods to measure the offset, so that it does not ring at the start.

    Example:
        >>> Detrend().run([1, 3, 2, 4]).round(6)
        array([-0.3,  0.9, -0.9,  0.3])
    """

    cutoff: float | None = None
    keeps_time: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.cutoff is not None:
            self._set(cutoff=number("cutoff", self.cutoff, above=0))

    def open(self, spec: Spec) -> Stage:
        if self.cutoff is None:
            return super().open(spec)
        return (_Centred.before(self, self.cutoff, spec) | HighPass(self.cutoff, order=2)).open(spec)

    def plan(self, signal: Spec, size: int) -> tuple[Spec, Analysis]:
        ramp = np.arange(size) - (size - 1) / 2
        ramp /= np.linalg.norm(ramp) or 1.0

        def analyse(segments: np.ndarray) -> np.ndarray:
            rows = segments - segments.mean(axis=1, keepdims=True, dtype=float)
            rows -= np.outer(rows @ ramp, ramp)
            return rows

        return signal, analyse

    @property
    def source(self) -> Block | None:
        return super().source if self.cutoff is None else None


@dataclass(frozen=True)
class Integrate(Block):
    """Acceleration to velocity, or to displacement, above `cutoff` Hz. From m/s² it gives m/s.

    A Butterworth high-pass of order `times + 2` is part of the integrator, so offset and drift give nothing. It
    is causal, and shifts phases near `cutoff`. The first rows wait for two of its periods, to measure the offset.

    Args:
        cutoff: Where the gain is 3 dB below an ideal integrator's. Standards use 10 Hz, or 2 Hz below 600 rpm.
        times: 1 for velocity, 2 for displacement.

    Example:
        >>> acceleration = 9.81 + 2 * np.pi * 100 * np.cos(2 * np.pi * 100 * np.arange(8000) / 8000)
        >>> float(Integrate().run(acceleration, fs=8000)[4000:7000].max().round(2))
        1.0
    """

    cutoff: float = 10.0
    times: int = 1

    def __post_init__(self) -> None:
        self._set(cutoff=number("cutoff", self.cutoff, above=0), times=whole_number("times", self.times, 1, 2))

    def open(self, spec: Spec) -> Stage:
        centred = _Centred.before(self, self.cutoff, spec)
        unit = spec.unit and f"{spec.unit}·s{'²' * (self.times - 1)}"
        return (centred | _integrator(self.cutoff, self.times, spec.require_rate(self))).open(spec.but(unit=unit))


@lru_cache(maxsize=16)
def _integrator(cutoff: float, times: int, rate: float) -> Block:
    from scipy.signal import butter, zpk2sos
    from scipy.special import sici

    # The area under the band-limited signal between two samples. The trapezoid rule reads 21 % low at fs / 4.
    area = np.diff(sici(np.pi * np.arange(-_REACH, _REACH + 1))[0]) * np.kaiser(2 * _REACH, 6)
    area /= area.sum() * rate
    # Summing those areas is a pole at 1, which cancels one of the high-pass filter's zeros.
    zeros, poles, gain = butter(times + 2, cutoff, "highpass", output="zpk", fs=rate)
    zeros[:times] = 0
    steps = area if times == 1 else np.convolve(area, area)
    return FIR(steps, delay=times * (_REACH - 1)) | IIR(zpk2sos(zeros, poles, gain))


@dataclass(frozen=True)
class _Centred(Block):
    """The signal less the mean of its first `size` samples."""

    size: int

    @classmethod
    def before(cls, block: Block, cutoff: float, spec: Spec) -> Block:
        spec.require_signal(block)
        return cls(round(_PERIODS / cycles(block, cutoff, spec)))

    def open(self, spec: Spec) -> Stage:
        return _Centring(spec, self.size)


class _Centring(Stage):
    state = ("waiting", "offset", "measured")

    def __init__(self, signal: Spec, size: int) -> None:
        super().__init__(signal.but(latency=signal.latency + signal.step * (size - 1)))
        self.size, self.measured = size, False
        self.waiting, self.offset = signal.empty(), np.zeros((1, *signal.shape), signal.dtype)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        if self.measured:
            return chunk - self.offset
        self.waiting = np.concatenate([self.waiting, chunk])
        return self._released() if len(self.waiting) >= self.size else self.spec.empty()

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        rows = self.process(chunk)
        return self._released() if len(self.waiting) else rows

    def _released(self) -> np.ndarray:
        rows, self.waiting, self.measured = self.waiting, self.spec.empty(), True
        first = rows[: self.size]
        self.offset[0] = np.average(first, axis=0, weights=np.hanning(len(first) + 2)[1:-1])
        return rows - self.offset
