"""Fixed filters, beside SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Case
from sigkit.filters import FIR, BandPass, Detrend, Envelope, Resample

FS = 12_000


def cases() -> Iterator[Case]:
    for samples, channels in ((4096, 1), (2**20, 1), (2**17, 8)):
        yield from _cases(samples, channels)


def _cases(samples: int, channels: int) -> Iterator[Case]:
    from scipy import signal

    lines = np.random.default_rng(0).standard_normal((channels, samples))  # SciPy is fastest with time last
    x = np.ascontiguousarray(lines.T).squeeze()
    sections = signal.butter(4, (2000, 4000), "bandpass", output="sos", fs=FS)
    count, beta = signal.kaiserord(80, 250 / (FS / 2))
    lowpass = signal.firwin(count | 1, 1000, window=("kaiser", beta), fs=FS)
    analytic = 2 * lowpass[None] * np.exp(2j * np.pi * 3000 * np.arange(len(lowpass)) / FS)
    short, long = signal.firwin(63, 0.2), signal.firwin(1023, 0.2)
    count, beta = signal.kaiserord(82, 0.2 / 3)
    anti_alias = signal.firwin(count | 1, 0.9 / 3, window=("kaiser", beta))
    for name, block, peer in (
        ("Band-pass, order 4", BandPass(2000, 4000), lambda: signal.sosfilt(sections, lines)),
        ("Envelope of a band", Envelope(2000, 4000), lambda: np.abs(signal.oaconvolve(lines, analytic, "same", 1))),
        ("FIR, 63 taps", FIR(short), lambda: signal.lfilter(short, 1, lines)),
        ("FIR, 1023 taps", FIR(long), lambda: signal.oaconvolve(lines, long[None], "same", 1)),
        ("Resampling by 2/3", Resample(8000), lambda: signal.resample_poly(lines, 2, 3, 1, anti_alias)),
        ("Detrending", Detrend(), lambda: signal.detrend(lines)),
    ):
        yield Case(f"{name}, {samples:,} x {channels}", partial(block.run, x, fs=FS), {"SciPy": peer}, units=x.size)
