"""Fixed filters, beside SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Case
from sigkit.filters import BandPass, Envelope


def cases() -> Iterator[Case]:
    from scipy import signal

    x, fs = np.random.default_rng(0).standard_normal(2**20), 12_000
    band, envelope = BandPass(2000, 4000), Envelope(2000, 4000)
    sections = signal.butter(4, (2000, 4000), "bandpass", output="sos", fs=fs)
    count, beta = signal.kaiserord(80, 250 / (fs / 2))
    lowpass = signal.firwin(count | 1, 1000, window=("kaiser", beta), fs=fs)
    taps = 2 * lowpass * np.exp(2j * np.pi * 3000 * np.arange(len(lowpass)) / fs)
    for name, block, peer in (
        ("Band-pass, order 4", band, lambda: signal.sosfilt(sections, x)),
        ("Envelope of a band", envelope, lambda: np.abs(signal.oaconvolve(x, taps, "same"))),
    ):
        yield Case(name, partial(block.run, x, fs=fs), {"SciPy": peer}, units=len(x))
