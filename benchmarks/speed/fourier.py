"""The STFT and its inverse, beside librosa, SciPy and the bare FFTs of the same frames."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Case
from sigkit.transforms import STFT

SIZE, HOP = 1024, 256


def cases() -> Iterator[Case]:
    for samples in (4096, 2**21):
        for channels in (1, 8):
            # Eight long channels in float64 would take over half a gigabyte for each copy of the spectra.
            yield from _cases(samples, channels, np.float32 if samples * channels > 2**21 else np.float64)


def _cases(samples: int, channels: int, dtype: type) -> Iterator[Case]:
    import librosa
    import scipy.fft
    from scipy.signal import ShortTimeFFT

    lines = np.random.default_rng(0).standard_normal((channels, samples), dtype).squeeze()  # peers put time last
    x, label = np.ascontiguousarray(lines.T), f"{SIZE}/{HOP}, {samples:,} x {channels} {np.dtype(dtype)}"
    stft, peer = STFT(SIZE, HOP), ShortTimeFFT.from_window("hann", 1, SIZE, SIZE - HOP, phase_shift=None)
    inverse, spectra = stft.inverse(length=samples), stft.run(x)

    def forward() -> object:
        return stft.run(x)

    def back() -> object:
        return inverse.run(spectra)

    def by_librosa() -> np.ndarray:
        return librosa.stft(lines, n_fft=SIZE, hop_length=HOP)

    peers, theirs = {"librosa": by_librosa}, by_librosa()
    inverses = {"librosa": lambda: librosa.istft(theirs, hop_length=HOP, length=samples)}
    if dtype is np.float64:  # SciPy works in double precision whatever it is given
        scipys = peer.stft(lines)
        peers["SciPy"], inverses["SciPy"] = (lambda: peer.stft(lines)), (lambda: peer.istft(scipys, k1=samples))
        if samples == 2**21:
            yield Case(f"STFT {label}, SciPy alone", forward, {"SciPy": peers["SciPy"]}, 6, x.size)
    yield Case(f"STFT {label}", forward, peers, 2, x.size)
    yield Case(f"Inverse STFT {label}", back, inverses, 2, x.size)
    frames = scipy.fft.irfft(spectra)
    yield Case(f"STFT {label}, bare FFTs", forward, {"rfft": lambda: scipy.fft.rfft(frames)}, units=x.size)
    yield Case(f"Inverse STFT {label}, bare FFTs", back, {"irfft": lambda: scipy.fft.irfft(spectra)}, units=x.size)
