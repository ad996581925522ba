"""Recursive least squares, with a matrix that stays symmetric and bounded.

The inverse correlation matrix is held as `P = scale · (Q - conj(k) kᵀ)`. Forgetting then only
changes `scale`, and the last update `k` is applied in the pass that multiplies by the next
window, so each sample goes through the matrix once. The rule's own memory is a table of rows
padded with zeros: `k`, the product `v`, the window, and `Q`.
"""

from dataclasses import dataclass

import numpy as np
from numpy import uint64 as unsigned

from ..core import InputError, Spec
from ..core.checks import number
from ..core.compiled import kernel
from .guard import QUIET_PEAK, has_stopped, is_startling, load_watch, store_watch, trusted
from .memory import (
    ACCEPTED,
    CHANNELS,
    FLOOR,
    FROZEN,
    OWN,
    PEAK,
    REFUSED,
    RUNNING,
    SETTINGS,
    SIZE,
    STALE,
    clear,
    copy,
    feed,
    output,
    power,
    refuses,
)
from .rule import AdaptiveFilter
from .stage import AdaptiveStage

MAX_WEIGHTS = 4096

_FORGETTING, _DELTA = range(SETTINGS, SETTINGS + 2)
# LEVEL is the reference's fading peak power, CHECKED its value when P was last capped, and SILENT counts zeros.
_SCALE, _LEVEL, _CHECKED, _SILENT = range(RUNNING, RUNNING + 4)
_K, _V, _X, _Q = range(4)
_GROWTH = 4.0  # how far P · level may grow between checks
_CAP = 100.0  # on P's diagonal times the level: 20 dB of noise gain in a direction that was not excited
_TEXTBOOK_CAP = 1e10  # where the textbook recursion is about to lose its precision
_NEGLIGIBLE = 1e-12  # a share of the step
_HOPELESS = 1e4  # this far above the cap, what P knew is negligible and capping it would only leave rounding errors


@dataclass(frozen=True)
class RLS(AdaptiveFilter):
    """Recursive least squares: the weights that minimise `Σ forgetting^age · |d - y|²`.

    It converges in a few times `taps` samples whatever the reference's spectrum, at a cost of
    `taps²` a sample. Its state has double precision for any input. At most 4,096 weights.

    Attributes:
        taps: Weights for each reference channel.
        forgetting: From 0.5 to 1. The memory is `1 / (1 - forgetting)` samples; keep it several times `taps`. Tunable.
        delta: For the textbook recursion, the inverse correlation matrix starts as `I / delta`, in
            units of `|x|²`. By default the matrix starts from, and is capped by, the reference's
            own power, so that neither silence nor a pure tone winds it up, and samples count for
            less while the reference is both quieter than usual and too quiet to explain `d`.

    Example:
        >>> x = np.random.default_rng(0).standard_normal(100)
        >>> stream = RLS(taps=3).stream()
        >>> y, e = stream.process(x, np.convolve(x, [0.5, -0.3, 0.1])[:100])
        >>> stream.weights.round(3)
        array([ 0.5, -0.3,  0.1])
    """

    forgetting: float = 0.999
    delta: float | None = None
    tunable = ("forgetting", "frozen")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(forgetting=number("forgetting", self.forgetting, least=0.5, most=1))
        if self.delta is not None:
            self._set(delta=number("delta", self.delta, least=1e-100))

    def open(self, spec: Spec) -> AdaptiveStage:
        spec.require_signal(self)
        size = self.taps * spec.width
        if size > MAX_WEIGHTS:
            raise InputError(f"RLS takes at most {MAX_WEIGHTS:,} weights (taps × channels), not {size:,}; use NLMS")
        width = (size + 3) & ~3
        settings = self.forgetting, self.delta or 0
        return AdaptiveStage(self, spec, _rls, settings, own=(_Q + width) * width, wide=True)


@kernel
def _rls(x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, memory: np.ndarray, registers: np.ndarray) -> int:
    """`v = conj(P x)`, `s = forgetting + vᵀx`, `w += v e / s`, `P = (P - conj(v) vᵀ / s) / forgetting`."""
    if refuses(x, d, y, e, registers):
        return REFUSED
    size, channels, floor = int(registers[SIZE]), int(registers[CHANNELS]), registers[FLOOR]
    forgetting, delta, frozen = registers[_FORGETTING], registers[_DELTA], registers[FROZEN]
    peak, scale, level = registers[PEAK], registers[_SCALE], registers[_LEVEL]
    checked, silent, watch = registers[_CHECKED], registers[_SILENT], load_watch(registers)
    own, width = int(registers[OWN]), (size + 3) & ~3
    k, v = own + _K * width, own + _V * width

    done = 0
    while done < d.size:
        first, count = feed(x, done, memory, registers)
        for n in range(count):
            window, at = first + n * channels, unsigned(done + n)
            desired, estimate = d[at], output(memory, window, size)
            peak = max(peak, power(desired))
            level, silent = heard(memory, window + size - channels, channels, level, silent, forgetting)
            # An empty window teaches nothing, so by default nothing is forgotten either.
            learning = not frozen and (delta > 0 or (level > 0 and silent < size))
            if learning and not delta and power(estimate) > STALE * peak:
                clear(memory, 0, size)
                estimate, scale = memory[0], 0.0
            error = desired - estimate
            y[at], e[at] = estimate, error
            if not learning:
                continue
            missed, share = power(error), 1.0
            if not delta:
                held = is_startling(watch, missed) and has_stopped(memory, window, size, channels)
                watch, share = trusted(watch, level, power(desired), watch[1] if held else missed, QUIET_PEAK, floor)
                if held or share < _NEGLIGIBLE:
                    continue

            if not 0 < scale <= _GROWTH or scale * level > _GROWTH * checked:
                start = 1 / delta if delta else _CAP / level
                cap = max(_TEXTBOOK_CAP / (level or delta), start) if delta else start
                if scale == 0 or not _settle(memory, own, size, width, scale, cap):
                    _restart(memory, own, size, width, start)
                scale, checked = 1.0, level
            copy(memory, window, memory, own + _X * width, size)
            _update_and_multiply(memory, own, width)
            spread = 0.0
            for i in range(size):
                spread += (memory[unsigned(v + i)] * memory[unsigned(window + i)]).real
            if not scale * spread > -0.5 * forgetting:  # rounding has made P indefinite
                scale = 0.0
                continue
            kept = 1 - share * (1 - forgetting)  # a sample that counts for less also pushes out less of the past
            gain = share * scale / (kept + share * scale * spread)
            step, root = gain * error * (missed > floor), np.sqrt(gain)  # no decay into denormals
            for i in range(size):
                value = memory[unsigned(v + i)]
                memory[i] += step * value
                memory[unsigned(k + i)] = root * value
            scale /= kept
        done += count

    registers[PEAK], registers[_SCALE], registers[_LEVEL] = peak, scale, level
    registers[_CHECKED], registers[_SILENT] = checked, silent
    store_watch(registers, watch)
    return ACCEPTED


