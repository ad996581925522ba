from .envelope import EnvelopeEvidence as EnvelopeEvidence
from .gears import GearMetrics as GearMetrics
from .gears import gear_metrics as gear_metrics
from .imfs import IMFEnergies as IMFEnergies
from .packets import BandEnergies as BandEnergies
from .spectral import SpectralShape as SpectralShape
from .statistics import Statistics as Statistics
from .survey import track_turns as track_turns
