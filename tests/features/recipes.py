from sigkit.features import BandEnergies, SpectralShape, Statistics

RECIPES = [
    Statistics(),
    SpectralShape(),
    BandEnergies(),
    BandEnergies(levels=2, wavelet="sym5") & Statistics() & SpectralShape(),
]
