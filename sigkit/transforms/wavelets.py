"""The streaming discrete wavelet transform, wavelet packets, and their inverses."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..core import Block, Framer, InputError, ShapeError, Spec, Stage
from ..core.checks import number, whole_number
from ..core.signals import as_rows, real_dtype
from .filterbank import Tree, Wavelet, filters, tree
from .inverse import Inverse, Resynthesis


@dataclass(frozen=True)
class _WaveletTransform(Block):
    wavelet: Wavelet = "db4"
    levels: int = 4

    packets: ClassVar[bool]
    max_levels: ClassVar[int]

    def __post_init__(self) -> None:
        self._set(levels=whole_number("levels", self.levels, 1, self.max_levels))
        try:
            if not isinstance(self.wavelet, str):
                bank = np.asarray_chkfinite(getattr(self.wavelet, "filter_bank", self.wavelet), float)
                self._set(wavelet=tuple(map(tuple, bank.tolist())))
            filters(self.wavelet)
        except (TypeError, ValueError) as error:
            raise InputError(
                "wavelet must be a name from pywt.wavelist(kind='discrete'), a pywt.Wavelet or its four filters, "
                f"not {self.wavelet!r:.40}"
            ) from error

    def open(self, spec: Spec) -> Stage:
        return _Analysis(self, spec)

    def inverse(self, length: int | None = None) -> "InverseWavelets":
        """The block that turns these rows back into a signal. Outside a chain, give the signal's `length`."""
        return InverseWavelets(self, length)

    def bands(self, rows: ArrayLike, length: int) -> list[np.ndarray]:
        """All the `rows` of a signal of `length` samples as one array a band, time first, lowest band first."""
        rows, counts = as_rows(rows, "rows"), self.counts(length)
        if rows.ndim < 2 or (len(rows), rows.shape[-1]) != (counts[-1], 2**self.levels):
            raise ShapeError(
                f"{length:,} samples give {counts[-1]:,} rows of {2**self.levels} coefficients, not shape "
                f"{rows.shape}; pass every row, those from flush() too, and the signal's length"
            )
        bands, start = [], 0
        for level in self._band_levels():
            width = 2 ** (self.levels - level)
            band = np.moveaxis(rows[..., start : start + width], -1, 1).copy()
            bands.append(band.reshape(len(rows) * width, *rows.shape[1:-1])[: counts[level]])
            start += width
        return bands

    def counts(self, length: int) -> list[int]:
        """How many coefficients a band has at each level from 0. The last is the number of rows."""
        counts, taps = [whole_number("length", length, 0)], filters(self.wavelet).shape[1]
        for _ in range(self.levels):
            counts.append((counts[-1] + taps - 1) // 2 if length else 0)
        return counts

    def edges(self, fs: float) -> np.ndarray:
        """The nominal lower and upper edge of each band in Hz, `(bands, 2)`, for a signal sampled at `fs` Hz."""
        widths = number("the sample rate fs", fs, above=0) / 2 * 0.5 ** np.array(self._band_levels())
        return np.stack([np.cumsum(widths) - widths, np.cumsum(widths)], axis=1)

    def _band_levels(self) -> list[int]:
        return [self.levels] * 2**self.levels if self.packets else [self.levels, *range(self.levels, 0, -1)]

    def _tree(self, dtype: np.dtype) -> Tree:
        return tree(self.wavelet, self.levels, self.packets, real_dtype(dtype))


class DWT(_WaveletTransform):
    """The discrete wavelet transform, as one row of `2**levels` coefficients for as many samples.

    `(n,)` gives `(rows, 2**levels)` and `(n, channels)` gives `(rows, channels, 2**levels)`. A row holds
    one approximation, one detail of the deepest level, two of the level above, and so on. The signal is
    zero beyond its ends, and `bands` gives the list of `pywt.wavedec(x, mode="zero", axis=0)`.

    Args:
        wavelet: A PyWavelets name, a `pywt.Wavelet`, or its four filters.
        levels: How often the lowest band is halved, at most 20.

    Example:
        >>> dwt = DWT("haar", levels=2)
        >>> rows = dwt.run([1, 2, 3, 4, 8, 7, 6, 5])
        >>> [band.round(2).tolist() for band in dwt.bands(rows, length=8)]
        [[5.0, 13.0], [-2.0, 2.0], [-0.71, -0.71, 0.71, 0.71]]
    """

    packets = False
    max_levels = 20


class WaveletPackets(_WaveletTransform):
    """Wavelet packets: `2**levels` bands of equal width, in frequency order, with one row for as many samples.

    `(n,)` gives `(rows, 2**levels)` and `(n, channels)` gives `(rows, channels, 2**levels)`. The signal is
    zero beyond its ends. The spec's frequencies are the bands' centres, and `edges` gives their limits.

    Args:
        wavelet: A PyWavelets name, a `pywt.Wavelet`, or its four filters.
        levels: How often every band is halved, at most 14.

    Example:
        >>> packets = WaveletPackets("db8", levels=3)
        >>> rows = packets.run(np.sin(2 * np.pi * 2750 * np.arange(4000) / 8000))
        >>> packets.edges(fs=8000)[(rows**2).sum(axis=0).argmax()]
        array([2500., 3000.])
    """

    packets = True
    max_levels = 14


@dataclass(frozen=True)
class InverseWavelets(Inverse):
    """Rows of a `DWT` or of `WaveletPackets` back to a signal. Their `inverse()` makes one.

    After its transform in a chain, it returns as many samples as went in. By itself it returns
    `length` samples, or the signal followed by zeros, up to a whole number of rows.

    Example:
        >>> dwt = DWT("db4", levels=3)
        >>> dwt.inverse(length=3).run(dwt.run([1, 2, 3])).round(6)
        array([1., 2., 3.])
    """

    transform: _WaveletTransform

    def open(self, spec: Spec) -> Stage:
        return _Synthesis(spec, *_synthesis_plan(self, spec), self.length)


@lru_cache(maxsize=32)
def _analysis_plan(transform: _WaveletTransform, signal: Spec) -> tuple[Spec, Tree, float]:
    signal.require_signal(transform)
    bank = transform._tree(signal.dtype)
    # A row's time is the middle of the samples that it depends on.
    delay = signal.step * Fraction(bank.history + bank.size - 1, 2)
    widths = 2 ** (transform.levels - np.array(transform._band_levels()))
    spec = signal.with_axis(
        bank.size,
        step=signal.step * bank.size,
        offset=signal.offset + signal.step * (bank.size - 1) - delay,
        latency=signal.latency + delay,
        frequencies=tuple(np.repeat(transform.edges(signal.rate or 1.0).mean(axis=1), widths).tolist()),
    )
    return spec, bank, float(delay)


@lru_cache(maxsize=32)
def _synthesis_plan(inverse: InverseWavelets, rows: Spec) -> tuple[Spec, Tree]:
    inverse.require_rows(rows, 2**inverse.transform.levels)
    bank = inverse.transform._tree(rows.dtype)
    return inverse.signal_spec(rows, rows.dtype, bank.size, bank.lookahead * bank.size), bank


class _Analysis(Stage):
    state = ("framer", "taken")

    def __init__(self, transform: _WaveletTransform, signal: Spec) -> None:
        spec, bank, self.smear = _analysis_plan(transform, signal)
        super().__init__(spec)
        self.bank, self.counts = bank, transform.counts
        self.framer = Framer(signal, bank.history + bank.size, bank.size, lead=bank.history)
        self.taken = 0

    def process(self, chunk: np.ndarray) -> np.ndarray:
        samples, count = self.framer.push(chunk)
        self.taken += len(chunk)
        rows = self.allocate(count)
        self.bank.analyse(samples, rows)
        return rows

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        total, bank = self.taken + len(chunk), self.bank
        return self.process(self.framer.padded(chunk, self.counts(total)[-1] * bank.size - total))


class _Synthesis(Resynthesis):
    state = ("framer", "emitted")

    def __init__(self, rows: Spec, spec: Spec, bank: Tree, length: int | None) -> None:
        super().__init__(rows, spec, length)
        self.bank, self.rows = bank, rows
        self.framer = Framer(rows, bank.lookahead + 1, 1)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        rows, count = self.framer.push(chunk)
        samples = self.allocate(self.claim(count * self.bank.size))
        self.bank.synthesise(rows, samples)
        return samples

    def tail(self) -> np.ndarray:
        if self.emitted == self.length or not self.bank.lookahead:
            return self.spec.empty()
        # A signal that ends early in a row has one row fewer than the whole of that row would wait for.
        return self.process(self.framer.padded(self.rows.empty(), 1))
