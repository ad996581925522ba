import numpy as np

from sigkit.transforms import (
    CWT,
    DWT,
    EMD,
    STFT,
    HilbertSpectrum,
    Multiresolution,
    PacketBasis,
    StationaryDWT,
    SynchrosqueezedCWT,
    WaveletDenoiser,
    WaveletPackets,
)

RECIPES = [
    STFT(128),
    STFT(33, hop=50, window="hamming", scaling="density"),
    STFT(128).inverse(),
    STFT(33, hop=24).inverse(),
    DWT("db4", levels=5),
    DWT("haar", levels=1).inverse(),
    DWT("bior3.5", levels=3).inverse(),
    WaveletPackets("db3", levels=4),
    WaveletPackets("db4", levels=4).inverse(),
    PacketBasis("db2", depths=(2, 3, 3, 1)).inverse(),
    StationaryDWT("db3", levels=3),
    StationaryDWT("bior2.2", levels=2).inverse(),
    Multiresolution("db2", levels=3),
    WaveletDenoiser("db2", levels=2),
    CWT(np.geomspace(4000, 100, 10), "morse"),
    CWT(np.geomspace(500, 2000, 9)).inverse(),
    SynchrosqueezedCWT(np.geomspace(200, 800, 9)),
    EMD(max_imfs=4),
    HilbertSpectrum(bins=8),
]
