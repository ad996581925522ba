"""Features of a segment, beside the same quantities from SciPy, librosa, PyWavelets and emd-signal."""

from functools import partial

import numpy as np
import pywt

from benchmarks import floors
from benchmarks.blocks import FRAME, FS, swept
from sigkit import Frame
from sigkit.features import BandEnergies, EnvelopeEvidence, IMFEnergies, SpectralShape, Statistics


def _moments(lines):
    from scipy import stats

    return {"SciPy": partial(stats.describe, lines, axis=-1)}


def _spectral(lines):
    import librosa

    size, feature = lines.shape[-1], librosa.feature
    measures = feature.spectral_centroid, feature.spectral_bandwidth, feature.spectral_rolloff

    def four_of_eight():
        power = abs(librosa.stft(lines, n_fft=size, hop_length=size, center=False)) ** 2
        return [measure(S=power) for measure in (*measures, feature.spectral_flatness)]

    return {"librosa": four_of_eight}


def _energies(lines):
    def work():
        nodes = pywt.WaveletPacket(lines, "db4", "zero", 4).get_level(4, "freq")
        return [np.vecdot(node.data, node.data) for node in nodes]

    return {"PyWavelets": work}


def _imf_energies(lines):
    import PyEMD

    emd = PyEMD.EMD(FIXE=10, DTYPE=lines.dtype.type)
    return {"emd-signal": lambda: [emd.emd(line, max_imf=6).var(axis=1) for line in lines.reshape(-1, lines.shape[-1])]}


def _one_fft(lines):
    return floors.ffts(lines.size // lines.shape[-1], lines.shape[-1], lines.dtype)


def _framed(block, peers, floor=None, **sizes):
    """Features are taken of frames, so that is how both sides get the signal."""

    def frames(lines):
        size = min(FRAME, lines.shape[-1])
        return lines[..., : lines.shape[-1] // size * size].reshape(-1, size)

    return swept(
        lambda load: Frame(min(FRAME, load.rows)) | block,
        lambda lines: peers(frames(lines)),
        floor and (lambda lines: floor(frames(lines))),
        name=type(block).__name__,
        **sizes,
    )


SUBJECTS = [
    _framed(Statistics(), _moments),
    _framed(SpectralShape(), _spectral, _one_fft),
    _framed(BandEnergies(), _energies),
    _framed(IMFEnergies(), _imf_energies, usual=2**14),
    swept(EnvelopeEvidence(rpm=FS / 6, bearing="6205"), floor=_one_fft, tiny=FRAME, usual=2**16),
]
