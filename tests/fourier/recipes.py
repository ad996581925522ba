import numpy as np

from sigkit.transforms import (
    STFT,
    CepstralWhitening,
    Cepstrum,
    Coherence,
    CrossSpectrum,
    Mask,
    OrderMap,
    ReassignedSTFT,
    SpectralKurtosis,
    Spectrogram,
    SynchrosqueezedSTFT,
    Welch,
)

RECIPES = [
    Welch(64),
    Spectrogram(64, scaling="density"),
    Welch(64, average=5),
    CrossSpectrum(33, hop=40, average=2, reference=1),
    Coherence(32, average=8),
    SpectralKurtosis(32, average=20),
    Cepstrum(),
    CepstralWhitening(),
    OrderMap(highest=4, turns=2, hop=200, slowest=3000),
    ReassignedSTFT(64),
    SynchrosqueezedSTFT(33, hop=8),
    SynchrosqueezedSTFT(8).inverse(),
    Mask(np.linspace(0, 1, 33)),
    STFT(64) | Mask(lambda seconds, hertz, rows: np.cos(hertz * seconds)) | STFT(64).inverse(),
]
