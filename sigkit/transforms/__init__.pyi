from .emd import EMD as EMD
from .hilbert import HilbertSpectrum as HilbertSpectrum
from .hilbert import instantaneous as instantaneous
from .stft import STFT as STFT
from .stft import InverseSTFT as InverseSTFT
from .wavelets import DWT as DWT
from .wavelets import InverseWavelets as InverseWavelets
from .wavelets import WaveletPackets as WaveletPackets
