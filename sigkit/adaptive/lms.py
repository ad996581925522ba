"""Least mean squares, plain and normalised: `w += gain · e · conj(x)`, with one kernel for both."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from ..core import Spec
from ..core.checks import number
from ..core.compiled import kernel
from .memory import (
    ACCEPTED,
    CHANNELS,
    CURSOR,
    DIVERGED,
    FLOOR,
    FROZEN,
    LINE,
    LOOK_BACK,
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
    one_sample,
    power,
    refuses,
)
from .rule import AdaptiveFilter
from .stage import AdaptiveStage

_GAIN, _MU, _REGULARIZATION = range(SETTINGS, SETTINGS + 3)
_PLAIN, _TEXTBOOK, _GUARDED = range(3)
# The recent power of d, and slow sums of the window's energy: alone, times itself, and times that power.
_RECENT, _ENERGY, _ENERGY_SQUARED, _ENERGY_RECENT = range(RUNNING, RUNNING + 4)
_RECENT_RATE = 2.0**-4
_SLOW_DECAY = 1 - 2.0**-18
_QUIET = 0.5  # share of the expected energy below which the guard shortens the step
_ONSET = 0.05  # a window with this share of the slow sums outweighs all the past, as a mere click does not
_RUNAWAY = 1e4  # output power, over the greatest of d, at which LMS has diverged
_RECOMPUTE = 1e-3  # sliding sums keep the rounding errors of their peak, so renew them this far below it


@dataclass(frozen=True)
class LMS(AdaptiveFilter):
    """Least mean squares: `w += mu · e · conj(x)`.

    A step too large for the input raises `DivergenceError`, which gives the stable bound.

    Attributes:
        taps: Weights for each reference channel.
        mu: Step size, in units of 1 / power of `x`; keep it well below `2 / (taps · power)`. Tunable.

    Example:
        >>> y, e = LMS(taps=1, mu=0.5).run([1, 1, 1], [2, 2, 2])
        >>> e
        array([2. , 1. , 0.5])
    """

    mu: float = 0.01
    tunable = ("mu", "frozen")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(mu=number("mu", self.mu, least=0))

    def open(self, spec: Spec) -> AdaptiveStage:
        checkpoint = (2 * self.taps + LOOK_BACK) * spec.width
        return AdaptiveStage(self, spec, _lms, _step, (_PLAIN, self.mu), own=checkpoint)

    def why_diverged(self, x: np.ndarray) -> str:
        # The loudest stretch sets the bound: a quiet lead-in would hide it in the mean.
        span = min(len(x), max(8 * self.taps, 1024))
        energy = np.append(0, np.cumsum((np.abs(x).astype(float) ** 2).sum(axis=1)))
        bound = 2 * span / (self.taps * (energy[span:] - energy[:-span]).max())
        return (
            f"LMS diverged with mu={self.mu:g}: the stable bound for this input is mu < {bound:.3g}, "
            f"2 / (taps × power); try mu={min(bound, self.mu) / 10:.2g}, or NLMS, which scales its own step"
        )


@dataclass(frozen=True)
class NLMS(AdaptiveFilter):
    """Normalised LMS: `w += mu · e · conj(x) / (regularization + |x|²)`.

    Attributes:
        taps: Weights for each reference channel.
        mu: Step size, from 0 to below 2. 1 converges fastest, and less leaves less noise. Tunable.
        regularization: A constant in units of `|x|²`, for the textbook recursion. By default it
            follows the signals, whatever their units: it is zero until the reference is both
            quieter than usual and too quiet to explain `d`, and then it holds the weights. Tunable.

    Example:
        >>> x = np.random.default_rng(0).standard_normal(500)
        >>> stream = NLMS(taps=3).stream()
        >>> y, e = stream.process(x, np.convolve(x, [0.5, -0.3, 0.1])[:500])
        >>> stream.weights.round(6)
        array([ 0.5, -0.3,  0.1])
    """

    mu: float = 0.5
    regularization: float | None = None
    tunable = ("mu", "regularization", "frozen")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(mu=number("mu", self.mu, least=0, below=2))
        if self.regularization is not None:
            self._set(regularization=number("regularization", self.regularization, least=0))

    def open(self, spec: Spec) -> AdaptiveStage:
        gain = _GUARDED if self.regularization is None else _TEXTBOOK
        return AdaptiveStage(self, spec, _lms, _step, (gain, self.mu, self.regularization or 0))


@kernel
def _lms(x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, memory: np.ndarray, registers: np.ndarray) -> int:
    """The exact recursion, with the weights read and written once in four samples.

    With `g[n] = gain · e[n]` and `r_k[n] = Σ x[n] · conj(x[n - k])` over the window, an update that
    is `k` samples old and not yet in the weights adds `g[n - k] · r_k[n]` to the output.
    """
    if refuses(x, d, y, e, registers):
        return REFUSED
    size, channels, floor = int(registers[SIZE]), int(registers[CHANNELS]), registers[FLOOR]
    kind, regularization = int(registers[_GAIN]), registers[_REGULARIZATION]
    mu = 0.0 if registers[FROZEN] else registers[_MU]
    peak, recent = registers[PEAK], registers[_RECENT]
    energy, energy_squared, energy_recent = registers[_ENERGY], registers[_ENERGY_SQUARED], registers[_ENERGY_RECENT]
    if kind == _PLAIN:
        _checkpoint(memory, registers)

    zero = memory.dtype.type(0) * np.float64(0)
    y0 = y1 = y2 = y3 = g1 = g2 = g3 = r1 = r2 = r3 = zero
    done = 0
    while done < d.size:
        first, count = feed(x, done, memory, registers)
        grouped, r0, top = count & ~3, 0.0, np.inf
        for n in range(count):
            window = first + n * channels
            if n >= grouped:
                y0, r0 = _output_and_energy(memory, window, size)
                g1 = g2 = g3 = zero
            else:
                if n & 3 == 0:
                    y0, y1, y2, y3 = _four_outputs(memory, window, size, channels)
                    g1 = g2 = g3 = zero
                for channel in range(channels):
                    new = _lagged(memory, window + size - 1 - channel, channels)
                    old = _lagged(memory, window - 1 - channel, channels)
                    r0, r1 = r0 + (new[0] - old[0]), r1 + (new[1] - old[1])
                    r2, r3 = r2 + (new[2] - old[2]), r3 + (new[3] - old[3])
                top = max(top, r0)
                if r0 < _RECOMPUTE * top:
                    r0, r1, r2, r3 = _correlations(memory, window, size, channels)
                    top = r0

            at = unsigned(done + n)
            desired, estimate = d[at], y0 + g3 * r3 + g2 * r2 + g1 * r1
            loudness, gain = power(desired), mu
            peak = max(peak, loudness)
            if kind == _PLAIN:
                # Only an update with mu · |x|² above 2 can make the error grow.
                if not power(estimate) <= (_RUNAWAY * peak if mu * r0 > 2 else 1 / floor):
                    _roll_back(memory, registers)
                    e[at] = np.nan
                    return DIVERGED
            elif r0 == 0 or mu == 0:
                gain = 0.0
            elif kind == _TEXTBOOK:
                gain = mu / (regularization + r0)
            else:
                recent = (1 - _RECENT_RATE) * recent + (_RECENT_RATE * loudness + floor)
                energy = _SLOW_DECAY * energy + r0
                energy_squared = _SLOW_DECAY * energy_squared + r0 * r0
                energy_recent = _SLOW_DECAY * energy_recent + r0 * recent
                gain = mu / r0
                if r0 * energy < _QUIET * energy_squared or r0 < 1e-20 * recent:
                    gain *= _trust(r0, recent, energy, energy_squared, energy_recent)
                if power(estimate) > STALE * peak and r0 * r0 > _ONSET * energy_squared:
                    clear(memory, 0, size)
                    estimate = y1 = y2 = y3 = g1 = g2 = zero

            error = desired - estimate
            y[at], e[at] = estimate, error
            g0 = gain * error if power(error) > floor else zero  # or weights would decay into denormals
            if n >= grouped:
                _update(memory, window, size, g0)
            elif n & 3 == 3:
                _four_updates(memory, window, size, channels, g0, g1, g2, g3)
            y0, y1, y2, g1, g2, g3 = y1, y2, y3, g0, g1, g2
        done += count

    registers[PEAK], registers[_RECENT] = peak, recent
    registers[_ENERGY], registers[_ENERGY_SQUARED], registers[_ENERGY_RECENT] = energy, energy_squared, energy_recent
    return ACCEPTED


@kernel
def _step(x: complex, d: complex, memory: np.ndarray, registers: np.ndarray) -> tuple[complex, complex]:
    xs, ds, y, e = one_sample(x, d, memory)
    _lms(xs, ds, y, e, memory, registers)
    return y[0], e[0]


@kernel
def _trust(now: float, recent: float, energy: float, energy_squared: float, energy_recent: float) -> float:
    """The share of its step that NLMS takes when the window's energy is `now`.

    The slow sums are weighted by the energy itself, so a pause barely moves their ratios.
    """
    usual = energy_squared / energy
    needed = recent * (energy_squared / energy_recent)  # to explain d, at the usual gain from x to d
    least = max(_QUIET * min(usual, needed), 1e-20 * recent)  # the second keeps float32 weights finite
    return min(1.0, now / least) ** 2


@kernel
def _lagged(memory: np.ndarray, at: int, channels: int) -> tuple[float, Any, Any, Any]:
    """One sample's terms in `r_0` to `r_3`, in double precision."""
    value = memory[unsigned(at)] * np.float64(1)
    return (
        power(value),
        value * memory[unsigned(at - channels)].conjugate(),
        value * memory[unsigned(at - 2 * channels)].conjugate(),
        value * memory[unsigned(at - 3 * channels)].conjugate(),
    )


