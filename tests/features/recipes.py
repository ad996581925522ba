from sigkit.features import BandEnergies, EnvelopeEvidence, IMFEnergies, SpectralShape, Statistics

RECIPES = [
    Statistics(),
    SpectralShape(),
    BandEnergies(),
    BandEnergies(levels=2, wavelet="sym5") & Statistics() & SpectralShape(),
    IMFEnergies(max_imfs=3),
    EnvelopeEvidence(rpm=12_000, bearing="6205"),
]
