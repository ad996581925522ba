"""The demodulation tools, beside the same formula in SciPy where it is short."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import fft

from benchmarks import floors
from benchmarks.blocks import FS, noise, swept
from benchmarks.timing import Case
from sigkit.simulate import BearingFault, Machine
from sigkit.transforms import (
    CepstralWhitening,
    Cepstrum,
    OrderMap,
    cyclic_coherence,
    kurtogram,
    minimum_entropy_deconvolution,
)


def _through_fft(change):
    return lambda lines: {"SciPy": lambda: fft.irfft(change(fft.rfft(lines)), lines.shape[-1])}


def _there_and_back(lines):
    count = lines.size // lines.shape[-1]
    return floors.ffts(count, lines.shape[-1], lines.dtype, back=count)


def _with_speed(load):
    lines = noise(load)
    lines[-1] = 1800
    return lines


SUBJECTS = [
    swept(Cepstrum(), _through_fft(lambda spectra: np.log(abs(spectra))), _there_and_back),
    swept(CepstralWhitening(), _through_fft(lambda spectra: spectra / abs(spectra)), _there_and_back),
    swept(OrderMap(), floor=_there_and_back, signal=_with_speed, few=2, tiny=4096),
]


def cases() -> Iterator[Case]:
    x = Machine(sources=(BearingFault("outer_race"),)).record(10, FS)
    for name, ours in (
        ("Kurtogram", partial(kurtogram, x, fs=FS)),
        ("Minimum-entropy deconvolution", partial(minimum_entropy_deconvolution, x)),
        ("Cyclic coherence", partial(cyclic_coherence, x, fs=FS)),
    ):
        yield Case(f"{name}, 10 s at 12 kHz", ours, {}, None, len(x), _there_and_back(x))
