"""The STFT family, beside librosa, SciPy, ssqueezepy and the bare FFTs of the same frames."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Case
from sigkit.transforms import STFT, Coherence, ReassignedSTFT, Spectrogram, SynchrosqueezedSTFT, Welch, track_ridges

SIZE, HOP = 1024, 256


def cases() -> Iterator[Case]:
    for samples in (4096, 2**21):
        for channels in (1, 8):
            # Eight long channels in float64 would take over half a gigabyte for each copy of the spectra.
            yield from _cases(samples, channels, np.float32 if samples * channels > 2**21 else np.float64)
    for channels in (1, 8):
        for samples in (4096, 2**19):
            yield from _spectra(samples, channels)
        for samples in (4096, 2**16 // channels):
            yield from _squeezing(samples, channels)


def _cases(samples: int, channels: int, dtype: type) -> Iterator[Case]:
    import librosa
    import scipy.fft
    import ssqueezepy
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
    options = {"window": "hann", "n_fft": SIZE, "hop_len": HOP}
    peers["ssqueezepy"] = partial(ssqueezepy.stft, lines, padtype="zero", dtype=np.dtype(dtype).name, **options)
    if channels == 1:  # its inverse takes no batch
        inverses["ssqueezepy"] = partial(ssqueezepy.istft, peers["ssqueezepy"](), N=samples, **options)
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


def _spectra(samples: int, channels: int) -> Iterator[Case]:
    import librosa
    from scipy import signal

    lines = np.random.default_rng(0).standard_normal((channels, samples)).squeeze()
    x, options = np.ascontiguousarray(lines.T), {"window": "hann", "nperseg": SIZE, "detrend": False}
    reassigned = partial(librosa.reassigned_spectrogram, lines, sr=1, n_fft=SIZE, hop_length=HOP)
    jobs = [
        (Welch(SIZE), {"SciPy": partial(signal.welch, lines, **options)}),
        (Spectrogram(SIZE, HOP), {"SciPy": partial(signal.spectrogram, lines, noverlap=SIZE - HOP, **options)}),
        (ReassignedSTFT(SIZE, HOP), {"librosa, coordinates only": reassigned}),
    ]
    if channels > 1:
        jobs.append((Coherence(SIZE), {"SciPy": partial(signal.coherence, lines[0], lines, **options)}))
    for block, peers in jobs:
        yield Case(
            f"{type(block).__name__} {SIZE}, {samples:,} x {channels}", partial(block.run, x), peers, units=x.size
        )


def _squeezing(samples: int, channels: int) -> Iterator[Case]:
    import ssqueezepy

    lines = np.random.default_rng(0).standard_normal((channels, samples), np.float32).squeeze()
    x, block = np.ascontiguousarray(lines.T), SynchrosqueezedSTFT(256)
    peer = partial(ssqueezepy.ssq_stft, lines, "hann", 256, padtype="zero", dtype="float32", preserve_transform=False)
    label = f"256/1, {samples:,} x {channels} float32"
    yield Case(f"Synchrosqueezed STFT {label}", partial(block.run, x), {"ssqueezepy": peer}, 2, x.size)
    if channels == 1 and samples == 4096:
        rows = block.run(x)
        ridges = partial(ssqueezepy.extract_ridges, rows.T.copy(), np.arange(129.0), transform="stft")
        yield Case(f"One ridge {label}", partial(track_ridges, rows), {"ssqueezepy": ridges}, units=x.size)
