from .emd import EMD as EMD
from .hilbert import HilbertSpectrum as HilbertSpectrum
from .hilbert import instantaneous as instantaneous
