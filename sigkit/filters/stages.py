"""The ways to run a fixed filter: recursive sections, and convolution with taps, direct or by FFT."""

from typing import Any

import numpy as np
import scipy.fft

from ..core import Framer, InputError, Spec, Stage
from ..core.compiled import kernel
from ..core.signals import real_dtype

_STRETCH = 256  # samples between looks for a state that has died away
_GROUP = 4  # sections whose state and coefficients fit the registers together
_VECTOR = 16  # a dot product of a multiple of this many taps has no slow, scalar remainder
_NEGLIGIBLE = 1e-150  # far above the denormal numbers, which are slow


def _lanes(signal: Spec) -> int:
    """Under real coefficients, the two parts of a complex signal are channels of their own."""
    return signal.width * (2 if signal.dtype.kind == "c" else 1)


class Recursion(Stage):
    """A causal IIR filter, from rest, as second-order `sections` in SciPy's layout. Its state is float64."""

    state = ("delays",)

    def __init__(self, signal: Spec, sections: np.ndarray) -> None:
        super().__init__(signal)
        self.real, groups = real_dtype(signal.dtype), -(-len(sections) // _GROUP)
        self.sections = np.zeros((groups, _GROUP, 6))
        self.sections[..., 0] = 1  # spare places pass their input on
        self.sections.reshape(-1, 6)[: len(sections)] = sections
        self.delays = np.zeros((_lanes(signal), groups, _GROUP, 2))
        self.line = np.empty(_STRETCH)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        out, shape = self.allocate(len(chunk)), (len(chunk), len(self.delays))
        x, y = chunk.view(self.real).reshape(shape), out.view(self.real).reshape(shape)
        _recur(self.sections, self.delays, self.line, x, y)
        return out


@kernel
def _recur(sections: np.ndarray, delays: np.ndarray, line: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(x), len(line)):
        given, made = x[start : start + len(line)], out[start:]
        values = line[: len(given)]
        for lane in range(len(delays)):
            for i in range(len(given)):
                values[i] = given[i, lane]
            for group in range(len(sections)):
                _four_sections(sections[group], delays[lane, group], values)
            for i in range(len(given)):
                made[i, lane] = values[i]


@kernel
def _four_sections(sections: np.ndarray, z: np.ndarray, values: np.ndarray) -> None:
    """Filter `values` in place. Held in registers, the four recursions overlap instead of waiting on memory."""
    a, b, c, d = _held(sections[0]), _held(sections[1]), _held(sections[2]), _held(sections[3])
    za, zb, zc, zd = (z[0, 0], z[0, 1]), (z[1, 0], z[1, 1]), (z[2, 0], z[2, 1]), (z[3, 0], z[3, 1])
    for i in range(len(values)):
        y, za = _section(a, za, values[i])
        y, zb = _section(b, zb, y)
        y, zc = _section(c, zc, y)
        values[i], zd = _section(d, zd, y)
    for s, (z0, z1) in enumerate((za, zb, zc, zd)):
        z[s, 0], z[s, 1] = (0.0, 0.0) if abs(z0) + abs(z1) < _NEGLIGIBLE else (z0, z1)


@kernel
def _held(section: np.ndarray) -> tuple[float, ...]:
    return section[0], section[1], section[2], -section[4], -section[5]


@kernel
def _section(c: tuple[float, ...], z: tuple[float, float], x: float) -> tuple[float, tuple[float, float]]:
    """Transposed direct form II: y = b0 x + z0, z0 = b1 x + z1 - a1 y, z1 = b2 x - a2 y."""
    y = c[0] * x + z[0]
    return y, (c[1] * x + z[1] + c[3] * y, c[2] * x + c[4] * y)


def polyphase(taps: np.ndarray, up: int) -> np.ndarray:
    """`taps` as `Polyphase` takes them: a row for each of `up` phases, with the oldest sample's tap first."""
    return np.pad(taps, (0, -len(taps) % (_VECTOR * up))).reshape(-1, up).T[:, ::-1]


class Polyphase(Stage):
    """Direct convolution at `up / down` times the rate: `y[m] = Σ taps[m down + delay - k up] x[k]`.

    `phases` is `polyphase(taps, up)`, real. The signal is zero beyond its ends, and no row waits for a frame.
    """

    state = ("framer", "taken", "made")

    def __init__(self, signal: Spec, phases: np.ndarray, down: int, delay: int) -> None:
        self.up, self.down, self.delay = len(phases), down, delay
        step, wait = signal.step * down / self.up, signal.step * delay / self.up
        super().__init__(signal.but(step=step, latency=signal.latency + wait))
        self.phases, self.lanes = np.array(phases, real_dtype(signal.dtype), order="C"), _lanes(signal)
        self.framer = Framer(signal, phases.shape[1], 1, lead=phases.shape[1] - 1)
        self.taken = self.made = 0
        self.batch = max(1, self.batch * down // self.up)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        samples, real = self.framer.push(chunk)[0], self.phases.dtype
        first = self.made * self.down + self.delay - self.taken * self.up
        out = self.allocate(max(0, -((first - len(chunk) * self.up) // self.down)))
        if len(out):
            lines = np.ascontiguousarray(samples.view(real).reshape(-1, self.lanes).T)
            _convolve(lines, self.phases, first, self.down, out.view(real).reshape(-1, self.lanes))
        self.taken, self.made = self.taken + len(chunk), self.made + len(out)
        return out

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        owed = -(-(self.taken + len(chunk)) * self.up // self.down) - self.made
        return self.process(self.framer.padded(chunk, self.delay // self.up + 1))[:owed]

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        if self.framer.held != self.framer.size - 1 or self.made * self.down + self.delay < self.taken * self.up:
            raise InputError("the saved filter state does not fit this block; load it with the block that saved it")


@kernel
def _convolve(lines: np.ndarray, phases: np.ndarray, first: int, down: int, out: np.ndarray) -> None:
    up = len(phases)
    stride, extra = down // up, down % up
    for lane in range(len(lines)):
        start, phase = first // up, first % up
        for m in range(len(out)):
            x, taps, total = lines[lane, start:], phases[phase], out.dtype.type(0)
            for j in range(taps.size):
                total += taps[j] * x[j]
            out[m, lane] = total
            start, phase = start + stride, phase + extra
            if phase >= up:
                start, phase = start + 1, phase - up


class Convolution(Stage):
    """An FIR filter by overlap-save, with `delay` samples taken out and zeros beyond the signal's ends.

    It returns a row for each row it was given. Rows wait for a whole FFT frame, of two to four
    times the `taps`, which the latency includes. `dtype` is that of the output.
    """

    state = ("framer", "owed")

    def __init__(self, signal: Spec, taps: np.ndarray, delay: int, dtype: np.dtype) -> None:
        size = 2 << (len(taps) - 1).bit_length()
        hop = size - len(taps) + 1
        super().__init__(signal.but(dtype=dtype, latency=signal.latency + signal.step * (delay + hop - 1)))
        self.framer = Framer(signal, size, hop, lead=len(taps) - 1 - delay)
        real = "c" not in (signal.dtype.kind, taps.dtype.kind)
        self.forward, self.back = (scipy.fft.rfft, scipy.fft.irfft) if real else (scipy.fft.fft, scipy.fft.ifft)
        self.response = self.forward(taps, size).astype(np.result_type(signal.dtype, np.complex64))
        self.owed = 0

    def process(self, chunk: np.ndarray) -> np.ndarray:
        frames, hop = self.framer.frames(chunk), self.framer.hop
        out = self.allocate(len(frames) * hop)
        self.owed += len(chunk) - len(out)
        if len(frames):
            spectra = self.forward(frames)
            spectra *= self.response
            filtered = self.back(spectra, overwrite_x=True)[..., -hop:]
            self.write(filtered.swapaxes(1, -1), out.reshape(len(frames), hop, *self.spec.shape))
        return out

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        framer, owed = self.framer, self.owed + len(chunk)
        zeros = (-(-owed // framer.hop) - 1) * framer.hop + framer.size - framer.held - len(chunk)
        return self.process(framer.padded(chunk, max(0, zeros)))[:owed]

    def write(self, filtered: np.ndarray, out: np.ndarray) -> None:
        """Store filtered samples; a subclass may map them on the way."""
        out[...] = filtered
