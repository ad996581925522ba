"""The synchrosqueezed continuous wavelet transform."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ..core import Block, Spec, Stage
from ..core.compiled import kernel
from .cwt import CWT
from .sliding import Slide, Sliding

_SHIFT = 44  # a positive float64's leading 20 bits are its logarithm, in 256 steps an octave


class SynchrosqueezedCWT(CWT):
    """The `CWT` with each coefficient moved to the frequency at which its phase turns, which sharpens ridges.

    It takes the same parameters and gives the same shape. A coefficient is shared between the two
    frequencies on either side of its own, so `cos(ωt)` reads `exp(jωt)` in one column or in the sum of two,
    if it lies an octave within the range. The real part of a row's sum is the signal; that of
    a band of columns is the component there. Use eight frequencies an octave or more.

    Example:
        >>> x = 3 * np.cos(2 * np.pi * 50 * np.arange(1000) / 1000)
        >>> abs(SynchrosqueezedCWT(np.geomspace(25, 100, 17)).run(x, fs=1000)[500, 7:10]).round(1)
        array([0., 3., 0.])
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shares()

    def open(self, spec: Spec) -> Stage:
        spec.require_signal(self)
        spec.require_rate(self)
        return _chain(self).open(spec)

    def weights(self, rate: float) -> np.ndarray:
        return np.ones(len(self.frequencies))

    @property
    def tolerance(self) -> float:
        return 1e-4  # a phase step is a small difference of coefficients


@dataclass(frozen=True)
class _Squeeze(Block):
    cwt: CWT

    def open(self, spec: Spec) -> Stage:
        return Sliding(spec, _plan(self.cwt, spec))


@lru_cache(maxsize=16)
def _chain(block: SynchrosqueezedCWT) -> Block:
    cwt = CWT(block.frequencies, block.wavelet, block.workers)
    return cwt | _Squeeze(cwt)


@lru_cache(maxsize=16)
def _plan(cwt: CWT, rows: Spec) -> Slide:
    centres = cwt.centres(rows.require_rate(cwt))
    order = np.argsort(centres)
    rising = centres[order]
    # Coefficients fade out over one more step at each end, rather than pile up in the last column.
    angles = 2 * np.pi * np.r_[rising[0] ** 2 / rising[1], rising, rising[-1] ** 2 / rising[-2]]
    sine, cosine = np.sin(np.minimum(angles, np.pi)), np.cos(np.minimum(angles, np.pi))
    knots = np.where(cosine > 0, sine, sine - 2 * cosine) / (sine + np.abs(cosine))
    knots[-1] = max(knots[-1], knots[-2] + 1e-9)
    first, last = knots[[0, -1]].view(np.int64) >> _SHIFT
    steps = (np.arange(first, last + 1) << _SHIFT).view(np.float64)
    below = np.maximum(np.searchsorted(knots, steps, "right") - 1, 0).astype(np.uint16)
    fill = partial(_squeeze, rows.width, cwt.shares(), order, knots, 1 / np.diff(knots), below)
    return Slide(rows.but(latency=rows.latency + rows.step), fill, 3, lead=1, trail=1)


@kernel
def _turns(before: np.ndarray, now: np.ndarray, after: np.ndarray, turns: np.ndarray) -> None:
    """How far the phase turns in a sample, on a scale from 0 to 2 that rises with the angle and needs no arctangent."""
    for k in range(len(turns)):
        a, b = np.float64(now[2 * k]), np.float64(now[2 * k + 1])
        p, q = np.float64(before[2 * k]), np.float64(before[2 * k + 1])
        r, s = np.float64(after[2 * k]), np.float64(after[2 * k + 1])
        cosine, sine = a * (r + p) + b * (s + q), abs(a * (s - q) - b * (r - p))
        turns[k] = (sine - 2 * min(cosine, 0.0)) / (sine + abs(cosine))


@kernel
def _row(held: np.ndarray, chunk: np.ndarray, beyond: np.ndarray, at: int) -> np.ndarray:
    if at < 0 or at >= len(held) + len(chunk):
        return beyond
    return held[at:] if at < len(held) else chunk[at - len(held) :]


@kernel
def _squeeze(
    width: int,
    shares: np.ndarray,
    order: np.ndarray,
    knots: np.ndarray,
    slopes: np.ndarray,
    below: np.ndarray,
    held: np.ndarray,
    chunk: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    """Share each coefficient between the `knots` around its turn. `below` looks up the lower by logarithm."""
    size, index, one = len(shares), np.uint64, np.uint64(1)
    turns, beyond = np.empty(size), np.zeros(2 * size, out.dtype)
    real, imaginary = np.zeros(size + 2), np.zeros(size + 2)
    bits, first = turns.view(np.int64), knots.view(np.int64)[0] >> _SHIFT
    lowest, highest = knots[0], knots[-1]
    for line in range(len(out) // (2 * size)):
        at = 2 * ((start + 1) * width + line * size)
        now, row = _row(held, chunk, beyond, at), out[2 * line * size :]
        _turns(_row(held, chunk, beyond, at - 2 * width), now, _row(held, chunk, beyond, at + 2 * width), turns)
        for k in range(size):
            turn = turns[k]
            if lowest <= turn < highest:  # silence gives NaN
                knot = index(below[index((bits[k] >> _SHIFT) - first)])
                while turn >= knots[knot + one]:
                    knot += one
                upper = (turn - knots[knot]) * slopes[knot]
                a, b = shares[k] * now[2 * k], shares[k] * now[2 * k + 1]
                real[knot] += a - upper * a
                imaginary[knot] += b - upper * b
                real[knot + one] += upper * a
                imaginary[knot + one] += upper * b
        for k in range(size):
            column = index(2 * order[k])
            row[column], row[column + one] = real[k + 1], imaginary[k + 1]
        for k in range(size + 2):
            real[k], imaginary[k] = 0, 0