@kernel
def _correlations(memory: np.ndarray, window: int, size: int, channels: int) -> tuple[float, Any, Any, Any]:
    r0 = 0.0
    r1 = r2 = r3 = memory.dtype.type(0) * r0
    for i in range(size):
        terms = _lagged(memory, window + i, channels)
        r0, r1, r2, r3 = r0 + terms[0], r1 + terms[1], r2 + terms[2], r3 + terms[3]
    return r0, r1, r2, r3


@kernel
def _output_and_energy(memory: np.ndarray, window: int, size: int) -> tuple[Any, float]:
    total, energy = memory.dtype.type(0), 0.0
    for i in range(size):
        value = memory[unsigned(window + i)]
        total += memory[i] * value
        energy += power(value)
    return total, energy


@kernel
def _four_outputs(memory: np.ndarray, window: int, size: int, channels: int) -> tuple[Any, Any, Any, Any]:
    y0 = y1 = y2 = y3 = memory.dtype.type(0)
    for i in range(size):
        weight, at = memory[i], window + i
        y0 += weight * memory[unsigned(at)]
        y1 += weight * memory[unsigned(at + channels)]
        y2 += weight * memory[unsigned(at + 2 * channels)]
        y3 += weight * memory[unsigned(at + 3 * channels)]
    return y0, y1, y2, y3


