"""Features of frames, beside the same quantities from SciPy, librosa and PyWavelets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pywt

from benchmarks.timing import Case
from sigkit import Frame
from sigkit.features import BandEnergies, SpectralShape, Statistics

SIZE = 4096


def cases() -> Iterator[Case]:
    import librosa
    from scipy import stats

    x = np.random.default_rng(0).standard_normal(2**20)
    frames = x.reshape(-1, SIZE)

    def moments() -> object:
        return stats.describe(frames, axis=1)

    def spectral() -> object:
        power, feature = abs(librosa.stft(x, n_fft=SIZE, hop_length=SIZE, center=False)) ** 2, librosa.feature
        measures = feature.spectral_centroid, feature.spectral_bandwidth, feature.spectral_rolloff
        return [measure(S=power) for measure in (*measures, feature.spectral_flatness)]

    def energies() -> object:
        nodes = pywt.WaveletPacket(frames, "db4", "zero", 4).get_level(4, "freq")
        return [np.vecdot(node.data, node.data) for node in nodes]

    for block, peers in (
        (Statistics(), {"SciPy": moments}),
        (SpectralShape(), {"librosa": spectral}),
        (BandEnergies(), {"PyWavelets": energies}),
    ):
        name = f"{type(block).__name__}, frames of {SIZE:,}"
        yield Case(name, partial((Frame(SIZE) | block).run, x), peers, units=len(x))
