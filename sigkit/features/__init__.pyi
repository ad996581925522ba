from .envelope import EnvelopeEvidence as EnvelopeEvidence
from .imfs import IMFEnergies as IMFEnergies
from .packets import BandEnergies as BandEnergies
from .spectral import SpectralShape as SpectralShape
from .statistics import Statistics as Statistics