@kernel
def _update(memory: np.ndarray, window: int, size: int, g: complex) -> None:
    step = memory.dtype.type(g)
    for i in range(size):
        memory[i] += step * memory[unsigned(window + i)].conjugate()


@kernel
def _four_updates(memory: np.ndarray, window: int, size: int, channels: int, *g: complex) -> None:
    narrow = memory.dtype.type
    g0, g1, g2, g3 = narrow(g[0]), narrow(g[1]), narrow(g[2]), narrow(g[3])
    for i in range(size):
        at = window + i
        memory[i] += (
            g3 * memory[unsigned(at - 3 * channels)].conjugate()
            + g2 * memory[unsigned(at - 2 * channels)].conjugate()
            + g1 * memory[unsigned(at - channels)].conjugate()
            + g0 * memory[unsigned(at)].conjugate()
        )


@kernel
def _checkpoint(memory: np.ndarray, registers: np.ndarray) -> None:
    """Keep the weights and the history, so that a chunk that diverges can be undone."""
    size, own = int(registers[SIZE]), int(registers[OWN])
    history = size + LOOK_BACK * int(registers[CHANNELS])
    copy(memory, 0, memory, own, size)
    copy(memory, int(registers[CURSOR]) - history, memory, own + size, history)


@kernel
def _roll_back(memory: np.ndarray, registers: np.ndarray) -> None:
    size, own, line = int(registers[SIZE]), int(registers[OWN]), int(registers[LINE])
    history = size + LOOK_BACK * int(registers[CHANNELS])
    copy(memory, own, memory, 0, size)
    copy(memory, own + size, memory, line, history)
    registers[CURSOR] = line + history
