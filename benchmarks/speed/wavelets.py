"""The DWT, the stationary DWT, wavelet packets and their inverses, beside PyWavelets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pywt

from benchmarks.timing import Case
from sigkit.transforms import DWT, StationaryDWT, WaveletPackets


def cases() -> Iterator[Case]:
    for samples, channels in ((4096, 1), (4096, 8), (2**21, 1), (2**19, 8)):
        yield from _cases(samples, channels)


def _cases(samples: int, channels: int) -> Iterator[Case]:
    lines = np.random.default_rng(0).standard_normal((channels, samples)).squeeze()  # PyWavelets' faster layout
    x, label = np.ascontiguousarray(lines.T), f"{samples:,} x {channels}"

    def wavedec() -> list[np.ndarray]:
        return pywt.wavedec(lines, "db4", "zero", 5)

    def packet_tree() -> pywt.WaveletPacket:
        root = pywt.WaveletPacket(lines, "db4", "zero", 4)
        root.get_level(4, "freq")
        return root

    def swt() -> list[np.ndarray]:
        return pywt.swt(lines, "db4", 5, trim_approx=True, norm=True)

    bands, root, levels = wavedec(), packet_tree(), swt()
    for name, block, forward, back in (
        ("DWT db4, 5 levels", DWT("db4", 5), wavedec, lambda: pywt.waverec(bands, "db4", "zero")),
        ("Stationary DWT db4, 5 levels", StationaryDWT("db4", 5), swt, lambda: pywt.iswt(levels, "db4", norm=True)),
        ("Packets db4, 4 levels", WaveletPackets("db4", 4), packet_tree, lambda: root.reconstruct(update=False)),
    ):
        inverse, rows = block.inverse(length=samples), block.run(x)
        yield Case(f"{name}, {label}", partial(block.run, x), {"PyWavelets": forward}, 2, x.size)
        yield Case(f"{name}, inverse, {label}", partial(inverse.run, rows), {"PyWavelets": back}, 2, x.size)
