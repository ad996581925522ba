from .envelope import EnvelopeEvidence as EnvelopeEvidence
from .imfs import IMFEnergies as IMFEnergies