@kernel
def heard(
    memory: np.ndarray, newest: int, channels: int, level: float, silent: float, forgetting: float
) -> tuple[float, float]:
    """The reference's fading peak power and its run of zeros, after the sample at `newest`."""
    loudest = 0.0
    for channel in range(channels):
        loudest = max(loudest, power(memory[unsigned(newest + channel)]))
    return (max(forgetting * level, loudest), 0.0) if loudest else (level, silent + channels)


@kernel
def _update_and_multiply(memory: np.ndarray, own: int, width: int) -> None:
    """`Q -= conj(k) kᵀ`, then `v = Qᵀ conj(x)`: four rows at a time, with no sum across a row.

    The rows come one from each quarter of `Q`. The compiler checks for overlap over the whole
    outer loop, so with neighbouring rows it would never take the vectorised path.
    """
    k, v, x = own + _K * width, own + _V * width, own + _X * width
    rows = width >> 2
    quarter = rows * width
    clear(memory, v, width)
    for i in range(rows):
        k0, k1, k2, k3 = _four_conjugates(memory, k + i, rows)
        x0, x1, x2, x3 = _four_conjugates(memory, x + i, rows)
        row = own + (_Q + i) * width
        for j in range(width):
            at0, at1 = unsigned(row + j), unsigned(row + quarter + j)
            at2, at3 = unsigned(row + 2 * quarter + j), unsigned(row + 3 * quarter + j)
            kj = memory[unsigned(k + j)]
            q0, q1, q2, q3 = memory[at0] - k0 * kj, memory[at1] - k1 * kj, memory[at2] - k2 * kj, memory[at3] - k3 * kj
            memory[at0], memory[at1], memory[at2], memory[at3] = q0, q1, q2, q3
            memory[unsigned(v + j)] += q0 * x0 + q1 * x1 + q2 * x2 + q3 * x3


@kernel
def _four_conjugates(memory: np.ndarray, at: int, stride: int) -> tuple[complex, complex, complex, complex]:
    return (
        memory[unsigned(at)].conjugate(),
        memory[unsigned(at + stride)].conjugate(),
        memory[unsigned(at + 2 * stride)].conjugate(),
        memory[unsigned(at + 3 * stride)].conjugate(),
    )


@kernel
def _restart(memory: np.ndarray, own: int, size: int, width: int, diagonal: float) -> None:
    clear(memory, own, (_Q + width) * width)
    for i in range(size):
        memory[unsigned(own + (_Q + i) * width + i)] = diagonal


@kernel
def _settle(memory: np.ndarray, own: int, size: int, width: int, scale: float, cap: float) -> bool:
    """Make `Q` equal `P`, exactly Hermitian and with no diagonal entry above `cap`. False if it is beyond repair.

    An entry is lowered by the update for an observation that its weight is right. Unlike scaling
    `P` down, this leaves the directions that the reference does excite free to go on tracking.
    """
    k, q = own + _K * width, own + _Q * width
    _update_and_multiply(memory, own, width)
    for i in range(size):
        diagonal = scale * memory[unsigned(q + i * width + i)].real
        if not 0 < diagonal < _HOPELESS * cap:
            return False
        memory[unsigned(q + i * width + i)] = diagonal
        for j in range(i):
            value = scale * memory[unsigned(q + i * width + j)]
            value *= power(value / diagonal) > 1e-120  # the entries of an idle channel would decay into denormals
            memory[unsigned(q + i * width + j)], memory[unsigned(q + j * width + i)] = value, value.conjugate()
    for i in range(size):
        diagonal = memory[unsigned(q + i * width + i)].real
        if diagonal > 2 * cap:
            root = np.sqrt(diagonal - cap / _GROWTH) / diagonal
            for j in range(size):
                memory[unsigned(k + j)] = root * memory[unsigned(q + i * width + j)]
            _update_and_multiply(memory, own, width)
    clear(memory, k, width)
    return True
