"""The two ways to run a fixed filter: recursive sections, and convolution with taps."""

import numpy as np
import scipy.fft

from ..core import Framer, Spec, Stage
from ..core.compiled import kernel
from ..core.signals import real_dtype

_STRETCH = 256  # samples between looks for a state that has died away
_NEGLIGIBLE = 1e-150  # far above the denormal numbers, which are slow


class Recursion(Stage):
    """A causal IIR filter, from rest, as second-order `sections` in SciPy's layout. Its state is float64."""

    state = ("delays",)

    def __init__(self, signal: Spec, sections: np.ndarray) -> None:
        super().__init__(signal)
        self.sections, self.real = sections, real_dtype(signal.dtype)
        # The sections are real, so the parts of a complex signal are two more channels.
        self.delays = np.zeros((signal.width * (2 if signal.dtype.kind == "c" else 1), len(sections), 2))

    def process(self, chunk: np.ndarray) -> np.ndarray:
        out, shape = self.allocate(len(chunk)), (len(chunk), len(self.delays))
        _recur(self.sections, self.delays, chunk.view(self.real).reshape(shape), out.view(self.real).reshape(shape))
        return out


@kernel
def _recur(sections: np.ndarray, delays: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """Each section in transposed direct form II: y = b0 x + z0, z0 = b1 x - a1 y + z1, z1 = b2 x - a2 y."""
    for start in range(0, len(x), _STRETCH):
        given, made = x[start : start + _STRETCH], out[start:]
        for lane in range(len(delays)):
            z = delays[lane]
            for i in range(len(given)):
                value = np.float64(given[i, lane])
                for s in range(len(sections)):
                    y = sections[s, 0] * value + z[s, 0]
                    z[s, 0] = sections[s, 1] * value - sections[s, 4] * y + z[s, 1]
                    z[s, 1] = sections[s, 2] * value - sections[s, 5] * y
                    value = y
                made[i, lane] = value
            for s in range(len(sections)):
                if abs(z[s, 0]) + abs(z[s, 1]) < _NEGLIGIBLE:
                    z[s, 0], z[s, 1] = 0, 0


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
