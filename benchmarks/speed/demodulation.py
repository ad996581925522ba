"""The demodulation tools on ten seconds of a faulty bearing, beside the same formula in SciPy where it is short."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Case
from sigkit.simulate import BearingFault, Machine
from sigkit.transforms import (
    CepstralWhitening,
    OrderMap,
    SpectralKurtosis,
    cyclic_coherence,
    kurtogram,
    minimum_entropy_deconvolution,
)

FS = 12_000


def cases() -> Iterator[Case]:
    from scipy import fft, signal

    x = Machine(sources=(BearingFault("outer_race"),)).record(10, FS)
    with_speed = np.column_stack([x, np.full(len(x), 1800.0)])

    def whitened() -> np.ndarray:
        spectrum = fft.rfft(x)
        return fft.irfft(spectrum / abs(spectrum), len(x))

    def kurtosis() -> np.ndarray:
        power = signal.spectrogram(x, FS, "hann", 64, 48, detrend=False)[2]
        return (power**2).mean(axis=1) / power.mean(axis=1) ** 2 - 2

    for name, ours, peers in (
        ("Cepstral whitening", lambda: CepstralWhitening().run(x), {"SciPy": whitened}),
        ("Spectral kurtosis", lambda: SpectralKurtosis().run(x), {"SciPy": kurtosis}),
        ("Kurtogram", lambda: kurtogram(x, fs=FS), {}),
        ("Minimum-entropy deconvolution", lambda: minimum_entropy_deconvolution(x), {}),
        ("Cyclic coherence", lambda: cyclic_coherence(x, fs=FS), {}),
        ("Order map", lambda: OrderMap().run(with_speed, fs=FS), {}),
    ):
        yield Case(f"{name}, 10 s at 12 kHz", ours, peers, units=len(x))
