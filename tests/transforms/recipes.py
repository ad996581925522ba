from sigkit.transforms import DWT, EMD, STFT, HilbertSpectrum, WaveletPackets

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
    EMD(max_imfs=4),
    HilbertSpectrum(bins=8),
]
