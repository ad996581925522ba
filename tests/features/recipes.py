from sigkit.features import BandEnergies, IMFEnergies, SpectralShape, Statistics

RECIPES = [
    Statistics(),
    SpectralShape(),
    BandEnergies(),
    BandEnergies(levels=2, wavelet="sym5") & Statistics() & SpectralShape(),
    IMFEnergies(imfs=3),
]
