"""A tree of two-band filter banks: the arithmetic of the DWT, wavelet packets and their inverses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pywt

from ..core.checks import fits_in_memory
from ..core.compiled import kernel

Wavelet = str | tuple[tuple[float, ...], ...]

_TILE_SAMPLES = 4096  # of one channel, taken through the whole tree while they are in cache
_PASS = 4  # taps applied in one pass over a band; filters are padded with zeros to a multiple of it
_GAP = 8  # values between bands in the workspace, for that padding to read


@lru_cache(maxsize=64)
def filters(wavelet: Wavelet) -> np.ndarray:
    """Low- and high-pass analysis filters, then the synthesis filters: shape `(4, taps)`, `taps` even."""
    bank = pywt.Wavelet(wavelet) if isinstance(wavelet, str) else pywt.Wavelet(filter_bank=wavelet)
    return np.array(bank.filter_bank)


@dataclass(frozen=True, eq=False)
class Tree:
    """Where each band lives in a workspace, and which bands split into which.

    It holds no signal: a row follows from its own samples and the `history` before them, and
    those samples follow from that row and the `lookahead` rows after it.
    """

    size: int  # samples, and coefficients, a row
    history: int
    lookahead: int
    tile: int  # rows that the workspace has room for
    room: int  # values in the workspace
    analysis: np.ndarray  # low- and high-pass taps, reversed and padded
    synthesis: np.ndarray
    #: For each split: where the parent and its low and high halves start, a half's values a row,
    #: the further values that analysis makes and pairs that synthesis makes, and the pairs a filter reaches ahead.
    splits: np.ndarray
    #: For each column of a row, in analysis and in synthesis: where its first value is, and the step to its next.
    sources: np.ndarray
    targets: np.ndarray

    def analyse(self, samples: np.ndarray, rows: np.ndarray) -> None:
        """Fill `rows` from contiguous `samples`, which begin with the history."""
        self._apply(_analyse, samples, rows, len(rows), self.analysis, self.sources, self.history)

    def synthesise(self, rows: np.ndarray, samples: np.ndarray) -> None:
        """Fill `samples` from contiguous `rows`, which end with the lookahead."""
        self._apply(_synthesise, samples, rows, len(samples), self.synthesis, self.targets, self.lookahead)

    def _apply(
        self, walk: Callable[..., None], samples: np.ndarray, rows: np.ndarray, count: int, *tables: object
    ) -> None:
        if not count:
            return
        # The filters are real, so the parts of a complex signal are two more channels.
        real = self.analysis.dtype
        parts = samples.itemsize // real.itemsize
        lanes, flat = samples.view(real).reshape(len(samples), -1), rows.view(real).reshape(len(rows), -1)
        walk(lanes, flat, parts, np.empty(self.room, real), self.tile, self.splits, *tables)


@lru_cache(maxsize=32)
def tree(wavelet: Wavelet, levels: int, packets: bool, dtype: np.dtype) -> Tree:
    """The tree that splits every band (`packets`) or only the lowest, with its leaves in frequency order."""
    bank, size = filters(wavelet), 2**levels
    taps = bank.shape[1]
    tile = max(_TILE_SAMPLES // size, 2 * taps)
    room = (tile + taps) * size + _GAP
    fits_in_memory(f"a transform of {levels} levels", room * (levels + 3) * dtype.itemsize, "use fewer levels")
    bands, splits, ahead = [(0, size)], [], 0
    for _ in range(levels):
        width, pairs, halves = bands[0][1] // 2, -(-ahead // 2), []
        for position, (start, _) in enumerate(bands if packets else bands[:1]):
            span = (tile + taps) * width + _GAP
            low, high, room = room, room + span, room + 2 * span
            splits.append((start, low, high, width, (taps - 2) * (width - 1), pairs, taps // 2 - 1))
            # Decimating a high band mirrors its spectrum, so every second band has its halves swapped.
            halves += [(high, width), (low, width)] if position % 2 else [(low, width), (high, width)]
        bands, ahead = halves + bands[len(halves) // 2 :], pairs + taps // 2 - 1
    starts = np.concatenate([start + np.arange(width) for start, width in bands])
    widths = np.concatenate([np.full(width, width) for _, width in bands])
    padded = np.pad(bank[:, ::-1], ((0, 0), (0, -taps % _PASS))).astype(dtype)
    return Tree(
        size=size,
        history=(taps - 2) * (size - 1),
        lookahead=ahead,
        tile=tile,
        room=room,
        analysis=padded[:2],
        synthesis=padded[2:],
        splits=np.array(splits),
        # Unsigned, so that the kernels need not test these indices for being negative.
        sources=np.array([starts + (taps - 2) * (widths - 1), widths], np.uint64),
        targets=np.array([starts, widths], np.uint64),
    )


@kernel
def _split(x: np.ndarray, taps: np.ndarray, low: np.ndarray, high: np.ndarray, count: int) -> None:
    """low[i] = Σ g[k] x[2i + k], and high[i] likewise with h."""
    for i in range(count):
        low[i] = 0
    for i in range(count):
        high[i] = 0
    for k in range(0, taps.shape[1], _PASS):
        g0, g1, g2, g3 = taps[0, k], taps[0, k + 1], taps[0, k + 2], taps[0, k + 3]
        h0, h1, h2, h3 = taps[1, k], taps[1, k + 1], taps[1, k + 2], taps[1, k + 3]
        near, far = x[k:], x[k + 2 :]
        for i in range(count):
            x0, x1, x2, x3 = near[2 * i], near[2 * i + 1], far[2 * i], far[2 * i + 1]
            low[i] += g0 * x0 + g1 * x1 + g2 * x2 + g3 * x3
            high[i] += h0 * x0 + h1 * x1 + h2 * x2 + h3 * x3


@kernel
def _merge(low: np.ndarray, high: np.ndarray, taps: np.ndarray, x: np.ndarray, count: int) -> None:
    """x[2i + 1 - p] = Σ g[2m + p] low[i + m] + h[2m + p] high[i + m], for p = 0 and 1."""
    for i in range(2 * count):
        x[i] = 0
    for k in range(0, taps.shape[1], _PASS):
        g0, g1, g2, g3 = taps[0, k], taps[0, k + 1], taps[0, k + 2], taps[0, k + 3]
        h0, h1, h2, h3 = taps[1, k], taps[1, k + 1], taps[1, k + 2], taps[1, k + 3]
        a, d = low[k // 2 :], high[k // 2 :]
        for i in range(count):
            a0, a1, d0, d1 = a[i], a[i + 1], d[i], d[i + 1]
            even = x[2 * i] + g1 * a0 + g3 * a1 + h1 * d0 + h3 * d1
            odd = x[2 * i + 1] + g0 * a0 + g2 * a1 + h0 * d0 + h2 * d1
            x[2 * i], x[2 * i + 1] = even, odd


@kernel
def _analyse(
    samples: np.ndarray,
    rows: np.ndarray,
    parts: int,
    work: np.ndarray,
    tile: int,
    splits: np.ndarray,
    taps: np.ndarray,
    columns: np.ndarray,
    history: int,
) -> None:
    size = columns.shape[1]
    for first in range(0, len(rows), tile):
        count = min(tile, len(rows) - first)
        given = samples[first * size :]
        for lane in range(samples.shape[1]):
            for i in range(count * size + history):
                work[i] = given[i, lane]
            for s in range(len(splits)):
                made = count * splits[s, 3] + splits[s, 4]
                parent = work[splits[s, 0] :]
                # A zero tap may read just past the band, where a stray NaN would not vanish.
                end = 2 * (made + splits[s, 6])
                parent[end], parent[end + 1] = 0, 0
                _split(parent, taps, work[splits[s, 1] :], work[splits[s, 2] :], made)
            start = lane // parts * parts * size + lane % parts
            for r in range(count):
                row = rows[first + r, start:]
                for c in range(size):
                    row[np.uint64(c * parts)] = work[columns[0, c] + np.uint64(r) * columns[1, c]]


@kernel
def _synthesise(
    samples: np.ndarray,
    rows: np.ndarray,
    parts: int,
    work: np.ndarray,
    tile: int,
    splits: np.ndarray,
    taps: np.ndarray,
    columns: np.ndarray,
    lookahead: int,
) -> None:
    size = columns.shape[1]
    for first in range(0, len(samples), tile * size):
        out = samples[first : first + tile * size]
        count, given = (len(out) + size - 1) // size, rows[first // size :]
        for lane in range(samples.shape[1]):
            start = lane // parts * parts * size + lane % parts
            for r in range(count + lookahead):
                row = given[r, start:]
                for c in range(size):
                    work[columns[0, c] + np.uint64(r) * columns[1, c]] = row[np.uint64(c * parts)]
            for s in range(len(splits) - 1, -1, -1):
                pairs = count * splits[s, 3] + splits[s, 5]
                low, high = work[splits[s, 1] :], work[splits[s, 2] :]
                end = pairs + splits[s, 6]
                low[end], high[end] = 0, 0
                _merge(low, high, taps, work[splits[s, 0] :], pairs)
            for i in range(len(out)):
                out[i, lane] = work[i]
